"""A batch is a few statements, and gives what its crashes would give one by one."""

import random

import pytest
from support.server import crash
from support.tools import asan_log
from support.triage import all_crashes


@pytest.mark.sqlite_only
def test_a_large_batch_takes_no_more_statements_than_a_small_one(new_server, postgres):
    database = postgres.new_database()
    node = new_server("--database", f"{database}?options=-c%20log_statement%3Dall")
    node.add_admin()
    node.start()

    def statements(size):
        rng, log = random.Random(size), postgres.folder / "log"
        fields = (
            {
                "tool": f"t{n % 3}",
                "version": f"v{n % 2}",
                "key": f"{size}-{n}",
                "testcase": rng.randbytes(1000),
            }
            for n in range(size)
        )
        batch = [crash(asan_log(f"parse_{'abcde'[n % 5]}", "main"), **it) for n, it in enumerate(fields)]
        start = log.stat().st_size
        node.submit_all(batch)
        lines = log.read_bytes()[start:].splitlines()
        (writer,) = {line.split()[3] for line in lines if b"INSERT INTO crashes " in line}
        own = [line for line in lines if writer in line and b" LOG: " in line]
        at = next(at for at, line in enumerate(own) if b"INSERT INTO crashes " in line)
        begun = max(n for n in range(at) if b"BEGIN" in own[n])
        return next(n for n in range(at, len(own)) if b"COMMIT" in own[n]) - begun

    for size in (30, 31):
        statements(size)
    node.settle()
    assert statements(400) <= statements(32) < 45


@pytest.mark.parametrize("seed", [1, 2])
def test_a_batch_stores_what_single_submissions_would(new_server, seed):
    rng = random.Random(seed)
    inputs = [None, *(rng.randbytes(size) for size in (0, 9, 9, 2000, 2000, 70_000))]
    crashes = []
    for _ in range(60):
        fields = {"tool": rng.choice("ab"), "version": rng.choice(["", "1"]), "testcase": rng.choice(inputs)}
        fields |= rng.choice([{}, {"key": str(rng.randrange(10))}])
        if fields["testcase"] is not None:
            fields |= rng.choice([{}, {"reproduced": True}, {"reproduced": False}])
        crashes.append(crash(asan_log(rng.choice(["alpha", "beta", "gamma"])), **fields))

    def stored(submit):
        server = new_server()
        server.add_admin()
        receipts = submit(server.start())
        server.command("check")
        rows = [
            (it["id"], it["bug"], it["tool"], it["version"], it["testcase"]) for it in all_crashes(server)
        ]
        contents = [server.request("GET", f"/api/v1/crashes/{row[0]}/testcase").content for row in rows]
        return receipts, sorted(rows, key=lambda row: row[0]), sorted(contents)

    singly = stored(lambda server: [server.submit_all([it])[0] for it in crashes])
    assert stored(lambda server: server.submit_all(crashes)) == singly
    assert 0 < sum(receipt["duplicate"] for receipt in singly[0]) < 40

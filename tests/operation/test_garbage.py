"""Rows and blobs that nothing uses go away, but not from under a backup."""

import os
import signal
import subprocess

import pytest
from support.server import crash
from support.tools import BINARY, asan_log, environment, eventually
from support.triage import REST, all_bugs


def frozen_backup(server, file):
    """A backup that is stopped once it has begun its snapshot."""
    process = subprocess.Popen([BINARY, "backup", file, *server.storage], env=environment(**server.env))
    while not list(file.parent.glob(".crashyard-*/crashyard.sqlite")):
        assert process.poll() is None
    process.send_signal(signal.SIGSTOP)
    return process


def test_a_backup_keeps_its_blobs_and_a_killed_one_does_not(server, new_server, machine, tmp_path):
    testcases = [os.urandom(300_000) for _ in range(30)]
    server.submit_all([crash(asan_log("parse"), testcase=it) for it in testcases])
    machine.push_build("1", [os.urandom(100_000)])
    (tmp_path / "backups").mkdir()
    backup = frozen_backup(server, tmp_path / "backups" / "whole")
    try:
        server.delete("/builds/1")
        server.command("prune", "--keep-newest", 10)
        server.delete("/crashes/30")
        eventually(lambda: any(job["kind"] == "clean-up" and job["running"] for job in server.get("/jobs")))
    finally:
        backup.send_signal(signal.SIGCONT)
    assert backup.wait() == 0
    restored = new_server()
    assert "warning" not in restored.command("restore", tmp_path / "backups" / "whole").stderr
    assert "all agree" in restored.command("check").stdout
    server.settle()
    assert server.command("check").stderr == ""

    backup = frozen_backup(server, tmp_path / "backups" / "killed")
    try:
        server.request("DELETE", f"{REST}/crashes/delete/")
    finally:
        backup.kill()
        backup.wait()
    server.settle()
    checked = server.command("check")
    assert "0 crashes and 0 blobs" in checked.stdout and checked.stderr == ""
    server.command("backup", tmp_path / "backups" / "next")
    assert sorted(path.name for path in (tmp_path / "backups").iterdir()) == ["next", "whole"]


def test_a_testcase_that_comes_twice_at_once_has_one_blob(server):
    server.submit_all([crash(asan_log("parse"), testcase=bytes(70_000))] * 3)
    eventually(lambda: server.command("check").stderr == "")
    assert "3 crashes and 1 blob:" in server.command("check").stdout


@pytest.mark.sqlite_only
def test_blobs_of_another_database_are_left_alone(server):
    server.submit(asan_log("parse"), testcase=os.urandom(70_000))
    server.stop()
    (foreign,) = (server.data / "blobs").glob("*/*")
    (server.data / "crashyard.sqlite").rename(server.folder / "elsewhere")
    server.add_admin()
    server.start().submit(asan_log("parse"), testcase=os.urandom(70_000))
    server.stop()
    (own,) = set((server.data / "blobs").glob("*/*")) - {foreign}
    orphan = own.with_name(own.name[:2] + "0" * 30 + own.name[32:])
    orphan.write_bytes(b"left by a kill")
    server.start().settle(until=lambda: not orphan.exists())
    assert foreign.exists() and own.exists()


def test_a_key_outlives_its_crash_by_a_month(server, data):
    server.submit_all([crash(asan_log("parse"), key=key) for key in ("deleted", "stored")])
    server.delete("/crashes/1")
    for days, is_known in (1, True), (29, True), (2, False):
        data.pass_days(days)
        assert server.submit(asan_log("parse"), key="deleted")["duplicate"] == is_known
    assert server.submit(asan_log("parse"), key="stored")["duplicate"]


def test_retention_thins_the_coverage_of_a_target_and_no_other(server, data, tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path / "code"], check=True)
    server.command("repo", "add", "code", tmp_path / "code")
    for target in ["", "parse"] * 25:
        where = f"/collections?repository=code&revision=1&target={target}"
        server.call("POST", where, 200, data="SF:a.c\nDA:1,1\nend_of_record\n")
    assert server.get("/admin/retention/preview", keep_newest=1)["collections"] == 0
    data.pass_days(100)
    pruned = server.command("prune", "--keep-newest", 1).stdout
    left = [it["target"] for it in server.get("/collections", limit=100)["collections"]]
    # The newest 20, and one of each week, which may have ended during the uploads.
    assert left.count("") == 25 and left.count("parse") in (21, 22)
    assert f"and {25 - left.count('parse')} old collections" in pruned
    server.command("check")


def test_a_year_of_steady_load_levels_off(server, data, machine, tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path / "code"], check=True)
    server.command("repo", "add", "code", tmp_path / "code")
    server.put("/admin/retention", keep_newest=3)
    lcov = "".join(f"SF:src/{n}.c\nDA:1,1\nend_of_record\n" for n in range(20))

    def month(number):
        versions = [f"{number}.{build}" for build in range(4)]
        receipts = server.submit_all(
            [
                crash(
                    asan_log(function, f"call_{function}", pid=n),
                    version=version,
                    key=f"{version} {function} {n}",
                    testcase=os.urandom(70_000 if n == 0 else 500 + number * 8),
                )
                for version in versions
                for function in ("parse", "decode")
                for n in range(4)
            ]
        )
        result = {"outcome": "reproduces", "runs": 1, "hits": 1}
        server.post("/crashes/1/repro", version=versions[0], machine="ci", **result)
        passing = server.submit(asan_log(f"passing_{number}"), version=versions[0])
        server.delete(f"/crashes/{passing['id']}")
        fuzzer = {"name": "f", "product": "demo", "version": versions[0], "tool": "fuzzer", "target": ""}
        fuzzer |= {"run": "", "statistics": {"executions": 10}, "seconds_since_update": 0, "ended": False}
        server.post("/fuzzers", fuzzers=[fuzzer | {"machine": f"m{number}-{n}"} for n in range(5)])
        machine.push_build(versions[0], [os.urandom(70_000), os.urandom(100)])
        # A new bug has no task until it is grouped.
        server.settle()
        lease = server.post(
            "/tasks/leases",
            worker=f"w{number}",
            machine="m",
            product="demo",
            builds_source=False,
            thorough=True,
        )
        assert lease["task"]
        collection = server.call("POST", f"/collections?repository=code&revision={number}", 200, data=lcov)
        if number > 0:
            server.delete(f"/builds/{number}")
            server.delete(f"/collections/{collection['collection']['id'] - 1}")
        server.settle(until=lambda: server.get("/fuzzers")["fuzzers"])
        # In real life the hourly pruning comes before the daily job. After a leap of the clock either may.
        server.command("prune", "--keep-newest", 3)
        data.pass_days(31)
        # The fuzzers are found silent by a job of its own, which may start later than the daily ones.
        silent = f"SELECT id FROM notices WHERE title LIKE 'fuzzer f on m{number}-_'"
        server.settle(until=lambda: len(data.values(silent)) == 5)
        return len(receipts)

    submitted = sum(month(number) for number in range(8))
    rows, size = data.row_counts(), data.postgres or data.lasting_size()
    submitted += sum(month(number) for number in range(8, 12))
    # A table that only grows has half as many rows again.
    grown = {table for table, count in data.row_counts().items() if count > rows[table] * 1.2 + 1}
    # What stays for good: the order of versions, a deleted bug's number, and the record of the deletions.
    assert grown <= {"builds", "binaries", "bugs", "events", "event_bugs"}
    assert data.row_counts()["events"] == rows["events"] + 4 * 3
    # The size of PostgreSQL's files follows its vacuum.
    assert data.postgres or data.lasting_size() < size * 1.05
    assert sum(it["count"] for it in all_bugs(server)) == submitted
    assert server.get("/campaigns")["campaigns"][0]["executions"] == 12 * 5 * 10
    assert server.command("check").stderr == ""

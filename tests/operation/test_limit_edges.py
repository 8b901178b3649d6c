"""Each row of the manual's table of limits: just what it allows is taken, and one more is not."""

import http.client
import json
import random
import sqlite3
from contextlib import closing

import pytest
from mocks import trackers
from support.coverage import Project, Repo
from support.flood import NAMES
from support.server import crash
from support.tools import asan_log
from support.triage import REST

MIB = 1 << 20
LOG = asan_log("parse", "main")


def name(length, seed=0):
    """Four bytes a character, which PostgreSQL cannot compress."""
    rng = random.Random(seed)
    return "".join(chr(rng.randrange(0x20000, 0x2A6DF)) for _ in range(length))


def check(*edges):
    """Each edge is a limit, a function from a size to a reply, and the refusal's status and words."""
    for limit, send, status, words in edges:
        below, above = send(limit), send(limit + 1)
        assert below.ok, (words, below.text[:300])
        assert (above.status_code, words in above.text) == (status, True), (words, above.text[:300])


@pytest.fixture
def post(server):
    def send(path, method="POST", **body):
        text = json.dumps(body, separators=(",", ":"), ensure_ascii=False)
        return server.request(method, f"/api/v1{path}", data=text.encode())

    return send


@pytest.fixture
def submit(post):
    return lambda **fields: post("/crashes", crashes=[crash(LOG, **fields)])


def test_bodies(server, post):
    def padded(path, head, size):
        body = head + b',"pad":"' + b"x" * (size - len(head) - 10) + b'"}'
        return server.request("POST", f"/api/v1{path}", data=body)

    def nested(levels):
        return [nested(levels - 1)] if levels else 0

    def form(fields):
        sent = NAMES | {"rawStderr": LOG}
        return server.request(
            "POST", f"{REST}/crashes/", data=sent | dict.fromkeys(range(fields - len(sent)), 1)
        )

    check(
        (100 * MIB, lambda n: padded("/crashes", b'{"crashes":[]', n), 413, "100 MiB"),
        (MIB, lambda n: padded("/fuzzers", b'{"fuzzers":[]', n), 413, "1 MiB"),
        (127, lambda n: post("/crashes", crashes=[], pad=nested(n - 1)), 400, "recursion"),
        (1_000_000, lambda n: post("/crashes", crashes=[], pad=[0] * (n - 3)), 413, "1000000 values"),
        (50_000, lambda n: post("/crashes", crashes=[], pad=[{}] * (n - 1)), 413, "50000 objects"),
        (1000, form, 413, "1000 fields"),
    )


def test_punctuation_in_a_string_is_no_value(server):
    text = "{" * 60_000 + '\\"[,' * 10
    crash_id = server.submit(LOG, metadata={"source": text})["id"]
    assert server.get(f"/crashes/{crash_id}")["metadata"] == [["source", text]]


def test_the_parts_of_a_crash(server, post, submit):
    def testcase(size):
        fields = NAMES | {"rawStderr": LOG}
        return server.request("POST", f"{REST}/crashes/", data=fields, files={"testcase": b"\0" * size})

    check(
        (32 * MIB, testcase, 400, "32 MiB"),
        (MIB, lambda n: submit(args=["x" * (n - len('[""]'))]), 400, "args"),
        (MIB, lambda n: submit(env={"A": "x" * (n - len('{"A":""}'))}), 400, "env"),
        (MIB, lambda n: submit(metadata={"A": "x" * (n - len('{"A":""}'))}), 400, "metadata"),
        (500, lambda n: post("/crashes", crashes=[crash("")] * n), 400, "500 crashes"),
    )
    for size, is_whole in [(2 * MIB, True), (2 * MIB + 1, False)]:
        log = (b"x" * 1023 + b"\n") * 2049
        crash_id = server.submit(LOG, stdout=log[:size])["id"]
        kept = server.request("GET", f"/api/v1/crashes/{crash_id}/log?stream=stdout").content
        assert (kept == log[:size]) == is_whole and len(kept) <= 2 * MIB


def test_a_report_keeps_16_stacks_of_256_frames(server):
    def stacks(log):
        return server.get(f"/crashes/{server.submit(log)['id']}")["report"]["stacks"]

    for frames in (256, 257):
        assert len(stacks(asan_log(*(f"f{n}" for n in range(frames))))[0]["frames"]) == 256
    head, summary = LOG.decode().split("SUMMARY")
    for count in (16, 17):
        threads = (
            f"Thread T{n} created by T0 here:\n    #0 0x1 in spawn /s.c:1\n\n" for n in range(1, count)
        )
        assert len(stacks(f"{head}{''.join(threads)}SUMMARY{summary}")) == 16


def test_names_of_the_greatest_length(server, post, submit, tmp_path):
    def longest(*fields):
        return {field: name(255, seed) for seed, field in enumerate(fields)}

    def each(send, names):
        return [(255, lambda n, f=f: send(**names | {f: name(n, f)}), 400, f) for f in names]

    def report(**names):
        statistics = {"executions": 1, "executions_per_second": 1, "edges": 1}
        return post("/fuzzers", fuzzers=[{"name": name(1024), "statistics": statistics} | names])

    def lease(**names):
        return post("/tasks/leases", product=name(255), builds_source=False, thorough=False, **names)

    repo = Repo(tmp_path / "code")
    repo.commit({"a.c": "int a;\n"})
    project = Project(server, repo.path)
    source = ("product", "version", "tool", "target")
    check(
        *each(submit, longest(*source, "platform", "os", "client")),
        *each(report, longest(*source, "machine")),
        *each(
            lambda **it: project.try_upload({"a.c": {1: 1}}, **it),
            longest("tools", "branch", "target", "revision"),
        ),
        *each(lambda **it: post("/corpus", hashes=[], **it), longest("product", "target")),
        *each(lease, longest("worker", "machine")),
    )
    tools = ",".join(name(255, seed) for seed in range(4))
    assert project.try_upload({"a.c": {1: 1}}, tools=tools).ok
    server.settle()


def test_signatures(post):
    def save(*symptoms, size=0):
        return post("/buckets", signature=json.dumps({"symptoms": symptoms}).ljust(size))

    def output(value):
        return {"type": "output", "value": value}

    check(
        (64 << 10, lambda n: save(output("a"), size=n), 400, "signature"),
        (100, lambda n: save(*[output("a")] * n), 400, "100"),
        (256, lambda n: save({"type": "stackFrames", "functionNames": ["f"] * n}), 400, "256"),
        (64, lambda n: save(*(output(f"/a{it}+/") for it in range(n))), 400, "64"),
        (8192, lambda n: save(output(f"/{'a' * n}/")), 400, "8192"),
        (20, lambda n: save(output(f"/{'(' * n}a{')' * n}/")), 400, "20"),
    )


def preview(server, pattern):
    signature = json.dumps({"symptoms": [{"type": "output", "value": pattern}]})
    return server.post("/bucket-previews", signature=signature)


def test_what_a_regular_expression_may_cost(server):
    """The engine counts bytes and steps in its own way, so these stay a fifth away from the limits."""
    # A letter compiles to 32 bytes.
    assert preview(server, "/(?:a{1000}){105}/")["error"] is None
    assert "too large when compiled" in preview(server, "/(?:a{1000}){157}/")["error"]["message"]
    # A word of n letters takes n * n / 2 steps.
    server.submit_all([crash(LOG, stdout="x" * n + f" y y{end}") for n, end in [(565, "!"), (695, "#")]])
    assert [preview(server, rf"/(\w+) \1{end}/")["size"] for end in "!#"] == [1, 0]


@pytest.mark.parametrize(("count", "size"), [(1000, 0), (8, 2 * MIB)])
def test_matching_in_a_request(server, count, size):
    log = b"lock 7\n" + (b"x" * 1023 + b"\n") * (size // 1024 - 1) + b"x" * 1000
    server.submit_all([crash(LOG, stdout=log)] * count)
    assert preview(server, "lock 7")["complete"]
    server.submit(LOG, stdout=log)
    assert not preview(server, "lock 7")["complete"]
    signature = json.dumps({"symptoms": [{"type": "output", "value": "lock 7"}]})
    bucket = server.post("/buckets", signature=signature)["id"]
    server.settle(lambda: server.get(f"/buckets/{bucket}")["size"] == count + 1)


def test_queries_and_pages(server, post):
    def ask(query):
        return server.request(
            "GET", f"{REST}/crashes/", params={"query": json.dumps(query, separators=(",", ":"))}
        )

    def nested(levels):
        return {"op": "AND", "inner": nested(levels - 1)} if levels > 1 else {"op": "AND", "id": 1}

    def wide(keys):
        return (
            {"op": "OR"}
            | {f"k{n}": {"op": "AND"} for n in range((keys - 1) // 2)}
            | ({} if keys % 2 else {"id": 1})
        )

    def report(count):
        return post(
            "/fuzzers", fuzzers=[{"machine": f"m{n}", "product": "p", "tool": "t"} for n in range(count)]
        )

    check(
        (200, lambda n: ask(wide(n)), 400, "200 keys"),
        (16, lambda n: ask(nested(n)), 400, "16 deep"),
        (5000, lambda n: ask({"op": "AND", "id__in": [1] * n}), 400, "5000 values"),
        (1000, report, 400, "1000"),
    )
    server.submit_all([crash("")] * 1001)
    for more in (0, 1):
        assert len(server.get("/crashes", limit=500 + more)["crashes"]) == 500
        assert len(server.get("/fuzzers", limit=500 + more)["fuzzers"]) == 500
        stock = server.request("GET", f"{REST}/crashes/?include_raw=0&limit={1000 + more}")
        assert len(stock.json()["results"]) == 1000


def test_triage(server, post):
    one, other = (server.submit(asan_log(it, f"in_{it}"))["bug"] for it in ("one", "other"))
    server.settle()
    mock = trackers.GitHub()
    try:
        where = {"kind": mock.kind, "url": mock.url, "project": mock.project, "token": mock.token}
        tracker = f"/trackers/{server.post('/trackers', name='t', **where)['id']}"

        def template(size):
            return post(tracker, "PATCH", templates={"title": "", "body": "x" * size, "testcase": ""})

        check((16 << 10, template, 400, "16384 bytes"))
    finally:
        mock.close()
    check(
        (1000, lambda n: post("/bugs/changes", bugs=[one] * n, state="confirmed"), 400, "1000"),
        (
            32,
            lambda n: post("/bugs/changes", bugs=[one], add_labels=[f"l{it}" for it in range(n)]),
            400,
            "32",
        ),
        (64 << 10, lambda n: post(f"/bugs/{one}/comments", text="x" * n), 400, "64 KiB"),
        (1000, lambda n: post("/group-merges", bugs=[one] + [other] * (n - 1)), 400, "1000"),
        (
            500,
            lambda n: post("/ignored-frames", "PUT", product="demo", patterns=[f"f{it}" for it in range(n)]),
            400,
            "500",
        ),
    )


@pytest.mark.sqlite_only
def test_an_export(server):
    server.submit(LOG)
    server.settle()
    # Submitting them would take minutes.
    with closing(sqlite3.connect(server.data / "crashyard.sqlite", timeout=30)) as db, db:
        db.execute(
            "WITH RECURSIVE numbers (n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM numbers WHERE n < 100000) "
            "INSERT INTO crashes (created, part_id, source_id, client, address) "
            "SELECT created, part_id, source_id, client, address FROM crashes, numbers"
        )
        for table in ("tallies", "parts", "sources"):
            db.execute(f"UPDATE {table} SET count = 100000, stored = 100000")
    header, *rows = server.request("GET", "/api/v1/exports/crashes").text.splitlines()
    assert "title" in header and len(set(rows)) == 100_000
    server.submit(LOG)
    assert "an export takes 100000" in server.get("/exports/crashes", status=400)["detail"]


def test_coverage(server, post, tmp_path):
    project = Project(server, Repo(tmp_path / "code").path)

    def configure(count):
        directives = "\n".join(f"-:f{n}" for n in range(count))
        return post("/report-configurations", repository=project.name, description="d", directives=directives)

    check((10_000, configure, 400, "10000"))
    for allowed, longer in [(name(512), name(512) + "x"), ("d/" * 60 + "a.c", "d/" * 61 + "a.c")]:
        stored = project.try_upload({allowed: {1: 1}, longer: {1: 1, 2: 1}}).json()
        assert stored["collection"]["report_totals"]["lines"]["total"] == 1
        assert any("is over" in warning for warning in stored["warnings"])
    last = project.try_upload({"a.c": {5_000_000: 1, 5_000_001: 1}}).json()
    assert last["collection"]["report_totals"]["lines"]["total"] == 1
    assert any("from 1 to 5000000" in warning for warning in last["warnings"])

    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    headers = {"Authorization": f"Token {server.token}", "Content-Length": str((2 << 30) + 1)}
    connection.request("POST", "/api/v1/collections?repository=proj", headers=headers)
    reply = connection.getresponse()
    assert (reply.status, "2048 MiB" in reply.read().decode()) == (413, True)
    connection.close()

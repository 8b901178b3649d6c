"""Moving in from FuzzManager."""

import subprocess
import zipfile

import pytest
from mocks.fuzzmanager import SESSION, TOKEN, FuzzManager
from support.tools import BINARY, asan_log, environment, eventually
from support.triage import REST, all_bugs, all_crashes, stack_signature


def bucket(id, frame, **fields):
    return {
        "id": id,
        "signature": stack_signature(frame),
        "shortDescription": frame,
        "frequent": False,
        "permanent": False,
        "bug": None,
    } | fields


@pytest.fixture
def source():
    mock = FuzzManager()
    mock.buckets = [bucket(7, "known", bug="1234", frequent=True), bucket(9, "odd", signature="{}")]
    for id in range(10, 260, 2):
        mock.add_crash(
            id,
            asan_log("known" if id < 100 else "other", pid=id),
            b"input \xff%d" % id,
            bucket=7 if id < 50 else None,
        )
    mock.collections = [
        {
            "id": 5,
            "created": "2024-01-01T00:00:00Z",
            "repository": "code",
            "revision": "abc",
            "branch": "main",
            "tools": "t",
            "client": "c",
            "description": "",
        }
    ]
    mock.trees[5] = {"name": None, "children": {"a.c": {"name": "a.c", "coverage": [-1, 3, 0]}}}
    yield mock
    mock.close()


def run(server, source, token=TOKEN, **options):
    return server.command(
        "import", "fuzzmanager", "--url", source.url, "--token-stdin", input=token, **options
    )


def test_everything_comes_with_its_id_and_what_cannot_is_named(server, source):
    del source.testcases[12]
    source.fail_next("GET", 429, {"detail": "Request was throttled."}, {"Retry-After": 1})
    assert "token" in run(server, source, "wrong", status=2).stderr
    printed = run(server, source).stdout
    assert all(
        part in printed
        for part in ("crash 12: its testcase is gone", "bucket 9 takes no new crashes", "collections 5:")
    )
    assert ["crashes", "125", "125"] in [line.split() for line in printed.splitlines()]

    entry = server.request("GET", f"{REST}/crashes/10/").json()
    assert [entry[name] for name in ("created", "bucket", "env", "testcase_quality")] == [
        "2024-03-01T12:00:00Z",
        7,
        '{"A": "1"}',
        5,
    ]
    assert server.request("GET", "/crashmanager/crashes/10/download/").content == b"input \xff10"
    assert server.get("/buckets/7")["size"] == 20
    assert [bug["ticket"]["url"] for bug in all_bugs(server) if bug["ticket"]] == [
        "https://bugs.example.org/1234"
    ]
    server.settle()
    assert server.get("/inbox")["items"] == []

    server.env["FUZZMANAGER_SESSION"] = SESSION
    run(server, source)
    assert server.get("/collections/5")["collection"]["totals"]["lines"] == {"covered": 1, "total": 2}
    server.command("check")


def test_it_resumes_and_catches_up_while_crashes_arrive_here_too(server, source):
    command = [BINARY, "import", "fuzzmanager", "--url", source.url, "--token-stdin", *server.storage]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment(**server.env)) as first:
        first.stdin.write(TOKEN.encode())
        first.stdin.close()
        eventually(lambda: server.get("/crashes")["total"] > 5)
        first.kill()
    own = server.submit("sent to the new server")["id"]
    source.add_crash(259, asan_log("late"))
    source.buckets.append(bucket(10, "other"))
    source.buckets[0]["shortDescription"] = "Renamed"
    run(server, source)
    source.crashes[100]["bucket"] = 10
    run(server, source)
    assert sorted(it["id"] for it in all_crashes(server)) == [*sorted(source.crashes), own]
    assert (server.get("/buckets/7")["description"], server.get("/buckets/10")["size"]) == ("Renamed", 1)
    assert (
        sum(request.path.endswith("/download/") and "/rest/" in request.path for request in source.requests)
        <= 126
    )


def test_a_signature_archive_makes_buckets_once(server, tmp_path):
    server.submit(asan_log("known"))
    with zipfile.ZipFile(tmp_path / "signatures.zip", "w") as archive:
        archive.writestr("31.signature", "\ufeff" + stack_signature("known"))
        archive.writestr("31.metadata", '{"shortDescription": "Known", "frequent": true, "bug__id": "77"}')
        archive.writestr("32.signature", "not JSON")
    for _ in range(2):
        assert "32.signature" in server.command("import", "signatures", tmp_path / "signatures.zip").stdout
    (made,) = server.request("GET", f"{REST}/buckets/").json()
    assert [made[name] for name in ("id", "size", "shortDescription", "frequent", "bug")] == [
        31,
        1,
        "Known",
        True,
        "77",
    ]

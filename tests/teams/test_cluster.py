"""Two servers on one PostgreSQL and one S3 bucket."""

import os
import time

import pytest
from mocks.http import MockServer
from support.flood import Flood
from support.tools import asan_log, crashyard, eventually
from support.triage import add_bucket, all_bugs, all_crashes

pytestmark = pytest.mark.sqlite_only


@pytest.fixture
def nodes(new_server, postgres, s3):
    database = f"{postgres.new_database()}?sslmode=verify-full&sslrootcert={postgres.authority}"
    pair = [new_server("--database", database, "--blobs", prefix) for prefix in [s3.new_prefix()] * 2]
    for node in pair:
        node.env |= s3.environment(tls=True)
    pair[0].add_admin()
    pair[1].token, pair[1].http.headers["Authorization"] = (
        pair[0].token,
        pair[0].http.headers["Authorization"],
    )
    return [node.start() for node in pair]


def test_one_bug_at_both_is_one_group_and_one_message_and_a_bucket_applies_at_once(nodes, postgres):
    receiver = MockServer()
    nodes[0].post("/webhooks", url=receiver.url)
    with Flood(nodes, functions=["same"]) as flood:
        flood.wait_for(100)
        nodes[1].settle(until=lambda: receiver.requests)
        for number, (saving, other) in enumerate([nodes, nodes[::-1]] * 2):
            bucket = add_bucket(saving, f"later{number}")
            assert other.submit(asan_log(f"later{number}"), product="other")["bucket"] == bucket["id"]
    receiver.close()
    assert [bug["count"] for bug in all_bugs(nodes[1], product="demo")] == [len(flood.acknowledged)]
    assert [it["product"] for request in receiver.requests for it in request.json["notifications"]].count(
        "demo"
    ) == 1
    plain = (
        "SELECT COUNT(*) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE NOT ssl AND datname = '{}'"
    )
    assert postgres.sql(plain.format(nodes[0].storage[3].split("?")[0].rsplit("/")[-1])) == "0"


def test_nothing_acknowledged_is_lost_when_a_node_the_database_or_s3_goes_away(nodes, postgres, s3):
    def interrupt(stop, start):
        flood.wait_for(len(flood.acknowledged) + 30)
        stop()
        time.sleep(1.5)
        start()

    with Flood(nodes, large=0.3) as flood:
        interrupt(nodes[0].kill, nodes[0].start)
        interrupt(postgres.stop, postgres.start)
        interrupt(s3.pause, s3.resume)
        flood.wait_for(len(flood.acknowledged) + 30)
    assert flood.statuses <= {201, 503}
    for node in nodes:
        eventually(lambda node=node: node.submit("again", testcase=os.urandom(100_000)))
        flood.verify(node)
    nodes[0].command("check")


def test_copy_and_backup_move_everything_there_and_back(server, new_server, postgres, s3, tmp_path):
    large = os.urandom(200_000)
    for name in ("one", "two"):
        server.submit(asan_log(name) + b"\0\xff", testcase=large + name.encode())
    add_bucket(server, "one")
    server.settle()
    before = all_bugs(server), all_crashes(server)
    database, blobs = postgres.new_database(), s3.new_prefix()
    server.env |= s3.environment()
    assert "another server" in server.command("copy", "--to-database", database, status=2).stderr
    server.stop()
    server.command("copy", "--to-database", database, "--to-blobs", blobs)
    assert (
        "not empty" in server.command("copy", "--to-database", database, "--to-blobs", blobs, status=2).stderr
    )

    moved, back, restored = (
        new_server("--database", database, "--blobs", blobs),
        new_server(),
        new_server("--database", postgres.new_database()),
    )
    moved.env |= s3.environment()
    moved.command("copy", "--to-data", back.data)
    moved.command("backup", tmp_path / "backup")
    restored.command("restore", tmp_path / "backup")
    for copy in (moved, back, restored):
        copy.http.headers["Authorization"] = f"Token {server.token}"
        copy.start().command("check")
        assert (all_bugs(copy), all_crashes(copy)) == before
        assert copy.request("GET", "/api/v1/crashes/2/testcase").content == large + b"two"
        assert copy.submit("new")["id"] == 3


def test_a_clone_in_the_same_bucket_deletes_only_its_own_testcases(new_server, postgres, s3, tmp_path):
    blobs, testcase = s3.new_prefix(), os.urandom(70_000)
    original, restored, copied = (
        new_server("--database", postgres.new_database(), "--blobs", blobs) for _ in range(3)
    )
    for server in original, restored, copied:
        server.env |= s3.environment()
    original.add_admin()
    original.start().submit(asan_log("parse"), testcase=testcase)
    original.command("backup", tmp_path / "backup")
    restored.command("restore", tmp_path / "backup")
    original.command("copy", "--to-database", copied.storage[3], "--to-blobs", blobs)
    for clone in restored, copied:
        clone.http.headers["Authorization"] = f"Token {original.token}"
        assert clone.start().request("GET", "/api/v1/crashes/1/testcase").content == testcase
        clone.delete("/crashes/1")
        clone.settle()
    assert original.request("GET", "/api/v1/crashes/1/testcase").content == testcase
    assert "1 blob in the bucket of another installation" in copied.command("check").stderr


def test_a_node_warns_of_the_sqlite_data_that_a_copy_left(server, postgres):
    server.stop()
    database = postgres.new_database()
    server.command("copy", "--to-database", database)
    assert "still has SQLite data" in server.start("--database", database).log()


def test_a_database_that_is_away_is_named_without_its_password(tmp_path):
    done = crashyard(
        "check", "--data", tmp_path, "--database", "postgres://user:hunter2@127.0.0.1:1/none", status=2
    )
    assert "PostgreSQL" in done.stderr and "hunter2" not in done.stderr

"""`backup`, `restore`, `check`, retention, and data of other versions."""

import os
import shutil
import sqlite3

import pytest
from support.flood import Flood
from support.server import crash
from support.tools import FIXTURES, asan_log
from support.triage import all_bugs, all_crashes


def test_a_backup_made_under_load_restores_what_was_acknowledged(server, new_server, tmp_path):
    with Flood([server], large=0.3) as flood:
        flood.wait_for(30)
        before = dict(flood.acknowledged)
        server.command("backup", tmp_path / "backup")
    restored = new_server()
    (tmp_path / "cut").write_bytes((tmp_path / "backup").read_bytes()[:-5000])
    assert "not a whole backup" in restored.command("restore", tmp_path / "cut", status=2).stderr
    restored.command("restore", tmp_path / "backup")
    restored.command("restore", tmp_path / "backup", status=2)
    restored.command("check")
    restored.http.headers["Authorization"] = f"Token {server.token}"
    flood.acknowledged = before
    flood.verify(restored.start())


@pytest.mark.sqlite_only
def test_check_and_backup_create_nothing(new_server, tmp_path):
    server = new_server()
    server.command("check", status=2)
    server.command("backup", tmp_path / "backup", status=2)
    assert not server.data.exists()


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    "damage, finding",
    [
        ("UPDATE bugs SET count = 9", "bugs have a wrong size"),
        ("DELETE FROM crashes WHERE id = 1", "differ from their crashes"),
        ("UPDATE crash_bodies SET packed = x'00'", "damaged logs"),
        ("UPDATE testcases SET content = x'00' WHERE id = 1", "missing or damaged: 1"),
        ("UPDATE testcases SET blob_name = 'gone' WHERE id = 2", "missing or damaged: 2"),
        ("DELETE FROM testcase_pieces WHERE place % 64 = 1", "missing or damaged: 3"),
        ("UPDATE period_counts SET stored = 9 WHERE step = 900", "counts by period"),
        ("UPDATE tool_tallies SET first_seen = 1", "counts by tool"),
        ("UPDATE tallies SET with_testcase = 0", "number of testcases"),
    ],
)
def test_check_finds_damage(server, damage, finding):
    for size in (10, 100_000, 2000):
        server.submit(asan_log("parse"), testcase=os.urandom(size))
    server.stop()
    with sqlite3.connect(server.data / "crashyard.sqlite") as db:
        db.execute(damage)
    assert finding in server.command("check", status=1).stdout


def test_testcases_of_every_size_come_back_whole_while_any_crash_has_them(server):
    for size in (0, 1, 448, 449, 896, 2049, 16_383, 16_384, 65_536, 65_537):
        testcase = os.urandom(size)
        first, second = (server.submit(asan_log("parse"), testcase=testcase)["id"] for _ in range(2))
        server.delete(f"/crashes/{first}")
        assert server.request("GET", f"/api/v1/crashes/{second}/testcase").content == testcase
    server.command("check")


def test_retention_keeps_the_first_the_best_the_newest_and_every_count(server):
    server.submit_all(
        [
            crash(asan_log("parse"), testcase=os.urandom(10 if n == 50 else 70_000 if n % 9 else 30_000))
            for n in range(1, 301)
        ]
    )
    assert server.get("/admin/retention") == {"keep_newest": None}
    assert "295 crashes" in server.command("prune", "--keep-newest", 3, "--dry-run").stdout
    assert server.get("/crashes")["total"] == 300
    server.put("/admin/retention", keep_newest=3)
    server.settle(until=lambda: server.get("/admin/audit")[0]["kind"] == "audit.pruned")
    assert [it["id"] for it in all_crashes(server)] == [1, 50, 298, 299, 300]
    assert (all_bugs(server)[0]["count"], sum(all_bugs(server)[0]["trend"])) == (300, 300)
    server.command("check")


@pytest.mark.sqlite_only
def test_pruning_gives_the_space_back(server):
    def used():
        return sum(path.stat().st_size for path in server.data.rglob("*"))

    server.submit_all(
        [crash(asan_log("parse"), testcase=os.urandom(size)) for size in [4000, 16_000, 20_000] * 400]
    )
    before = used()
    server.command("prune", "--keep-newest", 1)
    assert used() < before / 10


@pytest.mark.sqlite_only
def test_data_of_a_newer_version_is_refused_untouched(server):
    server.stop()
    database = server.data / "crashyard.sqlite"
    db = sqlite3.connect(database, isolation_level=None)
    db.execute("INSERT INTO migrations VALUES (999)")
    db.close()
    before = database.read_bytes()
    assert "newer" in server.command("serve", "--listen", "127.0.0.1:0", status=2).stderr
    assert database.read_bytes() == before


def schema(server):
    with sqlite3.connect(server.data / "crashyard.sqlite") as db:
        tables = [name for (name,) in db.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")]
        describe = ("SELECT * FROM pragma_table_info(?)", "SELECT name FROM pragma_index_list(?) ORDER BY 1")
        return {table: [db.execute(query, [table]).fetchall() for query in describe] for table in tables}


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    "archive", sorted((FIXTURES / "data").glob("format-*.tar.gz")), ids=lambda path: path.name
)
def test_the_data_of_every_released_format_opens_whole(server, new_server, archive):
    old = new_server()
    shutil.unpack_archive(archive, old.data)
    old.start().post("/session", username="admin", password="a long password")
    old.settle()
    old.command("check")
    assert schema(old) == schema(server)
    assert sorted((bug["state"], bug["count"]) for bug in all_bugs(old)) == [
        ("fixed", 3),
        ("new", 1),
        ("new", 1),
    ]
    assert old.request("GET", "/api/v1/crashes/3/log?stream=stderr").content == asan_log(
        "parse", "main", pid=3
    )
    assert old.request("GET", "/api/v1/crashes/4/testcase").content == bytes(range(256)) * 300
    if archive.name != "format-4.tar.gz":
        assert old.request("GET", "/api/v1/crashes/6/testcase").content == bytes(range(256)) * 8
    assert old.get("/collections/1")["collection"]["totals"]["lines"] == {"covered": 1, "total": 2}
    assert old.get("/crashes", since=1)["total"] == 5
    assert old.submit(asan_log("parse", "main"))["bucket"] == 1

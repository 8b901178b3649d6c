"""`backup`, `restore`, `check`, retention, and data of other versions."""

import fcntl
import gzip
import os
import shutil
import sqlite3
import threading
import zipfile
from contextlib import closing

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


def commands_that_read(folder):
    return [
        ["check"],
        ["prune", "--keep-newest", 1, "--dry-run"],
        ["backup", folder / "backup"],
        ["copy", "--to-data", folder / "copy"],
    ]


@pytest.mark.sqlite_only
def test_commands_given_the_wrong_place_say_so_and_create_nothing(new_server, postgres, tmp_path):
    in_files, in_postgres = new_server(), new_server("--database", postgres.new_database())
    for server in in_files, in_postgres:
        for command in [*commands_that_read(tmp_path), ["prune", "--keep-newest", 1], ["token", "add", "a"]]:
            assert "there is no data in" in server.command(*command, status=2).stderr
    assert not any(path.exists() for path in (in_files.data, tmp_path / "backup", tmp_path / "copy"))


@pytest.mark.sqlite_only
def test_a_backup_replaces_only_a_backup(server, tmp_path):
    (tmp_path / "notes").write_text("keep me")
    (tmp_path / "empty").touch()
    for file in tmp_path / "notes", server.data / "crashyard.sqlite", server.data / "lock", server.data:
        assert "other than a backup" in server.command("backup", file, status=2).stderr
    for file in [tmp_path / "empty", server.data / "backup.zip"] * 2:
        server.command("backup", file)
    assert (tmp_path / "notes").read_text() == "keep me"
    server.command("check")


@pytest.mark.sqlite_only
def test_a_lost_blob_is_told_and_the_rest_is_saved(server, new_server, tmp_path):
    server.submit(asan_log("parse"), testcase=os.urandom(70_000))
    server.command("backup", tmp_path / "backup")
    whole = (tmp_path / "backup").read_bytes()
    next((server.data / "blobs").glob("*/*")).unlink()
    server.submit(asan_log("parse"), testcase=os.urandom(70_000))
    server.stop()
    assert "lost 1 blob" in server.command("backup", tmp_path / "backup", status=2).stderr
    assert (tmp_path / "backup").read_bytes() == whole
    restored, copied = new_server(), new_server()
    restored.command("restore", tmp_path / "backup.incomplete")
    assert "lost 1 blob" in server.command("copy", "--to-data", copied.data, status=1).stderr
    for other in restored, copied:
        assert other.command("check", status=1).stdout.endswith("missing or damaged: 1\n")


def format_of(database):
    with closing(sqlite3.connect(database)) as db:
        return db.execute("SELECT MAX(version) FROM migrations").fetchone()[0]


@pytest.mark.sqlite_only
@pytest.mark.parametrize("on_postgres", [False, True])
def test_reading_old_data_leaves_it_to_the_old_version(new_server, postgres, tmp_path, on_postgres):
    if on_postgres:
        dump, database = postgres.folder / f"{tmp_path.name}.sql", postgres.new_database()
        dump.write_bytes(gzip.decompress((FIXTURES / "data" / "triaged-5.sql.gz").read_bytes()))
        postgres.run("psql", "-v", "ON_ERROR_STOP=1", "-f", str(dump), database)
        old = new_server("--database", database)
    else:
        old = new_server()
        shutil.unpack_archive(FIXTURES / "data" / "format-5.tar.gz", old.data)
    for command in commands_that_read(tmp_path):
        old.command(*command)
    old.command("backup", tmp_path / "backup")
    with zipfile.ZipFile(tmp_path / "backup") as backup:
        assert format_of(backup.extract("crashyard.sqlite", tmp_path)) == 5
    restored = new_server()
    restored.command("restore", tmp_path / "backup")
    expected = "27 crashes and 0 blobs" if on_postgres else "5 crashes and 1 blob"
    assert expected in restored.command("check").stdout


@pytest.mark.sqlite_only
def test_data_is_not_upgraded_under_the_server_that_runs_on_it(new_server):
    old = new_server()
    shutil.unpack_archive(FIXTURES / "data" / "format-5.tar.gz", old.data)
    with (old.data / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for command in ["serve", "--listen", "127.0.0.1:0"], ["token", "add", "admin"]:
            assert "another server" in old.command(*command, status=2).stderr
    assert format_of(old.data / "crashyard.sqlite") == 5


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
    server.settle()
    before = used()
    # A passing read, as of a page, keeps the old rows in the files while it lasts.
    reader = sqlite3.connect(server.data / "crashyard.sqlite", check_same_thread=False)
    reader.executescript("BEGIN; SELECT COUNT(*) FROM crashes;")
    threading.Timer(3, reader.close).start()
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

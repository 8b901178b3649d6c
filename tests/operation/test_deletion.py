"""When the clean-up after a deletion has ended, the crash is in no file, and all else is as it was."""

import os
import random
import shutil
import sqlite3
from contextlib import closing

import pytest
from support.flood import Flood
from support.server import crash
from support.tools import FIXTURES, asan_log
from support.triage import REST, all_bugs, bug, change, comments


def panic(function, number):
    """Those of one function are one cohort, whatever their number."""
    return (
        f"thread 'main' panicked at src/{function}.rs:5:9:\nno account {number}\nstack backtrace:\n"
        f"   0: app::{function}\n             at ./src/{function}.rs:5:9\n"
        "   1: app::main\n             at ./src/main.rs:9:5\n"
    ).encode()


def log_of(server, id):
    return server.request("GET", f"/api/v1/crashes/{id}/log?stream=stderr").content


def packed(data, column, rows):
    """A stretch from the middle of each compressed value."""
    values = map(bytes.fromhex, data.values(f"SELECT hex({column}) FROM {rows}"))
    return [value[len(value) // 2 :][:32] for value in values]


def delete_all(server):
    while server.request("DELETE", f"{REST}/crashes/delete/").json()["deleted"]:
        pass
    server.settle()


@pytest.mark.parametrize("size", [100, 2000, 30_000, 100_000])
def test_a_crash_that_others_were_derived_from_and_packed_against(server, data, size):
    numbers = [73_000_000_001 + n for n in range(8)]
    testcases = [os.urandom(size) for _ in numbers]
    for number, testcase in zip(numbers, testcases, strict=True):
        server.submit(panic("load", number), testcase=testcase, metadata={"host": os.urandom(200).hex()})
    server.settle()
    assert data.values("SELECT COUNT(base_id) FROM crash_bodies") == ["6"]
    # The first gave the report and the titles, and the second is the base.
    traces = packed(data, "packed", "crash_bodies WHERE crash_id <= 2") + packed(
        data, "report", "cohort_readings"
    )
    traces.append(str(numbers[0]).encode())
    assert data.holding(*traces) == traces
    server.delete("/crashes/1")
    server.delete("/crashes/2")
    server.settle()
    assert data.holding(*traces, *(it[at:][:32] for it in testcases[:2] for at in (0, -32))) == []
    assert [log_of(server, id) for id in range(3, 9)] == [panic("load", it) for it in numbers[2:]]
    assert data.values("SELECT COUNT(base_id) FROM crash_bodies") == ["5"]

    heir = packed(data, "packed", "crash_bodies WHERE base_id IS NULL")
    server.delete("/crashes/8")
    server.settle()
    assert data.holding(*heir) == [] and log_of(server, 3) == panic("load", numbers[2])
    checked = server.command("check")
    assert f"5 crashes and {5 * (size > 65_536)} blobs" in checked.stdout and checked.stderr == ""


def test_the_report_of_a_deleted_crash_goes_when_the_others_are_only_counted(server, data):
    server.submit(panic("load", 73_000_000_001))
    server.submit_all([crash(panic("load", number)) for number in range(100, 105)])
    server.settle()
    server.command("prune", "--keep-newest", 0)
    delete_all(server)
    assert data.holding(b"73000000001") == [] and all_bugs(server)[0]["count"] == 4
    server.command("check")


def test_a_bug_goes_with_its_last_crash_unless_a_person_has_worked_on_it(server, data):
    gone, kept, merged = (
        server.submit(asan_log(function, f"call_{function}"), version="1")["bug"]
        for function in ("secret_parser", "decode", "inflate")
    )
    server.settle()
    server.post("/group-merges", bugs=[kept, merged])
    server.post(f"/bugs/{kept}/comments", text="Seen in the field.")
    change(server, kept, state="ignored")
    server.settle()
    assert data.holding(b"secret_parser")
    delete_all(server)
    assert data.holding(b"secret_parser") == [] and bug(server, gone)["title"] == "No crashes left"
    assert [data.row_counts()[table] for table in ("cohorts", "parts", "variants")] == [0, 0, 2]

    assert server.submit(asan_log("inflate", "call_inflate"), version="2")["bug"] == kept
    assert server.submit(asan_log("secret_parser", "call_secret_parser"))["bug"] not in (gone, kept)
    server.settle()
    assert bug(server, kept)["state"] == "ignored" and comments(server, kept) == ["Seen in the field."]
    assert len(server.get(f"/bugs/{kept}/variants")["variants"]) == 1
    server.command("check")


def test_names_go_with_the_last_crash_that_has_them(server, data):
    def names(word):
        return {it: f"{word}-{it}" for it in ("version", "target", "os", "platform", "tool")}

    def filter_values():
        return {it.partition("-")[0] for values in server.get("/filter-values").values() for it in values}

    sent = [names(it) | {"binary": {"id": f"{it}-binary"}} for it in ("secret", "shared", "shared")]
    server.submit_all([crash(asan_log("parse"), **it) for it in sent])
    server.settle()
    assert filter_values() == {"demo", "secret", "shared"}
    server.delete("/crashes/1")
    server.delete("/crashes/2")
    server.settle()
    assert filter_values() == {"demo", "shared"}
    # The history keeps the tool, since that says who may see an entry.
    gone = [f"secret-{it}".encode() for it in ("version", "target", "os", "platform", "binary")]
    assert data.holding(*gone, b"shared-os") == [b"shared-os"]
    server.submit(asan_log("parse"), **sent[0])
    assert filter_values() == {"demo", "secret", "shared"}
    server.command("check")


def test_a_build_from_before_a_fix_is_still_known_as_that_when_its_crashes_are_deleted(server):
    for version in ("aaaa1111", "bbbb2222"):
        server.submit(asan_log("parse"), version=version)
    server.post("/bugs/changes", bugs=[1], state="fixed")
    server.delete("/crashes/2")
    server.settle()
    assert server.get("/filter-values")["versions"] == ["aaaa1111"]
    server.submit(asan_log("parse"), version="bbbb2222")
    server.settle()
    assert bug(server, 1)["state"] == "fixed"


def test_bases_can_be_deleted_while_every_node_packs_against_them(server, new_server, data):
    nodes = [server]
    if data.postgres:
        nodes.append(other := new_server(*server.storage[2:]))
        other.env, other.token = server.env, server.token
        other.start()
    bases = (
        "SELECT crash_id FROM crash_bodies c JOIN body_bases b ON b.packed = c.packed WHERE retired IS NULL"
    )
    deleted = set()
    with Flood(nodes, functions="ab") as flood:
        while len(deleted) < 8:
            flood.wait_for(len(flood.acknowledged) + 20)
            for id in data.values(bases):
                server.delete(f"/crashes/{id}")
                deleted.add(int(id))
    server.settle()
    flood.acknowledged = {id: sent for id, sent in flood.acknowledged.items() if id not in deleted}
    flood.verify(server)
    assert data.values("SELECT cohort_id FROM body_bases WHERE retired IS NOT NULL") == []
    server.command("check")


@pytest.mark.sqlite_only
def test_rows_that_have_moved_between_pages_leave_no_copy(server, data):
    rng = random.Random(1)
    testcases = {id: b"<%05d>" % id * rng.randrange(8, 200) for id in range(1, 2001)}
    server.submit_all([crash("no report", testcase=it) for it in testcases.values()])
    doomed = rng.sample(sorted(testcases), 1500)
    for start in range(0, len(doomed), 100):
        query = f'{{"op": "OR", "id__in": {doomed[start : start + 100]}}}'
        assert (
            server.request("DELETE", f"{REST}/crashes/delete/", params={"query": query}).json()["deleted"]
            == 100
        )
    server.settle()
    assert data.holding(*(testcases[id][:14] for id in doomed)) == []


@pytest.mark.sqlite_only
def test_deleting_gives_the_space_back_and_an_upgrade_drops_what_format_5_had_kept(new_server, data_of):
    server = new_server()
    shutil.unpack_archive(FIXTURES / "data" / "format-5.tar.gz", server.data)
    with closing(sqlite3.connect(server.data / "crashyard.sqlite", isolation_level=None)) as db:
        db.execute("PRAGMA secure_delete = OFF")
        db.execute("INSERT INTO testcases (hash, uses, content) VALUES (x'00', 1, ?)", [b"long deleted" * 20])
        db.execute("DELETE FROM testcases WHERE hash = x'00'")
    orphan = server.data / "blobs" / "ab" / ("ab" * 16)
    orphan.parent.mkdir(exist_ok=True)
    orphan.write_bytes(b"of a refused submission")
    data = data_of(server)
    assert data.holding(b"long deleted")
    server.token = server.command("token", "add", "admin").stdout.strip()
    server.http.headers["Authorization"] = f"Token {server.token}"
    server.start().settle(until=lambda: not orphan.exists())
    assert data.holding(b"long deleted") == []
    before = data.size()
    server.submit_all([crash(asan_log("parse", pid=n), testcase=os.urandom(8000)) for n in range(1200)])
    assert data.size() > before + 9_600_000
    delete_all(server)
    assert data.size() < before + 100_000
    assert server.get("/events")[0]["summary"] == "deleted 205 crashes"
    server.command("check")

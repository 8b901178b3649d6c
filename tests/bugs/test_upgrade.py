"""Data that the release with format 5 has triaged, on both databases. Crashes are named by their ids there."""

import gzip
import shutil
from contextlib import closing

import pytest
from mocks.trackers import GitHub
from support.logs import moved
from support.server import PASSWORD
from support.tools import FIXTURES, asan_log
from support.triage import REST, all_bugs, all_crashes, bug, change, comments, undo

# A crash of each group that had any.
GROUPS = {3: 3, 4: 5, 6: 6, 7: 7, 10: 10, 13: 13, 14: 14, 17: 17, 18: 21, 19: 25, 20: 27}


@pytest.fixture
def old(new_server, request, tmp_path):
    if request.config.getoption("--postgres"):
        postgres = request.getfixturevalue("postgres")
        dump, database = postgres.folder / f"{tmp_path.name}.sql", postgres.new_database()
        dump.write_bytes(gzip.decompress((FIXTURES / "data" / "triaged-5.sql.gz").read_bytes()))
        postgres.run("psql", "-v", "ON_ERROR_STOP=1", "-f", str(dump), database)
        server = new_server("--database", database)
    else:
        server = new_server()
        shutil.unpack_archive(FIXTURES / "data" / "triaged-5.tar.gz", server.data)
    server.start().post("/session", username="admin", password=PASSWORD)
    server.http.headers["Authorization"] = f"Token {server.command('token', 'add', 'admin').stdout.strip()}"
    server.settle()
    yield server
    server.command("check")


def bug_of(server, crash):
    return bug(server, server.get(f"/crashes/{crash}")["crash"]["bug"])


def event(server, kind, **filters):
    return server.get("/events", kind=kind, **filters)[0]


def test_every_crash_bug_and_link_is_there(old):
    bugs = {}
    for crash in all_crashes(old):
        bugs.setdefault(crash["bug"], []).append(crash["id"])
    assert bugs == {
        3: [1, 2],
        4: [3],
        6: [4, 5],
        9: [6, 8],
        10: [7, 9],
        13: [10, 11, 12],
        16: [13],
        17: [14],
        20: [15, 16],
        21: [17, 18, 19, 20],
        22: [21, 22, 23],
        None: [24],
        23: [25, 26],
        24: [27],
    }
    assert {it["id"]: it["count"] for it in all_bugs(old)} == {
        id: len(crashes) for id, crashes in bugs.items() if id
    }
    assert all(
        old.get(f"/groups/{group}")["bug"] == bug_of(old, crash)["id"] for group, crash in GROUPS.items()
    )
    assert old.get("/buckets/2/bug") == {"bug": 4} and bug(old, 21)["ticket"]["key"] == "1"
    assert all(old.get(f"/groups/{it['group']}")["bug"] == it["id"] for it in all_bugs(old) if it["group"])
    new = old.submit(asan_log("unheard_of"))
    assert new["bug"] == new["group"] == old.get(f"/groups/{new['group']}")["bug"] == 25


def test_orphaned_triage_is_back_with_its_crashes(old):
    for crash, state, word in (
        (1, "ignored", "optimized"),
        (3, "ignored", "deleted"),
        (5, "confirmed", "young"),
    ):
        row = bug_of(old, crash)
        assert (row["state"], row["assignee"], row["labels"]) == (state, "admin", [word])
        assert comments(old, row["id"]) == [f"On {word}"]


def test_a_comment_is_open_to_those_who_saw_it_and_no_others(old):
    guests = {name: old.add_user(name) for name in ("demo", "newcomer")}
    for user in old.get("/admin/users"):
        if user["name"] in guests:
            old.patch(f"/admin/users/{user['id']}", scope={"products": [user["name"]]})
    for crash, word in (1, "optimized"), (3, "deleted"), (5, "young"):
        assert comments(guests["demo"], bug_of(old, crash)["id"]) == [f"On {word}"]
    known = old.get("/crashes/1")["crash"]["bug"]
    log = old.request("GET", f"{REST}/crashes/1/").json()["rawStderr"]
    assert old.submit(log, product="newcomer")["bug"] == known
    assert comments(guests["newcomer"], known) == []


def test_merges_splits_and_dismissals_hold_and_can_still_be_undone(old):
    later = [(("layout", "from_file"), 9), (("layout", "from_socket"), 10), (("two", "call_two"), 13)]
    for stack, id in later:
        assert old.submit(moved(asan_log(*stack, "main"), 20), version="1.2")["bug"] == id
    assert old.get("/bugs/16/variants")["similar"] == []
    assert not any("group" in it["summary"] for it in old.get("/events", limit=500))
    undo(old, event(old, "group.merged")["id"])
    assert [bug_of(old, crash)["count"] for crash in (10, 11)] == [1, 3]
    undo(old, event(old, "group.split")["id"])
    assert bug_of(old, 7)["id"] == 9
    change(old, 9, reopen=True)
    assert bug(old, 9)["state"] == "new"
    for kind in (
        "group.dismissed",
        "bucket.deleted",
        "bucket.edited",
        "triage.labels",
        "triage.assignee",
        "triage.state",
    ):
        undo(old, event(old, kind, **({"bug": 20} if kind == "triage.state" else {}))["id"])
    assert [old.get(f"/buckets/{id}")["size"] for id in (1, 2)] == [1, 1]
    assert bug(old, 20)["state"] == "confirmed"


def test_fixes_replays_fuzzers_and_watches_have_their_products(old):
    assert [(it["product"], it["version"]) for it in old.get("/bugs/20/lifecycle")["fixes"]] == [
        ("library", "1.1")
    ]
    assert [it["version"] for it in old.get("/bugs/21/repro")["results"]] == ["1.5"]
    assert [old.get("/fuzzers/1")["fuzzer"][name] for name in ("product", "version")] == ["demo", "2.0"]
    assert old.get("/account/watches")["products"] == ["*", "demo"]
    assert {it["notice"]["product"] for it in old.get("/inbox")["items"]} >= {"demo"}
    assert old.submit(asan_log("check_c", "verify", "main"))["bug"] == 23
    old.command("prune", "--keep-newest", 0)
    assert old.request("GET", "/crashmanager/crashes/18/download/").content == b"linked"


def test_an_old_link_keeps_its_project(old):
    with closing(GitHub()) as hub:
        api, hub.url = hub.url, bug(old, 21)["ticket"]["url"].removesuffix("/acme/parser/issues/1")
        hub.resolve(hub.add())
        hub.add_project("acme/other").add()
        old.patch("/trackers/1", url=api, token=hub.token, project="acme/other")
        old.post("/trackers/1/sync")
    assert bug(old, 21)["ticket"]["closed"]

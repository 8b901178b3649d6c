"""A restricted triager does a triager's work, as far as it touches only what is theirs."""

from contextlib import closing

import pytest
from mocks.trackers import GitHub
from support.tools import asan_log
from support.triage import (
    add_bucket,
    bucket_of_crash,
    bug,
    change,
    comments,
    split_off,
    stack_signature,
    undo,
)


@pytest.fixture
def guest(server):
    guest = server.add_user("guest")
    server.patch("/admin/users/2", scope={"products": ["open"]})
    return guest


def last_event(client, id):
    return client.get("/events", bug=id)[0]


def test_bugs_are_changed_split_merged_and_filed_and_that_is_undone(server, guest):
    for caller in ("from_file", "from_socket"):
        own = server.submit(asan_log("decode", caller, "main"), product="open")["bug"]
    hidden = server.submit(asan_log("decode", "main"), product="hidden")["bug"]
    server.settle()
    own = bug(server, own)["id"]
    undo(guest, change(guest, own, state="ignored")["events"][0])
    split = split_off(guest, own, "from_socket")
    undo(guest, guest.post("/group-merges", bugs=[own, split["bug"]])["event"])
    undo(guest, split["event"])
    assert [bug(guest, own)[name] for name in ("state", "count")] == ["new", 2]
    undo(guest, guest.put("/ignored-frames", product="open", patterns=["check_*"])["event"])

    guest.post("/group-merges", bugs=[own, hidden], status=404)
    guest.put("/ignored-frames", product="hidden", patterns=["x"], status=403)
    undo(guest, server.put("/ignored-frames", product="hidden", patterns=["x"])["event"], status=403)
    undo(guest, change(server, own, hidden, state="confirmed")["events"][0], status=403)
    assert not last_event(guest, own)["undoable"]

    with closing(GitHub()) as hub:
        server.post("/trackers", name="t", kind="github", url=hub.url, project=hub.project, token=hub.token)
        assert [(it["name"], it["project"]) for it in guest.get("/trackers")] == [("t", "")]
        guest.post(f"/bugs/{hidden}/ticket", tracker="t", status=404)
        assert guest.post(f"/bugs/{own}/ticket", tracker="t")["ticket"]["key"] == "1"


def test_a_signature_must_keep_to_their_products(server, guest):
    for product in ("open", "hidden", "OPEN"):
        server.submit(asan_log("parse", "main"), product=product)
    server.patch("/admin/users/2", scope={"products": ["open", "OPEN"]})
    for products in ({}, {"products": ["open", "hidden"]}):
        signature = stack_signature("parse", **products)
        assert "your own products" in guest.post("/buckets", signature=signature, status=400)["detail"]
        preview = guest.post("/bucket-previews", signature=signature)
        assert preview["error"] and preview["size"] == 0
    assert (
        "at least one"
        in guest.post("/buckets", signature=stack_signature("x", products=["open"]), status=400)["detail"]
    )

    bucket = bucket_of_crash(guest, 1)
    path = f"/buckets/{bucket['id']}"
    assert bucket["in_scope"] and guest.patch(path, frequent=True)["frequent"]
    guest.patch(path, signature=stack_signature("parse"), status=400)
    guest.get(f"{path}/optimizations")
    guest.delete(path)
    undo(guest, last_event(guest, bucket["bug"])["id"])

    # Signatures do not tell the two spellings apart.
    server.patch("/admin/users/2", scope={"products": ["open"]})
    guest.delete(path, status=403)


def test_a_bug_that_is_also_of_another_product_is_only_triaged(server, guest):
    for product in ("open", "hidden"):
        server.submit(asan_log("parse", "main"), product=product)
    bucket = add_bucket(server, "parse")
    shared = bucket["bug"]
    assert not bug(guest, shared)["whole"] and not guest.get("/buckets/1")["in_scope"]
    guest.patch("/buckets/1", frequent=True, status=403)
    guest.get(f"/bugs/{shared}/ticket/preview", tracker="t", status=403)
    undo(guest, last_event(server, shared)["id"], status=403)
    undo(guest, change(guest, shared, state="fixed")["events"][0])
    undo(guest, change(server, shared, state="fixed", product="hidden")["events"][0], status=403)


def history(client, id, **filters):
    return [it["summary"] for it in client.get("/events", bug=id, **filters)]


def test_the_history_tells_nothing_of_hidden_products_and_tools(server, guest):
    log, tom = asan_log("parse", "main"), server.add_user("tom")
    server.patch("/admin/users/3", scope={"tools": ["own"]})
    server.submit(log, product="hush", version="9.0", tool="secret")
    server.submit(log, product="open", version="1.0", tool="own")
    signature = stack_signature("parse", products=["open", "hush"])
    shared = server.post("/buckets", signature=signature)["bug"]
    change(server, shared, state="fixed", product="open", fixed_in="1.1")
    undo(server, change(server, shared, state="fixed", product="hush", fixed_in="9.5")["events"][0])
    change(server, shared, state="fixed", product="hush", fixed_in="10.0")
    crash = server.submit(log, product="hush", version="10.1", tool="secret")["id"]
    server.settle(until=lambda: bug(server, shared)["state"] == "regressed")
    server.delete(f"/crashes/{crash}")

    assert "marked it regressed, as it crashed on hush 10.1" in history(server, shared)
    assert "hush" not in str(guest.get("/events", bug=shared))
    assert history(guest, shared, limit=1) == ["marked it fixed in open 1.1"]
    for client in (guest, tom):
        assert not any("10.1" in line or "deleted" in line for line in history(client, shared))
    stale = [{"id": shared, "state": "new"}]
    assert "hush" not in change(guest, shared, state="confirmed", seen=stale, status=409)["detail"]


@pytest.mark.parametrize("field", ["product", "tool"])
def test_a_comment_stays_with_those_who_saw_its_bug(server, guest, field):
    server.patch("/admin/users/2", scope={f"{field}s": ["open"]})
    hidden = server.submit(asan_log("parse", "main"), **{field: "hidden"})["bug"]
    server.post(f"/bugs/{hidden}/comments", text="Before the bucket")
    shared = add_bucket(server, "parse")["bug"]
    server.post(f"/bugs/{shared}/comments", text="Before their crash")
    server.submit(asan_log("parse", "main"), **{field: "open"})
    server.post(f"/bugs/{shared}/comments", text="Shared")
    assert comments(guest, shared) == ["Shared"]
    assert "Before" not in str(guest.get("/events", bug=shared))
    assert comments(server, shared) == ["Before the bucket", "Before their crash", "Shared"]


def test_a_merge_opens_no_comment_and_hides_none(server, guest):
    server.patch("/admin/users/2", scope={"tools": ["open"]})
    bugs = [server.submit(asan_log(it, f"in_{it}"), tool=it)["bug"] for it in ("hidden", "open")]
    for id, text in zip(bugs, ("Not for guests", "Theirs"), strict=True):
        server.post(f"/bugs/{id}/comments", text=text)
    server.post("/group-merges", bugs=bugs)
    assert [comments(guest, id) for id in bugs] == [["Theirs"]] * 2


def test_muting_takes_the_whole_bug(server, guest):
    for product in ("open", "hidden"):
        server.submit(asan_log("parse", "main"), product=product)
    shared = add_bucket(server, "parse")["bug"]
    change(guest, shared, state="ignored", status=403)
    muted = change(server, shared, state="ignored")["events"][0]
    for unmuting in ({"reopen": True}, {"state": "confirmed"}, {"state": "fixed"}):
        change(guest, shared, status=403, **unmuting)
    undo(guest, muted, status=403)
    assert not last_event(guest, shared)["undoable"]


def test_undo_is_offered_only_where_nothing_stands_in_its_way(server, guest):
    first, second = (server.submit(asan_log(it, f"in_{it}"), product="open")["bug"] for it in ("a", "b"))
    change(server, first, state="confirmed")
    for assignee in ("guest", "admin"):
        change(server, second, assignee=assignee)

    def offered():
        return [it["summary"] for it in guest.get("/events", bug=second) if it["undoable"]]

    assert offered() == ["assigned it to admin"]
    server.post("/group-merges", bugs=[first, second])
    assert "assigned it to admin" not in offered()


def test_a_token_must_be_good_for_something(guest):
    assert (
        guest.post("/account/tokens", label="", scope={"products": ["hidden"]}, status=400)["field"]
        == "scope"
    )
    guest.post("/account/tokens", label="", scope={"products": ["hidden", "open"]})

"""What a person has decided outlives buckets, builds, merges, splits and undos."""

import pytest
from support.logs import moved
from support.tools import asan_log
from support.triage import (
    add_bucket,
    all_bugs,
    all_crashes,
    bucket_of_crash,
    bug,
    change,
    comments,
    split_off,
    stack_signature,
    undo,
    undo_last,
)


def decided(server, id):
    row = bug(server, id)
    return row["id"], row["state"], row["assignee"], row["labels"], comments(server, id)


def triage(server, id, state):
    change(server, id, state=state, assignee="admin", add_labels=["parser"])
    server.post(f"/bugs/{id}/comments", text="Mine")
    return decided(server, id)


def one(server, name, **fields):
    return server.submit(asan_log(name, f"call_{name}", "main"), **fields)["bug"]


@pytest.mark.parametrize("state", ["confirmed", "ignored", "fixed"])
def test_making_widening_narrowing_and_deleting_a_bucket_leave_the_bug_as_it_is(server, known, state):
    before = triage(server, known, state)

    def stands(in_bucket):
        server.settle()
        assert decided(server, known) == before
        assert [(it["id"], it["count"]) for it in all_bugs(server)] == [(known, 2)]
        assert sum(it["bucket"] is not None for it in all_crashes(server)) == in_bucket

    bucket = bucket_of_crash(server, 1)
    stands(1)
    wider = server.get("/buckets/1/optimizations")["steps"][0]
    server.patch("/buckets/1", signature=wider["signature"])
    stands(2)
    server.patch("/buckets/1", signature=stack_signature("nothing"))
    stands(0)
    server.patch("/buckets/1", signature=bucket["signature"])
    server.delete("/buckets/1")
    stands(0)
    assert server.get("/buckets/1/bug") == {"bug": known}
    for in_bucket in (1, 0, 2, 1, 0):
        undo_last(server)
        stands(in_bucket)


def test_a_crash_that_a_young_bugs_bucket_misses_is_of_that_bug(server, paths):
    first = server.submit(paths[0])
    bucket_of_crash(server, first["id"])
    server.submit(paths[1])
    server.settle()
    assert [(it["id"], it["count"], it["buckets"]) for it in all_bugs(server)] == [(first["bug"], 2, [1])]


def test_a_bucket_that_was_there_before_its_crashes_leaves_them_to_its_bug(server, paths):
    id = add_bucket(server, "decode", description="decoder")["bug"]
    before = triage(server, id, "ignored")
    server.submit(paths[0])
    server.delete("/buckets/1")
    server.submit(paths[1])
    server.settle()
    assert [(it["title"], it["count"]) for it in all_bugs(server)] == [("decoder", 2)]
    assert decided(server, id) == before


@pytest.mark.parametrize("versions", [("1.1", "1.2"), ("1.0", "1.0"), ("", "")])
def test_a_split_holds_when_every_line_moves(server, known, paths, versions):
    part = split_off(server, known, "from_socket")["bug"]
    change(server, known, state="ignored")
    for by, version in zip((7, 30), versions, strict=True):
        assert [server.submit(moved(log, by), version=version)["bug"] for log in paths] == [known, part]
    server.settle()
    assert [len(server.get(f"/bugs/{id}/variants")["variants"]) for id in (known, part)] == [1, 1]


def test_a_split_off_path_regresses_though_its_old_bug_is_muted(server, known, paths):
    part = split_off(server, known, "from_socket")["bug"]
    change(server, known, state="ignored")
    change(server, part, state="fixed", fixed_in="1.1")
    server.submit(moved(paths[1], 7), version="1.2")
    server.settle()
    assert [bug(server, id)["state"] for id in (known, part)] == ["ignored", "regressed"]


def test_two_statements_of_one_function_stay_apart_when_one_moves_onto_the_other(server):
    def at(line, by):
        log = (
            asan_log("decode", "load", "main", kind="SEGV")
            .decode()
            .replace("decode.c:16", f"decode.c:{line}")
        )
        return moved(log.replace("/src/load.c:14", "/src/decode.c:200"), by)

    for line in (16, 23):
        server.submit(at(line, 0), version="1")
    server.settle()
    if len(all_bugs(server)) == 1:
        group = server.get("/bugs/1/variants")
        server.post("/groups/1/split", variants=[group["variants"][1]["key"]])
    before = [it["bug"] for it in all_crashes(server)]
    assert len(set(before)) == 2
    assert [server.submit(at(line, 7), version="2")["bug"] for line in (16, 23)] == before


def test_a_merge_and_a_dismissal_hold_in_later_builds(server):
    first, second = one(server, "one", version="1"), one(server, "two", version="1")
    server.post("/group-merges", bugs=[first, second])
    assert server.submit(moved(asan_log("two", "call_two", "main"), 7), version="2")["bug"] == first
    for top in ("check_a", "check_b"):
        server.submit(asan_log(top, "parse", "main"))
    server.post("/groups/3/dismissals", other=4)
    server.put("/ignored-frames", product="demo", patterns=["check_*"])
    server.settle()
    assert [
        server.submit(moved(asan_log(top, "parse", "main"), 9))["bug"] for top in ("check_a", "check_b")
    ] == [3, 4]
    assert server.get("/groups/3")["similar"] == []


def test_grouping_joins_no_touched_bug_but_suggests_it_and_says_what_it_joins(server):
    for top in ("check_a", "check_b", "check_c"):
        server.submit(asan_log(top, "parse", "main"))
    server.settle()
    server.post("/bugs/1/comments", text="Looking")
    server.put("/ignored-frames", product="demo", patterns=["check_*"])
    server.settle()
    assert {it["id"]: it["count"] for it in all_bugs(server)} == {1: 1, 2: 2}
    assert [it["bug"] for it in server.get("/groups/1")["similar"]] == [2]
    assert [it["kind"] for it in server.get("/events", bug=3)] == ["bug.regrouped", "bug.appeared"]


def test_the_more_open_state_wins_a_merge_and_an_undo_restores_both(server):
    muted, critical = one(server, "one"), one(server, "two")
    change(server, muted, state="ignored")
    before = decided(server, muted), triage(server, critical, "confirmed")
    merged = server.post("/group-merges", bugs=[muted, critical])
    assert decided(server, critical) == (muted, *before[1][1:])
    undo(server, merged["event"])
    assert (decided(server, muted), decided(server, critical)) == before


def test_an_undone_merge_keeps_later_decisions_and_shares_out_later_paths(server):
    first, second = one(server, "one"), one(server, "two")
    change(server, second, add_labels=["old"], assignee="admin")
    merged = server.post("/group-merges", bugs=[first, second])
    change(server, first, state="confirmed", add_labels=["later"])
    server.submit(asan_log("two", "call_two", "elsewhere", "main"))
    server.settle()
    undo(server, merged["event"])
    server.settle()
    assert decided(server, first)[1:4] == ("confirmed", None, ["later"])
    assert decided(server, second)[1:4] == ("new", "admin", ["old"])
    assert [it["bug"] for it in all_crashes(server)] == [first, second, second]


@pytest.mark.parametrize(
    "whole, part, result",
    [
        ("confirmed", "ignored", "confirmed"),
        ("new", "ignored", "new"),
        ("ignored", None, "ignored"),
        ("ignored", "confirmed", "confirmed"),
    ],
)
def test_undoing_a_split_never_closes_the_whole(server, known, whole, part, result):
    change(server, known, state=whole)
    split = split_off(server, known, "from_socket")
    if part:
        triage(server, split["bug"], part)
    undo(server, split["event"])
    server.settle()
    assert [(it["id"], it["state"], it["count"]) for it in all_bugs(server)] == [(known, result, 2)]
    assert comments(server, known) == (["Mine"] if part else [])


@pytest.mark.parametrize("state", ["fixed", "verified", "ignored"])
def test_a_state_that_the_rest_got_after_a_split_does_not_close_the_part(server, known, state):
    split = split_off(server, known, "from_socket")
    assert bug(server, split["bug"])["title"] == bug(server, known)["title"] + ", via from_socket"
    change(server, known, state=state)
    undo(server, split["event"])
    server.settle()
    assert [(it["id"], it["state"]) for it in all_bugs(server)] == [(known, "new")]


@pytest.mark.parametrize(
    "before, version, state",
    [("fixed", "1.0.5", "fixed"), ("fixed", "1.1", "regressed"), ("verified", "1.1", "regressed")],
)
def test_a_fix_is_judged_by_the_old_crashes_that_its_bug_gains(server, before, version, state):
    fixed, muted = one(server, "decode", version="1.0"), one(server, "paint", version=version)
    server.advance_clock(3600)
    change(server, fixed, state=before, fixed_in="1.1")
    change(server, muted, state="ignored")
    merge = server.post("/group-merges", bugs=[fixed, muted])
    server.settle()
    assert bug(server, fixed)["state"] == state
    undo(server, merge["event"])
    server.settle()
    assert [bug(server, it)["state"] for it in (fixed, muted)] == [before, "ignored"]


@pytest.mark.parametrize("state", ["fixed", "verified"])
def test_undoing_a_merge_leaves_no_regression_by_the_other_bugs_crashes(server, state):
    fixed, still_open = one(server, "decode", version="1.0"), one(server, "paint", version="1.1")
    server.advance_clock(3600)
    change(server, fixed, state=state, fixed_in="1.1")
    undo(server, server.post("/group-merges", bugs=[fixed, still_open])["event"])
    server.settle()
    assert [bug(server, it)["state"] for it in (fixed, still_open)] == [state, "new"]


@pytest.mark.parametrize("came, state", [("before", "regressed"), ("after", "new"), ("muted", "new")])
def test_a_part_has_a_broken_fix_only_if_the_fix_was_meant_for_it(server, came, state):
    def log(caller):
        return asan_log("decode", caller, "main")

    whole = server.submit(log("from_file"), version="1.0")["bug"]
    if came == "before":
        server.submit(log("from_socket"), version="1.0")
    elif came == "muted":
        other = server.submit(asan_log("paint", "from_socket", "main"), version="1.1")["bug"]
        change(server, other, state="ignored")
    server.settle()
    server.advance_clock(3600)
    change(server, whole, state="fixed", fixed_in="1.1")
    server.advance_clock(3600)
    if came == "muted":
        server.post("/group-merges", bugs=[whole, other])
    else:
        server.submit(log("from_socket"), version="1.2")
    server.settle()
    assert bug(server, whole)["state"] == "regressed"
    part = split_off(server, whole, "from_socket")["bug"]
    server.settle()
    assert [bug(server, it)["state"] for it in (whole, part)] == ["fixed", state]


def test_the_crashes_that_either_fix_knew_of_do_not_regress_two_merged_bugs(server):
    first, second = one(server, "decode", version="1.0"), one(server, "paint", version="1.1")
    server.advance_clock(3600)
    change(server, second, state="fixed", fixed_in="1.1")
    server.advance_clock(3600)
    change(server, first, state="fixed", fixed_in="1.1")
    server.post("/group-merges", bugs=[first, second])
    server.settle()
    assert bug(server, first)["state"] == "fixed"


def test_undoing_a_deletion_keeps_what_was_decided_in_between(server, known):
    add_bucket(server, "decode")
    server.delete("/buckets/1")
    deletion = server.get("/events")[0]["id"]
    before = triage(server, known, "ignored")
    split = split_off(server, known, "from_socket")
    assert f"Bug {split['bug']} would lose" in undo(server, deletion, 409)["detail"]
    undo(server, split["event"])
    undo(server, deletion)
    assert decided(server, known) == before and server.get("/buckets/1")["size"] == 2


@pytest.mark.parametrize("state", ["new", "confirmed", "regressed", "fixed"])
def test_reopening_gives_the_state_that_was_muted(server, known, state):
    change(server, known, state=state)
    change(server, known, state="ignored")
    change(server, known, reopen=True)
    assert bug(server, known)["state"] == state


def test_a_merge_that_ends_a_mute_says_so(server, known):
    muted = one(server, "encode")
    change(server, known, state="confirmed")
    change(server, muted, state="ignored")
    server.post("/group-merges", bugs=[known, muted])
    assert server.get("/events")[0]["summary"].endswith(f"ending the mute of bug {muted}")


def test_a_signature_that_takes_a_whole_bug_merges_it_and_the_preview_says_so(server, known):
    other, partly = one(server, "decode_more"), one(server, "decoder")
    server.submit(asan_log("decoder", "call_decoder", "main"), os="windows")
    before = triage(server, known, "ignored"), triage(server, other, "confirmed")
    signature = stack_signature("decode", operatingSystems=["linux"])
    preview = server.post("/bucket-previews", signature=signature, crash=1)
    assert preview["bug"]["id"] == known
    assert [(it["bug"], it["count"], it["merged"], it["touched"]) for it in preview["losses"]] == [
        (other, 1, True, True),
        (partly, 1, False, False),
    ]
    server.post("/buckets", signature=signature, crash=1)
    assert decided(server, other) == (known, "confirmed", "admin", ["parser"], ["Mine", "Mine"])
    undo_last(server)
    assert (decided(server, known), decided(server, other)) == before


def test_bugs_with_different_issues_are_never_merged(server, known):
    def link(frames, key):
        form = {"signature": stack_signature(*frames), "shortDescription": key, "bug": key}
        reply = server.request("POST", "/crashmanager/rest/buckets/", json=form)
        return server.get(f"/buckets/{reply.json()['bucket_id']}")["bug"]

    first, second = link(["decode", "from_file"], "100"), link(["decode", "from_socket"], "200")
    assert [bug(server, id)["ticket"]["key"] for id in (first, second)] == ["100", "200"]
    server.post("/group-merges", bugs=[first, second], status=409)


def test_a_change_from_an_old_page_is_refused_only_where_it_conflicts(server, known, paths):
    change(server, known, state="fixed", fixed_in="1.1")
    seen = [{"id": known, "state": "fixed", "assignee": None}]
    server.submit(paths[0], version="1.2")
    server.settle()
    change(server, known, add_labels=["late"], assignee="admin", seen=seen)
    refusal = change(server, known, state="verified", add_labels=["lost"], seen=seen, status=409)
    assert "is regressed now" in refusal["detail"] and "1.2" in refusal["detail"]
    assert "admin" in change(server, known, assignee="", seen=seen, status=409)["detail"]
    assert decided(server, known)[1:4] == ("regressed", "admin", ["late"])


def test_a_fix_that_was_named_meanwhile_is_not_overwritten(server, known):
    change(server, known, state="fixed", fixed_in="5.0")
    seen = {"id": known, "state": "fixed", "assignee": None}
    refusal = change(
        server, known, state="fixed", fixed_in="2.3", seen=[seen | {"fixed_in": ["2.2"]}], status=409
    )
    assert "admin marked it fixed in 5.0" in refusal["detail"]
    assert (
        change(server, known, state="fixed", fixed_in="2.3", seen=[seen | {"fixed_in": ["5.0"]}])["changed"]
        == 1
    )


def test_pruned_crashes_go_with_the_rest_of_their_path(server, paths):
    for system in ("linux", "windows", "macos", "linux"):
        server.submit(paths[0], os=system)
    server.command("prune", "--keep-newest", 1)
    assert (
        server.post("/buckets", signature='{"symptoms": [{"type": "output", "value": "decode.c"}]}')["size"]
        == 4
    )


def test_an_edit_of_a_signature_that_has_changed_since_is_refused(server, known):
    seen = add_bucket(server, "decode", "from_file")["signature"]
    server.patch("/buckets/1", signature=stack_signature("decode"), seen_signature=seen)
    server.patch("/buckets/1", description="renamed", seen_signature=seen)
    refusal = server.patch("/buckets/1", signature=stack_signature("other"), seen_signature=seen, status=409)
    assert "by admin" in refusal["detail"] and server.get("/buckets/1")["size"] == 2


def test_a_bulk_change_is_one_event_with_one_undo(server):
    ids = [one(server, name) for name in ("one", "two", "three")]
    (event,) = change(server, *ids, state="ignored", assignee="admin")["events"]
    row = server.get("/events", bug=ids[2])[0]
    assert (row["id"], row["summary"]) == (event, "marked 3 bugs ignored and assigned them to admin")
    assert [it["id"] for it in row["bugs"]] == ids
    undo(server, event)
    assert {(it["state"], it["assignee"]) for it in all_bugs(server)} == {("new", None)}


@pytest.mark.parametrize("earlier, expected", [("1.1", "regressed"), ("2.0", "fixed")])
def test_undoing_a_version_that_has_regressed_judges_the_earlier_one(server, earlier, expected):
    id = one(server, "one", version="1.0")
    change(server, id, fixed_in=earlier)
    (event,) = change(server, id, fixed_in="1.2")["events"]
    one(server, "one", version="1.3")
    server.settle()
    assert bug(server, id)["state"] == "regressed"
    undo(server, event)
    server.settle()
    assert bug(server, id)["state"] == expected


def test_history_has_one_first_crash(server, known):
    bucket_of_crash(server, 2)
    server.post("/group-merges", bugs=[known, one(server, "other")])
    for filters in ({}, {"bug": known}):
        assert sum("first crash" in it["summary"] for it in server.get("/events", **filters)) == 1


@pytest.mark.parametrize("state, fix", [("fixed", "2.0"), ("confirmed", None), ("ignored", None)])
def test_a_regression_goes_with_its_crash_when_a_merge_is_undone(server, state, fix):
    first, second = one(server, "one", version="1.0"), one(server, "two", version="1.0")
    change(server, first, state=state, fixed_in=fix)
    change(server, second, state="fixed", fixed_in="2.0")
    merged = server.post("/group-merges", bugs=[first, second])
    one(server, "two", version="2.5")
    server.settle()
    undo(server, merged["event"])
    server.settle()
    assert [bug(server, id)["state"] for id in (first, second)] == [state, "regressed"]


def test_of_two_merged_fixes_the_higher_version_counts(server):
    ids = one(server, "one"), one(server, "two")
    for id, version in zip(ids, ("3.0", "2.0"), strict=True):
        change(server, id, state="fixed", fixed_in=version)
        server.advance_clock(10)
    server.post("/group-merges", bugs=ids)
    assert server.get(f"/bugs/{ids[1]}/lifecycle")["fix"]["version"] == "3.0"


def test_a_muted_fix_is_kept_and_judged_when_the_bug_is_unmuted(server, known, paths):
    change(server, known, state="fixed", fixed_in="2.0")
    change(server, known, state="ignored")
    server.submit(paths[0], version="3.0")
    change(server, known, reopen=True)
    server.settle()
    fix = server.get(f"/bugs/{known}/lifecycle")["fix"]
    assert (bug(server, known)["state"], fix["version"], fix["regressed_on"]) == ("regressed", "2.0", "3.0")


def test_a_mended_signature_finds_its_bug_as_a_new_one_would(server, known):
    before = triage(server, known, "ignored")
    blank = add_bucket(server, "decdoe")["bug"]
    assert (
        server.post("/bucket-previews", bucket=1, signature=stack_signature("decode"))["bug"]["id"] == known
    )
    assert server.patch("/buckets/1", signature=stack_signature("decode"))["bug"] == known
    assert decided(server, known) == before
    undo_last(server)
    assert (server.get("/buckets/1")["bug"], decided(server, known), bug(server, known)["count"]) == (
        blank,
        before,
        2,
    )


def test_a_state_is_not_set_on_a_bug_that_was_merged_unseen(server):
    first, second = one(server, "one"), one(server, "two")
    server.post("/group-merges", bugs=[first, second])
    refusal = change(
        server, second, state="ignored", seen=[{"id": second, "state": "new", "assignee": None}], status=409
    )
    assert f"part of bug {first}" in refusal["detail"] and bug(server, first)["state"] == "new"


def test_an_undo_keeps_a_later_decision_for_the_same_value(server, known):
    state, label = change(server, known, state="confirmed", add_labels=["kept"])["events"]
    change(server, known, state="ignored", remove_labels=["kept"])
    change(server, known, state="confirmed", add_labels=["kept"])
    undo(server, state, 409)
    undo(server, label)
    assert decided(server, known)[1:4] == ("confirmed", None, ["kept"])


@pytest.mark.parametrize("named", [False, True])
def test_after_a_split_the_title_is_of_what_remains_unless_a_person_gave_it(server, named):
    first, second = (server.submit(asan_log(it, f"in_{it}"))["bug"] for it in ("leaving", "staying"))
    server.settle()
    expected = bug(server, second)["title"]
    if named:
        expected = "Our own words"
        server.delete(f"/buckets/{add_bucket(server, 'leaving', description=expected)['id']}")
    server.post("/group-merges", bugs=[first, second])
    before = bug(server, first)["title"]
    split = split_off(server, first, "leaving")
    assert bug(server, first)["title"] == expected
    undo(server, split["event"])
    assert bug(server, first)["title"] == before

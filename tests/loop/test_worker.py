"""What a worker does with nobody asking."""

import math
import re
import subprocess
import zipfile
from collections import Counter
from contextlib import closing

import pytest
from mocks.trackers import GitHub
from support.fuzzing import git
from support.tools import asan_log, eventually, require
from support.triage import split_off

OVERFLOWING = b"S" + b"padding " * 12


def evidence(server, bug):
    return server.get(f"/bugs/{bug}/evidence")


def state(server, bug):
    return server.get(f"/bugs/{bug}")["bug"]["state"]


def commit_of(range):
    assert range["exact"] and range["commits"][0]["id"] == range["until"], range
    return range["until"]


@pytest.mark.parametrize("kind", ["address", "afl"])
def test_a_bug_is_minimised_bisected_and_proven_fixed(server, machine, out, history, kind):
    commits = [
        history.commit(*["OVERFLOW"] * (number >= 11), message=f"step {number}") for number in range(17)
    ]
    machine.push(out(kind=kind), commits[0])
    machine.push(broken := out("OVERFLOW", kind=kind), commits[16])
    bug = machine.find(broken, commits[16], OVERFLOWING)
    machine.work()
    assert server.get(f"/bugs/{bug}")["bug"]["best_testcase"]["size"] == 10
    assert [evidence(server, bug)["introduced"][end] for end in ("after", "until", "exact")] == [
        commits[0],
        commits[16],
        False,
    ]

    machine.work(*history.flags)
    introduced = evidence(server, bug)["introduced"]
    assert commit_of(introduced) == commits[11] and introduced["after"] == commits[10]
    assert (introduced["commits"][0]["author"], introduced["commits"][0]["summary"]) == ("tests", "step 11")
    assert history.builds_made() <= math.log2(16) + 2 and state(server, bug) == "new"

    _, fix, last = (
        history.commit("OVERFLOW"),
        history.commit("OVERFLOW", "MENDED"),
        history.commit("OVERFLOW", "MENDED"),
    )
    machine.push(out("OVERFLOW", "MENDED", kind=kind), last)
    machine.work(*history.flags, attack=8)
    shown = evidence(server, bug)
    assert (state(server, bug), shown["verdict"], commit_of(shown["fixed"])) == ("verified", "proven", fix)
    assert "inputs still enter store" in shown["life"]["check"]["text"]
    assert machine.work(*history.flags).stderr == ""

    # A revert gives the old binary byte for byte.
    machine.push(broken, history.commit("OVERFLOW"))
    machine.work()
    assert (state(server, bug), evidence(server, bug)["verdict"]) == ("regressed", "not_fixed")
    shown = evidence(server, bug)
    sentences = " ".join(shown["caveats"] + [it["text"] for it in shown["findings"]])
    assert "A testcase crashes on" in sentences and not re.search("[0-9a-f]{40}", sentences)
    assert (commit_of(shown["fixed"]), shown["fixed"]["commits"][0]["author"]) == (fix, "tests")
    assert f"It had been fixed by `{fix}` of `tests`" in machine("bug", "show", bug).stdout
    machine.push(out("OVERFLOW", "MENDED", kind=kind), again := history.commit("OVERFLOW", "MENDED"))
    machine.work(*history.flags, attack=8)
    assert (state(server, bug), commit_of(evidence(server, bug)["fixed"])) == ("verified", again)
    assert evidence(server, bug)["life"]["returned"] is None

    # So also for the second fix, until a person names a third.
    machine.find(out("OVERFLOW", "INDEX", kind=kind), history.commit("OVERFLOW", "INDEX"), b"S123456789x")
    assert (state(server, bug), commit_of(evidence(server, bug)["fixed"])) == ("regressed", again)
    server.post("/bugs/changes", bugs=[bug], state="fixed", fixed_in="2.0")
    machine.find(out("OVERFLOW", "STALE", kind=kind), "2.0", b"S123456789y")
    assert (state(server, bug), evidence(server, bug)["fixed"]["until"]) == ("regressed", "2.0")


@pytest.mark.parametrize(
    ("switch", "kind", "result", "words"),
    [
        ("GUARDS_SHORT", "address", "bypassed", "gets through"),
        ("ABORTS", "address", "other_crash", "another crash"),
        ("UNCALLED", "address", "unreached", "enters store"),
        ("MENDED", "none", "cannot_tell", "lacks the sanitizer"),
    ],
)
@pytest.mark.parametrize("is_claimed", [False, True])
def test_a_false_fix_is_not_verified(server, machine, out, switch, kind, result, words, is_claimed):
    machine.push(broken := out("OVERFLOW"), "1.0")
    bug = machine.find(broken, "1.0", b"S123456789")
    if is_claimed:
        server.post("/bugs/changes", bugs=[bug], state="fixed", fixed_in="1.1")
    machine(
        "build",
        "push",
        "--product-version",
        "1.1",
        "--sanitizer",
        "address",
        out("OVERFLOW", switch, kind=kind),
    )
    machine.work(attack=120 if result == "bypassed" else 3)
    shown = evidence(server, bug)
    assert state(server, bug) != "verified" and shown["verdict"] not in ("proven", "likely")
    check = shown["life"]["check"]
    assert check["result"] == result and words in check["text"]
    if result == "bypassed":
        assert server.request("GET", f"/api/v1/crashes/{check['crash']}/testcase").content.startswith(b"L")
        assert state(server, bug) == ("regressed" if is_claimed else "new")
        machine.push(out("OVERFLOW", "GUARDS_SHORT", "GUARDS_LONG"), "1.2")
        machine.work()
        assert state(server, bug) == "verified" and evidence(server, bug)["fixed"]["until"] == "1.2"


def test_a_reopened_or_muted_bug_stays_as_its_triager_left_it(server, machine, out):
    machine.push(broken := out("STALE", "OVERFLOW"), "1.0")
    reopened, muted = machine.find(broken, "1.0", b"Rx"), machine.find(broken, "1.0", b"S123456789")
    server.post("/bugs/changes", bugs=[muted], state="ignored")
    machine.push(out(), "1.1")
    machine.work()
    assert [state(server, it) for it in (reopened, muted)] == ["verified", "ignored"]
    server.post("/bugs/changes", bugs=[reopened], state="confirmed")
    machine.push(out("MENDED"), "1.2")
    machine.work()
    assert state(server, reopened) == "confirmed"


def test_broken_commits_other_crashes_and_luck_bound_no_range(server, machine, out, history):
    clean = [history.commit("FLAKY", message=str(number)) for number in range(3)]
    history.commit("FLAKY", broken=True)
    history.commit("FLAKY", "ABORTS")
    bad = [history.commit("FLAKY", "OVERFLOW", message=str(number)) for number in range(4)]
    machine.push(broken := out("FLAKY", "OVERFLOW"), bad[-1])
    log = eventually(
        lambda: subprocess.run(
            [broken / "records", machine.plant(b"S123456789")], capture_output=True
        ).stderr.partition(b"==ERROR")[2]
    )
    bug = server.submit(b"==1==ERROR" + log, testcase=b"S123456789", version=bad[-1], target="records")["bug"]
    machine.work(*history.flags)
    shown = evidence(server, bug)
    assert [shown["introduced"][end] for end in ("after", "until", "exact")] == [clean[-1], bad[0], False]
    assert (
        len(shown["introduced"]["commits"]) == 3
        and 0 < shown["life"]["rate"]["hits"] < shown["life"]["rate"]["runs"]
    )


def test_a_merge_is_searched_and_a_wrong_build_command_blames_nobody(server, machine, out, history):
    machine.push(out(), history.commit())
    git(history.folder, "checkout", "-b", "topic")
    _, culprit, _ = history.commit(), history.commit("STALE"), history.commit("STALE")
    git(history.folder, "checkout", "main")
    git(history.folder, "commit", "--allow-empty", "-m", "elsewhere")
    git(history.folder, "merge", "--no-ff", "topic", "-m", "merge")
    machine.push(broken := out("STALE"), last := history.commit("STALE"))
    bug = machine.find(broken, last, b"Rx")
    machine.work(*history.flags[:3], f"cp {out()}/records $OUT")
    assert not evidence(server, bug)["introduced"]["exact"]
    machine.work(*history.flags)
    assert commit_of(evidence(server, bug)["introduced"]) == culprit


def test_experiments_offer_merges_and_splits(server, machine, out, history):
    steps = [("OVERFLOW", "GUARDS_LONG"), ("OVERFLOW",), ("OVERFLOW", "STALE", "INDEX")]
    machine.push(out(), history.commit())
    for switches in steps:
        machine.push(broken := out(*switches), version := history.commit(*switches))
    machine.push(out(*steps[-1], kind="undefined"), version)
    short, long, stale, index = (
        machine.find(broken, version, it) for it in (b"S123456789", b"L123456789", b"Rx", b"T4")
    )
    server.post("/group-merges", bugs=[short, long]) if short != long else None
    machine.push(out("OVERFLOW"), history.commit("OVERFLOW"))
    machine.work(*history.flags, attack=2)

    (offer,) = server.get(f"/bugs/{short}/variants")["apart"]
    assert len(offer["variants"]) == 1 and "introduced by" in offer["reason"]
    reasons = {it["bug"]: it["reason"] for it in server.get(f"/bugs/{index}/variants")["similar"]}
    assert "came and went together" in reasons.pop(stale)
    tools = server.get("/crashes", search="look_up")["crashes"]
    assert any("index out of bounds" in it["title"] for it in tools), tools
    assert {it["bug"] for it in tools} == {index} or any(
        "One input shows both" in it for it in reasons.values()
    )


@pytest.mark.parametrize("kind", ["address", "afl"])
def test_pruning_keeps_every_edge_and_what_crashes(server, machine, out, tmp_path, kind):
    needed = {b"S1", b"L1", b"Rx", b"T4"}
    (tmp_path / "in").mkdir()
    for number, content in enumerate([*needed, *(b"plain %d" % it for it in range(60))]):
        (tmp_path / "in" / str(number)).write_bytes(content)
    machine("corpus", "push", "--target", "records", tmp_path / "in")
    machine.push(out("STALE", kind=kind), "1.0")
    machine.work()
    machine("corpus", "pull", "--target", "records", tmp_path / "left")
    left = {path.read_bytes() for path in (tmp_path / "left").iterdir()}
    assert needed <= left and len(left) < 8
    assert "all agree" in server.command("check").stdout and machine.work().stderr == ""


def test_coverage_is_measured_for_each_target_and_for_all(server, machine, out, history, tmp_path):
    require("llvm-cov")
    version, folder = history.commit(), out(kind="coverage")
    out(kind="coverage", name="second", into=folder)
    server.command("repo", "add", "source", history.folder)
    with zipfile.ZipFile(folder / "second_seed_corpus.zip", "w") as seeds:
        seeds.writestr("../../any", b"Rx")
    machine("corpus", "push", "--target", "records", machine.plant(b"S12").parent)
    machine.push(folder, version)
    machine.work()
    covered = {
        it["target"]: it["totals"]["lines"]["covered"] for it in server.get("/collections")["collections"]
    }
    assert covered[""] > max(covered["records"], covered["second"]) > 0
    assert [it["coverage"]["lines_covered"] for it in server.get("/targets")["targets"]] == [
        covered["records"],
        covered["second"],
    ]


def test_a_killed_workers_task_goes_to_another(server, new_machine, out):
    first, second = new_machine(), new_machine()
    first.push(broken := out("STALE"), "1.0")
    bug = first.find(broken, "1.0", b"Rx")
    first.push(out(), "1.1")
    worker = first.start("worker", "--attack-for", 600)
    eventually(lambda: "ran clean" in worker.log())
    worker.kill()
    eventually(lambda: subprocess.run(["pgrep", "-f", str(first.home)]).returncode == 1)
    server.advance_clock(60)
    second.work()
    assert state(server, bug) == "verified" and server.get("/tasks")["tasks"][0]["attempts"] == 2
    server.post(
        f"/tasks/{server.get('/tasks')['tasks'][0]['id']}/result",
        attempt=1,
        log="",
        outcome="not_reproduced",
        status=409,
    )
    assert "name the product" in second("worker", env={"CRASHYARD_PRODUCT": ""}, status=2).stderr
    assert "no such product" in second("worker", "--product", "dmeo", status=2).stderr


def test_the_issue_is_told_the_commits(server, machine, out, history):
    with closing(GitHub()) as tracker:
        where = ["--kind", tracker.kind, "--url", tracker.url, "--project", tracker.project]
        server.command("tracker", "add", "t", *where, "--token-stdin", input=tracker.token)
        machine.push(out(), history.commit())
        machine.push(
            broken := out("STALE"), culprit := history.commit("STALE", message="Cache @everyone's cell")
        )
        bug, issue = machine.find(broken, culprit, b"Rx"), tracker.add()
        server.put(f"/bugs/{bug}/ticket", tracker="t", key=tracker.key(issue))
        machine.push(out("MENDED"), fix := history.commit("MENDED"))
        machine.work(*history.flags)
        eventually(lambda: len(issue.comments) == 2)
        assert f"introduced by {culprit[:10]} of tests" in str(issue.comments[0])
        assert f"fixed by {fix[:10]}" in str(issue.comments[1]) and history.builds_made() == 0

        steps = ["MENDED"], ["STALE"], ["STALE"], ["STALE"]
        _, revert, _, last = (history.commit(*it, message="Cache it again for #7") for it in steps)
        machine.push(broken, last)
        machine.work(*history.flags)
        assert commit_of(evidence(server, bug)["life"]["returned"]) == revert
        told = f"crashyard found that it was brought back by {revert[:10]} of tests: Cache it again for `#7`"
        eventually(lambda: told in str(issue.comments))
        assert f"- Brought back: `{revert}`" in machine("bug", "show", bug).stdout
        assert machine.work(*history.flags).stderr == ""


def test_a_testcase_that_runs_on_into_an_older_bug_does_not_hold_up_a_fix(server, machine, out):
    machine.push(broken := out("OVERFLOW", "STALE", "TRAILER"), "1.0")
    bug = machine.find(broken, "1.0", b"S123456789$")
    machine.push(out("OVERFLOW", "MENDED", "STALE", "TRAILER"), "1.1")
    assert "into an older one" in machine.work().stderr
    assert state(server, bug) == "verified"


def test_a_commit_that_only_stops_calling_the_code_is_not_named_as_the_fix(server, machine, out, history):
    machine.push(broken := out("OVERFLOW"), first := history.commit("OVERFLOW"))
    bug = machine.find(broken, first, b"S123456789")
    steps = ["UNCALLED"], ["UNCALLED"], [], ["MENDED"], ["MENDED"]
    commits = [history.commit("OVERFLOW", *switches) for switches in steps]
    machine.push(out("OVERFLOW", "MENDED"), commits[-1])
    machine.work(*history.flags)
    assert commit_of(evidence(server, bug)["fixed"]) == commits[3]


@pytest.mark.parametrize(
    "fault", ["hook()", "*(volatile int *)16 = 1"], ids=["null call", "stripped library"]
)
def test_a_caller_that_still_runs_proves_nothing_of_nameless_code_below_it(server, machine, tmp_path, fault):
    def build(name, call):
        (folder := tmp_path / name).mkdir()
        (tmp_path / "part.c").write_text(
            f"void (*volatile hook)(void); static void fail(void) {{ {fault}; }}\n"
            f"void step(const char *data) {{ if (data[0] == 'H' && {call}) fail(); }}\n"
        )
        (tmp_path / "main.c").write_text(
            "void step(const char *);\n"
            "int LLVMFuzzerTestOneInput(const char *data, long size) { if (size) step(data); return 0; }\n"
        )
        script = f"""clang -shared -fPIC -s part.c -o {name}/libpart.so
            clang -g -fsanitize=address,fuzzer main.c -L{name} -lpart -Wl,-rpath,'$ORIGIN' -o {name}/records"""
        subprocess.run(["sh", "-ec", script], cwd=tmp_path, check=True)
        return folder

    machine.push(broken := build("broken", "1"), "1.0")
    bug = machine.find(broken, "1.0", b"H")
    machine.push(build("uncalled", "hook"), "1.1")
    machine.work(attack=1, inputs=1, minimize=0.001)
    check = evidence(server, bug)["life"]["check"]
    assert (state(server, bug), check["result"]) == ("new", "cannot_tell")
    assert "does not name the faulting function" in check["text"]


def test_a_fix_that_other_crashes_keep_from_being_attacked_is_not_verified(server, machine, out):
    machine.push(broken := out("OVERFLOW", "SHALLOW"), "1.0")
    bug = machine.find(broken, "1.0", b"S123456789")
    (mended := out("OVERFLOW", "MENDED", "SHALLOW")).joinpath("records.dict").write_text('"!"\n')
    machine.push(mended, "1.1")
    machine.work(attack=1, inputs=10_000_000, minimize=0.001)
    check = evidence(server, bug)["life"]["check"]
    assert (state(server, bug), check["result"]) == ("new", "cannot_tell")
    assert "of the 10,000,000 new inputs that a proof takes, as other crashes stopped it" in check["text"]


def test_a_bug_that_a_person_has_marked_fixed_gets_the_range_in_which_it_came_back(server, machine, out):
    machine.push(broken := out("STALE"), "1.0")
    bug = machine.find(broken, "1.0", b"Rx")
    server.post("/bugs/changes", bugs=[bug], state="fixed", fixed_in="1.1")
    for version, switches in (
        ("1.1", []),
        ("1.2", []),
        ("1.3", ["STALE", "INDEX"]),
        ("1.4", ["STALE", "INDEX"]),
    ):
        machine.push(out(*switches), version)
    machine.work(minimize=0.001)
    returned = evidence(server, bug)["life"]["returned"]
    assert (state(server, bug), returned["after"], returned["until"]) == ("regressed", "1.2", "1.3")
    assert machine.work().stderr == ""


@pytest.fixture
def half_regressed(server, machine, out):
    """A bug with two paths that was verified, and the crash of the path that has come back."""
    machine.push(broken := out("OVERFLOW"), "1.0")
    long, short = (machine.find(broken, "1.0", it) for it in (b"L1234567890", b"S123456789"))
    bug = server.post("/group-merges", bugs=[short, long])["bug"] if short != long else short
    machine.push(out("OVERFLOW", "MENDED"), "1.1")
    machine.work(attack=2, minimize=0.001)
    assert state(server, bug) == "verified"
    machine.push(out("OVERFLOW", "GUARDS_SHORT"), "1.2")
    machine.work(attack=2, minimize=0.001)
    assert state(server, bug) == "regressed"
    return bug, evidence(server, bug)["life"]["check"]["crash"]


def test_a_regression_and_its_check_go_with_the_path_that_is_split_off(server, machine, half_regressed):
    bug, crash = half_regressed
    assert machine("bug", "testcase", bug).stdout.startswith("L")
    variants = server.get(f"/bugs/{bug}/variants")
    (path,) = [it["key"] for it in variants["variants"] if "read_long" in str(it)]
    split = server.post(f"/groups/{bug}/split", variants=[path])
    part = split["bug"]
    server.settle()
    assert (state(server, bug), state(server, part)) == ("fixed", "regressed")
    assert evidence(server, bug)["life"]["check"] is None
    shown = evidence(server, part)
    assert (shown["verdict"], shown["life"]["check"]["crash"]) == ("not_fixed", crash)
    machine("status", "--fail-on", "regressed", status=1)

    # The attack on the rest runs into the part, which a person has called another bug.
    machine.work(attack=8, inputs=1, minimize=0.001)
    assert (state(server, bug), state(server, part)) == ("verified", "regressed")
    server.post(f"/events/{split['event']}/undo")
    server.settle()
    shown = evidence(server, bug)
    assert (state(server, bug), shown["verdict"]) == ("regressed", "not_fixed")
    assert shown["life"]["check"]["crash"] == crash


def test_a_failed_check_is_of_whichever_bug_has_its_crash(server, machine, half_regressed):
    bug, crash = half_regressed
    failed = evidence(server, bug)["life"]["check"]
    server.post(f"/events/{split_off(server, bug, 'read_long')['event']}/undo")
    assert evidence(server, bug)["life"]["check"] == failed
    part = split_off(server, bug, "read_long")["bug"]
    server.settle()
    assert [evidence(server, it)["life"]["check"] for it in (bug, part)] == [None, failed]
    machine.work(attack=3, inputs=1, minimize=0.001)
    assert (state(server, bug), state(server, part)) == ("verified", "regressed")
    assert evidence(server, part)["life"]["check"]["crash"] == crash

    server.delete(f"/crashes/{crash}")
    server.settle()
    assert evidence(server, bug)["life"]["check"]["result"] == "proven"


@pytest.mark.parametrize("is_checked_merged", [False, True])
def test_a_proof_is_back_when_the_merge_that_regressed_it_is_undone(server, machine, out, is_checked_merged):
    machine.push(broken := out("OVERFLOW"), "1.0")
    bug = min({machine.find(broken, "1.0", it) for it in (OVERFLOWING, b"L123456789")})
    part = split_off(server, bug, "read_long")["bug"]
    server.settle()
    machine.push(out("OVERFLOW", "GUARDS_SHORT"), "1.1")
    machine.work(attack=2, inputs=1, minimize=0.001)
    machine("bug", "set", part, "--state", "ignored")
    assert state(server, bug) == "verified"
    merge = server.post("/group-merges", bugs=[bug, part])
    server.settle()
    assert (state(server, bug), evidence(server, bug)["life"]["check"]["result"]) == ("regressed", "crashes")
    if is_checked_merged:
        machine.work(attack=2, inputs=1, minimize=0.001)
    server.post(f"/events/{merge['event']}/undo")
    server.settle()
    if is_checked_merged:
        machine.work(attack=2, inputs=1, minimize=0.001)
    assert (state(server, bug), state(server, part)) == ("verified", "ignored")
    assert [evidence(server, it)["life"]["check"]["result"] for it in (bug, part)] == ["proven", "crashes"]


def test_a_proof_is_back_when_the_merge_that_brought_an_untried_path_is_undone(server, machine, out):
    machine.push(broken := out("OVERFLOW"), "1.0")
    bug = machine.find(broken, "1.0", OVERFLOWING)
    machine.push(out("OVERFLOW", "MENDED"), "1.1")
    machine.work(attack=2, inputs=1, minimize=0.001)
    other = server.submit(asan_log("elsewhere"), version="1.0")["bug"]
    machine("bug", "set", other, "--state", "ignored")
    for is_decided in False, True:
        assert state(server, bug) == "verified"
        merge = server.post("/group-merges", bugs=[bug, other])
        server.settle()
        assert state(server, bug) == "fixed"
        if is_decided:
            machine("bug", "set", bug, "--state", "confirmed")
        server.post(f"/events/{merge['event']}/undo")
        server.settle()
    assert state(server, bug) == "confirmed"


def test_a_bug_that_only_a_merge_has_opened_is_proven_again(server, machine, out):
    machine.push(broken := out("OVERFLOW", "STALE"), "1.0")
    bug = machine.find(broken, "1.0", OVERFLOWING)
    machine.push(half := out("STALE"), "1.1")
    machine.work(attack=2, inputs=1, minimize=0.001)
    other = machine.find(half, "1.1", b"Rx")
    assert state(server, bug) == "verified"
    server.post("/group-merges", bugs=[bug, other])
    assert (server.get(f"/bugs/{other}")["bug"]["id"], state(server, bug)) == (bug, "new")
    machine.push(out(), "1.2")
    machine.work(attack=2, inputs=1, minimize=0.001)
    assert state(server, bug) == "verified"


def test_a_fix_that_was_never_committed_can_be_thrown_away_and_made_again(server, machine, out):
    machine.push(broken := out("OVERFLOW"), "1.0")
    bug, mended = machine.find(broken, "1.0", OVERFLOWING), out("OVERFLOW", "MENDED")
    for folder, version, expected in (
        (mended, "", "verified"),
        (broken, "1.0", "regressed"),
        (mended, "", "verified"),
    ):
        machine.push(folder, version)
        machine.work(attack=2, inputs=1, minimize=0.001)
        assert state(server, bug) == expected
    assert "in a build without a version at the latest" in machine("bug", "show", bug).stdout


def test_the_worker_tells_when_the_server_doubts_its_proof(server, machine, out):
    machine.push(broken := out("OVERFLOW"), "1.0")
    bug = machine.find(broken, "1.0", OVERFLOWING)
    server.post("/group-merges", bugs=[bug, server.submit(asan_log("elsewhere"), version="1.0")["bug"]])
    machine.push(out("OVERFLOW", "MENDED"), "1.1")
    log = machine.work(attack=2, inputs=1, minimize=0.001).stderr
    assert "does not take that for proof. One of its paths has no testcase" in log
    assert state(server, bug) == "new"
    ended = max(it["ended"] for it in server.get("/tasks")["tasks"])
    assert server.get("/tasks")["workers"][0]["last_seen"] >= ended


def test_a_check_is_not_shown_once_the_bug_has_other_paths(server, machine, out):
    machine.push(broken := out("OVERFLOW"), "1.0")
    bug = machine.find(broken, "1.0", OVERFLOWING)
    machine.push(out("OVERFLOW", "GUARDS_SHORT"), "1.1")
    log = machine.work(attack=8, minimize=0.001).stderr
    assert set(re.findall(r"bug (\d+)", log)) == {str(bug)}
    assert evidence(server, bug)["life"]["check"]["result"] == "bypassed"
    split = split_off(server, bug, "read_long")
    assert evidence(server, bug)["life"]["check"] is None
    machine.work(attack=3, inputs=1, minimize=0.001)
    assert (state(server, bug), evidence(server, bug)["life"]["check"]["result"]) == ("verified", "proven")
    server.post(f"/events/{split['event']}/undo")
    assert (evidence(server, bug)["life"]["check"] or {}).get("result") != "proven"


def test_a_reopened_bug_stays_open_in_both_its_parts(server, machine, out):
    machine.push(broken := out("OVERFLOW"), "1.0")
    bug = min({machine.find(broken, "1.0", it) for it in (OVERFLOWING, b"L123456789")})
    machine.push(out("OVERFLOW", "MENDED"), "1.1")
    machine.work(attack=2, minimize=0.001)
    assert state(server, bug) == "verified"
    machine("bug", "set", bug, "--state", "confirmed")
    part = split_off(server, bug, "read_long")["bug"]
    server.settle()
    machine.work(attack=2, minimize=0.001)
    assert (state(server, bug), state(server, part)) == ("confirmed", "new")


def test_a_failed_check_goes_back_with_its_path_when_a_merge_is_undone(server, machine, out):
    machine.push(broken := out("OVERFLOW"), "1.0")
    bug = min({machine.find(broken, "1.0", it) for it in (OVERFLOWING, b"L123456789")})
    machine.work(minimize=0.001)
    part = split_off(server, bug, "read_long")["bug"]
    merge = server.post("/group-merges", bugs=[bug, part])
    machine.push(out("OVERFLOW", "GUARDS_SHORT"), "1.1")
    machine.work(attack=0.1, minimize=0.001)
    failed = evidence(server, bug)["life"]["check"]
    assert (merge["bug"], failed["result"]) == (bug, "crashes")
    server.post(f"/events/{merge['event']}/undo")
    assert [evidence(server, it)["life"]["check"] for it in (bug, part)] == [None, failed]


def test_a_check_that_failed_before_the_claim_of_a_fix_is_not_called_no_test(server, machine, out):
    machine.push(broken := out("OVERFLOW"), "1.0")
    bug = machine.find(broken, "1.0", OVERFLOWING)
    machine.push(out("OVERFLOW", "GUARDS_LONG"), "1.1")
    machine.work(minimize=0.001)
    machine("bug", "set", bug, "--fixed-in", "1.1")
    assert "crashed in a worker's last check" in evidence(server, bug)["summary"]


def test_a_fix_that_names_a_commit_which_has_failed_its_check_regresses(server, machine, out):
    first, failed, mended = (digit * 40 for digit in "abc")
    machine.push(broken := out("OVERFLOW"), first)
    bug = machine.find(broken, first, OVERFLOWING)
    machine.push(out("OVERFLOW", "GUARDS_LONG"), failed)
    machine.work(minimize=0.001)
    machine("bug", "set", bug, "--fixed-in", failed[:10])
    server.settle()
    shown = evidence(server, bug)
    assert (state(server, bug), shown["verdict"], shown["caveats"]) == ("regressed", "not_fixed", [])
    machine.work(minimize=0.001)
    machine.push(out("OVERFLOW", "MENDED"), mended)
    machine.work(attack=2, minimize=0.001)
    assert (state(server, bug), evidence(server, bug)["verdict"]) == ("verified", "proven")
    assert server.get(f"/bugs/{bug}/lifecycle")["fix"]["version"] == mended


@pytest.mark.parametrize("named, expected", [("1.1", "regressed"), ("1.2", "fixed"), ("1.3", "fixed")])
def test_a_fix_that_is_named_late_is_judged_by_the_newest_build(server, machine, out, named, expected):
    machine.push(broken := out("OVERFLOW"), "1.0")
    bug = machine.find(broken, "1.0", OVERFLOWING)
    machine.push(out("OVERFLOW", "GUARDS_LONG"), "1.2")
    machine.work(minimize=0.001)
    machine("bug", "set", bug, "--fixed-in", named)
    server.settle()
    assert state(server, bug) == expected


def test_naming_a_verified_fix_keeps_it_and_a_wrong_commit_can_be_undone(server, machine, out):
    first, failed, mended = (digit * 40 for digit in "abc")
    machine.push(broken := out("OVERFLOW"), first)
    bug = machine.find(broken, first, OVERFLOWING)
    machine.push(out("OVERFLOW", "GUARDS_LONG"), failed)
    machine.work(minimize=0.001)

    def names_wrong_commit_and_undoes():
        (event,) = server.post("/bugs/changes", bugs=[bug], fixed_in=failed)["events"]
        server.settle()
        assert state(server, bug) == "regressed"
        server.post(f"/events/{event}/undo")
        server.settle()

    names_wrong_commit_and_undoes()
    assert state(server, bug) == "new"
    machine.push(out("OVERFLOW", "MENDED"), mended)
    machine.work(attack=2, minimize=0.001)
    assert "Changed 0 of 1" in machine("bug", "set", bug, "--fixed-in", mended[:10]).stderr
    names_wrong_commit_and_undoes()
    assert (state(server, bug), evidence(server, bug)["verdict"]) == ("verified", "proven")
    assert server.get(f"/bugs/{bug}/lifecycle")["fix"]["version"] == mended
    machine("bug", "set", bug, "--state", "fixed", "--fixed-in", mended)
    assert state(server, bug) == "fixed"


def test_a_regression_stands_when_its_crash_is_deleted(server, machine, out, half_regressed):
    bug, crash = half_regressed
    server.delete(f"/crashes/{crash}")
    server.settle()
    shown = evidence(server, bug)
    assert (shown["verdict"], shown["life"]["check"]["crash"]) == ("not_fixed", None)
    for version, expected in ("1.1", "regressed"), ("1.3", "verified"):
        target = out("OVERFLOW", "MENDED") / "records"
        machine("repro", "--bug", bug, "--product-version", version, "--", target, "@@", status=None)
        assert state(server, bug) == expected


def test_a_minimised_copy_is_deleted_with_its_original(server, machine, out):
    machine.push(broken := out("OVERFLOW"), "1.0")
    bug = machine.find(broken, "1.0", OVERFLOWING)
    machine.work()
    machine.find(broken, "1.0", longer := b"S" + b"other " * 30)
    assert server.get("/crashes")["total"] == 3
    server.delete("/crashes/1")
    server.settle()
    assert [it["id"] for it in server.get("/crashes")["crashes"]] == [3]
    assert evidence(server, bug)["life"]["minimized"] is None
    machine.work()
    assert evidence(server, bug)["life"]["minimized"] == [len(longer), 10]
    assert "deleted crash 1, and 1 crash made of its testcase" in str(server.get("/events"))
    assert "all agree" in server.command("check").stdout


def test_a_crash_is_no_copy_of_one_of_another_product(server):
    original = server.submit("first", product="one")["id"]
    kept = server.submit("second", product="other", copy_of=original)["id"]
    server.submit("third", product="one", copy_of=original)
    server.delete(f"/crashes/{original}")
    server.settle()
    assert [it["id"] for it in server.get("/crashes")["crashes"]] == [kept]


def test_only_a_few_nestings_are_minimised_and_bisected_and_all_are_checked(server, machine, out):
    machine.push(broken := out("OVERFLOW", "NESTED"), "1.0")
    nestings = [b"[{", b"{[", b"", b"[", b"{"]
    bugs = {machine.find(broken, "1.0", b"N:%bs123456789" % it) for it in nestings}
    bugs.add(machine.find(broken, "1.0", b"L123456789"))
    bug = min(bugs)
    server.post("/group-merges", bugs=sorted(bugs)) if len(bugs) > 1 else None
    machine.work(minimize=0.001)
    titles = [it["title"] for it in server.get("/tasks")["tasks"]]
    assert len(set(titles)) == len(titles)
    # Three nestings, and the other caller.
    assert Counter(it.rpartition(" bug")[0] for it in titles) == {
        "Reproduce and minimise": 4,
        "Find what introduced": 4,
        "Reproduce a further path of": 2,
    }

    machine.push(out("OVERFLOW", "NESTED", "GUARDS_LONG", "GUARDS_ALL_BUT_MAP_OF_LIST"), "1.1")
    machine.work(attack=0.1)
    check = evidence(server, bug)["life"]["check"]
    assert check["result"] == "crashes"
    assert server.request("GET", f"/api/v1/crashes/{check['crash']}/testcase").content.startswith(b"N:{[s")

"""`gate` fails only on what the base lacks."""

import json
import subprocess
import zipfile
from pathlib import Path

import pytest
from support.fuzzing import commit, git, seeded

ALONE = {"CRASHYARD_TOKEN": "", "CRASHYARD_SERVER": ""}


@pytest.mark.parametrize("kind", ["address", "afl"])
def test_a_shallow_bug_in_the_base_neither_fails_it_nor_hides_a_new_one(machine, out, kind):
    base = seeded(out("SHALLOW", kind=kind), b"!!", b"Rx and more")
    passed = machine("gate", "--base-dir", base, "--for", 8, out("SHALLOW", "MENDED", kind=kind), env=ALONE)
    assert "1 known bug" in passed.stdout and "SEGV" not in passed.stdout + passed.stderr

    flags = ["--json", "--sarif", "gate.sarif", "--markdown", "gate.md", "--for", 3, "--base-dir", base]
    failed = json.loads(
        machine("gate", *flags, out("SHALLOW", "STALE", kind=kind), env=ALONE, status=1).stdout
    )
    (new,), (old,) = failed["introduced"], failed["known"]
    assert (
        "heap-use-after-free" in new["title"]
        and Path(new["testcase"]).read_bytes() == b"Rx"
        and "SEGV" in old["title"]
    )
    assert [
        it["ruleId"] for it in json.loads((machine.home / "gate.sarif").read_text())["runs"][0]["results"]
    ] == ["heap-use-after-free"]
    markdown = (machine.home / "gate.md").read_text()
    assert "release" in markdown and "SEGV" not in markdown


def test_it_tells_fixed_known_and_returning_bugs_and_sends_nothing(server, machine, out):
    broken = out("OVERFLOW", "STALE", "INDEX")
    overflow, stale, index = (machine.find(broken, "1.0", it) for it in (b"S123456789", b"Rx", b"T4"))
    server.post("/bugs/changes", bugs=[index], state="fixed", fixed_in="1.1")
    machine.push(out("OVERFLOW", "STALE"), "1.1")
    told = json.loads(
        machine("gate", "--base", "1.1", "--for", 3, "--json", out("STALE", "INDEX"), status=1).stdout
    )
    assert [[it["bug"] for it in told[name]] for name in ("introduced", "known", "fixed")] == [
        [index],
        [stale],
        [overflow],
    ]
    text = machine("gate", "--base", "1.1", "--for", 3, out("STALE"))
    assert f"may fix bug {overflow}" in text.stdout and not any(
        it in text.stdout + text.stderr for it in ("in store", "release")
    )
    assert server.get("/crashes")["total"] == 3 and server.get("/targets")["targets"][0]["corpus"] is None


def test_a_crash_that_needs_an_earlier_input_is_judged_with_it(machine, out, tmp_path):
    base, change = seeded(out(), b"C.", b"U.."), out("CARRIES")
    flags = ["--json", "--markdown", "gate.md", "--for", 2, "--base-dir"]
    told = json.loads(machine("gate", *flags, base, change, env=ALONE, status=1).stdout)
    (new,) = told["introduced"]
    assert "heap-use-after-free" in new["title"] and new["inputs"] == 2 and not told["unjudged"]
    assert "2 inputs, to run in one process" in (machine.home / "gate.md").read_text()
    zipfile.ZipFile(new["testcase"]).extractall(tmp_path / "inputs")
    again = subprocess.run(
        [change / "records", *sorted((tmp_path / "inputs").iterdir())], capture_output=True
    )
    assert b"heap-use-after-free" in again.stderr

    passed = machine("gate", *flags, seeded(change, b"C.", b"U.."), out("CARRIES", "MENDED"), env=ALONE)
    assert [it["title"] for it in json.loads(passed.stdout)["known"]] == [new["title"]]


def test_an_old_crash_of_earlier_inputs_does_not_hide_a_new_one(machine, out):
    base = seeded(out("CARRIES"), b"C.", b"U..", *(b"F" * size for size in range(4, 50)))
    flags = ["--json", "--for", 2, "--base-dir", base]
    told = json.loads(machine("gate", *flags, out("CARRIES", "FILLS"), env=ALONE, status=1).stdout)
    (new,), (old,) = told["introduced"], told["known"]
    assert "global-buffer-overflow" in new["title"] and new["inputs"] > 30
    assert "heap-use-after-free" in old["title"]


def test_an_input_that_an_old_crash_strikes_is_still_run_alone(machine, out):
    fillers = [b"F%d" % number for number in range(100, 200)]
    base = seeded(out("FILLS"), *fillers, b"F, and the last to run$")
    flags = ["--json", "--for", 1, "--base-dir", base]
    told = json.loads(machine("gate", *flags, out("FILLS", "STALE", "TRAILER"), env=ALONE, status=1).stdout)
    assert "heap-use-after-free" in told["introduced"][0]["title"] and told["crashes"] > 60


@pytest.mark.parametrize("kind", ["address", "afl"])
def test_an_old_crash_after_very_many_inputs_is_known_by_fuzzing_the_base(machine, out, kind):
    base, change = (out("WEARS_OUT", *more, kind=kind) for more in ([], ["MENDED"]))
    passed = machine("gate", "--for", 5, "--base-dir", base, change, env=ALONE)
    assert "trying sequences" in passed.stderr and "No new bug" in passed.stdout
    unjudged = machine("gate", "--for", 5, "--base-dir", out(kind=kind), change, env=ALONE, status=2)
    assert "no sequence of inputs explains it" in unjudged.stderr


def test_a_crash_counts_though_the_fuzzer_is_stuck_in_it_when_the_time_is_up(machine, out):
    told = machine("gate", "--for", 4, "--base-dir", out(), out("STICKS_WHILE_DYING"), env=ALONE, status=2)
    assert "cannot judge SEGV" in told.stderr


def test_a_new_target_s_testcase_has_the_earlier_inputs_too(machine, out):
    change = seeded(out("CARRIES", into=out(name="other")), b"C.", b"U..")
    flags = ["--json", "--for", 2, "--base-dir", out(name="other")]
    (new,) = json.loads(machine("gate", *flags, change, env=ALONE, status=1).stdout)["introduced"]
    assert new["inputs"] == 2


def test_another_crash_on_a_stored_testcase_is_not_taken_for_its_bug(machine, out):
    bug = machine.find(out("OVERFLOW"), "1.0", b"S123456789")
    machine.push(out("OVERFLOW"), "1.1")
    told = machine("gate", "--base", "1.1", "--for", 1, "--json", out("ON_OLD_TESTCASE"), status=2)
    (doubt,) = json.loads(told.stdout)["unjudged"]
    assert doubt.startswith(f"a crash on a testcase of bug {bug}: the base crashes in another way")
    assert not json.loads(told.stdout)["known"]


def test_it_fuzzes_from_the_testcases_of_closed_bugs_only(server, machine, out):
    bug = machine.find(out("OVERFLOW"), "1.0", b"S123456789")
    machine.push(out(), "1.1")
    assert "No new bug" in machine("gate", "--base", "1.1", "--for", 2, out("BESIDE_FIXED")).stdout
    server.post("/bugs/changes", bugs=[bug], state="fixed", fixed_in="1.1")
    failed = machine("gate", "--base", "1.1", "--for", 2, out("BESIDE_FIXED"), status=1)
    assert "in LLVMFuzzerTestOneInput" in failed.stdout


def test_the_base_may_be_a_branch_of_the_checkout(machine, out):
    git(machine.home, "init", "-b", "main")
    machine.push(out(), commit(machine.home))
    git(machine.home, "switch", "-c", "change")
    unbuilt = commit(machine.home)
    assert "No new bug" in machine("gate", "--base", "main", "--for", 1, out()).stdout
    refused = machine("gate", "--base", "change", "--for", 1, out(), status=2)
    assert f"has no build of version {unbuilt}" in refused.stderr


def test_it_does_not_pass_what_it_could_not_judge(machine, out, tmp_path):
    base = out()
    machine.push(base, "1.0")
    unready = out()
    (unready / "records.options").write_text("[asan]\nredzone = many\n")
    for flags, why in [
        (["--base", "9.9", out()], "no build of version 9.9"),
        (["--base-dir", base, tmp_path], "no fuzz target"),
        (["--base-dir", base, out(kind="none")], "other sanitizers"),
        (["--base-dir", base, out(name="other")], "no target in common"),
        (["--base-dir", base, unready], "it is broken"),
    ]:
        assert why in machine("gate", "--for", 2, *flags, status=2).stderr

"""`gate` fails only on what the base lacks."""

import json
from pathlib import Path

import pytest
from support.fuzzing import commit, git, seeded


@pytest.mark.parametrize("kind", ["address", "afl"])
def test_a_shallow_bug_in_the_base_neither_fails_it_nor_hides_a_new_one(machine, out, kind):
    alone, base = (
        {"CRASHYARD_TOKEN": "", "CRASHYARD_SERVER": ""},
        seeded(out("SHALLOW", kind=kind), b"!!", b"Rx and more"),
    )
    passed = machine("gate", "--base-dir", base, "--for", 8, out("SHALLOW", "MENDED", kind=kind), env=alone)
    assert "1 known bug" in passed.stdout and "SEGV" not in passed.stdout + passed.stderr

    flags = ["--json", "--sarif", "gate.sarif", "--markdown", "gate.md", "--for", 3, "--base-dir", base]
    failed = json.loads(
        machine("gate", *flags, out("SHALLOW", "STALE", kind=kind), env=alone, status=1).stdout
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

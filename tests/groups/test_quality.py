"""How well logs are read and grouped."""

import json

import pytest
from support.faults import SETUPS, build, levels, misreading
from support.grouping import Score, score
from support.logs import moved
from support.tools import FIXTURES, ROOT, crashyard

BENCH = ROOT / "tests/bench/grouping"


# The set `untuned` is left out: a test that must pass would have the rules tuned on it.
@pytest.mark.parametrize(
    "folder, precision, f1, exact",
    [
        (FIXTURES / "dedup", 0.95, 0.92, 0.8),
        (FIXTURES / "libraries", 0.95, 0.92, 0.8),
        (BENCH / "logs", 0.9, 0.88, 0.75),
        (BENCH / "tuned", 0.8, 0.75, 0.5),
    ],
    ids=["dedup", "libraries", "programs", "mutants"],
)
def test_grouping_keeps_its_scores(folder, precision, f1, exact):
    total = sum(map(score, folder.glob("*.jsonl")), Score())
    assert total.precision >= precision and total.f1 >= f1 and total.exact >= exact * total.bugs > 0, total
    assert total.assisted_recall >= 0.95 and total.misled <= 2 * total.bugs, total


@pytest.mark.parametrize("file", sorted((FIXTURES / "libraries").glob("*.jsonl")), ids=lambda it: it.stem)
def test_a_second_build_of_a_library_brings_no_new_bug(file, tmp_path):
    def count():
        return len(json.loads(crashyard("triage", "--json", tmp_path).stdout)["groups"])

    logs = [json.loads(line)["stderr"] for line in file.read_text().splitlines()]
    for number, log in enumerate(logs):
        (tmp_path / f"old{number}").write_text(log)
    before = count()
    for number, log in enumerate(logs):
        (tmp_path / f"new{number}").write_text(moved(log, 17))
    assert count() == before


@pytest.mark.parametrize("name", SETUPS)
def test_logs_that_the_tools_write_now_are_read_right(name, tmp_path):
    setup = SETUPS[name]
    command = build(setup, levels(setup)[-1], tmp_path)
    assert [text for fault in setup.faults if (text := misreading(setup, command, fault, tmp_path))] == []

"""How well logs are read and grouped."""

import pytest
from support.faults import SETUPS, build, levels, misreading
from support.grouping import Score, score
from support.tools import FIXTURES, ROOT


@pytest.mark.parametrize(
    "folder, precision, exact",
    [(FIXTURES / "dedup", 0.98, 0.9), (ROOT / "tests/bench/grouping/logs", 0.96, 0.89)],
    ids=["dedup", "bench"],
)
def test_grouping_keeps_its_scores(folder, precision, exact):
    total = sum(map(score, folder.glob("*.jsonl")), Score())
    assert total.precision >= precision and total.f1 >= 0.95 and total.exact >= exact * total.bugs > 0, total


@pytest.mark.parametrize("name", SETUPS)
def test_logs_that_the_tools_write_now_are_read_right(name, tmp_path):
    setup = SETUPS[name]
    command = build(setup, levels(setup)[-1], tmp_path)
    assert [text for fault in setup.faults if (text := misreading(setup, command, fault, tmp_path))] == []

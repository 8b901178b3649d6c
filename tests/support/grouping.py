"""Scores `crashyard triage` on logs whose bugs are known."""

import json
import tempfile
from collections import Counter
from dataclasses import dataclass
from math import comb
from pathlib import Path

from .tools import crashyard


@dataclass
class Score:
    """Pairs of logs: of one group and one bug, of one group, of one bug. And bugs: grouped exactly, and all."""

    right: int = 0
    grouped: int = 0
    same: int = 0
    exact: int = 0
    bugs: int = 0

    def __add__(self, other: "Score") -> "Score":
        return Score(*(a + b for a, b in zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def precision(self) -> float:
        return self.right / self.grouped if self.grouped else 1

    @property
    def f1(self) -> float:
        return 2 * self.right / (self.grouped + self.same) if self.same else 1

    def __str__(self) -> str:
        return f"precision {self.precision:.3f}  F1 {self.f1:.3f}  exact {self.exact} of {self.bugs}"


def score(labelled: Path) -> Score:
    """`labelled` has a JSON object on each line, with a log in `stderr` and its bug's name in `bug`."""
    entries = [json.loads(line) for line in labelled.read_text().splitlines()]
    with tempfile.TemporaryDirectory() as folder:
        for number, entry in enumerate(entries):
            Path(folder, str(number)).write_text(entry["stderr"])
        found = json.loads(crashyard("triage", "--json", folder).stdout)["groups"]
    groups = [Counter(entries[int(Path(file).name)]["bug"] for file in group["files"]) for group in found]
    sizes = Counter(entry["bug"] for entry in entries)
    return Score(
        right=sum(comb(count, 2) for group in groups for count in group.values()),
        grouped=sum(comb(group.total(), 2) for group in groups),
        same=sum(comb(size, 2) for size in sizes.values()),
        exact=sum(group == {bug: size} for bug, size in sizes.items() for group in groups),
        bugs=len(sizes),
    )

"""Scores `crashyard triage` on each set of labelled logs.

Usage: score.py [FILE.jsonl...]
Without files it takes those of tests/fixtures/dedup, and then those of logs/.
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from support.grouping import Score, score
from support.tools import FIXTURES


def main(files: list[Path]) -> None:
    scores = [score(file) for file in files]
    for name, result in zip(
        [*(file.stem for file in files), "together"], [*scores, sum(scores, Score())], strict=True
    ):
        print(f"{name:12} {result}")


if __name__ == "__main__":
    built_in = [
        sorted(folder.glob("*.jsonl")) for folder in (FIXTURES / "dedup", Path(__file__).with_name("logs"))
    ]
    for files in [list(map(Path, sys.argv[1:]))] if sys.argv[1:] else built_in:
        main(files)

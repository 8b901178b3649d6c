"""Scores `crashyard parse` on logs made now, by every tool and at -O0 and -O2.

Usage: python tests/bench/fresh_reports.py FOLDER [SETUP...]
The programs and their logs stay in FOLDER. CRASHYARD_BIN names the binary.
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from support.faults import SETUPS, build, levels, misreading


def main(root: Path, names: list[str]) -> None:
    right = total = 0
    for name in names or SETUPS:
        setup = SETUPS[name]
        for level in levels(setup):
            folder = root / f"{name}-O{level}"
            folder.mkdir(parents=True, exist_ok=True)
            command = build(setup, level, folder)
            wrong = [text for fault in setup.faults if (text := misreading(setup, command, fault, folder))]
            count = len(setup.faults)
            print(f"{folder.name:20}{count - len(wrong):3} of {count}", *wrong, sep="\n  ", flush=True)
            right, total = right + count - len(wrong), total + count
    print(f"Kind and first frame are right in {right} of {total} logs ({right / total:.1%})")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])

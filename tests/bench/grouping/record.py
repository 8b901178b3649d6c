#!/usr/bin/env python3
"""Builds the buggy programs in programs/, crashes them, and writes their labelled logs to logs/.

Usage: record.py [PROGRAM…]

A program's opening comments name its builds (`build: clang -O1`) and its bugs (`bug 3 name: input`). In an
input, `{a|b}` is a choice, `{1..9}` a number and `{x*1..9}` a repetition. A log is kept only if its input
crashes the program, and does not once that bug's repair is on. All builds but the first have moved lines.
"""

import json
import os
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
LOGS_PER_BUG = 8
ENVIRONMENT = {
    "ASAN_OPTIONS": "detect_leaks=0:handle_abort=1",
    "UBSAN_OPTIONS": "print_stacktrace=1:halt_on_error=1",
    "RUST_BACKTRACE": "1",
}


def expand(template: str, rng: random.Random) -> str:
    def one(match: re.Match[str]) -> str:
        if span := re.fullmatch(r"(?:(.+)\*)?(\d+)\.\.(\d+)", match[1]):
            number = rng.randint(int(span[2]), int(span[3]))
            return span[1] * number if span[1] else str(number)
        return rng.choice(match[1].split("|"))

    return re.sub(r"\{(.*?)\}", one, template)


class Build:
    def __init__(self, source: Path, recipe: str, folder: Path, rng: random.Random | None) -> None:
        self.folder = folder
        self.fuzzer = "fuzzer" in recipe
        text = source.read_text()
        if rng:
            text = re.sub(r"\n\n", lambda _: "\n" * rng.randint(2, 7), text)
        folder.mkdir()
        (folder / source.name).write_text(text)
        tool, *flags = recipe.split()
        make, self.command = [], ["./target"]
        if tool in ("python3", "node"):
            self.command = [tool, *flags, source.name]
        elif tool == "java":
            make, self.command = ["javac", source.name], ["java", "-XX:TieredStopAtLevel=1", source.stem]
        elif tool == "go":
            make = ["go", "build", "-trimpath", *flags, "-o", "target", source.name]
        else:
            quiet = ["-Awarnings"] if tool == "rustc" else ["-w", "-fno-omit-frame-pointer"]
            make = [tool, "-g", *quiet, *flags, source.name, "-o", "target"]
        if make:
            subprocess.run(make, cwd=folder, check=True)

    def crash(self, text: str, repair: int) -> str | None:
        """The log, if the input crashes this build."""
        environment = {"PATH": os.environ["PATH"], "REPAIR": str(repair), **ENVIRONMENT}
        arguments = [str(repair), text]
        if self.fuzzer:
            del environment["ASAN_OPTIONS"]
            (self.folder / "input").write_text(text)
            arguments = ["input"]
        command = self.command + arguments
        done = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, timeout=120)
        log = done.stderr.decode(errors="replace").replace(str(self.folder), "/src")
        return re.sub(r"(?s)Shadow bytes around.*", "", log) if done.returncode else None


def record(source: Path, scratch: Path) -> None:
    rng = random.Random(source.name)
    text = source.read_text()
    recipes = enumerate(re.findall(r"(?m)^\S+ build: (.*)", text))
    builds = [Build(source, recipe, scratch / str(n), rng if n else None) for n, recipe in recipes]
    rows = []
    for number, name, template in re.findall(r"(?m)^\S+ bug (\d+) (\S+): (.*)", text):
        for _ in range(rng.randint(LOGS_PER_BUG // 2, LOGS_PER_BUG * 3 // 2)):
            build, data = rng.choice(builds), expand(template, rng)
            if (log := build.crash(data, 0)) and not build.crash(data, int(number)):
                rows.append({"bug": f"{source.stem}/{name}", "stderr": log})
    rng.shuffle(rows)
    lines = [json.dumps({"id": f"{source.stem}-{n:03}", **row}) + "\n" for n, row in enumerate(rows, 1)]
    (HERE / "logs" / f"{source.stem.lower()}.jsonl").write_text("".join(lines))
    print(f"{source.name}: {len(rows)} logs of {len({row['bug'] for row in rows})} bugs", flush=True)


if __name__ == "__main__":
    for program in sorted((HERE / "programs").iterdir()):
        if program.stem in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as scratch:
                record(program, Path(scratch))

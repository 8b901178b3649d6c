"""Measures builds, corpora, `fuzz` and workers, each beside what it is compared with. Linux only.

CRASHYARD_BIN=target/release/crashyard python tests/bench/loop.py [--seconds 20] [--only NAME]
"""

import argparse
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parents[1])

from support.server import Client, Server  # noqa: E402
from support.tools import BINARY, environment  # noqa: E402

# A checksum keeps each execution at some microseconds, and a length field makes deleting alone not enough.
TARGET = """
#include <stdint.h>
#include <stdlib.h>
volatile unsigned sum;
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    for (int round = 0; round < 200; round++) sum = sum * 31 + round;
#ifdef BUG
    if (size > 2 && data[0] == size - 1 && data[1] == 'R' && size > 12) ((volatile char *)malloc(4))[size] = 1;
#endif
    return 0;
}
"""
WORKERS = 1000
WORKERS_PAUSE = 20


class Bench:
    def __init__(self, folder: Path, seconds: int) -> None:
        self.folder, self.seconds, self.server = folder, seconds, Server(folder / "server")
        self.server.add_admin()
        self.server.start()

    def run(self, *args: object) -> tuple[float, int, str]:
        """Seconds, peak megabytes, and stderr."""
        where = {"CRASHYARD_SERVER": self.server.url, "CRASHYARD_TOKEN": self.server.token}
        env = environment(CRASHYARD_WORK=self.folder / "work", CRASHYARD_SPOOL=self.folder / "spool", **where)
        start = time.monotonic()
        process = subprocess.Popen(
            [BINARY, *map(str, args)], env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        )
        assert process.stderr
        said = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, said
        return time.monotonic() - start, usage.ru_maxrss >> 10, said

    def build(self, name: str, *flags: str) -> Path:
        (out := self.folder / name).mkdir()
        (source := self.folder / "target.c").write_text(TARGET)
        subprocess.run(
            ["clang", "-g", "-O1", "-fsanitize=address,fuzzer", *flags, source, "-o", out / "target"],
            check=True,
        )
        return out

    def cpu_seconds(self) -> float:
        assert self.server.process
        fields = Path(f"/proc/{self.server.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def speed(bench: Bench) -> str:
    out, ratios = bench.build("speed"), []
    for _ in range(3):
        bare = subprocess.run(
            [out / "target", f"-max_total_time={bench.seconds - 1}"], capture_output=True, text=True
        )
        runs, seconds = map(int, re.findall(r"Done (\d+) runs in (\d+)", bare.stderr)[0])
        said = bench.run("fuzz", "--product", "speed", "--jobs", 1, "--for", bench.seconds, out)[2]
        ratios.append(
            int(re.findall(r"([\d,]+) executions", said)[0].replace(",", ""))
            / bench.seconds
            / (runs / seconds)
        )
    return f"executions under fuzz against the bare fuzzer: {statistics.median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


def minimising(bench: Bench) -> str:
    out, content = bench.build("least", "-DBUG"), bytes([199]) + b"R" + random.Random(1).randbytes(198)
    (testcase := bench.folder / "input").write_bytes(content)
    log = subprocess.run([out / "target", testcase], capture_output=True).stderr
    bug = bench.server.submit(log, testcase=content, product="least", target="target")["bug"]
    bench.run("build", "push", "--product", "least", out)
    seconds = bench.run("worker", "--product", "least", "--until-idle")[0]
    ours, least = bench.server.get(f"/bugs/{bug}")["bug"]["best_testcase"]["size"], bench.folder / "least.bin"
    flags = ["-minimize_crash=1", f"-max_total_time={round(seconds)}", f"-exact_artifact_path={least}"]
    subprocess.run([out / "target", *flags, testcase], capture_output=True)
    theirs = len(least.read_bytes() if least.exists() else content)
    return f"minimised from {len(content)} bytes in {seconds:.0f} s: {ours}; by -minimize_crash with that time for each step: {theirs}"


def corpus(bench: Bench) -> str:
    (folder := bench.folder / "corpus").mkdir()
    chance = random.Random(2)
    for number in range(100_000):
        (folder / str(number)).write_bytes(chance.randbytes(chance.randrange(16, 2000)))
    first, again = (
        bench.run("corpus", "push", "--product", "sync", "--target", "t", folder)[0] for _ in range(2)
    )
    return f"100,000 inputs: first push {first:.1f} s, unchanged {again:.2f} s, ratio {again / first:.3f}"


def large_build(bench: Bench) -> str:
    out, chance = bench.build("large"), random.Random(3)
    with (out / "target").open("ab") as target:
        target.writelines(chance.randbytes(1 << 20) for _ in range(1024))
    bench.server.stop()
    bench.server.start()
    pushed = bench.run("build", "push", "--product", "large", "--product-version", 1, out)[1]
    pulled = bench.run("build", "pull", "--product", "large", bench.folder / "pulled")[1]
    (out / "target.dict").write_text('"word"\n')
    again = (
        bench.run("build", "push", "--product", "large", "--product-version", 2, out)[2]
        .removeprefix("crashyard: ")
        .strip()
    )
    return f"1 GiB build: push {pushed} MB, pull {pulled} MB, server {bench.server.peak_megabytes()} MB; with one more file, {again}"


def idle_workers(bench: Bench) -> str:
    bench.run("build", "push", "--product", "idle", bench.build("idle"))
    client = Client(bench.server.url, bench.server.token)

    def ask(number: int) -> None:
        worker = {"worker": str(number), "machine": "m", "thorough": False}
        assert client.call("POST", "/tasks/leases", 200, json=worker | {"product": "idle"})["task"] is None

    for number in range(WORKERS):
        ask(number)
    start, spent = time.monotonic(), bench.cpu_seconds()
    for number in range(WORKERS):
        time.sleep(max(0, start + number * WORKERS_PAUSE / WORKERS - time.monotonic()))
        ask(number)
    return (
        f"{WORKERS} idle workers: {(bench.cpu_seconds() - spent) / (time.monotonic() - start):.1%} of a core"
    )


def main() -> None:
    measures: list[Callable[[Bench], str]] = [speed, minimising, corpus, large_build, idle_workers]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=20)
    parser.add_argument("--only", choices=[it.__name__ for it in measures], action="append")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), args.seconds)
        try:
            for measure in measures:
                if not args.only or measure.__name__ in args.only:
                    print(measure(bench), flush=True)
        finally:
            bench.server.stop()


if __name__ == "__main__":
    main()

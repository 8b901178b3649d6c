"""Runs every heavy operation beside steady ingest, and shows who had to wait. See docs/performance.md."""

import argparse
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from driver import seconds
from heavy import Heavy
from support.backends import Postgres
from support.history import long_history
from support.server import Server
from watchers import Worst, watching

AIMS = {"submission": 0.25, "/healthz": 0.05, "page": 0.05}
PAGE_SAMPLES = 7


def milliseconds(time: float, aim: str) -> str:
    return f"{time * 1000:.0f} ms{'!' if time > AIMS[aim] else ' '}"


def operations(heavy: Heavy) -> dict[str, Callable[[], None]]:
    return {
        "at rest": lambda: time.sleep(5),
        "evidence, 24 at once": heavy.evidence,
        "200 exports whose clients leave": heavy.clients_that_leave,
        "saving and deleting slow signatures": heavy.slow_signatures,
        "4 uploads of 32 MiB, beside 3 that hang": heavy.large_uploads,
        "requests with 900,000 arguments": heavy.empty_arguments,
        "4 coverage imports": heavy.coverage_imports,
        "deleting 3 collections": heavy.coverage_deletions,
        "uploads, arguments and imports together": heavy.mix,
        "a report of the most counts, and uploads": heavy.most_counts,
        "the largest source files, and uploads": heavy.largest_files,
        "a million files, their trees, and uploads": heavy.most_files,
        f"statistics of {heavy.machines} machines": heavy.statistics,
        "exports, 4 at once": heavy.exports,
        "build push": heavy.build_push,
        "pages": lambda: pages(heavy),
        "a bucket of every bug, and its undo": heavy.bucket_of_everything,
        "regrouping": heavy.regrouping,
        "a bulk change, and its undo": heavy.bulk_change,
        "backup": heavy.backup,
        "deleting crashes": heavy.deletion,
        "prune": heavy.prune,
    }


def pages(heavy: Heavy) -> None:
    """What each page asks for, on the bugs that have crashed on the most builds."""
    parts = ("", "/lifecycle", "/evidence", "/repro", "/variants")
    paths = [
        *("/bugs", "/bugs?product=demo", f"/bugs?version={heavy.commits[1]}", "/crashes", "/filter-values"),
        *(f"/bugs/{bug}{part}" for bug in (heavy.widest, heavy.mended) for part in parts),
        *(f"/crashes?bug={heavy.widest}", "/crashes/1", "/crashes/1/source", "/overview?product=demo"),
        *("/fuzzers?limit=100", "/campaigns", "/targets", "/builds", "/tasks", "/events", "/inbox"),
        *("/collections", "/coverage-trends"),
    ]
    for path in paths:
        times = [seconds(lambda path=path: heavy.server.get(path)) for _ in range(PAGE_SAMPLES)]  # type: ignore[misc]
        heavy.page_times[path] = (times[0], statistics.median(times))


def measure(heavy: Heavy, only: list[str]) -> None:
    server = heavy.server
    assert server.process
    print(f"{'Beside':42}{'took':>8}{'submission':>13}{'/healthz':>11}{'refused':>9}{'peak memory':>13}")
    with watching(server, heavy.commits[-1]) as worst:
        for name, work in operations(heavy).items():
            if name != "at rest" and not any(part in name for part in only):
                continue
            if work == heavy.coverage_deletions and not heavy.collections:
                heavy.coverage_imports()
            # Resets the peak.
            Path(f"/proc/{server.process.pid}/clear_refs").write_text("5")
            worst()
            took = seconds(work)
            submission, health = worst()
            show(name, took, submission, health, server.peak_megabytes())
    if heavy.page_times:
        print(f"\n{'Page':64}{'first':>10}{'median':>10}")
    for path, (first, median) in heavy.page_times.items():
        print(f"{path:64}{milliseconds(first, 'page'):>10}{milliseconds(median, 'page'):>10}")
    if rate := heavy.reports_per_second:
        print(f"\nStatistics, a request for each machine: {rate:.0f} a second; 100,000 machines send 3,333")


def show(name: str, took: float, submission: Worst, health: Worst, megabytes: int) -> None:
    waits = (
        f"{milliseconds(submission.seconds, 'submission'):>13}{milliseconds(health.seconds, '/healthz'):>11}"
    )
    print(
        f"{name:42}{took:6.1f} s{waits}{submission.failures + health.failures:9}{megabytes:10} MB", flush=True
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commits", type=int, default=10_000, help="each has a build that crashes")
    parser.add_argument("--scale", type=float, default=1, help="of the operations' sizes")
    parser.add_argument("--only", nargs="+", default=[""], help="run the rows that have one of these words")
    parser.add_argument("--postgres", action="store_true", help="on a PostgreSQL that it starts")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        postgres = stack.enter_context(closing(Postgres())) if options.postgres else None
        server = Server(folder / "server", *(["--database", postgres.new_database()] if postgres else []))
        del server.env["CRASHYARD_CLOCK_FILE"]
        repo, commits = long_history(folder / "code", options.commits)
        server.add_admin()
        server.command("repo", "add", "code", repo.path, "--product", "demo")
        stack.callback(server.stop)
        heavy = Heavy(server.start(), folder, commits, options.scale)
        heavy.fill()
        print(
            f"{len(commits)} commits and builds. The slowest replies are shown; ! marks one over its aim.\n"
        )
        measure(heavy, options.only)


if __name__ == "__main__":
    main()

"""Measures PostgreSQL's rate against SQLite's, and how much of its work is serial. See docs/performance.md."""

import argparse
import re
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

import workload
from driver import CONNECTIONS, Bench, acknowledged_per_second, show
from support.backends import PgBouncer, Postgres
from support.server import Server

# After these, a few in a hundred still bring a new stack.
WARM_UP_CRASHES = 30_000
ROUNDS = 3


def cpu_seconds(task: Path) -> float:
    try:
        return int((task / "schedstat").read_text().split()[0]) / 1e9
    except OSError:  # It has ended.
        return 0


def tasks(nodes: list[Server], postgres: Postgres | None) -> dict[Path, float]:
    """The servers' threads and the database's processes, each with its CPU time so far."""
    found = [
        task for node in nodes if node.process for task in Path(f"/proc/{node.process.pid}/task").iterdir()
    ]
    if postgres:
        found += [Path("/proc", pid) for pid in postgres.sql("SELECT pid FROM pg_stat_activity").split()]
    return {task: cpu_seconds(task) for task in found}


def seconds_writing(nodes: list[Server]) -> float:
    metrics = "".join(node.request("GET", "/metrics").text for node in nodes)
    return sum(map(float, re.findall(r"^crashyard_write_seconds_total (.+)", metrics, re.MULTILINE)))


def serial_share(spent: dict[Path, float], nodes: int) -> float:
    """The writers' threads and their backends, which are the busiest, take turns. All else runs side by side."""
    writers = [task for task in spent if task.exists() and (task / "comm").read_text() == "writer\n"]
    backends = sorted(seconds for task, seconds in spent.items() if task.parent.name != "task")[-nodes:]
    return (sum(spent[task] for task in writers) + sum(backends)) / sum(spent.values())


def one_round(bench: Bench, nodes: list[Server], postgres: Postgres | None) -> tuple[float, str]:
    before, written, start = tasks(nodes, postgres), seconds_writing(nodes), time.monotonic()
    connections = CONNECTIONS // len(nodes)
    loads = [bench.start_load(node.port, nodes[0].token, connections=connections) for node in nodes]
    rate = sum(map(acknowledged_per_second, loads))
    held = (seconds_writing(nodes) - written) / (time.monotonic() - start)
    spent = {task: seconds - before.get(task, 0) for task, seconds in tasks(nodes, postgres).items()}
    each, serial = sum(spent.values()) / rate / bench.duration * 1e6, serial_share(spent, len(nodes))
    return rate, f"{each:.0f} µs of CPU each, {serial:.0%} of it serial; turn held {held:.0%}"


def measure(
    bench: Bench, name: str, storage: list[str], count: int, postgres: Postgres | None
) -> tuple[float, str]:
    """The round with the median rate."""
    with ExitStack() as stack:
        nodes = [stack.enter_context(bench.server(f"{name}-{n}", *storage)) for n in range(count)]
        nodes[0].add_admin()
        for node in nodes:
            node.start().http.headers["Authorization"] = f"Token {nodes[0].token}"
        bench.fill(nodes[0], WARM_UP_CRASHES)
        return sorted(one_round(bench, nodes, postgres) for _ in range(ROUNDS))[ROUNDS // 2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=10, help="how long each rate is measured")
    parser.add_argument("--logs", nargs="+", choices=["usual", "small"], default=["usual", "small"])
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory(prefix="crashyard-bench-") as folder,
        closing(Postgres()) as postgres,
        closing(PgBouncer(postgres)) as pooler,
    ):
        bench = Bench(Path(folder), options.seconds)
        loads = {"usual": bench.usual, "small": workload.write(Path(folder, "small"), small=True)}
        for load in options.logs:
            bench.usual = loads[load]
            base, costs = measure(bench, load, [], 1, None)
            show(f"{load} logs, SQLite", f"{base:.0f} a second; {costs}")
            for name, where, count in [
                ("one node", postgres, 1),
                ("two nodes", postgres, 2),
                ("PgBouncer", pooler, 1),
            ]:
                assert isinstance(where, Postgres | PgBouncer)
                rate, costs = measure(
                    bench, f"{load} {name}", ["--database", where.new_database()], count, postgres
                )
                show(f"  PostgreSQL, {name}", f"{rate:.0f}, ratio {rate / base:.2f}; {costs}")


if __name__ == "__main__":
    main()

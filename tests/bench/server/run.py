"""Measures ingest, queries, memory and disk of a release build. See docs/performance.md."""

import argparse
import json
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

import probes
from driver import FILLING_CONNECTIONS, Bench, seconds, show
from support.server import Client, Server

BUCKETS = 1000
OVERLOAD_CONNECTIONS = 2000


def add_buckets(server: Server) -> list[str]:
    """For the most frequent bugs, with the signatures that the server proposes. Returns those."""
    pages = [server.get("/bugs", sort="count", limit=BUCKETS // 2)]
    pages.append(server.get("/bugs", sort="count", limit=BUCKETS // 2, after=pages[0]["next"]))
    signatures = []
    for crash in [bug["best_testcase"]["crash"] for page in pages for bug in page["bugs"]]:
        signatures.append(server.get(f"/crashes/{crash}/bucket-draft")["signature"])
        server.post("/buckets", signature=signatures[-1], crash=crash)
    return signatures


def without_buckets(bench: Bench) -> float:
    with bench.server("plain") as server:
        server.add_admin()
        show("memory at start", f"{server.start().peak_megabytes()} MB")
        bench.fill(server, 10_000)
        plain = bench.rate(server.port, server.token)
        show("submissions a second, no buckets", f"{plain:.0f}")
        new = bench.rate(server.port, server.token, new=True)
        show("  every stack new", f"{new:.0f}, ratio {new / plain:.2f}")
        show("  peak memory", f"{server.peak_megabytes()} MB")
    return plain


def compare(bench: Bench, port: int, token: str, signatures: list[str], ours: tuple[float, float]) -> None:
    """The other server gets the same load, first without buckets and then with ours."""
    other = Client(f"http://127.0.0.1:{port}", token)
    # Its workers start with their first requests.
    bench.rate(port, token, duration=3)
    plain = bench.rate(port, token)
    show(f"the server on port {port}, no buckets", f"{plain:.1f}, ratio {ours[0] / plain:.0f}")
    for signature in signatures:
        bucket = {"signature": signature, "shortDescription": "-", "frequent": False, "permanent": False}
        path = "/crashmanager/rest/buckets/?save=true&reassign=false"
        other.request("POST", path, json=bucket).raise_for_status()
    rate = bench.rate(port, token)
    show("  with the same buckets", f"{rate:.1f}, ratio {ours[1] / rate:.0f}")


def when_full(bench: Bench, server: Server) -> None:
    show(f"peak memory, filled through {FILLING_CONNECTIONS} connections", f"{server.peak_megabytes()} MB")
    server.stop()
    show("start to ready", f"{seconds(server.start):.2f} s")
    probes.queries(server, "at rest")
    with bench.start_load(server.port, server.token, duration=3600) as load:
        try:
            probes.queries(server, "during ingest")
        finally:
            load.kill()
    show("peak memory since that start", f"{server.peak_megabytes()} MB")
    server.settle()
    probes.bucket_work(server)
    show("first paint of the home page, cold cache", f"{probes.first_paint(server):.2f} s")
    probes.disk(server)


def overloaded(bench: Bench, server: Server) -> None:
    """By clients that send again at once, whatever `Retry-After` says."""
    server.stop()
    server.start()
    with bench.start_load(server.port, server.token, connections=OVERLOAD_CONNECTIONS) as load:
        slowest = 0.0
        while load.poll() is None:
            slowest = max(slowest, seconds(lambda: server.get("/bugs")))
        _, statuses = json.loads(load.communicate()[0])
    show(f"replies to {OVERLOAD_CONNECTIONS:,} connections", str(statuses))
    show("  slowest list of bugs; peak memory", f"{slowest:.2f} s; {server.peak_megabytes()} MB")


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--crashes", type=int, nargs="+", default=[1_000_000], help="sizes to measure at")
    parser.add_argument("--seconds", type=int, default=10, help="how long each rate is measured")
    parser.add_argument(
        "--compare",
        nargs=2,
        metavar=("PORT", "TOKEN"),
        help="an empty server on 127.0.0.1, such as a FuzzManager",
    )
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="a new folder to leave the data in")
    return parser.parse_args()


def measure(bench: Bench, args: argparse.Namespace) -> None:
    plain = without_buckets(bench)
    with bench.server("large") as server:
        server.add_admin()
        bench.fill(server.start(), 10_000)
        signatures = add_buckets(server)
        small = bench.rate(server.port, server.token)
        show(f"  with {BUCKETS:,} buckets", f"{small:.0f}, ratio {small / plain:.2f}")
        floor = bench.floor()
        show("the floor", f"{floor:.0f}, ratio {small / floor:.2f}")
        for crashes in sorted(args.crashes):
            bench.fill(server, crashes)
            large = bench.rate(server.port, server.token)
            show(f"with those buckets and {crashes:,} stored", f"{large:.0f}, ratio {large / small:.2f}")
            when_full(bench, server)
        overloaded(bench, server)
    # Last, since a FuzzManager goes on working through its queue.
    if args.compare:
        compare(bench, int(args.compare[0]), args.compare[1], signatures, (plain, small))


def main() -> None:
    args = arguments()
    with tempfile.TemporaryDirectory(prefix="crashyard-bench-") as temporary:
        if args.keep:
            args.keep.mkdir(parents=True)
        measure(Bench(args.keep or Path(temporary), args.seconds), args)


if __name__ == "__main__":
    main()

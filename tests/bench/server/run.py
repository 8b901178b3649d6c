"""Measures ingest, queries, memory and disk of a release build. See docs/performance.md."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

import workload
from support.backends import Postgres, free_ports, listens
from support.server import ADMIN, PASSWORD, Server
from support.tools import eventually, require
from support.triage import all_bugs

CONNECTIONS = 64


def show(what: str, figure: str) -> None:
    print(f"{what:58} {figure}", flush=True)


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


class Bench:
    def __init__(self, folder: Path, duration: int) -> None:
        self.folder, self.duration = folder, duration
        for name in ("load", "floor"):
            subprocess.run(
                [
                    require("rustc"),
                    "--edition=2024",
                    "-O",
                    Path(__file__).with_name(f"{name}.rs"),
                    "-o",
                    folder / name,
                ],
                check=True,
            )
        self.usual, self.all_new = (
            workload.write(folder / "usual"),
            workload.write(folder / "new", all_new=True),
        )

    def start_load(
        self,
        port: int,
        token: str | None,
        duration: int = 0,
        crashes: int = 1 << 40,
        new: bool = False,
        connections: int = CONNECTIONS,
    ) -> "subprocess.Popen[bytes]":
        args = [
            self.folder / "load",
            port,
            token,
            self.all_new if new else self.usual,
            connections,
            duration or self.duration,
            crashes,
        ]
        return subprocess.Popen(list(map(str, args)), stdout=subprocess.PIPE)

    def rate(self, port: int, token: str | None, **options: Any) -> float:
        return acknowledged_per_second(self.start_load(port, token, **options))

    def fill(self, server: Server, crashes: int) -> None:
        self.rate(
            server.port,
            server.token,
            duration=86_400,
            crashes=max(0, crashes - server.get("/crashes", limit=1)["total"]),
        )
        eventually(lambda: server.get("/jobs") == [], 600)

    @contextmanager
    def server(self, name: str, *storage: str) -> Iterator[Server]:
        server = Server(self.folder / name, *storage)
        del server.env["CRASHYARD_CLOCK_FILE"]
        try:
            yield server
        finally:
            server.stop()

    def floor(self) -> float:
        (port,) = free_ports(1)
        with subprocess.Popen([self.folder / "floor", str(port), self.folder / "appended"]) as floor:
            eventually(lambda: listens(port))
            rate = self.rate(port, "none")
            floor.kill()
        (self.folder / "appended").unlink()
        return rate


def acknowledged_per_second(load: "subprocess.Popen[bytes]") -> float:
    elapsed, statuses = json.loads(load.communicate()[0])
    if set(statuses) - {"201"}:
        print(f"  replies by status: {statuses}")
    return float(statuses.get("201", 0) / elapsed)


def add_buckets(server: Server, count: int) -> None:
    """For the most frequent bugs, with the signatures that the server proposes."""
    pages = [server.get("/bugs", sort="count", limit=500)]
    pages.append(server.get("/bugs", sort="count", limit=500, after=pages[0]["next"]))
    for bug in [bug for page in pages for bug in page["bugs"]][:count]:
        crash = bug["best_testcase"]["crash"]
        server.post(
            "/buckets", signature=server.get(f"/crashes/{crash}/bucket-draft")["signature"], crash=crash
        )


def queries(server: Server, when: str) -> None:
    top, group = (all_bugs(server, sort="count", kind=kind)[0] for kind in ("bucket", "group"))
    paths = [
        *(
            f"/bugs?{it}"
            for it in (
                "",
                "sort=count",
                "sort=last_seen",
                "product=engine1&version=1.3",
                "search=glyph",
                "search=parse_header",
                "kind=bucket",
            )
        ),
        *(
            f"/crashes?{it}"
            for it in (
                "",
                "product=engine1&tool=fuzzer2",
                "version=1.3",
                "placement=unbucketed",
                "sort=smallest",
                f"bug={top['id']}",
            )
        ),
        *(
            f"/crashes?{it}"
            for it in (
                f"bug={group['id']}",
                "search=glyph",
                "search=scan_token_layer",
                "search=absent",
                f"since={int(time.time()) - 86_400}",
            )
        ),
        *(f"/bugs/{top['id']}{it}" for it in ("", "/lifecycle", "/evidence", "/repro")),
        *(
            f"/groups/{group['group']}",
            "/buckets/1",
            "/crashes/5000",
            "/filter-values",
            "/overview?product=engine1",
            "/campaigns",
            "/inbox",
            "/events",
        ),
    ]
    p95 = {
        path: statistics.quantiles(
            [seconds(partial(server.get, path)) for _ in range(20)], n=20, method="inclusive"
        )[-1]
        for path in paths
    }
    slowest = sorted(p95.items(), key=lambda item: -item[1])
    show(f"p95 of {len(paths)} API calls {when}: median", f"{statistics.median(p95.values()) * 1000:.0f} ms")
    for path, value in [it for rank, it in enumerate(slowest) if rank < 2 or it[1] > 0.05]:
        show(f"  {path}", f"{value * 1000:.0f} ms")


def bucket_work(server: Server) -> None:
    bug = all_bugs(server, sort="count", kind="bucket")[0]
    id = bug["buckets"][0]
    signature = server.get(f"/buckets/{id}")["signature"]
    server.delete(f"/buckets/{id}")
    show(
        f"preview of a bucket of {bug['count']} crashes",
        f"{seconds(lambda: server.post('/bucket-previews', signature=signature)):.2f} s",
    )
    saved: dict[str, Any] = {}
    show("Save", f"{seconds(lambda: saved.update(server.post('/buckets', signature=signature))):.2f} s")
    path = f"/buckets/{saved['id']}/optimizations"
    show("Optimize", f"{seconds(lambda: server.get(path)):.2f} s")


def first_paint(server: Server) -> float:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=require("chromium"), args=["--disable-gpu", "--disable-background-networking"]
        )
        times = []
        for _ in range(5):
            page = browser.new_context(base_url=server.url).new_page()
            page.request.post("/api/v1/session", data={"username": ADMIN, "password": PASSWORD})
            page.goto("/", wait_until="commit")
            times.append(
                page.wait_for_function(
                    "() => document.querySelector('.row-link') && performance.now()"
                ).json_value()
                / 1000
            )
            page.context.close()
        return float(statistics.median(times))


def disk(server: Server) -> None:
    total = server.get("/crashes", limit=1)["total"]
    used = sum(path.stat().st_size for path in server.data.rglob("*") if path.is_file()) / total
    log = statistics.mean(
        len(server.request("GET", f"/api/v1/crashes/{id}/log?stream=stderr").content)
        for id in range(1, total, total // 300)
    )
    testcase = len(workload.TESTCASE) * 3 // 4
    show(
        "disk for a crash, less its testcase",
        f"{used - testcase:.0f} B, {(used - testcase) / log:.2f} of its log",
    )


def one_server(bench: Bench, crashes: int) -> float:
    with bench.server("plain") as server:
        server.add_admin()
        server.start()
        show("memory at start", f"{server.peak_megabytes()} MB")
        bench.fill(server, 10_000)
        plain = bench.rate(server.port, server.token)
        show("submissions a second, no buckets", f"{plain:.0f}")
        new = bench.rate(server.port, server.token, new=True)
        show("  every stack new", f"{new:.0f}, ratio {new / plain:.2f}")
    with bench.server("large") as server:
        server.add_admin()
        bench.fill(server.start(), 10_000)
        add_buckets(server, 1000)
        small = bench.rate(server.port, server.token)
        show("  with 1,000 buckets", f"{small:.0f}, ratio {small / plain:.2f}")
        bench.fill(server, crashes)
        large = bench.rate(server.port, server.token)
        show(f"  with those and {crashes:,} stored", f"{large:.0f}, ratio {large / small:.2f}")
        queries(server, "at rest")
        with bench.start_load(server.port, server.token, duration=3600) as load:
            queries(server, "during ingest")
            load.kill()
        show("peak memory", f"{server.peak_megabytes()} MB")
        server.stop()
        show("start to ready", f"{seconds(server.start):.2f} s")
        bucket_work(server)
        show("first paint of the home page, cold cache", f"{first_paint(server):.2f} s")
        disk(server)
    return small


def on_postgres(bench: Bench) -> None:
    with closing(Postgres()) as postgres:
        storage = ["--database", postgres.new_database()]
        with bench.server("node-1", *storage) as first, bench.server("node-2", *storage) as second:
            first.add_admin()
            bench.fill(first.start(), 10_000)
            show("on PostgreSQL, one node", f"{bench.rate(first.port, first.token):.0f}")
            loads = [
                bench.start_load(node.port, first.token, connections=CONNECTIONS // 2)
                for node in (first, second.start())
            ]
            show("on PostgreSQL, two nodes", f"{sum(map(acknowledged_per_second, loads)):.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--crashes", type=int, default=1_000_000, help="how many to store before the queries")
    parser.add_argument("--seconds", type=int, default=10, help="how long each rate is measured")
    parser.add_argument(
        "--compare",
        nargs=2,
        metavar=("PORT", "TOKEN"),
        help="another server on 127.0.0.1, such as a FuzzManager",
    )
    parser.add_argument("--postgres", action="store_true", help="also one and two nodes on PostgreSQL")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="crashyard-bench-") as folder:
        bench = Bench(Path(folder), args.seconds)
        ours = one_server(bench, args.crashes)
        floor = bench.floor()
        show("the floor", f"{floor:.0f}, ratio {ours / floor:.2f}")
        if args.compare:
            other = bench.rate(int(args.compare[0]), args.compare[1])
            show("the other server", f"{other:.1f}, ratio {ours / other:.0f}")
        if args.postgres:
            on_postgres(bench)


if __name__ == "__main__":
    main()

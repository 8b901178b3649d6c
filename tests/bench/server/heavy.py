"""The heavy operations of the stalls benchmark. Each fails unless the server has done its work."""

import base64
import gzip
import json
import random
import socket
import subprocess
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import chain
from pathlib import Path
from threading import Event
from typing import Any

import reports
from support.server import Client, Server, crash
from support.tools import asan_log, crashyard, eventually, require
from support.triage import change, undo_last
from watchers import Wire

# The first is spared most lines by a linear filter. The second is not, as many lines say "of".
SLOW_PATTERNS = [r"/(\w+).*(?:freed|released) \1/", r"/(\w+).*(?:of|at) \1\1/"]


def output_signature(pattern: str) -> str:
    return json.dumps({"symptoms": [{"type": "output", "value": pattern}], "products": ["verbose"]})


def verbose_log(n: int) -> bytes:
    chatter = (
        f"step {n} round {line} of the walk has visited several blocks and freed none\n"
        for line in range(110)
    )
    return "".join(chatter).encode() + asan_log(f"verbose_{n % 10}", "main", pid=n)


class Heavy:
    def __init__(self, server: Server, folder: Path, commits: list[str], scale: float) -> None:
        self.server, self.folder, self.commits, self.scale = server, folder, commits, scale
        self.collections: list[int] = []
        self.machines = self.scaled(100_000)
        self.reports_per_second = 0.0
        self.widest = self.mended = 0
        self.page_times: dict[str, tuple[float, float]] = {}

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.scale))

    def fill(self) -> None:
        """On each commit's build: one bug that never goes, one of the first half, and one of 1,000 others."""
        half, others, crashes = len(self.commits) // 2, self.scaled(1000), []
        for n, commit in enumerate(self.commits):
            functions = ["lasting", f"other_{n % others}", *["mended"] * (n < half)]
            source = {"version": commit, "binary": {"id": f"binary-{n}"}, "target": "parser"}
            crashes += [
                crash(asan_log(it, f"in_{it}", "parse"), testcase=f"{it} {n}", **source) for it in functions
            ]
        receipts = self.server.submit_all(crashes)
        self.server.submit_all([crash(verbose_log(n), product="verbose") for n in range(self.scaled(1000))])
        self.settle()
        self.widest, self.mended = (
            self.server.get(f"/crashes/{receipts[n]['id']}")["crash"]["bug"] for n in (0, 2)
        )
        change(self.server, self.mended, state="fixed", fixed_in=self.commits[half])
        self.settle()

    def settle(self) -> None:
        eventually(lambda: self.server.get("/jobs") == [], 600)

    def at_once(self, count: int, work: Callable[[Client], Any]) -> list[Any]:
        with ThreadPoolExecutor(count) as pool:
            return list(pool.map(work, [Client(self.server.url, self.server.token) for _ in range(count)]))

    def send(self, count: int, path: str, body: bytes) -> list[Any]:
        return self.at_once(count, lambda client: client.call("POST", path, 200, data=body, timeout=3600))

    def begin(self, request: str, length: int = 0) -> socket.socket:
        connection = socket.create_connection(("127.0.0.1", self.server.port))
        head = f"Host: bench\r\nAuthorization: Token {self.server.token}\r\nContent-Length: {length}"
        connection.sendall(f"{request} HTTP/1.1\r\n{head}\r\n\r\n".encode())
        return connection

    def evidence(self) -> None:
        for bug in (self.widest, self.mended):
            self.at_once(24, lambda client, bug=bug: client.get(f"/bugs/{bug}/evidence"))  # type: ignore[misc]

    def clients_that_leave(self) -> None:
        for _ in range(200):
            with self.begin("GET /api/v1/exports/crashes"):
                time.sleep(0.002)
        self.server.request("GET", "/api/v1/exports/bugs").raise_for_status()

    def slow_signatures(self) -> None:
        bucket = self.server.post("/buckets", signature=output_signature(SLOW_PATTERNS[0]))["id"]
        for pattern in (SLOW_PATTERNS[1], "/visited/"):
            self.server.patch(f"/buckets/{bucket}", signature=output_signature(pattern))
        rival = self.server.post("/buckets", signature=output_signature(SLOW_PATTERNS[1]))["id"]
        self.server.delete(f"/buckets/{bucket}")
        self.server.delete(f"/buckets/{rival}")
        self.settle()

    def bucket_of_everything(self) -> None:
        frames = {"type": "stackFrames", "functionNames": ["???", "parse"]}
        self.server.post("/buckets", signature=json.dumps({"symptoms": [frames]}))
        undo_last(self.server)
        self.settle()

    def large_crash(self, size: int = 32 << 20) -> bytes:
        testcase = base64.b64encode(random.randbytes(size)).decode()
        return json.dumps({"crashes": [crash(asan_log("large", "main")) | {"testcase": testcase}]}).encode()

    def large_uploads(self) -> None:
        body = self.large_crash()
        with ExitStack() as slow:
            for _ in range(3):
                slow.enter_context(self.begin("POST /api/v1/crashes", len(body))).sendall(body[:-100])
            self.send(4, "/crashes", body)

    def empty_arguments(self) -> None:
        batch = {"crashes": [crash(asan_log("wordy", "main"), args=[""] * 300_000)] * 3}
        self.send(self.scaled(30), "/crashes", json.dumps(batch, separators=(",", ":")).encode())

    def coverage_imports(self) -> None:
        files = (
            f"SF:src/{n // 100}/file_{n}.c\nDA:1,1\nDA:2,0\nend_of_record\n"
            for n in range(self.scaled(300_000))
        )
        report = gzip.compress("".join(files).encode(), 1)
        self.collections = [
            it["collection"]["id"] for it in self.send(4, "/collections?repository=code", report)
        ]

    @contextmanager
    def beside_uploads(self) -> Iterator[None]:
        """The largest, which take turns with a report, and again and again the largest that do not."""
        body, ended = self.large_crash(5 << 20), Event()

        def repeat() -> None:
            while not ended.is_set():
                self.send(4, "/crashes", body)
                ended.wait(5)

        with ThreadPoolExecutor() as pool:
            beside = [pool.submit(it) for it in (repeat, self.large_uploads)]
            try:
                yield
            finally:
                ended.set()
            for work in beside:
                work.result()

    def upload(self, *parts: Iterable[str]) -> int:
        report = "".join(chain(*parts)).encode()
        with self.beside_uploads():
            [stored] = self.send(1, "/collections?repository=code", report)
        assert stored["collection"]["files"] == report.count(b"SF:")
        return int(stored["collection"]["id"])

    def read_at_once(self, paths: list[str]) -> None:
        def read(path: str) -> None:
            client = Client(self.server.url, self.server.token)
            with client.request("GET", path, timeout=3600, stream=True) as reply:
                reply.raise_for_status()
                assert sum(map(len, reply.iter_content(1 << 20)))

        with self.beside_uploads(), ThreadPoolExecutor(len(paths)) as pool:
            list(pool.map(read, paths))

    def most_counts(self) -> None:
        self.read_at_once([f"/api/v1/collections/{self.upload(reports.many_names(self.scaled(1000)))}/lcov"])

    def largest_files(self) -> None:
        collection = self.upload(reports.longest_file(self.scale), reports.most_functions(self.scale))
        self.read_at_once(reports.views(collection, "long.c") + reports.views(collection, "wide.c"))

    def most_files(self) -> None:
        """The largest file comes last, when all others are in memory."""
        collection = self.upload(reports.many_files(self.scaled(999_999)), reports.most_functions(self.scale))
        self.read_at_once(reports.trees(collection))

    def coverage_deletions(self) -> None:
        for collection in self.collections[1:]:
            self.server.delete(f"/collections/{collection}")

    def mix(self) -> None:
        with ThreadPoolExecutor() as pool:
            for work in [
                pool.submit(it) for it in (self.large_uploads, self.empty_arguments, self.coverage_imports)
            ]:
                work.result()

    def statistics(self) -> None:
        """Every machine is made known, and then reports in a request of its own. That is timed."""
        wires = [Wire(self.server) for _ in range(32)]

        def report(machine: int, executions: int) -> dict[str, Any]:
            figures = {
                "executions": executions,
                "executions_per_second": 900,
                "corpus_size": 80,
                "edges": 700,
            }
            names = {
                "product": "demo",
                "version": self.commits[-1],
                "tool": "fuzzer",
                "target": f"t{machine % 20}",
            }
            return {"machine": f"machine-{machine}", "statistics": figures, "seconds_running": 600} | names

        for first in range(0, self.machines, 1000):
            some = [report(machine, 1) for machine in range(first, min(first + 1000, self.machines))]
            self.server.post("/fuzzers", fuzzers=some)
        start = time.perf_counter()
        for first in range(0, self.machines, len(wires)):
            turns = zip(wires, range(first, self.machines), strict=False)
            sent = [wire.send("POST", "/api/v1/fuzzers", {"fuzzers": [report(n, 2)]}) for wire, n in turns]
            assert all(wire.succeeds() for wire in sent)
        eventually(lambda: self.server.get(f"/fuzzers/{self.machines}")["fuzzer"]["total_executions"] == 2)
        self.reports_per_second = self.machines / (time.perf_counter() - start)

    def regrouping(self) -> None:
        self.server.put("/ignored-frames", product="demo", patterns=["parse"])
        self.settle()

    def bulk_change(self) -> None:
        """Of the most bugs that one change takes."""
        filters: dict[str, Any] = {"product": "demo", "sort": "first_seen", "limit": 500}
        first = self.server.get("/bugs", **filters)
        second = self.server.get("/bugs", after=first["next"], **filters)["bugs"] if first["next"] else []
        bugs = [bug["id"] for bug in first["bugs"] + second]
        change(self.server, *bugs, state="fixed", add_labels=["bench"])
        undo_last(self.server)

    def exports(self) -> None:
        for what in ("bugs", "crashes"):
            self.at_once(4, lambda it, what=what: it.get(f"/exports/{what}", format="json"))  # type: ignore[misc]

    def build_push(self) -> None:
        out = self.folder / "out"
        out.mkdir()
        harness = self.folder / "harness.c"
        harness.write_text("int LLVMFuzzerTestOneInput(const char *data, unsigned long size) { return 0; }")
        subprocess.run(
            [require("clang"), "-fsanitize=fuzzer,address", harness, "-o", out / "parser"], check=True
        )
        for n in range(self.scaled(5000)):
            (out / f"data-{n}").write_bytes(random.randbytes(4 << 20 if n % 200 == 0 else 2000))
        login = {
            "CRASHYARD_SERVER": self.server.url,
            "CRASHYARD_TOKEN": self.server.token,
            "HOME": self.folder,
        }
        crashyard("build", "push", out, "--product", "demo", "--product-version", self.commits[-1], env=login)

    def backup(self) -> None:
        self.server.command("backup", self.folder / "backup.zip")

    def deletion(self) -> None:
        query = {"query": json.dumps({"op": "AND", "product__name": "verbose"})}
        eventually(
            lambda: (
                self.server.request("DELETE", "/crashmanager/rest/crashes/delete/", params=query).ok
                and self.server.get("/crashes", product="verbose")["total"] == 0
            )
        )
        self.settle()

    def prune(self) -> None:
        self.server.command("prune", "--keep-newest", "10")

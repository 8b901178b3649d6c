"""Builds the load generator and the floor, and drives servers with them."""

import json
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import workload
from support.backends import free_ports, listens
from support.server import Server
from support.tools import eventually, require

CONNECTIONS = 64
# More connections make larger transactions, which fill a server sooner.
FILLING_CONNECTIONS = 600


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
            connections=FILLING_CONNECTIONS,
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

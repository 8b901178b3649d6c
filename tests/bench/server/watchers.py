"""Steady clients in processes of their own, so that the benchmark's work does not delay them."""

import http.client
import json
import multiprocessing
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

from support.server import Client, crash
from support.tools import asan_log

PAUSE_SECONDS = 0.01


@dataclass
class Worst:
    seconds: float = 0
    failures: int = 0


class Wire:
    """One connection, with less overhead than `requests` has."""

    def __init__(self, client: Client) -> None:
        self.connection = http.client.HTTPConnection(client.url.removeprefix("http://"), timeout=300)
        self.headers = {"Authorization": f"Token {client.token}", "Content-Type": "application/json"}

    def send(self, method: str, path: str, body: Any = None) -> "Wire":
        self.connection.request(
            method, path, None if body is None else json.dumps(body).encode(), self.headers
        )
        return self

    def succeeds(self) -> bool:
        reply = self.connection.getresponse()
        reply.read()
        return reply.status == 200


def watch(ask: Callable[[int], bool], pipe: Connection) -> None:
    """Asks without end, and tells the worst since it last told whenever the pipe wants that."""
    worst = Worst()
    for turn in range(1 << 60):
        start = time.perf_counter()
        worst.failures += not ask(turn)
        worst.seconds = max(worst.seconds, time.perf_counter() - start)
        if pipe.poll(PAUSE_SECONDS):
            pipe.recv()
            pipe.send(worst)
            worst = Worst()


@contextmanager
def watching(server: Client, version: str) -> Iterator[Callable[[], list[Worst]]]:
    """Gives a function for the worst submission and the worst `/healthz` since its last call."""
    fuzzer, monitor = Wire(server), Wire(server)

    def submit(turn: int) -> bool:
        log = asan_log(f"steady_{turn % 20}", "main", pid=turn)
        one = crash(log, version=version, testcase=str(turn))
        return fuzzer.send("POST", "/api/v1/crashes", {"crashes": [one]}).succeeds()

    context, pipes, processes = multiprocessing.get_context("fork"), [], []
    for ask in (submit, lambda _: monitor.send("GET", "/healthz").succeeds()):
        ours, theirs = context.Pipe()
        pipes.append(ours)
        processes.append(context.Process(target=watch, args=(ask, theirs), daemon=True))
        processes[-1].start()

    def worst() -> list[Worst]:
        for pipe in pipes:
            pipe.send(None)
        return [pipe.recv() for pipe in pipes]

    try:
        yield worst
    finally:
        for process in processes:
            process.kill()
            process.join()

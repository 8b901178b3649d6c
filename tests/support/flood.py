"""Fuzzers that submit without pause, and remember what was acknowledged."""

import base64
import random
import threading
import time
from collections.abc import Sequence

import requests

from .server import Client
from .tools import asan_log, eventually

NAMES = {
    "rawStdout": "",
    "rawCrashData": "",
    "product": "demo",
    "platform": "x86-64",
    "os": "linux",
    "tool": "t",
    "client": "c",
}


class Flood:
    def __init__(
        self,
        servers: Sequence[Client],
        functions: Sequence[str] = "abcdefgh",
        large: float = 0,
        threads: int = 4,
    ) -> None:
        self.functions, self.large = functions, large
        self.acknowledged: dict[int, tuple[bytes, bytes]] = {}
        self.statuses: set[int] = set()
        self.stopping = threading.Event()
        self.threads = [
            threading.Thread(target=self.send, args=(servers[n % len(servers)],)) for n in range(threads)
        ]

    def send(self, server: Client) -> None:
        client, rng = Client(server.url, server.token), random.Random()
        while not self.stopping.is_set():
            log = asan_log(f"parse_{rng.choice(self.functions)}", "main", pid=rng.randrange(1 << 20))
            testcase = rng.randbytes(70_000 if rng.random() < self.large else 50)
            fields = {
                **NAMES,
                "rawStderr": log,
                "testcase": base64.b64encode(testcase),
                "testcase_isbinary": "True",
            }
            try:
                reply = client.request("POST", "/crashmanager/rest/crashes/", data=fields)
            except requests.RequestException:
                time.sleep(0.02)
                continue
            self.statuses.add(reply.status_code)
            if reply.status_code == 201:
                assert self.acknowledged.setdefault(reply.json()["id"], (log, testcase))[1] == testcase

    def wait_for(self, count: int) -> None:
        eventually(lambda: len(self.acknowledged) >= count)

    def verify(self, server: Client) -> None:
        for id, (log, testcase) in self.acknowledged.items():
            assert server.request("GET", f"/api/v1/crashes/{id}/log?stream=stderr").content == log
            assert server.request("GET", f"/api/v1/crashes/{id}/testcase").content == testcase

    def __enter__(self) -> "Flood":
        for thread in self.threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stopping.set()
        for thread in self.threads:
            thread.join()

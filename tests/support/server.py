"""A running server, and clients for it."""

import base64
import re
import signal
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import requests

from .tools import BINARY, crashyard, environment, eventually

ADMIN = "admin"
PASSWORD = "a long password"


class Client:
    """Calls `/api/v1`. Each verb asserts the status and returns the JSON."""

    def __init__(self, url: str, token: str | None = None) -> None:
        self.url = url
        self.token = token
        self.http = requests.Session()
        self.http.trust_env = False
        if token:
            self.http.headers["Authorization"] = f"Token {token}"

    def request(self, method: str, path: str, **options: Any) -> requests.Response:
        """Any path of the server, with no assertion."""
        options.setdefault("timeout", 120)
        return self.http.request(method, self.url + path, **options)

    def call(self, method: str, path: str, status: int, **options: Any) -> Any:
        reply = self.request(method, f"/api/v1{path}", **options)
        assert reply.status_code == status, f"{method} {path}: {reply.status_code} {reply.text[:500]}"
        return reply.json()

    def get(self, path: str, /, status: int = 200, **query: Any) -> Any:
        return self.call("GET", path, status, params=as_query(query))

    def delete(self, path: str, /, status: int = 200, **query: Any) -> Any:
        return self.call("DELETE", path, status, params=as_query(query))

    def post(self, path: str, /, status: int = 200, **body: Any) -> Any:
        return self.call("POST", path, status, json=body)

    def put(self, path: str, /, status: int = 200, **body: Any) -> Any:
        return self.call("PUT", path, status, json=body)

    def patch(self, path: str, /, status: int = 200, **body: Any) -> Any:
        return self.call("PATCH", path, status, json=body)

    def submit(self, stderr: bytes | str, **fields: Any) -> Any:
        """Submits one crash and returns its receipt: id, bug, bucket, group."""
        return self.submit_all([crash(stderr, **fields)])[0]

    def submit_all(self, crashes: list[dict[str, Any]]) -> list[Any]:
        batches = (crashes[start : start + 500] for start in range(0, len(crashes), 500))
        return [receipt for batch in batches for receipt in self.post("/crashes", crashes=batch)["receipts"]]

    def settle(self, until: Callable[[], object] = lambda: True) -> None:
        """Waits for `until`, and then until no background job runs or waits."""
        eventually(until)
        eventually(lambda: self.get("/jobs") == [])


def as_query(values: dict[str, Any]) -> dict[str, Any]:
    return {name: str(value).lower() if isinstance(value, bool) else value for name, value in values.items()}


def crash(stderr: bytes | str, **fields: Any) -> dict[str, Any]:
    """A crash for `submit_all`. Logs and the testcase are given as bytes or text."""
    fields = {
        "product": "demo",
        "platform": "x86-64",
        "os": "linux",
        "tool": "fuzzer",
        "stderr": stderr,
    } | fields
    for name in ("stdout", "stderr", "crashdata", "testcase"):
        if (value := fields.get(name)) is not None:
            fields[name] = base64.b64encode(value.encode() if isinstance(value, str) else value).decode()
    return fields


class Server(Client):
    """`crashyard serve` on a free port. Once started with an admin, it is also that admin's client."""

    def __init__(self, folder: Path, *storage: str) -> None:
        super().__init__("")
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder
        self.data = folder / "data"
        self.storage = ["--data", str(self.data), *storage]
        self.env: dict[str, object] = {"CRASHYARD_CLOCK_FILE": folder / "clock"}
        self.port = 0
        self.seconds_ahead = 0
        self.process: subprocess.Popen[bytes] | None = None

    def command(self, *args: object, **options: Any) -> subprocess.CompletedProcess[str]:
        """Runs an administration command on this server's data."""
        return crashyard(*args, *self.storage, env=self.env, **options)

    def add_user(self, name: str, *flags: str) -> Client:
        self.command("user", "add", name, "--password-stdin", *flags, input=PASSWORD)
        return Client(self.url, self.command("token", "add", name).stdout.strip())

    def add_admin(self) -> None:
        self.token = self.add_user(ADMIN, "--admin").token
        self.http.headers["Authorization"] = f"Token {self.token}"

    def start(self, *flags: str) -> "Server":
        """A second start takes the port of the first."""
        command = [BINARY, "serve", "--listen", f"127.0.0.1:{self.port}", *self.storage, *flags]
        with (self.folder / "server.log").open("wb") as log:
            process = subprocess.Popen(command, stdout=log, stderr=log, env=environment(**self.env))
        self.process = process
        serving = re.compile(r"serving at (https?://127\.0\.0\.1:(\d+))")
        eventually(lambda: serving.search(self.log()) or process.poll() is not None)
        found = serving.search(self.log())
        assert found, self.log()
        self.url, self.port = found[1], int(found[2])
        self.request("GET", "/healthz").raise_for_status()
        return self

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int | None:
        self.http.close()
        process, self.process = self.process, None
        if process is None:
            return None
        process.send_signal(how)
        return process.wait(60)

    def kill(self) -> None:
        self.stop(signal.SIGKILL)

    def peak_megabytes(self) -> int:
        assert self.process
        return int(Path(f"/proc/{self.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) >> 10

    def log(self) -> str:
        return (self.folder / "server.log").read_text(errors="replace")

    def advance_clock(self, seconds: int) -> None:
        """Moves the server's time. Jobs that fall due then run."""
        self.seconds_ahead += seconds
        (self.folder / "clock.new").write_text(str(self.seconds_ahead))
        (self.folder / "clock.new").replace(self.folder / "clock")

    def stock_options(self, token: str | None = None) -> dict[str, Any]:
        """The arguments of FuzzManager's `Collector` and `CovReporter`."""
        where = {"serverHost": "127.0.0.1", "serverPort": self.port, "serverProtocol": "http"}
        return where | {"serverAuthToken": token or self.token, "clientId": "machine-1", "tool": "fuzzer"}

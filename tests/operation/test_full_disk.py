"""Room can be made on a disk that is full."""

import os
import resource
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from support.server import ADMIN, PASSWORD, Client, Server, crash
from support.tools import asan_log, eventually
from support.triage import REST

MOUNT = 'mount -t tmpfs -o size=24m none "$0" && exec "$@"'


@pytest.mark.sqlite_only
def test_deleting_and_pruning_make_room_on_a_full_disk(tmp_path):
    """In a mount namespace with a small file system. Where none is allowed, a limit on files stands in."""
    (tmp_path / "data").mkdir()
    for unshare in "unshare --mount", "unshare --mount --map-root-user":
        small = [*unshare.split(), "sh", "-c", MOUNT, tmp_path / "data"]
        with suppress(FileNotFoundError):
            if subprocess.run([*small, "true"], capture_output=True).returncode == 0:
                break
    else:
        small = []
    tests = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    subprocess.run([*small, sys.executable, __file__, tmp_path], env=tests, check=True)


def is_taken(server, size):
    crashes = [crash(asan_log("parse"), testcase=os.urandom(size)) for _ in range(4)]
    reply = server.request("POST", "/api/v1/crashes", json={"crashes": crashes})
    assert reply.status_code == 200 or (reply.status_code == 503 and "disk" in reply.text), reply.text
    return reply.status_code == 200


def fill(server):
    """With crashes until they are refused, and then to the last byte as another program would."""
    if not server.data.is_mount():
        assert all(is_taken(server, size) for size in [60_000, 100_000] * 20)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (80_000, resource.RLIM_INFINITY))
        assert not is_taken(server, 100_000)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        return
    while is_taken(server, 60_000) and is_taken(server, 100_000):
        pass
    eventually(lambda: server.command("check").stderr == "")
    take_the_rest(server)


def take_the_rest(server):
    with suppress(OSError), (server.data / "other").open("ab", buffering=0) as other:
        while server.data.is_mount():
            other.write(bytes(4096))


def make_room(server):
    fill(server)
    assert not server.data.is_mount() or not is_taken(server, 100_000)
    Client(server.url).post("/session", username=ADMIN, password=PASSWORD)
    assert server.request("DELETE", f"{REST}/crashes/delete/", params={"limit": 60}).json()["deleted"] == 60
    server.settle()
    assert is_taken(server, 100_000)

    fill(server)
    server.command("prune", "--keep-newest", 50)
    assert is_taken(server, 100_000)

    fill(server)
    server.kill()
    take_the_rest(server)
    server.command("prune", "--keep-newest", 1)
    assert is_taken(server.start(), 100_000)
    eventually(lambda: server.command("check").stderr == "")


if __name__ == "__main__":
    server = Server(Path(sys.argv[1]))
    server.add_admin()
    try:
        make_room(server.start())
    finally:
        server.kill()
        print(server.log())

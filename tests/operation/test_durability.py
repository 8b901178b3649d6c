"""Nothing that was acknowledged is lost. `--kills 200` is the long mode."""

import contextlib
import os
import random
import resource
import shutil
import socket
import sqlite3
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import requests
from support.flood import NAMES, Flood
from support.server import Client, crash
from support.tools import BINARY, FIXTURES, asan_log, eventually, require
from support.triage import REST, add_bucket, all_crashes, stack_signature

pytestmark = pytest.mark.timeout(3600)


@pytest.fixture
def moments(request):
    """For each round, the share of the work's usual time after which it is killed."""
    rng = random.Random(1)
    return [rng.random() for _ in range(request.config.getoption("--kills"))]


def kill_during(server, work, seconds, before_start=lambda: None):
    """Returns what `work` returned, if it did."""
    result = []

    def run():
        with contextlib.suppress(requests.RequestException):
            result.append(work(Client(server.url, server.token)))

    thread = threading.Thread(target=run)
    thread.start()
    time.sleep(seconds)
    server.kill()
    thread.join()
    server.command("check")
    before_start()
    server.start()
    return result


def timed(work):
    start = time.monotonic()
    work()
    return time.monotonic() - start


def assert_no_orphan_lasts(server, data):
    """Other nodes may be writing blobs, so on PostgreSQL one is found first, and removed later."""
    for _ in range(2):
        data.pass_days(1)
    assert server.command("check").stderr == ""


def test_kill_during_ingest(server, data, moments):
    for moment in moments:
        with Flood([server], large=0.1) as flood:
            flood.wait_for(1)
            time.sleep(moment / 4)
            server.kill()
        server.command("check")
        flood.verify(server.start())
    assert_no_orphan_lasts(server, data)


def test_kill_during_pushes_of_builds_and_corpora(server, data, machine, moments):
    def push(version, contents):
        """With a server that is away, it tries again until that is back."""
        return machine.push_build(version, contents, status=None), machine.push_corpus(contents, status=None)

    def delete(client, id):
        client.delete(f"/builds/{id}")

    def new_contents():
        return {os.urandom(size) for size in [100, 5000, 70_000, 300_000] * 3}

    corpus = new_contents()
    usual = timed(lambda: push("first", corpus))
    for number, moment in enumerate(moments):
        contents = new_contents()
        with ThreadPoolExecutor(1) as pool:
            pushed = pool.submit(push, number, contents)
            time.sleep(usual * moment)
            server.kill()
            server.command("check")
            server.start()
        has_build, has_inputs = (it.returncode == 0 for it in pushed.result())
        stored = server.get("/builds", version=number)["builds"]
        assert stored or not has_build
        for build in stored:
            assert machine.pull_build(number) == contents
            kill_during(server, partial(delete, id=build["id"]), moment / 20, data.end_leases)
        pulled = machine.pull_corpus()
        assert corpus <= pulled <= corpus | contents and (contents <= pulled or not has_inputs)
        corpus = pulled
    assert_no_orphan_lasts(server, data)


def test_kill_during_a_deletion_and_its_clean_up(server, data, moments):
    def submit(function):
        logs = [asan_log(function, "main", pid=n) for n in range(100)]
        testcases = [os.urandom(70_000 if n % 10 == 0 else 1000) for n in range(100)]
        crashes = [crash(log, testcase=testcase) for log, testcase in zip(logs, testcases, strict=True)]
        # One at a time first, so that the rest are packed against the second.
        receipts = [it for some in (crashes[:1], crashes[1:2], crashes[2:]) for it in server.submit_all(some)]
        return [it["id"] for it in receipts], logs, testcases

    def delete(client, ids):
        query = f'{{"op": "OR", "id__in": {ids}}}'
        client.request("DELETE", f"{REST}/crashes/delete/", params={"query": query}).raise_for_status()

    ids = submit("first")[0]
    usual = timed(lambda: (delete(server, ids), server.settle()))
    for number, moment in enumerate(moments):
        ids, logs, testcases = submit(f"parse_{number}")
        done = kill_during(server, partial(delete, ids=ids[:60]), usual * moment, data.end_leases)
        left = {it["id"] for it in all_crashes(server)}
        assert set(ids[60:]) <= left and not (done and left & set(ids[:60]))
        server.settle()
        sent = dict(zip(ids, zip(logs, testcases, strict=True), strict=True))
        assert data.holding(*(sent[id][1][:32] for id in sent.keys() - left)) == []
        for id in ids[60::8]:
            assert server.request("GET", f"/api/v1/crashes/{id}/log?stream=stderr").content == sent[id][0]
    assert_no_orphan_lasts(server, data)


def test_kill_during_a_change_of_a_bucket(server, moments):
    server.submit_all(
        [
            crash(asan_log(f"{side}_{n}", "main"))
            for side, count in (("left", 200), ("right", 300))
            for n in range(count)
        ]
    )
    add_bucket(server, "left_")
    sizes = {stack_signature("left_"): 200, stack_signature("right_"): 300}
    usual = timed(lambda: server.patch("/buckets/1", signature=stack_signature("right_")))
    for moment in moments:
        (wanted,) = sizes.keys() - {server.get("/buckets/1")["signature"]}
        saved = kill_during(
            server,
            lambda client, wanted=wanted: client.patch("/buckets/1", signature=wanted),
            1.5 * usual * moment,
        )
        bucket = server.get("/buckets/1")
        assert bucket["size"] == sizes[bucket["signature"]] and (bucket["signature"] == wanted or not saved)


def test_kill_during_a_coverage_import(server, moments, tmp_path):
    subprocess.run([require("git"), "init", "-q", tmp_path / "code"], check=True)
    server.command("repo", "add", "code", tmp_path / "code")
    lcov = "".join(
        f"SF:src/{n % 20}/{n}.c\n" + "".join(f"DA:{line},1\n" for line in range(1, 50)) + "end_of_record\n"
        for n in range(600)
    )

    def upload(client):
        return client.call("POST", "/collections?repository=code&revision=1", 200, data=lcov)["collection"][
            "id"
        ]

    usual = timed(lambda: upload(server))
    for moment in moments:
        acknowledged = kill_during(server, upload, 1.5 * usual * moment)
        stored = server.get("/collections", limit=500)["collections"]
        assert {it["files"] for it in stored} == {600} and set(acknowledged) <= {it["id"] for it in stored}


@pytest.mark.sqlite_only
def test_kill_during_the_migrations(new_server, moments):
    def old_or_empty(old):
        server = new_server()
        if old:
            shutil.unpack_archive(FIXTURES / "data" / "format-4.tar.gz", server.data)
        return server

    usual = [timed(partial(old_or_empty(old).command, "tracker", "sync")) for old in (0, 1)]
    for number, moment in enumerate(moments):
        server = old_or_empty(number % 2)
        process = subprocess.Popen([BINARY, "tracker", "sync", *server.storage])
        time.sleep(usual[number % 2] * moment)
        process.kill()
        process.wait()
        server.command("tracker", "sync")
        server.command("check")


@pytest.mark.sqlite_only
def test_a_full_disk_is_a_503_and_needs_no_restart(server):
    with Flood([server], large=0.5) as flood:
        flood.wait_for(10)
        # No file of the process can grow past this, which fails its writes as a full disk does.
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (4096, resource.RLIM_INFINITY))
        eventually(lambda: 503 in flood.statuses)
        refused = server.request("POST", "/crashmanager/rest/crashes/", data=NAMES | {"rawStderr": "x"})
        assert refused.status_code == 503 and refused.headers["Retry-After"] and "disk" in refused.text
        assert server.get("/crashes")["total"] >= 10
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        flood.wait_for(len(flood.acknowledged) + 10)
    assert flood.statuses == {201, 503}
    flood.verify(server)
    server.command("check")


def test_slow_and_vanishing_clients_hold_up_nobody_and_store_nothing(server):
    head = f"POST /crashmanager/rest/crashes/ HTTP/1.1\r\nHost: x\r\nAuthorization: Token {server.token}\r\nContent-Length: 9000\r\n\r\n"
    body = "&".join(f"{name}={value}" for name, value in NAMES.items()) + "&rawStderr=cut off"
    clients = [socket.create_connection(("127.0.0.1", server.port)) for _ in range(200)]
    for number, client in enumerate(clients):
        client.sendall((head + body)[: 20 if number % 2 else None].encode())
    server.submit("while they wait")
    for client in clients:
        client.close()
    server.submit("after they left")
    assert server.get("/crashes")["total"] == 2


@pytest.mark.sqlite_only
def test_overload_is_a_503_with_bounded_memory_while_pages_answer(server):
    def send(_):
        return Client(server.url, server.token).request(
            "POST", "/crashmanager/rest/crashes/", data=NAMES | {"rawStderr": "x" * 200_000}
        )

    # The first use of a token is a write.
    server.get("/bugs")
    # With the writer held up, any rate is more than the server can take.
    blocker = sqlite3.connect(server.data / "crashyard.sqlite")
    blocker.execute("BEGIN IMMEDIATE")
    with ThreadPoolExecutor(400) as pool:
        pending = [pool.submit(send, n) for n in range(500)]
        eventually(lambda: sum(it.done() for it in pending) > 150)
        assert server.get("/bugs")["total"] == 0
        blocker.close()
    replies = [it.result() for it in pending]
    assert {reply.status_code for reply in replies} == {201, 503}
    assert all(reply.headers["Retry-After"] for reply in replies if reply.status_code == 503)
    assert server.get("/crashes")["total"] == sum(reply.status_code == 201 for reply in replies)
    assert server.peak_megabytes() < 300


@pytest.mark.sqlite_only
def test_a_second_server_on_the_directory_is_refused(server):
    assert "another server" in server.command("serve", "--listen", "127.0.0.1:0", status=2).stderr


def test_a_token_that_is_revoked_during_a_flood_stops_working(server):
    fuzzer = server.add_user("fuzzer")
    with Flood([fuzzer], threads=32) as flood:
        flood.wait_for(100)
        (token,) = fuzzer.get("/account/tokens")
        fuzzer.delete(f"/account/tokens/{token['id']}")
        eventually(lambda: 401 in flood.statuses)
    assert flood.statuses == {201, 401}
    flood.verify(server)

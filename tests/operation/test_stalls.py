"""No request keeps the others waiting. How long they take is for tests/bench/server/stalls.py."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from support.coverage import Project, Repo
from support.history import long_history
from support.server import Client, crash
from support.tools import asan_log, eventually
from support.triage import change

LOG = asan_log("parse", "main")


def at_once(server, count, body):
    def send(_):
        return Client(server.url, server.token).request("POST", "/api/v1/crashes", data=body).status_code

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(send, range(count)))


def test_uploads_that_hang_keep_nobody_out_and_large_ones_all_succeed(server):
    body = json.dumps({"crashes": [crash(LOG)], "pad": "x" * (40 << 20)}).encode()
    head = f"POST /api/v1/crashes HTTP/1.1\r\nHost: x\r\nAuthorization: Token {server.token}\r\nContent-Length: {len(body)}\r\n\r\n"
    with ExitStack() as stack:
        hanging = [
            stack.enter_context(socket.create_connection(("127.0.0.1", server.port))) for _ in range(3)
        ]
        for connection in hanging:
            connection.sendall(head.encode() + body[:-1])
        assert at_once(server, 4, body) == [200] * 4
        hanging[0].sendall(body[-1:])
        assert hanging[0].recv(12) == b"HTTP/1.1 200"
    assert server.get("/crashes")["total"] == 5 and server.peak_megabytes() < 400


def test_a_slow_signature_takes_the_right_crashes_and_hands_them_on(server):
    def save(pattern):
        return server.post(
            "/buckets", signature=json.dumps({"symptoms": [{"type": "output", "value": pattern}]})
        )

    words = ["block was freed block", "block was released block", "block was freed twice", "nothing"]
    server.submit_all([crash(LOG, stdout=line) for line in words])
    first, heir = save(r"/(\w+) .*(?:freed|released) \1/"), save(r"/(?<=was )freed/")
    assert (first["size"], heir["size"]) == (2, 1)
    server.delete(f"/buckets/{first['id']}")
    assert server.get(f"/buckets/{heir['id']}")["size"] == 2


def test_evidence_with_a_build_for_each_commit_follows_the_repository(server, tmp_path):
    repo, commits = long_history(tmp_path / "code", 400)
    server.command("repo", "add", "code", repo.path, "--product", "demo")
    crashes = [
        crash(asan_log("parse" if 100 <= n < 350 else "other", "main"), version=it, testcase=it)
        for n, it in enumerate(commits)
    ]
    bug = server.submit_all(crashes[::-1])[200]["bug"]
    change(server, bug, state="fixed", fixed_in="v2.0")
    assert server.get(f"/bugs/{bug}/evidence")["fixed"]["commits"] == []
    repo.git("tag", "v2.0", commits[350])
    evidence = server.get(f"/bugs/{bug}/evidence")
    assert (evidence["introduced"]["after"], evidence["introduced"]["until"]) == (commits[99], commits[100])
    assert [it["id"] for it in evidence["fixed"]["commits"]] == [commits[350]]

    def listed():
        return next(it for it in server.get("/bugs", state="all")["bugs"] if it["id"] == bug)

    best = listed()["best_testcase"]["crash"]
    assert listed()["version_count"] == 250
    server.delete(f"/crashes/{best}")
    assert listed()["version_count"] == 249 and listed()["best_testcase"]["crash"] != best
    server.submit(LOG, version=repo.commit())
    eventually(lambda: listed()["state"] == "regressed")


def test_a_collection_of_many_transactions_comes_and_goes_whole(server, tmp_path):
    project = Project(server, Repo(tmp_path / "code").path)
    files = {f"src/{n // 50}/{n}.c": {1: n % 2} for n in range(2500)}
    first, second = project.upload(files), project.upload(files)
    assert server.request("GET", f"/api/v1/collections/{first}/lcov").text.count("SF:") == 2500
    server.delete(f"/collections/{first}")
    page = server.get("/collections")
    assert [(it["id"], it["previous"], it["files"]) for it in page["collections"]] == [(second, None, 2500)]
    server.command("check")

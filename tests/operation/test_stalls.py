"""No request keeps the others waiting. How long they take is for tests/bench/server/stalls.py."""

import json
import select
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from support.coverage import Project, Repo, counts_of
from support.history import long_history
from support.server import Client, crash
from support.tools import asan_log, eventually
from support.triage import change, undo_last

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


@pytest.mark.sqlite_only
def test_a_slow_client_is_served_until_its_limit_and_then_told_why_not(server):
    body = json.dumps({"crashes": [crash(LOG)]}).encode()
    head = f"POST /api/v1/crashes HTTP/1.1\r\nHost: x\r\nAuthorization: Token {server.token}\r\n"
    head += f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
    request = head.encode() + body
    with ExitStack() as stack:
        late_head, no_head, late_body, no_body = (
            stack.enter_context(socket.create_connection(("127.0.0.1", server.port), 60)) for _ in range(4)
        )
        for connection, sent in [(late_head, 20), (no_head, 20), (late_body, -1), (no_body, -1)]:
            connection.sendall(request[:sent])
        time.sleep(15)
        late_head.sendall(request[20:])
        assert no_head.recv(12) == b"HTTP/1.1 408"
        time.sleep(4)
        late_body.sendall(request[-1:])
        assert late_head.recv(10) == late_body.recv(10) == b"HTTP/1.1 2"
        assert no_body.recv(12) == b"HTTP/1.1 503"
    assert server.get("/crashes")["total"] == 2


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


def test_the_figures_of_a_bug_on_many_builds_are_always_current(server):
    def submit(version, **fields):
        return server.submit(LOG, **{"version": version, "testcase": "a testcase"} | fields)["id"]

    def figures(client=server):
        [listed], page = client.get("/bugs")["bugs"], client.get(f"/bugs/{bug}")
        assert listed == page["bug"] and listed["versions"] == [it["value"] for it in page["versions"][:5]]
        return listed["version_count"], page["versions"][0], listed["best_testcase"]["crash"]

    receipts = server.submit_all([crash(LOG, version=f"v{n:03}", testcase="a testcase") for n in range(80)])
    bug, newest = receipts[0]["bug"], receipts[-1]["id"]
    restricted = server.add_user("rita")
    server.patch("/admin/users/2", scope={"tools": ["fuzzer"]})
    at_first = (80, {"value": "v000", "count": 1}, newest)
    assert figures() == figures(restricted) == at_first
    smaller = submit("v079", testcase="small", tool="other")
    assert (figures(), figures(restricted)) == ((80, {"value": "v079", "count": 2}, smaller), at_first)
    server.patch(f"/crashes/{newest}", testcase_quality=-1)
    assert figures()[2] == newest
    # The number of crashes stays.
    server.delete(f"/crashes/{smaller}")
    submit("v100")
    assert figures() == figures(restricted) == (81, {"value": "v000", "count": 1}, newest)


def test_a_bulk_change_takes_each_bug_as_it_is_and_is_undone_so(server):
    def fields():
        rows = (server.get(f"/bugs/{bug}")["bug"] for bug in bugs)
        return [(it["state"], it["assignee"], it["labels"]) for it in rows]

    bugs = [it["bug"] for it in server.submit_all([crash(asan_log(it, f"in_{it}")) for it in "abcd"])]
    server.settle()
    change(server, bugs[0], state="ignored", add_labels=["old", "new"])
    change(server, bugs[1], state="confirmed", assignee="admin")
    server.post("/group-merges", bugs=bugs[2:])
    before = fields()
    wish = {"state": "fixed", "assignee": "admin", "add_labels": ["new"], "remove_labels": ["old"]}
    assert server.post("/bugs/changes", bugs=bugs * 2, **wish)["changed"] == 3
    assert fields() == [("fixed", "admin", ["new"])] * 4
    undo_last(server)
    assert fields() == before


def test_a_collection_is_mapped_in_many_transactions_once_its_repository_is_there(server, tmp_path):
    repo = Repo(tmp_path / "code")
    project = Project(server, repo.path)
    files = {f"/build/src/{n // 700}/{n}.c": {1: n % 2} for n in range(1500)}
    first, second = project.upload(files), project.upload(files)
    repo.commit({"src/0/1.c": "int a;\n"})
    server.patch(f"/repositories/{project.id}", location=str(repo.path.rename(tmp_path / "moved")))
    server.settle(lambda: project.detail(second)["warnings"] == [])
    assert counts_of(project.file(first, "src/0/1.c")) == {1: 1}
    assert (
        server.request("GET", f"/api/v1/collections/{first}/lcov?all_files=true").text.count("SF:src/")
        == 1500
    )
    server.delete(f"/collections/{first}")
    assert [(it["id"], it["files"]) for it in server.get("/collections")["collections"]] == [(second, 1)]
    server.command("check")
    server.delete(f"/repositories/{project.id}")


def test_counts_that_wait_in_a_file_add_up_and_a_long_reply_is_whole(server, tmp_path):
    def record(file):
        names = [f"{n:04000}" for n in range(50)]
        functions = "".join(f"FN:{n + 1},{name}\nFNDA:1,{name}\n" for n, name in enumerate(names))
        return f"SF:{file}.c\n{functions}DA:1,{file}\nend_of_record\n"

    project = Project(server, Repo(tmp_path / "code").path)
    # 20 MB of packed counts, and then some of the same files again.
    collection = project.upload("".join(map(record, [*range(100), 7, 7, 9])))
    lines = server.request("GET", f"/api/v1/collections/{collection}/lcov").text.splitlines()
    counts = sorted(int(line.split(",")[1]) for line in lines if line.startswith("DA:"))
    assert counts == sorted(n * {7: 3, 9: 2}.get(n, 1) for n in range(100))
    assert sum(line.startswith("FN:") for line in lines) == 5000


def test_a_remote_that_hangs_delays_no_other_repository(server, tmp_path):
    def has_given_up():
        """Hangs up on the fetches that the server makes by itself."""
        if select.select([silent], [], [], 0)[0]:
            silent.accept()[0].close()
        return any(it["fetch_error"] for it in server.get("/repositories")) and server.get("/jobs") == []

    local = Project(server, Repo(tmp_path / "code").path, "local")
    with ThreadPoolExecutor() as pool, socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(30)
        remote = Project(server, f"http://127.0.0.1:{silent.getsockname()[1]}/code", "remote")
        eventually(has_given_up)
        waiting = pool.submit(remote.upload, {"a.c": {1: 1}})
        with silent.accept()[0]:
            first = local.upload({"a.c": {1: 1}})
            assert not waiting.done()
    assert waiting.result() > first

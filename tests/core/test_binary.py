"""Starting, stopping and describing the server."""

import re
import signal

import pytest
import requests
from support.fuzzing import git
from support.server import Client
from support.tools import crashyard, eventually, report
from support.triage import all_bugs, stack_signature


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_it_stops_cleanly_and_keeps_its_data(server, how):
    server.submit("a log")
    assert server.stop(how) == 0
    assert server.start().get("/crashes")["total"] == 1


def test_the_first_start_prints_a_link_that_works_once(new_server):
    server = new_server().start()
    account = {
        "key": re.search(r"/setup/\?key=(\w+)", server.log())[1],
        "username": "first",
        "password": "a long password",
    }
    assert server.request("POST", "/api/v1/setup", json=account | {"key": "wrong"}).status_code == 403
    assert server.post("/setup", **account)["user"]["role"] == "admin"
    assert Client(server.url).request(
        "POST", "/api/v1/setup", json=account | {"username": "second"}
    ).status_code in (403, 409)


def test_match_exits_0_1_or_2(tmp_path):
    log, signature = tmp_path / "a.log", tmp_path / "a.signature"
    log.write_bytes(report("asan-clang-segv-null"))
    for text, status in [
        (stack_signature("???", "main"), 0),
        (stack_signature("nowhere"), 1),
        ('{\n"symptoms": [}', 2),
    ]:
        signature.write_text(text, encoding="utf-8-sig")
        done = crashyard("match", signature, log, status=status)
    assert "line 2" in done.stderr


def test_shells_get_completions_and_there_is_a_man_page():
    assert "crashyard" in crashyard("completions", "bash").stdout
    assert ".TH crashyard" in crashyard("man").stdout


def test_the_demo_shows_the_whole_product(demo):
    bugs = all_bugs(demo)
    assert {bug["state"] for bug in bugs} == {"new", "confirmed", "fixed", "verified", "regressed", "ignored"}
    assert len({bug["products"][0] for bug in bugs}) == 5 and any(bug["buckets"] for bug in bugs)
    assert {fuzzer["state"] for fuzzer in demo.get("/fuzzers")["fuzzers"]} == {"running", "stalled", "silent"}
    assert eventually(lambda: "ANIMATION_CHUNK" in demo.request("GET", "/api/v1/collections/8/blockers").text)


def test_the_demo_shows_the_loop_with_builds_that_cannot_run(demo):
    lives = [demo.get(f"/bugs/{bug['id']}/evidence")["life"] for bug in all_bugs(demo, product="pixmap")]
    assert {"proven", "bypassed"} <= {life["check"]["result"] for life in lives if life and life["check"]}
    assert {"healthy", "broken"} <= {target["health"] for target in demo.get("/targets")["targets"]}
    work = demo.get("/tasks", limit=500)
    assert {task["state"] for task in work["tasks"]} == {"done", "failed"} and work["worker_count"] == 2
    files = [
        file for it in demo.get("/builds")["builds"] for file in demo.get(f"/builds/{it['id']}")["files"]
    ]
    assert {file["executable"] for file in files} == {False}


def test_the_demo_refuses_to_be_reached_from_other_machines():
    assert "loopback" in crashyard("demo", "--listen", "0.0.0.0:0", status=2).stderr


def test_metrics_need_a_token_and_count_what_came(server):
    server.submit("a log", product='odd "name"')
    assert requests.get(f"{server.url}/metrics").status_code == 401
    text = server.request("GET", "/metrics").text
    assert 'crashyard_crashes{product="odd \\"name\\""} 1\n' in text
    assert re.search(r'crashyard_http_requests_total\{status="401"\} 1\n', text)


def test_new_data_is_kept_out_of_git_and_a_command_in_the_wrong_folder_says_so(tmp_path):
    git(tmp_path, "init")
    first, second = (crashyard("repo", "add", name, ".", cwd=tmp_path).stderr for name in ("one", "two"))
    assert "crashyard-data has no data yet" in first and "no data" not in second
    assert git(tmp_path, "status", "--short") == ""

"""Costly input is refused, and no request makes the server fail."""

import gzip
import json
import subprocess

import pytest
from support.flood import NAMES
from support.tools import asan_log, require
from support.triage import REST, add_bucket

JSON = {"Content-Type": "application/json"}


def regex_signature(pattern):
    return json.dumps({"symptoms": [{"type": "output", "value": f"/{pattern}/"}]})


def test_bombs_and_deep_nesting_are_refused_within_bounded_memory(server, tmp_path):
    subprocess.run([require("git"), "init", "-q", tmp_path / "code"], check=True)
    server.command("repo", "add", "code", tmp_path / "code")
    bomb, query = gzip.compress(b" " * (50 << 20), 1) * 100, {"op": "AND", "id": 1}
    for _ in range(40):
        query = {"op": "AND", "inner": query}
    cases = [
        (
            "POST",
            "/api/v1/crashes",
            {"data": bomb, "headers": JSON | {"Content-Encoding": "gzip"}},
            "100 MiB",
        ),
        ("POST", "/api/v1/collections?repository=code", {"data": bomb}, "not a coverage report"),
        ("POST", "/api/v1/crashes", {"data": '{"crashes":' + "[" * 100_000, "headers": JSON}, "recursion"),
        (
            "POST",
            "/api/v1/crashes",
            {"data": '{"crashes":[' + "{}," * 2_000_000, "headers": JSON},
            "more than",
        ),
        ("GET", f"{REST}/crashes/", {"params": {"query": json.dumps(query)}}, "nested"),
        (
            "POST",
            f"{REST}/crashes/",
            {"data": NAMES | {"rawStderr": "", "testcase": "x" * (33 << 20)}},
            "32 MiB",
        ),
        (
            "POST",
            "/api/v1/buckets",
            {"json": {"signature": regex_signature("((a{1000}){1000}){1000}")}},
            "signature",
        ),
        ("POST", "/api/v1/buckets", {"json": {"signature": regex_signature("a" * 500_000)}}, "signature"),
    ]
    for method, path, options, cause in cases:
        reply = server.request(method, path, **options)
        assert reply.status_code in (400, 413) and cause in reply.text, (path, reply.text[:300])
    assert server.get("/crashes")["total"] == 0 and server.peak_megabytes() < 250


def test_a_regex_that_backtracks_without_end_matches_nothing_and_stops_nothing(server):
    server.post("/buckets", signature=regex_signature(r"^(a+)+\1(?=b)"))
    assert server.submit("a" * 5000)["bucket"] is None


@pytest.mark.timeout(900)
def test_no_request_that_the_description_allows_or_nearly_allows_is_a_500(server, tmp_path):
    for name in ("one", "two"):
        server.submit(asan_log(name, "main"), testcase=name)
    add_bucket(server, "one")
    # Left out: what would lock the run out, and what makes the server call an address from the request.
    excluded = "^/api/v1/(session|account/(password|tokens/)|admin/(users/|tokens/)|trackers|webhooks|mail-server|repositories)"
    options = [
        "--checks",
        "not_a_server_error",
        "--phases",
        "coverage,fuzzing",
        "-n",
        "8",
        "--seed",
        "1",
        "--exclude-path-regex",
        excluded,
    ]
    command = [
        require("schemathesis"),
        "run",
        f"{server.url}/api/v1/openapi.json",
        "-H",
        f"Authorization: Token {server.token}",
        *options,
    ]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-6000:]
    assert "a request failed" not in server.log()
    server.command("check")

"""Regressions, the evidence for a fix, and the gate for CI."""

import csv
import io
import subprocess

import pytest
from support.server import crash
from support.tools import asan_log, crashyard, eventually
from support.triage import add_bucket, bug, undo_last

LOG = asan_log("parse", "main")


def state_after(server, version):
    id = server.submit(LOG, version=version)["bug"]
    server.settle()
    return bug(server, id)["state"]


@pytest.mark.parametrize(
    "fixed_in, harmless, regressing",
    [("2.0", ["", "1.9", "1.10"], "2.0"), (None, ["", "1.5", "1.7", "1.2"], "1.8")],
)
def test_only_a_version_with_the_fix_regresses(server, fixed_in, harmless, regressing):
    server.submit(LOG, version="1.5")
    server.submit(asan_log("other"), version="1.7")
    server.post("/bugs/changes", bugs=[1], state="fixed", fixed_in=fixed_in)
    assert {state_after(server, version) for version in harmless} == {"fixed"}
    assert state_after(server, regressing) == "regressed"
    assert eventually(lambda: "regression" in [it["notice"]["kind"] for it in server.get("/inbox")["items"]])


def test_commits_are_ordered_by_ancestry_and_listed(server, tmp_path):
    def git(*args):
        command = ["git", "-c", "user.name=tests", "-c", "user.email=tests@example.org", *args]
        return subprocess.run(
            command, cwd=tmp_path, check=True, capture_output=True, text=True
        ).stdout.strip()

    git("init")
    commits = [
        git("commit", "--allow-empty", "-m", f"change {n}") and git("rev-parse", "HEAD") for n in range(6)
    ]
    server.post("/repositories", name="code", location=str(tmp_path))
    server.patch("/repositories/1", products=["demo"])
    server.submit(asan_log("other"), version=commits[0])
    id = server.submit(LOG, version=commits[2])["bug"]
    server.post("/bugs/changes", bugs=[id], state="fixed", fixed_in=commits[4])
    assert state_after(server, commits[3]) == "fixed"
    evidence = server.get(f"/bugs/{id}/evidence")
    assert [[it["summary"] for it in evidence[name]["commits"]] for name in ("introduced", "fixed")] == [
        ["change 2", "change 1"],
        ["change 4"],
    ]
    assert state_after(server, commits[5]) == "regressed"


def test_silence_counts_only_once_the_fixed_build_has_been_fuzzed(server):
    def fuzz(version, executions):
        server.post(
            "/fuzzers",
            fuzzers=[
                {
                    "machine": "m",
                    "product": "demo",
                    "tool": "fuzzer",
                    "version": version,
                    "run": version,
                    "statistics": {"executions": executions},
                }
            ],
        )
        return server.get(f"/bugs/{bucket['bug']}/evidence")

    server.submit_all([crash(LOG, version="1.0")] * 20)
    bucket = add_bucket(server, "parse")
    assert fuzz("1.0", 1000)["verdict"] == "open"
    server.post("/bugs/changes", bugs=[bucket["bug"]], state="fixed", fixed_in="1.1")
    server.advance_clock(30 * 86_400)
    assert fuzz("1.0", 9000)["verdict"] == "unproven"
    evidence = fuzz("1.1", 500)
    assert evidence["verdict"] == "likely" and "would predict 10 " in evidence["findings"][1]["text"]
    server.patch("/buckets/1", permanent=True)
    assert fuzz("1.1", 600)["verdict"] == "unproven"


def test_decisions_are_in_the_history_and_can_be_undone(server):
    server.submit(LOG)
    server.post("/bugs/changes", bugs=[1], assignee="nobody", status=400)
    server.post("/bugs/changes", bugs=[1], state="confirmed", assignee="admin", add_labels=["parser"])
    server.post("/bugs/1/comments", text="Seen before.")
    assert server.get("/events", bug=1)[0]["detail"] == "Seen before."
    for _ in range(3):
        undo_last(server)
    assert [bug(server, 1)[name] for name in ("state", "assignee", "labels")] == ["new", None, []]


def test_status_fails_on_the_named_states(server):
    def status(product, states):
        return crashyard(
            "status",
            "--server",
            server.url,
            "--token",
            server.token,
            "--product",
            product,
            "--fail-on",
            states,
            status=None,
        ).returncode

    server.submit(LOG, version="1")
    assert [status("demo", "new,regressed"), status("other", "new"), status("demo", "nwe")] == [1, 0, 2]
    server.post("/bugs/changes", bugs=[1], state="fixed")
    assert status("demo", "new,regressed") == 0
    server.submit(LOG, version="2")
    assert status("demo", "regressed") == 1


def test_the_overview_and_exports_whose_cells_stay_text(server):
    server.submit_all([crash("", title="=cmd|'/c calc'!A1", version="1"), *[crash(LOG, version="2")] * 600])
    server.post("/bugs/changes", bugs=[2], state="fixed")
    overview = server.get("/overview", product="demo")
    assert (overview["weeks"][-1]["new"], overview["weeks"][-1]["fixed"]) == (2, 1)
    assert (
        overview["versions"][0] == {"value": "2", "count": 600}
        and sum(it["under_a_week"] for it in overview["open"]) == 1
    )
    rows = list(
        csv.DictReader(
            io.StringIO(server.request("GET", "/api/v1/exports/crashes").content.decode("utf-8-sig"))
        )
    )
    assert len(rows) == 601 and rows[-1]["title"].startswith("'=")
    assert [it["id"] for it in server.get("/exports/bugs", format="json")] == [1]
    assert server.get("/exports/bugs", format="json", product="none") == []

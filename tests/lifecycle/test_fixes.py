"""Regressions, the evidence for a fix, and the gate for CI."""

import csv
import io

import pytest
from support.fuzzing import commit, git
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
    git(tmp_path, "init")
    commits = [commit(tmp_path, f"change {n}") for n in range(6)]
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
    # Minimised copies, which no fuzzer has hit.
    for original in 1, 21, 22:
        server.submit(LOG, version="1.0", copy_of=original)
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
    assert [status("demo", "new,regressed"), status("other", "new"), status("demo", "nwe")] == [1, 2, 2]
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


def test_a_crash_that_names_no_build_takes_the_verification_back_and_is_told_once(server):
    def replay():
        server.post("/crashes/1/repro", version="1.1", machine="m", outcome="gone", runs=3, hits=0)
        return bug(server, 1)["state"]

    server.submit(LOG, version="1.0", testcase="input", reproduced=True)
    server.post("/bugs/changes", bugs=[1], state="fixed", fixed_in="1.1")
    for _ in range(2):
        assert replay() == "verified"
        assert [state_after(server, "") for _ in range(2)] == ["fixed"] * 2
        evidence = server.get("/bugs/1/evidence")
        assert evidence["verdict"] == "unproven" and "neither version nor build" in evidence["summary"]
    server.post("/bugs/changes", bugs=[1], state="verified")
    assert state_after(server, "") == "fixed"
    assert eventually(lambda: "doubted_fix" in (kinds := notices(server)) and kinds).count("doubted_fix") == 1


def notices(server):
    return [it["notice"]["kind"] for it in server.get("/inbox")["items"]]


def test_versions_that_cannot_be_ordered_are_never_placed_in_silence(server, tmp_path):
    (full := tmp_path / "full").mkdir()
    git(full, "init")
    commits = [commit(full, f"change {n}") for n in range(4)]
    git(full, "branch", "old", commits[1])
    git(tmp_path, "clone", "--depth=1", "--no-single-branch", f"file://{full}", "shallow")
    server.post("/repositories", name="code", location=str(tmp_path / "shallow"))
    server.patch("/repositories/1", products=["demo"])
    for name, fixed_in, seen in [("first", "1.1", commits[2]), ("second", commits[1], commits[3])]:
        id = server.submit(asan_log(name), version=commits[0])["bug"]
        server.post("/bugs/changes", bugs=[id], state="fixed", fixed_in=fixed_in)
        for version, state, words in [(commits[0], "fixed", "lack"), (seen, "regressed", "have")]:
            server.submit(asan_log(name), version=version)
            server.settle()
            caveat = (
                f"{version[:10]} cannot be ordered against {fixed_in[:10]}. It is taken to {words} the fix"
            )
            assert bug(server, id)["state"] == state and caveat in str(
                server.get(f"/bugs/{id}/evidence")["caveats"]
            )
    assert eventually(lambda: "cannot be ordered" in str(server.get("/inbox")["items"]))


def test_a_regression_that_rests_on_the_order_of_arrival_says_so(server, tmp_path):
    git(tmp_path, "init")
    old, broken, fix, later = (commit(tmp_path, f"change {n}") for n in range(4))
    server.submit(LOG, version=broken)
    server.post("/bugs/changes", bugs=[1], state="fixed", fixed_in=fix)
    assert state_after(server, old) == "regressed"
    evidence = server.get("/bugs/1/evidence")
    assert evidence["order_is_assumed"] and evidence["summary"].startswith("Probably not fixed")
    assert "An old commit that is reported late" in evidence["caveats"][0]

    server.post("/repositories", name="code", location=str(tmp_path))
    server.patch("/repositories/1", products=["demo"])
    evidence = server.get("/bugs/1/evidence")
    assert evidence["verdict"] == "unproven"
    assert evidence["caveats"] == [f"Version {old[:10]} is older than {fix[:10]}, the fix."]
    server.submit(LOG, version=later)
    evidence = server.get("/bugs/1/evidence")
    assert not evidence["order_is_assumed"] and evidence["summary"].startswith("Not fixed")


def test_status_filters_and_refuses_names_that_nobody_has_used(server):
    def status(*flags):
        where = {"CRASHYARD_SERVER": server.url, "CRASHYARD_TOKEN": server.token, "CRASHYARD_PRODUCT": "demo"}
        return crashyard("status", "--fail-on", "new", *flags, env=where, status=None).returncode

    server.submit(LOG, version="1", target="png")
    server.post(
        "/fuzzers",
        fuzzers=[{"machine": "m", "product": "demo", "tool": "t", "version": "2", "target": "gif"}],
    )
    assert [status("--target", name) for name in ("png", "gif", "pgn")] == [1, 0, 2]
    assert [status("--product-version", name) for name in "123"] == [1, 0, 2]
    assert [status("--severity", name) for name in ("low", "critical")] == [1, 0]
    assert status("--token", server.post("/account/tokens", scope={"tools": ["other"]})["secret"]) == 2


def test_another_bugs_crash_is_no_hour_of_fuzzing_where_fuzzers_count(server):
    server.submit_all([crash(asan_log("parse", "main"), version="1.0") for _ in range(9)])
    names = {"machine": "m", "product": "demo", "tool": "fuzzer", "version": "1.0"}
    server.post("/fuzzers", fuzzers=[names | {"statistics": {"executions": 5000}}])
    server.post("/bugs/changes", bugs=[1], state="fixed", fixed_in="1.1")
    server.submit(asan_log("other", "elsewhere"), version="1.1")
    server.settle()
    assert server.get("/bugs/1/evidence")["findings"][1]["weight"] == "neither"


def test_a_verdict_names_its_product_and_those_without_a_fix(server):
    for product in "desktop", "mobile":
        server.submit(LOG, product=product, version="1.0")
    id = add_bucket(server, "parse")["bug"]
    for product, ending in (
        ("desktop", "about desktop alone: there is no fix in mobile."),
        ("mobile", "about desktop."),
    ):
        server.post("/bugs/changes", bugs=[id], state="fixed", fixed_in="1.1", product=product)
        assert server.get(f"/bugs/{id}/evidence")["summary"].endswith(ending)

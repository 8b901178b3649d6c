"""Fuzzers' statistics, and the estimates of what is left."""

from support.server import crash
from support.tools import asan_log, eventually


def report(server, name="main", executions=0, **fields):
    statistics = {"executions": executions, "executions_per_second": 100, "corpus_size": 7, "edges": 50}
    server.post(
        "/fuzzers",
        fuzzers=[
            {
                "machine": "m1",
                "name": name,
                "product": "demo",
                "tool": "fuzzer",
                "statistics": statistics,
                **fields,
            }
        ],
    )


def test_states_sums_and_one_notice_of_silence(server):
    for executions in (1000, 3000, 500):
        report(server, executions=executions)
    report(server, "dry", seconds_since_find=7 * 3600)
    report(server, "done", ended=True)
    fleet = server.get("/fuzzers")
    assert {it["name"]: it["state"] for it in fleet["fuzzers"]} == {
        "main": "running",
        "dry": "stalled",
        "done": "ended",
    }
    assert server.get("/fuzzers/1")["fuzzer"]["total_executions"] == 3500
    assert [max(filter(None, fleet["samples"][name])) for name in ("executions_per_second", "edges")] == [
        300,
        50,
    ]
    server.delete(f"/fuzzers/{next(it['id'] for it in fleet['fuzzers'] if it['name'] == 'dry')}")
    for _ in range(2):
        server.advance_clock(700)
        eventually(lambda: server.get("/inbox")["items"])
    assert server.get("/fuzzers/1")["fuzzer"]["state"] == "silent"
    assert [it["notice"]["kind"] for it in server.get("/inbox")["items"]] == ["silent_fuzzer"]


def test_the_estimates_follow_from_the_counts(server):
    counts = {"common": 92, "pair_a": 2, "pair_b": 2, "lone_a": 1, "lone_b": 1, "lone_c": 1, "lone_d": 1}
    server.submit_all(
        [crash(asan_log(name, f"in_{name}")) for name, count in counts.items() for _ in range(count)]
    )
    report(server, executions=10**9)
    server.settle()
    (campaign,) = server.get("/campaigns")["campaigns"]
    assert (campaign["bugs"], campaign["thin"], campaign["curve"]["bugs"][-1]) == (7, False, 7)
    assert (campaign["new_bugs_per_million_crashes"], campaign["unseen_bugs"]["estimate"]) == (40_000, 4)
    assert 10**9 / 20 < campaign["new_bug_one_in"] < 10**9 / 4

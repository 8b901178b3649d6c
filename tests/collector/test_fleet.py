"""Fuzzers' statistics, and the estimates of what is left."""

import os
import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.server import Client, crash
from support.tools import BINARY, asan_log, environment, eventually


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


def fuzzers(server):
    return server.get("/fuzzers")["fuzzers"]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def libfuzzer_run(seed, executions):
    return (
        f"INFO: Running with entropic power schedule (0xFF, 100).\nINFO: Seed: {seed}\n"
        "#2\tINITED cov: 9 ft: 9 corp: 1/1b exec/s: 0 rss: 30Mb\n"
        f"#{executions}\tpulse  cov: 9 ft: 9 corp: 1/1b lim: 4 exec/s: 1000 rss: 30Mb\n"
    )


@pytest.mark.sqlite_only
def test_folders_of_one_name_and_restarts_are_counted_once_each(server, collect, target, tmp_path):
    write(tmp_path / "a/out/fuzz.log", (libfuzzer_run(1, 4096) + libfuzzer_run(2, 8192)))
    write(tmp_path / "b/out/fuzz.log", libfuzzer_run(3, 1024))
    for folder in ["a/out", "b/out"] * 2:
        collect("watch", "--once", folder, "--", target, "@@")
    assert [(it["total_executions"], it["last_find"]) for it in fuzzers(server)] == [
        (12_288, None),
        (1024, None),
    ]
    write(tmp_path / "b/out/fuzz.log", libfuzzer_run(4, 2048))
    collect("watch", "--once", "b/out", "--", target, "@@")
    assert fuzzers(server)[1]["total_executions"] == 3072


@pytest.mark.sqlite_only
def test_honggfuzz_has_a_count_only_from_its_summary(server, collect, target, tmp_path):
    columns = "last_cov_update, total_exec, exec_per_sec, crashes, unique_crashes, hangs, edge_cov, block_cov"
    write(tmp_path / "out/stats.csv", f"# unix_time, {columns}\n1, 1, 6586, 6586, 0, 0, 0, 12, 0\n")
    write(tmp_path / "out/z.log", "Summary iterations:409563 time:60 speed:6826 crashes_count:0\n")
    assert "no fuzzer's statistics" not in collect("watch", "--once", "out", "--", target, "@@").stderr
    figures = [(it["statistics"]["executions"], it["statistics"]["edges"]) for it in fuzzers(server)]
    assert figures == [(None, 12), (409_563, None)]


@pytest.mark.sqlite_only
def test_a_real_libfuzzer_is_counted_up_to_its_crash(server, collect, tables):
    printed = collect("run", "--", tables(), "-seed=1", "-runs=30000", status=None).stderr
    (count,) = re.findall(r"number_of_executed_units: (\d+)", printed)
    assert [it["total_executions"] for it in fuzzers(server)] == [int(count)]


@pytest.mark.sqlite_only
def test_a_fuzzer_ends_with_the_process_that_writes_its_log(server, machine, target, tmp_path):
    (folder := tmp_path / "out").mkdir()
    command = [BINARY, "watch", "--stats-every", "0.2", folder, "--", target, "@@"]
    with subprocess.Popen(command, env=environment(**machine), stderr=subprocess.PIPE, text=True) as watch:
        try:
            assert any("libFuzzer only prints them" in line for line in watch.stderr)
            with (folder / "fuzz.log").open("w") as log:
                print(libfuzzer_run(1, 1 << 20), file=log, flush=True)
                eventually(lambda: fuzzers(server))
                print("#2097152\tpulse  cov: 9 ft: 9 corp: 1/1b exec/s: 1000", file=log, flush=True)
                eventually(lambda: fuzzers(server)[0]["total_executions"] == 1 << 21)
                assert fuzzers(server)[0]["state"] == "running"
            eventually(lambda: fuzzers(server)[0]["state"] == "ended")
        finally:
            watch.terminate()


def afl_instance(folder, executions, first_row, age=0, plot_age=None):
    """As AFL++ leaves it after a resume or in stdin mode, where even a clean end keeps `.cur_input`."""
    now = int(time.time())
    statistics = f"last_update : {now - age}\nrun_time : 60\nexecs_done : {executions}\nexecs_per_sec : 900\n"
    (folder / "queue").mkdir(parents=True, exist_ok=True)
    for name, text, written in [
        (".cur_input", "", age + 1),
        ("plot_data", f"# relative_time, total_execs\n{first_row}", age if plot_age is None else plot_age),
        ("fuzzer_stats", statistics, age),
    ]:
        write(folder / name, text)
        os.utime(folder / name, (now - written, now - written))


@pytest.mark.sqlite_only
def test_an_afl_that_starts_afresh_adds_to_its_count_and_one_that_resumes_goes_on(
    server, collect, target, tmp_path
):
    totals = []
    for executions, first_row in [(10, ""), (100, "61, 90\n"), (150, "61, 90\n"), (200, "61, 95\n")]:
        afl_instance(tmp_path / "out/default", executions, first_row)
        collect("watch", "--once", "out", "--", target, "@@")
        totals += [it["total_executions"] for it in fuzzers(server)]
    assert totals == [10, 100, 150, 350]


@pytest.mark.sqlite_only
def test_an_afl_that_was_interrupted_has_ended_and_one_that_was_killed_has_no_speed(
    server, machine, target, tmp_path
):
    afl_instance(tmp_path / "out/a-interrupted", 100, "61, 90\n", age=200)
    afl_instance(tmp_path / "out/b-killed", 100, "61, 90\n", age=200, plot_age=170)
    command = [BINARY, "watch", tmp_path / "out", "--", target, "@@"]
    with subprocess.Popen(command, env=environment(**machine)) as watch:
        try:
            eventually(lambda: fuzzers(server))
            interrupted, killed = fuzzers(server)
        finally:
            watch.terminate()
    assert (interrupted["state"], killed["state"]) == ("ended", "running")
    assert killed["statistics"]["executions_per_second"] is None


@pytest.mark.sqlite_only
def test_an_interruption_in_the_middle_of_a_line_loses_no_figure(server, collect, target, tmp_path):
    cut = "#5000\tNEW   ==7== libFuzzer: run interrupted; exiting\nstat::number_of_executed_units: 5000\n"
    write(tmp_path / "out/fuzz.log", libfuzzer_run(1, 4096) + cut)
    collect("watch", "--once", "out", "--", target, "@@")
    (figures,) = [it["statistics"] for it in fuzzers(server)]
    assert (figures["executions"], figures["edges"], figures["corpus_size"]) == (5000, 9, 1)


def test_finding_again_what_an_earlier_run_found_is_no_find(server):
    report(server, executions=900, run="1", seconds_since_find=7 * 3600)
    report(server, executions=5, run="2", seconds_since_find=0, seconds_running=60)
    assert fuzzers(server)[0]["state"] == "stalled"
    report(server, run="2", seconds_since_find=0, statistics={"executions": 9, "edges": 51})
    assert (fuzzers(server)[0]["state"], fuzzers(server)[0]["total_executions"]) == ("running", 909)


def test_the_speeds_of_fuzzers_that_ran_in_turn_do_not_add_up(server):
    for turn in range(4):
        report(server, str(turn), ended=True, seconds_running=100, seconds_since_update=400 - 100 * turn)
    speeds = server.get("/fuzzers", hours=2160)["samples"]["executions_per_second"]
    assert set(speeds) == {None, 100}


def test_no_risk_is_stated_from_too_few_crashes(server):
    report(server, executions=10**6)
    assert server.get("/filter-values")["products"] == ["demo"]
    assert server.get("/campaigns")["campaigns"][0]["new_bug_one_in"] > 10**5
    server.submit(asan_log("lone"))
    server.settle()
    (campaign,) = server.get("/campaigns")["campaigns"]
    assert (campaign["thin"], campaign["new_bug_one_in"]) == (True, None)


def test_the_list_comes_in_pages_with_the_totals_of_all(server):
    def fuzzer(n, speed):
        statistics = {"executions_per_second": speed, "edges": n}
        names = {"machine": f"m{n % 7}", "name": f"{n:03}", "product": "demo", "tool": "fuzzer"}
        return names | {
            "statistics": statistics,
            "seconds_running": 10**6,
            "seconds_since_find": 0,
            "ended": n < 10,
        }

    server.post("/fuzzers", fuzzers=[fuzzer(n, speed) for speed in (5, 2) for n in range(90)])
    pages = [server.get("/fuzzers", limit=40, state="running")]
    pages.append(server.get("/fuzzers", limit=40, state="running", after=pages[0]["next"]))
    names = [(it["machine"], it["name"]) for page in pages for it in page["fuzzers"]]
    assert names == sorted((f"m{n % 7}", f"{n:03}") for n in range(10, 90))
    assert (pages[1]["next"], pages[1]["total"]) == (None, 80)
    totals = {"running": 80, "stalled": 0, "silent": 0, "ended": 10, "executions_per_second": 160}
    assert pages[1]["totals"] == totals
    samples = pages[1]["samples"]
    assert set(samples["executions_per_second"]) == {None, 180} and set(samples["edges"]) == {None, 89}


def test_gathered_statistics_all_count_and_are_written_at_a_stop(server):
    def machine(name):
        client = Client(server.url, server.token)
        for executions in [*range(1, 30), 5]:
            report(client, str(name), executions=executions)

    with ThreadPoolExecutor(20) as pool:
        list(pool.map(machine, range(20)))
    server.stop()
    assert [it["total_executions"] for it in fuzzers(server.start())] == [34] * 20

"""What a target can do to the machine that runs it."""

import socket
import subprocess
from pathlib import Path

import pytest
from support.fuzzing import seeded
from support.tools import BINARY, environment, eventually, require

pytestmark = pytest.mark.sqlite_only


def tried(server, machine, out, *orders, flags=()):
    """Has a worker run each order as the testcase of a bug. Returns whether each crashed."""
    folder = out(source="unruly.c")
    (folder / "records.options").write_text("[libfuzzer]\ntimeout = 1\n")
    log = subprocess.run(
        [folder / "records", machine.plant(b"do: r/bin/sh")],
        capture_output=True,
        env={"ASAN_OPTIONS": "handle_abort=1", "PATH": "/usr/bin"},
    )
    bugs = [
        server.submit(log.stderr, testcase=f"do: {order}", target="records", product=f"p{at}")["bug"]
        for at, order in enumerate(orders)
    ]
    for at in range(len(orders)):
        machine("build", "push", "--product", f"p{at}", folder)
    also = [word for at in range(1, len(orders)) for word in ("--also", f"p{at}")]
    machine("worker", "--until-idle", "--minimize-for", 0.001, "--product", "p0", *also, *flags)
    return [bool((server.get(f"/bugs/{bug}/evidence")["life"] or {}).get("rate")) for bug in bugs]


@pytest.mark.parametrize("is_confined", [True, False])
def test_a_target_reads_no_token_reaches_no_network_and_writes_nowhere_else(
    server, machine, out, is_confined
):
    conf = machine.home / ".fuzzmanagerconf"
    conf.write_text(f"[Main]\nserverauthtoken = {server.token}\n")
    with socket.create_server(("127.0.0.1", 0), backlog=128) as listener:
        orders = [
            f"r{conf}",
            f"w{machine.home}/escaped",
            f"m{conf}",
            f"n{listener.getsockname()[1]}",
            f"t{server.token}",
        ]
        flags = ["--token", server.token] + ["--no-sandbox"] * (not is_confined)
        assert tried(server, machine, out, "wown-file", *orders, flags=flags) == [True] + [
            not is_confined
        ] * len(orders)
    assert (machine.home / "escaped").exists() != is_confined


def test_a_target_that_hangs_forks_fills_the_disk_or_prints_costs_only_its_task(
    server, machine, out, tmp_path
):
    name = f"left-{server.port}"
    assert tried(server, machine, out, "d.", f"f{name}", "p.", "wown-file", flags=["--max-disk", 20]) == [
        False
    ] * 3 + [True]
    eventually(lambda: subprocess.run(["pgrep", "-f", f"^{name}"]).returncode == 1)
    assert list(machine.home.glob(".cache/crashyard/*/*/scratch/*")) == []
    assert (
        "--max-disk"
        in next(it for it in server.get("/tasks", product="p0")["tasks"] if it["state"] == "failed")[
            "summary"
        ]
    )


def test_without_a_sandbox_nothing_runs_unless_that_is_asked_for(machine, out, tmp_path):
    source = Path(__file__).parent / "targets" / "without_landlock.c"
    subprocess.run([require("clang"), source, "-o", tmp_path / "old-kernel"], check=True)
    machine.push(folder := out(), "1.0")

    def run(*args):
        command = [tmp_path / "old-kernel", BINARY, *args]
        return subprocess.run(command, env=environment(**machine.env), capture_output=True, text=True)

    for command in ["worker", "--until-idle"], ["fuzz", "--for", "1"], ["gate", "--base-dir", folder, folder]:
        refused = run(*command)
        assert refused.returncode == 2 and "--no-sandbox" in refused.stderr
    assert run("worker", "--until-idle", "--no-sandbox").returncode == 0


def test_a_deadlock_costs_one_input_of_a_measurement(server, machine, out, history):
    folder = out(kind="coverage", source="unruly.c")
    (folder / "records.options").write_text("[libfuzzer]\ntimeout = 1\n")
    server.command("repo", "add", "demo", history.folder)
    for content in b"do: lock", b"harmless":
        machine("corpus", "push", "--target", "records", machine.plant(content).parent)
    machine.push(folder, history.commit())
    machine.work()
    assert server.get("/collections")["collections"][0]["report_totals"]["lines"]["covered"] > 0


def test_a_deadlocked_crash_handler_is_not_given_the_inputs_time_limit(server, machine, out):
    folder = out("DAMAGES", kind="none")
    (folder / "records.options").write_text("[libfuzzer]\ntimeout = 3600\n")
    machine.push(seeded(folder, b"shows at once"), "1.0")
    machine.start("fuzz", "--jobs", 1)
    (crash,) = eventually(lambda: server.get("/crashes")["crashes"], 120)
    log = str(server.get(f"/crashes/{crash['id']}"))
    assert "deadly signal" in log and "since it did nothing for 3 s" in log

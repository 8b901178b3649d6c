"""`fuzz`, with real fuzzers."""

import os
import re
import signal
import subprocess
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest
from support.fuzzing import git, seeded
from support.server import Client
from support.tools import eventually, require

ATHERIS = """import sys

import atheris


@atheris.instrument_func
def parse(data):
    if len(data) > 1 and data[0] == 7 and {}:
        raise KeyError("no such record")


atheris.Setup(sys.argv, lambda data: parse(data))
atheris.Fuzz()
"""
CARGO_TARGET = """#![no_main]
fn field(data: &[u8]) -> u8 {{
    if data.len() > 1 && data[0] == 7 {{ data[{}] }} else {{ 0 }}
}}
libfuzzer_sys::fuzz_target!(|data: &[u8]| {{ std::hint::black_box(field(data)); }});
"""


def titles(server):
    return " ".join(it["title"] for it in server.get("/bugs", state="all")["bugs"])


def target(server, name="records"):
    return next(it for it in server.get("/targets")["targets"] if it["name"] == name)


@pytest.mark.parametrize("kind", ["address", "afl"])
def test_it_goes_past_a_shallow_crash_and_moves_to_a_new_build(server, machine, out, kind):
    folder = out("SHALLOW", "OVERFLOW", kind=kind)
    with zipfile.ZipFile(folder / "records_seed_corpus.zip", "w") as seeds:
        seeds.writestr("crashing", b"!!")
        seeds.writestr("fine", b"S1")
    machine.push(folder, "1.0")
    fuzz = machine.start("fuzz", "--jobs", 1)
    eventually(lambda: "SEGV" in titles(server) and "heap-buffer-overflow" in titles(server), 200)
    eventually(lambda: target(server)["health"] == "healthy" and target(server)["corpus"]["inputs"] > 2)
    (newer := out("STALE", kind=kind)).joinpath("records.dict").write_text('word="Rx"\n')
    machine.push(newer, "1.1")
    eventually(lambda: "heap-use-after-free" in titles(server), 200)
    fuzz.send_signal(signal.SIGINT)
    assert fuzz.wait(60) == 0
    crashes = server.get("/crashes")["crashes"]
    assert {it["version"] for it in crashes if "after-free" in it["title"]} == {"1.1"} and len(crashes) < 50
    assert all(it["testcase"] and it["target"] == "records" for it in crashes)
    assert {(it["state"], it["total_executions"] > 0) for it in server.get("/fuzzers")["fuzzers"]} == {
        ("ended", True)
    }


def test_it_keeps_working_while_the_server_is_away(server, machine, out):
    machine.push(out("OVERFLOW"), "1.0")
    machine("fuzz", "--for", 0.001, "--jobs", 1)
    server.stop()
    fuzz = machine.start("fuzz", "--jobs", 1)
    eventually(lambda: "heap-buffer-overflow" in fuzz.log(), 200)
    server.start()
    eventually(lambda: "heap-buffer-overflow" in titles(server) and target(server)["corpus"])


def test_a_target_that_cannot_be_fuzzed_says_why_and_holds_up_no_other(server, machine, out, tmp_path):
    folder = out()
    (tmp_path / "dies.c").write_text(
        "int LLVMFuzzerTestOneInput(const char *data, long size) { __builtin_trap(); }"
    )
    subprocess.run(
        [require("clang"), "-g", "-fsanitize=address,fuzzer", tmp_path / "dies.c", "-o", folder / "dies"],
        check=True,
    )
    out(name="unready", into=folder).joinpath("unready.options").write_text("[asan]\nredzone = many\n")
    machine.push(folder, "1.0")
    fuzz = machine.start("fuzz", "--jobs", 2)
    expected = {"dies": "crashing_at_start", "records": "healthy", "unready": "broken"}
    eventually(
        lambda: {it["name"]: it["health"] for it in server.get("/targets")["targets"]} == expected, 120
    )
    assert "many" in target(server, "unready")["detail"] and "dies is crashing at start" in fuzz.log()
    assert "The build has: dies, records, unready" in machine("fuzz", "--target", "typo", status=2).stderr


@pytest.mark.sqlite_only
def test_local_closes_the_loop_on_one_machine(machine, out):
    folder = out("OVERFLOW")
    fuzz = machine.start("fuzz", "--local", "--listen", "127.0.0.1:0", folder)
    url, password = eventually(
        lambda: re.search(r"are at (\S+)/\nLog in as local, with the password (\S+)", fuzz.log())
    ).groups()
    local = Client(url)
    local.post("/session", username="local", password=password)
    eventually(
        lambda: any(
            (local.get(f"/bugs/{it['id']}/evidence")["life"] or {}).get("minimized")
            for it in local.get("/bugs")["bugs"]
        ),
        200,
    )
    out("OVERFLOW", "MENDED", into=folder)
    eventually(lambda: local.get("/builds")["total"] == 2)
    fuzz.send_signal(signal.SIGINT)
    assert fuzz.wait(60) == 0
    assert password in machine("fuzz", "--local", "--for", 1, "--listen", "127.0.0.1:0", folder).stderr
    git(machine.home, "init")
    assert "crashyard-data" not in git(machine.home, "status", "--short")


def found_and_proven(server, machine, build, fault):
    machine.push(build(True), "1.0")
    fuzz = machine.start("fuzz", "--jobs", 1)
    eventually(lambda: fault in titles(server), 200)
    fuzz.terminate()
    assert fuzz.wait(60) == 0
    machine.push(build(False), "1.1")
    machine.work(attack=10)
    (bug,) = server.get("/bugs", state="all")["bugs"]
    assert (bug["state"], bug["best_testcase"]["size"]) == ("verified", 2)


@pytest.mark.sqlite_only
def test_atheris(server, machine, tmp_path):
    def build(is_broken):
        (folder := tmp_path / f"python-{is_broken}").mkdir()
        (folder / "fuzz_records.py").write_text(ATHERIS.format(is_broken))
        return folder

    found_and_proven(server, machine, build, "KeyError")


@pytest.mark.sqlite_only
def test_cargo_fuzz(server, machine, tmp_path):
    (crate := tmp_path / "crate" / "fuzz").mkdir(parents=True)
    package = '[package]\nname = "{}"\nversion = "0.0.0"\nedition = "2021"\n'
    (crate.parent / "Cargo.toml").write_text(package.format("records") + '[lib]\npath = "lib.rs"\n')
    (crate.parent / "lib.rs").touch()
    rest = '[package.metadata]\ncargo-fuzz = true\n[dependencies]\nlibfuzzer-sys = "0.4"\n[[bin]]\nname = "parse"\npath = "parse.rs"\n[workspace]\n'
    (crate / "Cargo.toml").write_text(package.format("records-fuzz") + rest)
    runtime = subprocess.check_output([require("clang"), "-print-runtime-dir"], text=True).strip()
    env = {name: value for name, value in os.environ.items() if name != "CARGO_TARGET_DIR"}
    env |= {"RUSTC_BOOTSTRAP": "1", "CUSTOM_LIBFUZZER_STD_CXX": "stdc++"}
    env["CUSTOM_LIBFUZZER_PATH"] = next(Path(runtime).glob("libclang_rt.fuzzer[-.]*a"))

    def build(is_broken):
        (crate / "parse.rs").write_text(CARGO_TARGET.format("data.len()" if is_broken else "data.len() - 1"))
        subprocess.run([require("cargo-fuzz"), "build"], cwd=crate.parent, env=env, check=True)
        (folder := tmp_path / f"rust-{is_broken}").mkdir()
        next(crate.glob("target/*/release/parse")).rename(folder / "parse")
        return folder

    found_and_proven(server, machine, build, "field")


def test_the_whole_loop_outlasts_a_killed_server_and_a_killed_worker(server, new_machine, out, history):
    ci, fuzzers, workers = new_machine(), [new_machine(), new_machine()], [new_machine(), new_machine()]
    commits = [history.commit(*["OVERFLOW"] * (number >= 3), message=str(number)) for number in range(6)]
    ci.push(out(), commits[0])
    running = [it.start("fuzz", "--jobs", 1) for it in fuzzers]
    working = [
        it.start("worker", "--attack-for", 6, "--attack-inputs", 200, "--minimize-for", 10, *history.flags)
        for it in workers
    ]
    eventually(lambda: len(server.get("/fuzzers")["fuzzers"]) and target(server)["corpus"])
    ci.push(out("OVERFLOW"), commits[5])
    victim = eventually(lambda: next((it for it in working if "Reproduce" in it.log()), None), 120)
    victim.kill()
    server.kill()
    server.start().advance_clock(60)

    def all_bugs():
        return [
            (it["state"], server.get(f"/bugs/{it['id']}/evidence"))
            for it in server.get("/bugs", state="all")["bugs"]
        ]

    eventually(lambda: {(it["introduced"] or {}).get("until") for _, it in all_bugs()} == {commits[3]}, 120)
    fix, last = history.commit("OVERFLOW", "MENDED"), history.commit("OVERFLOW", "MENDED")
    ci.push(out("OVERFLOW", "MENDED"), last)
    eventually(lambda: all(last[:10] in it.log() for it in running))
    for it in running:
        it.terminate()
    assert [it.wait(60) for it in running] == [0, 0]
    eventually(
        lambda: (
            {(state, (it["fixed"] or {}).get("until")) for state, it in all_bugs()} == {("verified", fix)}
        ),
        120,
    )
    assert "all agree" in server.command("check").stdout


def test_the_blockers_dictionary_joins_the_targets_own(server, machine, out, history):
    version, folder = history.commit("KEYWORD"), out("KEYWORD")
    (folder / "records.dict").write_bytes(b'\xef\xbb\xbf# ours\r\nown="Rx"\r\n')
    server.command("repo", "add", "demo", history.folder)
    machine("corpus", "push", "--target", "records", machine.plant(b"a long input").parent)
    machine.push(folder, version)
    machine.push(out("KEYWORD", kind="coverage"), version)
    machine.work()
    fuzz = machine.start("fuzz", "--jobs", 1)

    def words():
        with suppress(FileNotFoundError):
            return b"".join(
                it.read_bytes() for it in machine.home.glob(".cache/crashyard/*/*/scratch/*/dictionary")
            )
        return b""

    eventually(lambda: (now := words()).startswith(b'own="Rx"\n') and b'"keyword"' in now)
    assert "refuses" not in fuzz.log()


@pytest.mark.sqlite_only
@pytest.mark.parametrize("harmful", [b"shows at once", b"shows late"])
def test_an_input_that_damages_the_heap_does_not_keep_a_target_from_being_fuzzed(
    server, machine, out, harmful
):
    harmless = [b"x" * size for size in range(2, 40)]
    machine.push(seeded(out("DAMAGES", kind="none"), harmful, *harmless), "1.0")
    machine.start("fuzz", "--jobs", 1)
    eventually(lambda: any(it["total_executions"] > 50_000 for it in server.get("/fuzzers")["fuzzers"]), 120)
    kept = {it.read_bytes() for it in machine.home.glob(".cache/crashyard/*/*/corpora/*/new-*")}
    assert kept >= set(harmless)
    crash = eventually(lambda: server.get("/crashes")["crashes"])[-1]
    if harmful == b"shows at once":
        assert server.request("GET", f"/api/v1/crashes/{crash['id']}/testcase").content == harmful
        assert harmful not in kept


@pytest.mark.sqlite_only
def test_inputs_that_ran_before_a_crash_in_the_corpus_are_counted(machine, out, tmp_path):
    source = tmp_path / "dies.c"
    source.write_text("int LLVMFuzzerTestOneInput(char *data, long size) { return size ? data[size] : 0; }")
    (folder := tmp_path / "out").mkdir()
    subprocess.run(
        [require("clang"), "-fsanitize=address,fuzzer", source, "-o", folder / "records"], check=True
    )
    seeded(folder, *(b"%d" % number for number in range(2000)))
    assert re.search(
        r"crashyard: [1-9][\d,]* executions", machine("fuzz", "--for", 3, "--jobs", 1, folder).stderr
    )

"""The examples in docs/deploy: their own command lines, against a real server."""

import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml
from support.tools import BINARY, ROOT, environment, eventually, require

pytestmark = pytest.mark.sqlite_only

DEPLOY = ROOT / "docs" / "deploy"
COMMIT = "c0ffee" * 6 + "abcd"


def checkout(folder, build):
    """Its build script leaves a target that is compiled already."""
    (folder / "fuzz").mkdir(parents=True)
    (folder / "fuzz" / "build.sh").write_text(f'#!/bin/sh\ncp {build}/* "$OUT"\n')
    (folder / "fuzz" / "build.sh").chmod(0o755)
    return folder


def with_a_bug(out):
    folder = out("STALE")
    (folder / "records.dict").write_text('"Rx"\n')
    return folder


def run_job(lines, folder, **variables):
    """A gate is cut short: its own five minutes are too long here."""
    script = "\n".join(lines).replace("crashyard gate", "crashyard gate --for 3")
    env = environment(HOME=folder, PATH=f"{Path(BINARY).parent}:{os.environ['PATH']}", **variables)
    return subprocess.run(["bash", "-e", "-c", script], cwd=folder, env=env).returncode


def test_github_actions(server, out, tmp_path):
    jobs = yaml.safe_load((DEPLOY / "github-actions.yml").read_text())["jobs"]
    push, gate = ([step["run"] for step in jobs[name]["steps"] if "run" in step] for name in ("push", "gate"))
    given = {"${{ vars.CRASHYARD_SERVER }}": server.url, "${{ secrets.CRASHYARD_PUSH_TOKEN }}": server.token}
    variables = {name: given[value] for name, value in jobs["push"]["steps"][-1]["env"].items()}
    assert run_job(push, checkout(tmp_path / "main", out()), GITHUB_SHA=COMMIT, **variables) == 0
    assert [(it["product"], it["version"]) for it in server.get("/builds")["builds"]] == [("imgtool", COMMIT)]

    checkout(tmp_path / "base", out()), checkout(tmp_path / "change", with_a_bug(out))
    assert run_job(gate, tmp_path, GITHUB_STEP_SUMMARY=tmp_path / "summary") == 1
    assert "heap-use-after-free" in (tmp_path / "summary").read_text()
    assert list((tmp_path / jobs["gate"]["steps"][-1]["with"]["path"]).iterdir())


def test_gitlab_ci(server, out, tmp_path):
    file = yaml.safe_load((DEPLOY / "gitlab-ci.yml").read_text())
    push, gate = (
        file[file[job]["extends"]]["before_script"] + file[job]["script"] for job in ("push", "gate")
    )
    variables = file["variables"] | {"CRASHYARD_SERVER": server.url, "CRASHYARD_TOKEN": server.token}
    main, change = checkout(tmp_path / "main", out()), checkout(tmp_path / "change", with_a_bug(out))
    assert run_job(push, main, CI_COMMIT_SHA=COMMIT, PUSH_TOKEN=server.token, **variables) == 0
    assert run_job(gate, change, CI_MERGE_REQUEST_DIFF_BASE_SHA=COMMIT, **variables) == 1
    assert list((change / file["gate"]["artifacts"]["paths"][0]).iterdir())


def of_systemd(folder):
    unit = (
        (DEPLOY / "crashyard-fuzz.service")
        .read_text()
        .replace("%C", f"{folder}/c")
        .replace("%S", f"{folder}/s")
    )
    command, variables = (
        shlex.split(re.search(f"^{key}=(.*)", unit, re.M)[1]) for key in ("ExecStart", "Environment")
    )
    return [command, [command[0], "worker"]], dict(it.split("=") for it in variables)


def of_kubernetes(folder):
    text = (DEPLOY / "kubernetes.yaml").read_text().replace(": /tmp", f": {folder}")
    folders, *deployments = yaml.safe_load_all(text)
    return [it["spec"]["template"]["spec"]["containers"][0]["command"] for it in deployments], folders["data"]


@pytest.mark.parametrize("example", [of_systemd, of_kubernetes])
def test_a_service_works_without_a_home_or_privileges_and_ends_on_sigterm(
    server, machine, out, tmp_path, example
):
    machine.push(with_a_bug(out), "1.0")
    commands, variables = example(tmp_path)
    env = environment(**machine.env | variables | {"HOME": "/dev/null"})
    drop = ["--no-new-privs"] + ["--bounding-set=-all", "--inh-caps=-all"] * (os.getuid() == 0)
    services = [
        subprocess.Popen([require("setpriv"), *drop, BINARY, *it[1:]], env=env, cwd="/") for it in commands
    ]
    try:
        eventually(
            lambda: any(it["summary"].startswith("It crashed in") for it in server.get("/tasks")["tasks"]),
            120,
        )
    finally:
        for service in services:
            service.terminate()
    assert [it.wait(60) for it in services] == [0, 0]

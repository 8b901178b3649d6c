"""Jazzer.js, behind a script as OSS-Fuzz writes one."""

import os
import shutil

import pytest
from support.tools import ROOT, eventually

pytestmark = pytest.mark.sqlite_only

INSTALLED = ROOT / ".venv" / "jazzer-js"
SOURCE = """class Records {{
  parse(data) {{
    if (data.length > 1 && data[0] === 7 && {broken}) throw new RangeError("no such record");
  }}
}}
module.exports.fuzz = (data) => {{ if ({called}) new Records().parse(data); }};
"""
SCRIPT = """#!/bin/bash
# LLVMFuzzerTestOneInput
project=$(dirname "$0")/project
$project/node_modules/@jazzer.js/core/dist/cli.js $project/records.js --sync '--disableBugDetectors=.*' -- $@
"""


def test_a_javascript_bug_is_found_and_only_a_true_fix_is_proven(server, machine, tmp_path):
    out = tmp_path / "out"
    shutil.copytree(INSTALLED / "project", out / "project", symlinks=True)
    (out / "records").write_text(SCRIPT)
    (out / "records").chmod(0o755)
    machine.env["PATH"] = f"{INSTALLED.resolve()}/node/bin:{os.environ['PATH']}"

    def push(version, **switches):
        (out / "project" / "records.js").write_text(SOURCE.format(**switches))
        machine.push(out, version)

    push("1.0", broken="true", called="true")
    fuzz = machine.start("fuzz", "--jobs", 1)
    (bug,) = eventually(lambda: server.get("/bugs")["bugs"], 120)
    fuzz.terminate()
    assert fuzz.wait(60) == 0 and "RangeError" in bug["title"]
    results = []
    for version, broken, called in ("1.1", "true", "data.length < 0"), ("1.2", "false", "true"):
        push(version, broken=broken, called=called)
        machine.work(attack=2, minimize=0.001)
        results.append(server.get(f"/bugs/{bug['id']}/evidence")["life"]["check"]["result"])
    assert results == ["unreached", "proven"]

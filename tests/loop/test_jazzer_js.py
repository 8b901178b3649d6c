"""Jazzer.js, behind a script as OSS-Fuzz writes one."""

import os
import shutil

import pytest
from support.tools import ROOT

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


def test_a_javascript_bug_is_found_and_only_a_true_fix_is_proven(go_round, machine, tmp_path):
    out = tmp_path / "out"
    shutil.copytree(INSTALLED / "project", out / "project", symlinks=True)
    (out / "records").write_text(SCRIPT)
    (out / "records").chmod(0o755)
    machine.env["PATH"] = f"{INSTALLED.resolve()}/node/bin:{os.environ['PATH']}"

    def write(broken, called):
        switches = {"broken": str(broken).lower(), "called": "true" if called else "data.length < 0"}
        (out / "project" / "records.js").write_text(SOURCE.format(**switches))

    title, results = go_round(out, write, minimize=0.001)
    assert "RangeError" in title and results == ["unreached", "proven"]

"""A JVM behind a script, with the agent that Jazzer loads."""

import platform
import re
import subprocess
import zipfile
from pathlib import Path

import pytest
from support.tools import require

pytestmark = pytest.mark.sqlite_only

AGENT = "/usr/share/java/byte-buddy-agent.jar"
SOURCE = """public class Records {{
    static {{ jaz.bytebuddy.agent.ByteBuddyAgent.install(); }}
    static void parse(int kind) {{ if (kind == 7 && {broken}) throw new IllegalStateException("no such record"); }}
    public static void fuzzerTestOneInput(int kind, int size) {{ if ({called}) parse(kind); }}
}}
"""
SCRIPT = """#!/bin/bash
# LLVMFuzzerTestOneInput
here=$(dirname "$0")
$here/jazzer_driver --agent_path=$here/jazzer_agent_deploy.jar --cp=$here --target_class=Records -handle_segv=0 $@
"""


def write_agent(path):
    """As in Jazzer's jar, Byte Buddy is in another package, and no manifest names it as an agent."""
    with zipfile.ZipFile(AGENT) as original, zipfile.ZipFile(path, "w") as moved:
        for name in original.namelist():
            if name.startswith("net/") and name.endswith(".class"):
                content = re.sub(rb"net(?=[./]bytebuddy)", b"jaz", original.read(name))
                moved.writestr("jaz" + name[3:], content)


def write_driver(path):
    home, clang = Path(require("javac")).resolve().parents[1], require("clang")
    runtime = Path(subprocess.check_output([clang, "-print-runtime-dir"], text=True).strip())
    flags = f"-fsanitize=fuzzer-no-link -I{home}/include -I{home}/include/linux -c"
    subprocess.run(
        [clang, *flags.split(), Path(__file__).parent / "targets" / "jvm.c"], cwd=path.parent, check=True
    )
    libraries = f"-L{home}/lib/server -Wl,-rpath,{home}/lib/server -ljvm -lstdc++ -lm".split()
    fuzzer = next(
        runtime.glob(f"libclang_rt.fuzzer_no_main*{platform.machine()}.a"),
        runtime / "libclang_rt.fuzzer_no_main.a",
    )
    subprocess.run([clang, "jvm.o", fuzzer, *libraries, "-o", path], cwd=path.parent, check=True)


def test_a_java_bug_is_found_and_only_a_true_fix_is_proven(go_round, tmp_path):
    (out := tmp_path / "out").mkdir()
    write_driver(out / "jazzer_driver")
    write_agent(agent := out / "jazzer_agent_deploy.jar")
    (out / "records").write_text(SCRIPT)
    (out / "records").chmod(0o755)

    def write(broken, called):
        switches = {"broken": str(broken).lower(), "called": "true" if called else "size < 0"}
        (out / "Records.java").write_text(SOURCE.format(**switches))
        subprocess.run(["javac", "-cp", agent, out / "Records.java"], check=True)

    title, results = go_round(out, write)
    assert "IllegalStateException" in title and results == ["unreached", "proven"]

"""The tutorial's commands, as a reader would paste them."""

import contextlib
import os
import re
import signal
import subprocess
from pathlib import Path

from support.backends import free_ports
from support.server import Client, Server
from support.tools import BINARY, ROOT, environment, require
from support.triage import all_bugs


def test_the_tutorial_ends_with_a_verified_fix(tmp_path):
    require("clang"), require("llvm-cov")
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / "tutorial.md").read_text(), re.DOTALL)
    script = "".join(blocks).replace(":8000", f":{free_ports(1)[0]}") + "wait\n"
    git = {
        f"GIT_{who}_{what}": "tests@example.org"
        for who in ("AUTHOR", "COMMITTER")
        for what in ("NAME", "EMAIL")
    }
    settings = environment(PATH=f"{Path(BINARY).parent}:{os.environ['PATH']}", HOME=tmp_path, **git)
    with (tmp_path / "output").open("w") as output:
        shell = subprocess.Popen(
            ["bash", "-e", "-c", script],
            cwd=tmp_path,
            env=settings,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        shell.wait(240)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
    printed = (tmp_path / "output").read_text()
    assert shell.returncode == 0 and "greeter: 1 bug is open" in printed and '"root"' in printed, printed

    server = Server(tmp_path / "again")
    server.storage = ["--data", str(tmp_path / "crashyard-data")]
    try:
        client = Client(server.start().url, server.command("token", "add", "me").stdout.strip())
        client.settle()
        assert [bug["state"] for bug in all_bugs(client)] == ["verified"]
    finally:
        server.kill()

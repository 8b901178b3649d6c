"""The commands of the tutorial and the README, as a reader would paste them."""

import contextlib
import os
import re
import signal
import subprocess
from pathlib import Path

from support.backends import free_ports
from support.tools import BINARY, ROOT, environment, eventually, require

NEXT_STEP = "--- next step ---"
BLAME = "introduced in 936cbfa8db by Example: Give all fields one size"


def steps(page):
    """Each block of commands, with the output that is shown below it."""
    return re.findall(r"```sh\n(.*?)```\s*(?:```text\n(.*?)```)?", (ROOT / page).read_text(), re.DOTALL)


def without_numbers(text):
    """Counts and ids differ from run to run, and plurals and the widths of columns with them."""
    return " ".join(re.sub(r"e?s\b", "", re.sub(r"\b[\da-f,]*\d[\da-f]*\b", "0", text)).split())


def assert_ends_as_shown(shown, printed):
    for last_line in shown.splitlines()[-1:]:
        assert without_numbers(last_line) in without_numbers(printed), printed


@contextlib.contextmanager
def pasted(script, folder, port):
    require("clang")
    settings = environment(
        PATH=f"{Path(BINARY).parent}:{os.environ['PATH']}",
        HOME=folder,
        XDG_CACHE_HOME="",
        XDG_STATE_HOME="",
        CRASHYARD_LISTEN=f"127.0.0.1:{port}",
    )
    (folder / "examples").symlink_to(ROOT / "examples")
    with (folder / "output").open("w") as output:
        shell = subprocess.Popen(
            ["bash", "-c", script.replace("/tmp/", f"{folder}/").replace(":8000", f":{port}")],
            cwd=folder,
            env=settings,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        yield shell, (folder / "output").read_text
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)


def test_the_readme_leads_to_a_bisected_bug(tmp_path):
    ((commands, shown),) = [step for step in steps("README.md") if step[1]]
    with pasted(re.sub(r"cargo install.*", "", commands), tmp_path, port=0) as (shell, printed):
        eventually(lambda: BLAME in printed() or shell.poll() is not None, 200)
        assert BLAME in shown and BLAME in printed() and "Reproduce and minimise bug 1" in printed()
        os.killpg(shell.pid, signal.SIGINT)
        eventually(lambda: "all is kept" in printed())


def test_the_tutorial_goes_round_the_loop(tmp_path):
    require("llvm-cov")
    tutorial = steps("docs/tutorial.md")
    script = f"echo {NEXT_STEP}\n".join(commands for commands, _ in tutorial).replace(
        "serve &\n", "serve &\nuntil grep -q 'is serving' ~/output; do kill -0 $! || exit; sleep 0.1; done\n"
    )
    # Only to save time.
    script = script.replace("crashyard worker", "crashyard worker --minimize-for 2")
    script = f"trap 'echo \"exit $?: $BASH_COMMAND\"' ERR\n{script}wait\n"
    with pasted(script, tmp_path, free_ports(1)[0]) as (shell, printed):
        shell.wait(400)
    assert re.findall(r"^exit (\d+): (\S+ \S+)", printed(), re.MULTILINE) == [("1", "crashyard gate")], (
        printed()
    )
    for (_, shown), output in zip(tutorial, printed().split(NEXT_STEP), strict=True):
        assert_ends_as_shown(shown, output)
    assert BLAME in printed() and printed().count("The fix held") == 1 and "double-free in" in printed()

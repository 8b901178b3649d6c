"""A long git history, made quickly."""

import subprocess
from pathlib import Path

from .coverage import Repo, numbered
from .tools import require


def long_history(folder: Path, length: int) -> tuple[Repo, list[str]]:
    """A repository with one branch, and its commits' ids from the first."""
    repo, source = Repo(folder), numbered("parse", 100)
    stream = "".join(
        f"commit refs/heads/main\ncommitter Test <test@example.org> {1_700_000_000 + 60 * n} +0000\n"
        f"data <<END\nChange {n}\nEND\nM 644 inline notes\ndata <<END\n{n}\nEND\n"
        + (f"M 644 inline src/parse.c\ndata <<END\n{source}END\n" if n == 0 else "")
        for n in range(length)
    )
    subprocess.run([require("git"), "fast-import", "--quiet"], input=stream.encode(), cwd=folder, check=True)
    return repo, repo.git("rev-list", "--reverse", "main").split()

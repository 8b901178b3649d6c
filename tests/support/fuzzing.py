"""Findings as fuzzers leave them, and checkouts to build from."""

import hashlib
import os
import subprocess
import zipfile
from pathlib import Path


def plant(path: Path, content: bytes) -> None:
    """An old file, which `watch` need not wait for."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    os.utime(path, (1, 1))


def plant_artifacts(folder: Path, *inputs: bytes) -> None:
    for content in inputs:
        plant(folder / f"crash-{hashlib.sha1(content).hexdigest()}", content)


def git(folder: Path, *args: object) -> str:
    command = ["git", "-c", "user.name=tests", "-c", "user.email=tests@example.org", *map(str, args)]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout.strip()


def commit(folder: Path, message: str = "change") -> str:
    """Commits what is staged or tracked, and returns the id."""
    git(folder, "commit", "--allow-empty", "-am", message)
    return git(folder, "rev-parse", "HEAD")


def seeded(folder: Path, *inputs: bytes) -> Path:
    """Gives the target `records` in a build these seeds."""
    with zipfile.ZipFile(folder / "records_seed_corpus.zip", "w") as seeds:
        for number, content in enumerate(inputs):
            seeds.writestr(str(number), content)
    return folder

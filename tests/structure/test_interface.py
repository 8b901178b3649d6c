"""The OpenAPI description and every `--help`, so that a change of either shows in review.

`UPDATE_SNAPSHOTS=1 tests/run tests/structure` writes them anew.
"""

import json
import os
import re
from pathlib import Path

import pytest
from support.tools import crashyard

SNAPSHOTS = Path(__file__).parent / "snapshots"


def compare(name, text):
    if os.environ.get("UPDATE_SNAPSHOTS"):
        (SNAPSHOTS / name).write_text(text)
    assert text == (SNAPSHOTS / name).read_text(), "the interface has changed; see this file's head"


def helps(*command):
    text = crashyard(*command, "--help", env={"COLUMNS": 110}).stdout
    yield f"$ {' '.join(['crashyard', *command])} --help\n" + re.sub(r" +$", "", text, flags=re.M)
    listed = text.partition("\nCommands:\n")[2].partition("\n\n")[0]
    for name in re.findall(r"^  (?!help\b)(\S+)", listed, re.M):
        yield from helps(*command, name)


def test_every_help_is_as_reviewed():
    compare("help.txt", "\n".join(helps()))


def test_every_command_that_does_something_has_an_example():
    commands = [text for text in helps() if "\nCommands:\n" not in text]
    assert len(commands) > 40
    assert [text.splitlines()[0] for text in commands if "\nExample" not in text] == []


@pytest.mark.sqlite_only
def test_the_openapi_description_is_as_reviewed(server):
    compare("openapi.json", json.dumps(server.get("/openapi.json"), indent=1, sort_keys=True) + "\n")

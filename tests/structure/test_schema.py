"""`schema.sql` is what a new database has, and what every released format is upgraded to."""

import re
import shutil
import sqlite3
from contextlib import closing

import pytest
from support.tools import FIXTURES, ROOT, crashyard

RELEASED = sorted(path.name for path in (FIXTURES / "data").glob("*.tar.gz"))


def definitions(database):
    """Each table's and index's statement, without what does not change its meaning."""
    rows = database.execute("SELECT name, sql FROM sqlite_schema WHERE sql IS NOT NULL")
    return {name: re.findall(r"'[^']*'|\w+|[^\s\"]", re.sub("--.*", "", sql)) for name, sql in rows}


@pytest.mark.parametrize("archive", [None, *RELEASED])
def test_the_data_ends_up_as_the_schema_says(archive, tmp_path):
    if archive:
        shutil.unpack_archive(FIXTURES / "data" / archive, tmp_path)
    crashyard("repo", "list", "--data", tmp_path)
    with (
        closing(sqlite3.connect(":memory:")) as described,
        closing(sqlite3.connect(tmp_path / "crashyard.sqlite")) as real,
    ):
        described.executescript((ROOT / "server/src/store/db/schema.sql").read_text())
        assert definitions(real) == definitions(described)


def test_each_released_format_has_data():
    assert {"format-4.tar.gz", "format-5.tar.gz"} <= set(RELEASED)

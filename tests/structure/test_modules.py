"""The shape of the server's source."""

import re
from graphlib import CycleError, TopologicalSorter

import pytest
from support.modules import Crate, between_neighbours
from support.tools import ROOT

SOURCE = ROOT / "server" / "src"


def cycle(edges):
    sorter = TopologicalSorter()
    for user, used in sorted(edges):
        sorter.add(used, user)
    try:
        sorter.prepare()
    except CycleError as error:
        return ["::".join(module) for module in error.args[1]]


def test_no_files_and_no_folders_use_each_other():
    edges = Crate(SOURCE).uses()
    assert cycle(edges) is None
    assert cycle(between_neighbours(edges)) is None


@pytest.mark.parametrize(
    "files, found",
    [
        ({"a/mod": "pub use inner::Thing;", "a/inner": "use crate::b;", "b": "use crate::a::Thing;"}, True),
        ({"a/mod": "", "a/x": "use crate::{b};", "a/y": "", "b": "fn f() { super::a::y::g() }"}, True),
        ({"a/mod": "pub use inner::Thing;", "a/inner": "use super::Other;", "b": "// crate::a"}, False),
    ],
)
def test_the_check_sees_through_re_exports_and_folders(tmp_path, files, found):
    (tmp_path / "a").mkdir()
    for name, code in (files | {"main": ""}).items():
        (tmp_path / f"{name}.rs").write_text(code)
    edges = Crate(tmp_path).uses()
    assert bool(cycle(edges) or cycle(between_neighbours(edges))) == found


def test_services_and_store_have_the_same_subjects():
    services, store = ({it.name for it in (SOURCE / layer).glob("*/")} for layer in ("services", "store"))
    assert services == store - {"db"}


def test_no_sql_is_outside_the_store():
    statement = r"\b(SELECT|INSERT INTO|DELETE FROM|WHERE|COALESCE|NULLIF|ORDER BY)\b"
    column = r'"\(?[a-z]\.[a-z_]{2,}[" ]'
    raw = r"\bdb\.(run|one|all|optional|execute|exists|each|script)\b|\bConditions\b"
    outside = [file for file in SOURCE.rglob("*.rs") if SOURCE / "store" not in file.parents]
    # Jira has a query language of its own, and the collector no database.
    outside = [file for file in outside if not {"trackers", "collector"} & set(file.parts)]
    assert [file for file in outside if re.search(f"{statement}|{column}|{raw}", file.read_text())] == []

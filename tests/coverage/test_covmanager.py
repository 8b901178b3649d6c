"""FuzzManager's coverage routes, with its stock CovReporter."""

import json
import subprocess
import sys

import pytest
from CovReporter.CovReporter import CovReporter
from support.coverage import counts_of, run

COLLECTIONS = "/covmanager/rest/collections/"
CONFIGURATIONS = "/covmanager/rest/reportconfigurations/"
FIRST = {"src/a b+é.c": [None, 3, 0, None], "src/deep/b.c": [1, 1, 0], "empty.h": [], "/usr/include/x.h": [0]}
SECOND = FIRST | {"src/a b+é.c": [None, 4, 2, None]}


@pytest.fixture
def coveralls(repo):
    """Writes counts as `grcov -t coveralls+` does."""
    revision = repo.commit({path: "one\ntwo\nthree\nfour\n" for path in FIRST if not path.startswith("/")})

    def document(files):
        entries = [
            {"name": name, "coverage": counts, "branches": [], "functions": []}
            for name, counts in files.items()
        ]
        return {"git": {"head": {"id": revision}, "branch": "main"}, "source_files": entries}

    return document


@pytest.fixture
def reporter(server, cov):
    return CovReporter(repository="proj", **server.stock_options())


def get(server, path, **parameters):
    reply = server.request("GET", path, params=parameters)
    assert reply.status_code == 200, reply.text
    return reply.json()


def test_the_command_submits_and_the_same_tree_comes_back(server, cov, coveralls, tmp_path):
    (tmp_path / "report.json").write_text(json.dumps(coveralls(FIRST)))
    (tmp_path / "token").write_text(server.token)
    command = [sys.executable, "-m", "CovReporter", "--serverproto", "http", "--serverhost", "127.0.0.1"]
    command += ["--serverport", str(server.port), "--serverauthtokenfile", "token", "--tool", "afl"]
    command += ["--repository", "proj", "--description", "a & b = 100%", "--submit", "report.json"]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=60)

    stored = get(server, f"{COLLECTIONS}1/")
    assert (stored["description"], stored["tools"], stored["branch"]) == ("a & b = 100%", "afl", "main")
    assert get(server, "/covmanager/collections/1/download/") == CovReporter.preprocess_coverage_data(
        coveralls(FIRST)
    )
    assert counts_of(cov.file(1, "src/a b+é.c")) == {2: 3, 3: 0}
    assert cov.detail(1)["warnings"] == []


def test_real_grcov_output_keeps_its_counts(cov, repo, reporter, packets):
    sources = [path.relative_to(repo.path) for path in repo.path.glob("src/*/*.c")]
    run("gcc", "--coverage", "-Isrc", *sources, "-o", "app", cwd=repo.path)
    (repo.path / "input").write_bytes(bytes(range(64)))
    run("./app", "input", cwd=repo.path)
    grcov = ["grcov", ".", "-s", ".", "-t", "coveralls+", "--token", "none", "--commit-sha", packets]
    report = json.loads(run(*grcov, cwd=repo.path))
    assert len(report["source_files"]) == 5
    reporter.submit(json.loads(json.dumps(report)))
    for entry in report["source_files"]:
        file = cov.file(1, entry["name"])
        expected = {line: count for line, count in enumerate(entry["coverage"], 1) if count is not None}
        assert (file["source"], counts_of(file)) == ("ok", expected)
    assert cov.files(cov.upload(json.dumps(report))) == cov.files(1)


def test_browse_diff_and_aggregate(server, reporter, coveralls):
    reporter.submit(coveralls(FIRST))
    reporter.submit(coveralls(SECOND), description="better")
    browse = "/covmanager/collections/1/browse/api/"
    deep = get(server, f"{browse}src/")["coverage"]["children"]["deep"]["children"]["b.c"]
    assert deep == {
        "name": "b.c",
        "linesTotal": 3,
        "linesCovered": 2,
        "linesMissed": 1,
        "coveragePercent": 66.67,
    }
    file = get(server, f"{browse}src/a b+é.c")["coverage"]
    assert (file["coverage"], file["source"]) == ([-1, 3, 0, -1], "one\ntwo\nthree\nfour\n")
    assert get(server, f"{browse}<unmatched-prefix>/usr/include/x.h")["coverage"]["coverage"] == [0]
    assert server.request("GET", f"{browse}none.c").status_code == 404

    diff = get(server, "/covmanager/collections/diff/api/src/", ids="2,1")
    assert (diff["coverage"]["delta_linesCovered"], diff["coverage"]["delta_coveragePercent"]) == (1, 20.0)
    assert diff["coverage"]["children"]["deep"]["children"] is True
    assert [it["label"] for it in diff["ttdata"]] == ["No description", "2 - better"]

    aggregate = "/covmanager/collections/aggregate/api/"
    merged = server.request("POST", aggregate, json={"ids": "1,2"}).json()["newid"]
    assert get(server, f"/covmanager/collections/{merged}/browse/api/src/a b+é.c")["coverage"][
        "coverage"
    ] == [-1, 7, 2, -1]
    refusal = server.request("POST", aggregate, json={"ids": "1"})
    assert refusal.status_code == 400 and refusal.json()["error"]


def test_bad_submissions_are_refused_by_field(server, cov, coveralls):
    tree = json.dumps(CovReporter.preprocess_coverage_data(coveralls(FIRST)))
    good = {"repository": "proj", "revision": "main", "tools": "a,b", "client": "box", "coverage": tree}
    for field, value in [
        ("repository", "other"),
        ("revision", None),
        ("coverage", None),
        ("coverage", tree[:-9]),
    ]:
        reply = server.request("POST", COLLECTIONS, data=good | {field: value})
        assert reply.status_code == 400 and field in reply.json(), field
    assert get(server, COLLECTIONS)["count"] == 0
    multipart = {name: (None, value) for name, value in good.items()}
    for body in [{"json": good}, {"files": multipart}, {"data": dict(reversed(good.items()))}]:
        assert server.request("POST", COLLECTIONS, **body).status_code == 201


def test_lists_are_filtered_and_paged(server, cov, packets):
    for tools, description in [("afl,libfuzzer", "Night"), ("afl", "day"), ("jazzer", "night")]:
        cov.upload({"a.c": {1: 1}}, tools=tools, description=description)

    def ids(**filters):
        return [it["id"] for it in get(server, COLLECTIONS, **filters)["results"]]

    assert (ids(), ids(ids="1,3"), ids(tools__name="afl"), ids(squery="jazz")) == (
        [3, 2, 1],
        [3, 1],
        [2, 1],
        [3],
    )
    assert ids(description__icontains="NIGHT", query=json.dumps({"op": "AND", "id__lt": 3})) == [1]
    page = get(server, COLLECTIONS, limit=2)
    assert (page["count"], page["next"]) == (3, f"{server.url}{COLLECTIONS}?limit=2&offset=2")
    assert get(server, "/covmanager/rest/repositories/")["results"] == [{"name": "proj"}]


def test_report_configurations_and_the_summary(server, reporter, coveralls):
    reporter.submit(coveralls(FIRST))

    def create(**fields):
        reply = server.request("POST", CONFIGURATIONS, data={"repository": "proj", "public": True} | fields)
        assert reply.status_code == 201, reply.text
        return reply.json()["id"]

    top = create(description="all", directives="+:**")
    part = create(description="deep", directives="-:**", logical_parent=top)
    edited = server.request(
        "PATCH", f"{CONFIGURATIONS}{part}/", json={"directives": "-:**\n+:src/deep/**"}
    ).json()
    assert (edited["description"], edited["logical_parent"], edited["public"]) == ("deep", top, True)
    assert "directives" not in get(server, CONFIGURATIONS, __exclude="directives")["results"][0]
    assert list(get(server, "/covmanager/collections/1/browse/api/", rc=part)["coverage"]["children"]) == [
        "src"
    ]
    summary = get(server, "/covmanager/collections/1/summary/api/")
    assert [(it["name"], it["linesTotal"]) for it in [summary, *summary["children"]]] == [
        ("all", 6),
        ("deep", 3),
    ]

"""Figures are of a repository's own code, for each target, and only like is compared with like."""

import json

import pytest
from support.coverage import FIXTURES, Project, Repo, lcov, lines_of, numbered, run
from support.server import Client
from support.tools import crashyard


def covering(covered, lines=10):
    return {line: int(line <= covered) for line in range(1, lines + 1)}


def falls(cov):
    return [event["summary"] for event in cov.get("/events") if event["kind"] == "coverage.fell"]


def trends(cov):
    return {
        (it["target"], it["format"]): [(point["lines"]["covered"], point["fell"]) for point in it["points"]]
        for it in cov.get("/coverage-trends")
    }


def test_the_default_configuration_holds_everywhere(cov, repo):
    cov.patch(f"/repositories/{cov.id}", products=["parser"])
    repo.commit({"a.c": numbered("a", 10), "third_party/old.c": numbered("o", 10)})
    first = cov.upload({"a.c": covering(3), "third_party/old.c": covering(10)}, target="t")
    default = cov.configure("-:third_party")
    repo.commit({"third_party/new.c": numbered("n", 10)})
    foreign = {"/usr/include/x.h": covering(0), "build/generated.c": covering(0)}
    second = cov.upload({"a.c": covering(4), "third_party/new.c": covering(0)} | foreign, target="t")
    cov.settle()

    assert [lines_of(it) for it in cov.get("/collections")["collections"]] == [(4, 10), (3, 10)]
    assert (trends(cov), falls(cov)) == ({("t", "lcov"): [(3, False), (4, False)]}, [])
    overview = cov.get("/overview", product="parser")
    assert (overview["coverage_target"], overview["coverage"][-1]["lines_total"]) == ("t", 10)
    assert cov.get(f"/collections/{second}/changes")["files"] == []
    assert cov.get(f"/collections/{second}/diff/folder", base=first)["node"]["lost"] == 0
    assert (list(cov.files(second)), len(cov.files(second, all_files=True))) == (["a.c"], 4)
    assert list(cov.files(second, path="third_party")) == ["third_party/new.c"]

    cov.delete(f"/report-configurations/{default['id']}")
    cov.settle()
    assert [lines_of(it) for it in cov.get("/collections")["collections"]] == [(4, 20), (13, 20)]


def test_a_repository_has_one_default_and_directives_can_be_tried(cov, repo):
    report = {"a.c": {1: 1}, "third_party/b.c": {1: 1}, "third_party/x/c.c": {1: 1}}
    repo.commit(dict.fromkeys(report, "1\n"))
    cov.upload(report)
    assert [cov.configure(text)["default"] for text in ["-:**\n+:a.c", "-:a.c"]] == [False, False]
    for _ in range(2):
        cov.configure("-:a.c", default=True)
    assert [it["default"] for it in cov.get("/report-configurations")] == [False, False, False, True]
    text = "-:third_party\n# note\n-:third_party/\n-:/third_party/**\n-:vendor"
    trial = cov.post("/directive-trials", repository="proj", directives=text)
    assert [(it["line"], it["files"]) for it in trial["directives"]] == [(1, 2), (3, 2), (4, 2), (5, 0)]
    assert (trial["kept"], trial["files"]) == (1, 3)


def test_targets_are_shown_apart_and_together(cov, repo):
    repo.commit({"a.c": numbered("a", 10), "fuzz/wide.c": "int x;\n"})
    harness = "SF:fuzz/wide.c\nFN:1,LLVMFuzzerTestOneInput\nFNDA:5,LLVMFuzzerTestOneInput\nend_of_record\n"
    cov.upload(lcov({"a.c": covering(6)}) + harness)
    narrow = cov.upload({"a.c": covering(1) | {10: 1}}, target="narrow")
    targets = cov.get(f"/collections/{narrow}/targets")
    assert {it["target"]: lines_of(it) for it in targets["collections"]} == {
        "narrow": (2, 10),
        "wide": (6, 10),
    }
    assert targets["sum"]["lines"] == {"covered": 7, "total": 10}
    reach = {it["target"]: it["lines"] for it in cov.file(narrow, "a.c")["targets"]}
    assert reach == {"narrow": [1, 10], "wide": [1, 2, 3, 4, 5, 6]}
    cov.upload({"a.c": covering(9)})
    cov.upload({"a.c": covering(1, lines=8)})
    assert falls(cov) == []


def test_programs_with_a_main_function_are_targets_too(cov, repo):
    def report(program, covered):
        entry = f"SF:{program}.c\nFN:1,main\nFNDA:5,main\nend_of_record\n"
        return lcov({"a.c": covering(covered)}) + entry

    repo.commit({"a.c": numbered("a", 10), "wide.c": "int x;\n", "narrow.c": "int y;\n"})
    cov.upload(report("wide", 8))
    repo.commit(message="Later")
    cov.upload(report("narrow", 2))
    assert (sorted(trends(cov)), falls(cov)) == ([("narrow", "lcov"), ("wide", "lcov")], [])


@pytest.mark.sqlite_only
def test_the_summary_leaves_out_system_headers():
    report = lcov(
        {
            "/usr/src/app/a.c": covering(3),
            "/usr/include/time.h": covering(10),
            "/opt/gcc/include/c++/16/vector": covering(10),
        }
    )
    for flags, expected in [([], (3, 10)), (["--all-files"], (23, 30))]:
        done = crashyard("coverage", "summary", "--json", *flags, "-", input=report)
        totals = json.loads(done.stdout)["totals"]
        assert (totals["lines_covered"], totals["lines_total"]) == expected


def test_a_trend_follows_the_order_of_revisions_and_one_format(cov, repo):
    old, middle, new = (repo.commit({"a.c": numbered("a", 10)}, str(number)) for number in range(3))
    repo.git("checkout", "-b", "side", old)
    side = repo.commit(message="Aside")
    ids = [cov.upload({"a.c": covering(n)}, revision=at) for at, n in [(new, 8), (old, 2), (middle, 5)]]
    cov.upload(json.dumps({"source_files": [{"name": "a.c", "coverage": [1, 0, 0, 0]}]}), revision=new)
    aside = cov.upload({"a.c": covering(3)}, revision=side)
    assert (falls(cov), cov.detail(aside)["previous"]) == ([], ids[1])
    assert trends(cov)["", "lcov"] == [(2, False), (5, False), (8, False), (3, False)]
    cov.delete(f"/collections/{ids[2]}")
    assert cov.detail(ids[0])["previous"] == ids[1]
    cov.upload({"a.c": covering(6)}, revision=new)
    assert ["from 80.0% to 60.0%" in fall for fall in falls(cov)] == [True]


@pytest.mark.sqlite_only
def test_submit_names_the_revision_of_the_checkout_that_was_measured(server, cov, repo, tmp_path):
    measured = repo.commit({"a.c": "1\n"})
    run("git", "clone", repo.path, tmp_path / "checkout")
    head = repo.commit({"a.c": "1\n2\n"})
    (other := Repo(tmp_path / "scripts")).commit({"ci.sh": "true\n"})
    for folder, expected in [(tmp_path / "checkout", measured), (other.path, head)]:
        command = ["coverage", "submit", "--repository", "proj", "--server", cov.url, "--token", cov.token]
        crashyard(*command, "--target", "t", "-", input=lcov({"/build/a.c": {1: 1}}), cwd=folder)
        newest = cov.get("/collections")["collections"][0]
        assert (newest["revision"], newest["target"]) == (expected, "t")


@pytest.mark.sqlite_only
def test_merging_one_run_in_several_formats_invents_nothing(cov, packets):
    names = ["lcov.info", "cobertura.xml", "coveralls.json"]
    ids = [cov.upload((FIXTURES / "after" / name).read_bytes(), revision=packets) for name in names]
    first = cov.post("/merged-collections", ids=ids[:2])["collection"]
    second = cov.post("/merged-collections", ids=[first["id"], ids[2]])["collection"]
    assert first["totals"] == second["totals"] == cov.detail(ids[0])["collection"]["totals"]


@pytest.mark.sqlite_only
def test_a_dropped_file_is_lost_and_an_edited_line_is_not_gained(cov, repo):
    text = numbered("a", 3)
    repo.commit({"a.c": text, "b.c": numbered("b", 3), "deleted.c": "int d;\n"})
    before = cov.upload({"a.c": {1: 1, 2: 1, 3: 0}, "b.c": {1: 1, 2: 1, 3: 0}, "deleted.c": {1: 1}})
    repo.commit({"a.c": text.replace("= 2", "= 22"), "deleted.c": None})
    after = cov.upload({"a.c": {1: 1, 2: 1, 3: 0}})
    children = cov.get(f"/collections/{after}/diff/folder", base=before)["children"]
    assert [(it["gained"], it["lost"]) for it in children] == [(0, 0), (0, 2), (0, 0)]
    changes = cov.get(f"/collections/{after}/diff/file", base=before, path="b.c")["changes"]
    assert [it["change"] for it in changes] == ["lost", "lost", None]


@pytest.mark.sqlite_only
def test_constant_conditions_are_left_out_as_llvm_cov_does(tmp_path):
    (tmp_path / "a.c").write_text(
        "#define BUMP(x) do { if (x) g++; } while (0)\nint g;\n"
        "int never(int c) { if (c) return 1; do { g++; } while (0); return 0; }\n"
        "int main(int c, char **v) {\n  BUMP(c);\n  while (1) { if (c) break; }\n  return 0;\n}\n"
    )
    run("clang", "-fprofile-instr-generate", "-fcoverage-mapping", "a.c", "-o", "a", cwd=tmp_path)
    run("./a", cwd=tmp_path)
    run("llvm-profdata", "merge", "default.profraw", "-o", "a.profdata", cwd=tmp_path)
    export = run("llvm-cov", "export", "a", "-instr-profile", "a.profdata", cwd=tmp_path)
    ours = json.loads(crashyard("coverage", "summary", "--json", "-", input=export).stdout)["totals"]
    theirs = json.loads(export)["data"][0]["totals"]["branches"]
    assert (ours["branches_covered"], ours["branches_total"]) == (theirs["covered"], theirs["count"])


def test_a_restricted_user_sees_the_coverage_of_their_products_and_tools(server, cov, repo):
    repo.commit({"a.c": "1\n"})
    other = Project(server, repo.path, "other")
    cov.patch(f"/repositories/{cov.id}", products=["open", "hidden"])
    own, of_tool, foreign = (
        it.upload({"a.c": {1: 1}}, tools=tool) for it, tool in [(cov, "afl"), (cov, "afl,x"), (other, "afl")]
    )
    scope = {"products": ["open"], "tools": ["afl"]}
    guest = Client(server.url, server.post("/account/tokens", scope=scope)["secret"])
    assert [it["id"] for it in guest.get("/collections")["collections"]] == [own]
    assert [(it["products"], it["collections"]) for it in guest.get("/repositories")] == [(["open"], 1)]
    assert len(guest.get("/coverage-trends")) == len(guest.get("/overview", product="open")["coverage"]) == 1
    assert guest.get("/filter-values")["products"] == ["open"]
    assert guest.request("GET", "/covmanager/rest/collections/").json()["count"] == 1
    pages = ["", "/folder", "/lcov", "/changes", "/blockers", "/dictionary", "/summary", "/targets"]
    routes = [f"/api/v1/collections/{{}}{page}" for page in [*pages, "/file?path=a.c"]]
    routes += [f"/api/v1/collections/{own}/diff/folder?base={{}}", "/covmanager/collections/{}/download/"]
    for route in routes:
        statuses = [guest.request("GET", route.format(id)).status_code for id in (own, of_tool, foreign)]
        assert statuses == [200, 404, 404], route

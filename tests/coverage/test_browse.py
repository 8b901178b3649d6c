"""Collections, their folders, and their files on the source."""

import shutil

from support.coverage import FIXTURES, counts_of, lines_of, run


def text_of(file):
    return [line["text"] for line in file["lines"]]


def test_a_folder_has_its_children_and_a_file_its_source(cov, repo, packets):
    collection = cov.upload((FIXTURES / "before/lcov.info").read_bytes())
    repo.commit({"src/core/main.c": "changed later\n"})
    folder = cov.get(f"/collections/{collection}/folder", path="src")
    assert [(it["name"], it["files"], it["children"]) for it in folder["children"]] == [
        ("codec", 2, []),
        ("core", 3, []),
    ]
    assert lines_of(folder) == tuple(map(sum, zip(*map(lines_of, folder["children"]), strict=True)))

    file = cov.file(collection, "src/core/main.c")
    assert text_of(file) == (FIXTURES / "src/core/main.c").read_text().splitlines()
    assert (file["source"], file["functions"]) == ("ok", [{"name": "main", "line": 7, "count": 1}])
    assert (file["lines"][10]["count"], file["lines"][10]["branches"]) == (1, {"covered": 1, "total": 2})
    assert file["lines"][10]["spans"]
    for route in ["folder?path=src/none", "file?path=src", "file?path=../proj/src/core/main.c"]:
        cov.get(f"/collections/{collection}/{route}", 404)


def test_source_that_cannot_be_shown_says_why_and_keeps_its_counts(cov, repo, tmp_path):
    (tmp_path / "private.c").write_text("private\n")
    links = {
        "link.c": "dir/crlf.c",
        "out.c": "../private.c",
        "absolute.c": tmp_path / "private.c",
        "loop.c": "loop.c",
    }
    for name, target in links.items():
        (repo.path / name).symlink_to(target)
    first = repo.commit(
        {
            "latin.c": b"caf\xe9\n",
            "blob.c": b"\x7fELF\0",
            "dir/crlf.c": "\ufeffa\r\n",
            "huge.c": "x" * (17 << 20),
        }
    )
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{first},vendor")
    repo.git("commit", "-m", "Add a submodule")
    (repo.path / "untracked.c").write_text("private\n")
    expected = {
        "latin.c": ("not_utf8", "caf\ufffd"),
        "dir/crlf.c": ("ok", "a"),
        "link.c": ("ok", "a"),
        "blob.c": ("binary", ""),
        "huge.c": ("too_large", ""),
        "vendor/zip.c": ("submodule", ""),
    } | dict.fromkeys(["out.c", "absolute.c", "loop.c", "untracked.c", ".git/config"], ("missing_file", ""))
    collection = cov.upload({path: {1: 3} for path in [*expected, "../private.c"]})
    for path, (status, text) in (expected | {"private.c": ("missing_file", "")}).items():
        file = cov.file(collection, path)
        assert (file["source"], text_of(file), counts_of(file)) == (status, [text], {1: 3}), path


def test_a_missing_revision_or_repository_still_shows_counts(cov, repo):
    repo.commit({"src/a.c": "a\n"})
    collection = cov.upload({"/b/src/a.c": {1: 2}}, revision="f" * 40)
    assert "did not have revision" in cov.detail(collection)["warnings"][0]
    assert cov.file(collection, "src/a.c")["source"] == "missing_revision"
    shutil.rmtree(repo.path)
    file = cov.file(collection, "src/a.c")
    assert (file["source"], counts_of(file)) == ("missing_repository", {1: 2})


def test_collections_are_filtered_paged_and_deleted(cov, packets):
    for tools, description in [("afl", "First Night"), ("libfuzzer,afl", "second"), ("libfuzzer", "100%")]:
        cov.upload({"a.c": {1: 1}}, tools=tools, description=description)

    def ids(**filters):
        return [it["id"] for it in cov.get("/collections", **filters)["collections"]]

    assert (ids(tool="afl"), ids(search="night"), ids(search="%"), ids(repository="other")) == (
        [2, 1],
        [1],
        [3],
        [],
    )
    assert ids(after=cov.get("/collections", limit=2)["next"]) == [1]
    cov.delete("/collections/2")
    assert ids() == [3, 1]
    cov.get("/collections/2/folder", 404)
    cov.delete(f"/repositories/{cov.id}")
    assert ids() == []


def test_a_report_configuration_selects_files_everywhere(cov, repo):
    report = {"src/a.c": {1: 1, 2: 0}, "src/a_test.c": {1: 1}, "lib/b.c": {1: 0}}
    repo.commit(dict.fromkeys(report, "1\n2\n"))
    collection = cov.upload(report)
    own = cov.configure("-:**\n+:src/**\n-:**/*_test.c", public=True)["id"]
    cov.configure("-:src/**")
    assert cov.files(collection, configuration=own) == {"src/a.c": (1, 2)}
    [summary] = cov.get(f"/collections/{collection}/summary")
    assert (summary["configuration"]["id"], summary["files"], lines_of(summary)) == (own, 1, (1, 2))
    assert (
        cov.request("GET", f"/api/v1/collections/{collection}/lcov?configuration={own}").text.count("SF:")
        == 1
    )
    diff = cov.get(f"/collections/{collection}/diff/folder", base=collection, configuration=own)
    assert [it["name"] for it in diff["children"]] == ["src"]

    child = cov.configure("", parent=own)["id"]
    assert "line 2" in cov.configure("+:a\nsrc/**", status=400)["detail"]
    assert "under itself" in cov.configure("", id=own, parent=child, status=400)["detail"]
    cov.delete(f"/report-configurations/{own}")
    assert [it["parent"] for it in cov.get("/report-configurations")] == [None, None]


def test_lcov_itself_reads_the_export(cov, packets, tmp_path):
    original = FIXTURES / "before/lcov.info"
    collection = cov.upload(original.read_bytes())
    (tmp_path / "export.info").write_bytes(
        cov.request("GET", f"/api/v1/collections/{collection}/lcov").content
    )

    def rates(file):
        printed = run("lcov", "--rc", "lcov_branch_coverage=1", "--summary", file)
        return [line for line in printed.splitlines() if "%" in line]

    assert rates(tmp_path / "export.info") == rates(original) != []

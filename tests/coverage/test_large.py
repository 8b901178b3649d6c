"""Collections that are read in pages, and files that are stored in pieces."""

from concurrent.futures import ThreadPoolExecutor

from support.coverage import counts_of, lcov, lines_of


def test_every_file_that_the_repository_lacks_is_left_out_though_only_the_first_are_named(cov, repo):
    repo.commit({"src/own.c": "1\n"})
    generated = {f"src/generated_{n:04}.c": {1: 1} for n in range(1100)}
    first = cov.upload({"src/own.c": {1: 0}} | generated)
    second = cov.upload({"src/own.c": {1: 1}, "src/other.c": {1: 1}})
    merged = cov.post("/merged-collections", ids=[first, second])["collection"]["id"]
    for collection, unmapped, covered in ((first, 1100, 0), (merged, 1101, 1)):
        detail = cov.detail(collection)
        assert (detail["unmapped"], detail["unmapped_total"]) == (list(generated)[:1000], unmapped)
        assert (detail["collection"]["files"], lines_of(detail["collection"])) == (1, (covered, 1))
        assert cov.files(collection) == {"src/own.c": (covered, 1)}
        assert len(cov.files(collection, all_files=True)) == unmapped + 1


def test_long_folders_are_listed_and_compared_whole_and_in_order(cov, repo):
    repo.commit()
    base = cov.upload({f"{n:04}{end}": {1: 0} for n in range(600) for end in (".c", "/a.c")})
    now = cov.upload({f"{n:04}{end}": {1: 1} for n in range(50, 650) for end in (".c", "/a.c")})
    listed = cov.get(f"/collections/{base}/folder")["children"]
    assert [it["name"] for it in listed] == [f"{n:04}{end}" for end in ("", ".c") for n in range(600)]
    diff = cov.get(f"/collections/{now}/diff/folder", base=base)
    assert [(it["name"], bool(it["before"]), bool(it["after"])) for it in diff["children"]] == [
        (f"{n:04}{end}", n < 600, n >= 50) for end in ("", ".c") for n in range(650)
    ]
    assert diff["node"]["gained"] == 1200
    cov.delete(f"/collections/{base}")
    assert len(cov.files(now)) == 1200


def test_files_that_need_more_memory_wait_for_it_and_come_whole(server, cov, repo):
    repo.commit()
    functions = [f"FN:{n},{f'f{n}':x<4000}" for n in range(1, 600)]
    counts = {n: n << 40 for n in range(1, 10_000)}
    collection = cov.upload(lcov({"long.c": counts}) + "\n".join(["SF:wide.c", *functions, "end_of_record"]))

    def read(path):
        return server.get(f"/collections/{collection}/file", path=path)

    with ThreadPoolExecutor(5) as pool:
        *longs, wide = pool.map(read, ["long.c"] * 4 + ["wide.c"])
    assert all(counts_of(it) == counts for it in longs)
    assert [it["line"] for it in wide["functions"]] == list(range(1, 600))
    exported = server.request("GET", f"/api/v1/collections/{collection}/lcov").text
    assert [line for line in exported.splitlines() if line.startswith("FN:")] == functions
    cov.delete(f"/collections/{collection}")
    cov.get(f"/collections/{collection}", status=404)

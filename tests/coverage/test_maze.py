"""From a fuzzer that is stuck to the constant that it lacks, with real tools throughout."""

import random
import re
import subprocess
import sys

from playwright.sync_api import expect
from support.coverage import run
from support.tools import FIXTURES, eventually

SOURCE = (FIXTURES / "maze" / "maze.cpp").read_text()
KEY = 0x5EC12E7


def number_of(code):
    return next(number for number, line in enumerate(SOURCE.splitlines(), 1) if code in line)


def row(page, code):
    return page.locator(f'.source-line[data-line="{number_of(code)}"]')


def fuzz_and_submit(server, repo, folder, constants):
    """Builds the maze, runs it 1,000 times, and sends what grcov makes of that."""
    folder.mkdir()
    run("g++", "--coverage", repo.path / "maze.cpp", "-o", "maze", cwd=folder)
    chance = random.Random(1)
    for _ in range(1000):
        words = [chance.choice(constants) for _ in range(3)]
        words.append(271828 if chance.random() < 0.02 else chance.randrange(1000))
        subprocess.run([folder / "maze", *map(str, words)], stdout=subprocess.DEVNULL, check=True)
    options = ["--commit-sha", repo.git("rev-parse", "HEAD"), "--token", "NONE", "-p", repo.path]
    (folder / "coverage.json").write_text(run("grcov", folder, "-t", "coveralls+", *options, cwd=folder))
    (folder / "token").write_text(server.token)
    where = ["--serverproto", "http", "--serverhost", "127.0.0.1", "--serverport", server.port]
    what = ["--tool", "maze-fuzzer", "--repository", "proj", "--submit", "coverage.json"]
    run(sys.executable, "-m", "CovReporter", *where, "--serverauthtokenfile", "token", *what, cwd=folder)


def strongest_colour(line):
    # A row that is being drawn again, as the blockers arrive, has none.
    colour = eventually(lambda: line.evaluate("line => getComputedStyle(line).backgroundColor"))
    return max(zip(map(int, re.findall(r"\d+", colour)), ["red", "green", "blue"], strict=True))[1]


def test_the_maze(server, repo, cov, page, tmp_path):
    repo.commit({"maze.cpp": SOURCE})
    known = [1337, 0xC0FFEE, 4711]
    fuzz_and_submit(server, repo, tmp_path / "stuck", known)

    # The selectors of the Fuzzing Book, which clicks the first match.
    page.goto("/covmanager")
    page.locator('xpath=//td/a[contains(@href,"/browse")]').first.click()
    page.locator("xpath=//*[contains(text(), 'maze.cpp')]").first.click()
    ran, missed = row(page, "a == 1337"), row(page, "The inner door")
    expect(ran.locator(".line-count")).to_have_text("1,000")
    expect(missed.locator(".line-count")).to_have_text("0")
    assert (strongest_colour(ran), strongest_colour(missed)) == ("green", "red")
    expect(row(page, "c == kKey")).to_contain_text("Wall #1")

    page.get_by_role("link", name="Blockers", exact=True).click()
    first = page.locator(".blocker").first
    for text in ["if (c == kKey)", f"kKey = {KEY:#x}", "Wall", "treasure"]:
        expect(first).to_contain_text(text)
    expect(page.locator(".blocker", has_text="Bottleneck")).to_contain_text(["if (d == 271828)"])
    expect(page.locator(".blocker").last).to_contain_text("if (argc != 5)")
    with page.expect_download() as download:
        page.get_by_role("link", name="Dictionary").click()
    entries = re.findall(r'^blocker_1_\d+="(\d+)"$', download.value.path().read_text(), re.MULTILINE)
    assert entries == [str(KEY)]

    fuzz_and_submit(server, repo, tmp_path / "helped", [*known, int(entries[0])])
    page.goto("/covmanager/")
    for collection in (1, 2):
        page.get_by_label(f"Select collection {collection}").check()
    page.get_by_role("button", name="Compare").click()
    page.get_by_role("link", name="maze.cpp").click()
    gained = page.locator(".source-line.gained .line-number")
    treasure = range(number_of("int treasure"), number_of("return coins") + 1)
    expected = [line for line in treasure if line != number_of("coins +=") + 1]
    expect(gained).to_have_text([*map(str, [*expected, number_of("inner door"), number_of("+= treasure")])])
    expect(page.locator(".source-line.lost")).to_have_count(0)

"""Targets, builds, workers and a bug's life, in the browser."""

import re
import shlex

import pytest
from playwright.sync_api import expect
from support.pages import figure, follow, panel, press, titles
from support.tools import asan_log, crashyard
from support.triage import all_bugs

MARKUP = "<img src=x onerror=alert(1)><blink>"


def push(server, version, product="demo", sanitizer="address"):
    """A build of one empty file, which needs no pieces."""
    binary = {"id": f"binary {version}", "sanitizers": [], "engine": "libfuzzer", "revision": ""}
    targets = [{"name": "fuzz", "binary": binary}]
    files = [{"path": "fuzz", "size": 0, "executable": False, "pieces": []}]
    names = {"product": product, "version": version, "sanitizer": sanitizer}
    return server.post("/builds", **names, targets=targets, files=files)["build"]["id"]


def lease(server):
    worker = {"worker": "w", "machine": "work-1", "product": "demo", "recipe": "make", "thorough": True}
    return server.post("/tasks/leases", **worker)["task"]


def finish(server, task, log="", **outcome):
    server.post(f"/tasks/{task['id']}/result", attempt=task["attempt"], log=log, outcome=outcome)


def reproduce_and_bisect(server, commits):
    """Each path crashes on the first build that it is offered, and came with the next of `commits`."""
    for _ in commits:
        task = lease(server)
        job = task["job"]["reproduce"]
        build, crash = job["builds"][0]["id"], job["cases"][0]["crash"]
        sizes = {"rate": {"runs": 4, "hits": 3}, "bytes": 40, "minimized_bytes": 7}
        finish(server, task, reproduced={"build": build, "target": "fuzz", "crash": crash, **sizes})
    for id in commits:
        commit = {"id": id, "summary": MARKUP, "author": "`demo`", "at": 0}
        found = {"after": "0" * 40, "until": id, "commits": [commit], "more": False, "exact": True}
        finish(server, lease(server), bisected={"range": found, "upper": build})


def submit(server, *stack, version="1"):
    return server.submit(asan_log(*stack), version=version, target="fuzz", testcase=f"{stack} {version}")


def steps(page, progress):
    return page.locator(f".life li.{progress} strong")


def shown(server, bug):
    settings = {"CRASHYARD_SERVER": server.url, "CRASHYARD_TOKEN": server.token}
    return crashyard("bug", "show", bug, env=settings).stdout


def test_empty_pages_say_what_to_run(page):
    page.goto("/fleet/")
    for tab, command in [
        ("Targets", "crashyard fuzz --product P"),
        ("Builds", "crashyard build push --product P out/"),
        ("Workers", "crashyard worker --product P"),
    ]:
        follow(page, tab)
        expect(page.locator(".empty")).to_contain_text(command)


def test_builds_are_paged_filtered_pulled_and_deleted(server, page):
    for number in range(50):
        push(server, f"1.{number}")
    odd = "it's $(odd)"
    push(server, odd, product="other")
    page.goto("/fleet/builds/")
    rows = page.locator("tbody tr")
    expect(rows).to_have_count(50)
    follow(page, "Next page")
    expect(rows).to_have_count(1)
    page.get_by_label("Product").select_option("other")
    expect(page.locator(".pager")).to_have_text("1 build")
    press(page, "Pull")
    words = shlex.split(page.get_by_role("dialog").locator("pre").inner_text())
    assert words[:7] == ["crashyard", "build", "pull", "--product", "other", "--product-version", odd]
    assert words[7:] == ["--sanitizer", "address", "--engine", "libfuzzer", "out/"]
    press(page, "Close")
    press(page, "Delete")
    expect(page.get_by_role("dialog")).to_contain_text(f"address build of other {odd}, with 1 target")
    assert server.get("/builds")["total"] == 51
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_text("No builds here")).to_be_visible()
    assert server.get("/builds")["total"] == 50


def test_only_who_may_push_is_offered_to_delete(server, page, new_page):
    push(server, "1")
    server.add_user("ci")
    theirs = new_page(server, user="ci")
    theirs.goto("/fleet/builds/")
    expect(theirs.locator("tbody button")).to_have_text(["Pull"])
    page.goto("/settings/users/")
    page.get_by_role("row", name=re.compile("^ci")).get_by_role("button", name="Edit").click()
    page.get_by_label("May push builds").check()
    press(page, "Save")
    expect(page.get_by_text("pushes builds", exact=True)).to_be_visible()
    theirs.reload()
    expect(theirs.locator("tbody button")).to_have_text(["Pull", "Delete"])


def test_a_broken_target_shows_what_it_printed(server, page):
    server.post("/targets/health", build=push(server, "1"), target="fuzz", health="broken", detail=MARKUP)
    push(server, "1", sanitizer="coverage")
    page.goto("/fleet/targets/")
    expect(panel(page, "fuzz of demo is broken")).to_contain_text(MARKUP)
    expect(page.locator(".notice")).to_contain_text("The coverage build of demo is not measured")


def test_a_mistyped_corpus_is_no_target_and_can_be_deleted(server, page, tmp_path):
    push(server, "1")
    (inputs := tmp_path / "inputs").mkdir()
    (inputs / "one").write_text("input")
    where = ["--server", server.url, "--token", server.token, "--product", "demo"]
    crashyard("corpus", "push", *where, "--target", "fuzs", inputs, env={"HOME": tmp_path})
    page.goto("/fleet/targets/")
    expect(page.locator("table").first.locator("tbody strong")).to_have_text(["fuzz"])
    page.get_by_role("row", name="fuzs").get_by_role("button", name="Delete").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.locator("tbody strong")).to_have_text(["fuzz"])


def test_a_failed_task_is_reached_from_its_bug_and_has_its_log(server, page):
    push(server, "1")
    submit(server, "decode", "main")
    server.submit(asan_log("other", "start"), version="1", target="fuzz", testcase="other")
    server.settle()
    task = lease(server)
    finish(server, task, log=MARKUP, failed={"reason": "The disk is full"})
    bug = server.get(f"/tasks/{task['id']}")["task"]["bug"]
    finish(server, lease(server), failed={"reason": "Still full"}, log=MARKUP)
    page.goto(f"/bugs/{bug}")
    expect(steps(page, "open")).to_have_text(["Introduced", "Minimised", "Fixed", "Proven"])
    follow(page, "Tasks")
    expect(titles(page)).to_have_text([f"Reproduce and minimise bug {bug}"])
    titles(page).click()
    expect(figure(page, "State")).to_have_text("failed")
    expect(figure(page, "Attempts")).to_have_text("2")
    expect(page.get_by_role("alert")).to_have_text("Still full")
    expect(panel(page, "Log")).to_contain_text(MARKUP)


def test_a_regressed_bug_shows_the_commit_that_brought_it_back(server, page):
    push(server, "1")
    crash = submit(server, "decode", "main")["id"]
    server.settle()
    reproduce_and_bisect(server, ["a" * 40])
    server.post("/bugs/changes", bugs=[1], state="fixed", fixed_in="2")
    mended, broken, task = push(server, "2"), push(server, "3"), lease(server)
    replay = {"crash": crash, "outcome": "reproduces", "runs": 1, "hits": 1}
    path = {"path": task["job"]["check"]["paths"][0]["path"], "target": "fuzz", "build": broken}
    check = {"result": "crashes", "build": "3", "text": "It still shows the bug."}
    finish(server, task, checked={"check": check, "paths": [path | {"replays": [replay]}]})
    commit = {"id": "b" * 40, "summary": "Revert the check of the row length", "author": "demo", "at": 0}
    found = {"after": "c" * 40, "until": commit["id"], "commits": [commit], "more": False, "exact": True}
    finish(server, lease(server), bisected={"range": found, "lower": mended, "upper": broken})
    page.goto("/bugs/1")
    expect(steps(page, "refuted")).to_have_text(["Brought back"])
    expect(panel(page, "Life")).to_contain_text("bbbbbbbbbb by demoRevert the check")
    expect(panel(page, "Versions").first).to_contain_text("Brought back by bbbbbbbbbb, after cccccccccc")


def test_an_open_page_learns_that_an_input_got_through_a_fix_that_nobody_marked(server, page):
    push(server, "1")
    submit(server, "decode", "main")
    server.settle()
    reproduce_and_bisect(server, ["a" * 40])
    page.goto("/bugs/1")
    expect(steps(page, "shown")).to_have_text(["Introduced", "Found", "Minimised"])
    expect(panel(page, "Life")).to_contain_text(f"aaaaaaaaaa by `demo`{MARKUP}")
    expect(panel(page, "Life")).to_contain_text("From 40 to 7 bytes; crashed in 3 of 4 runs")
    expect(panel(page, "Versions").first).to_contain_text("Introduced by aaaaaaaaaa, after 0000000000")

    build, through = push(server, "2"), submit(server, "decode", "main", version="2")["id"]
    task = lease(server)
    path = {"path": task["job"]["check"]["paths"][0]["path"], "target": "fuzz", "build": build, "replays": []}
    check = {"result": "bypassed", "build": "2", "text": "Fuzzing found it again.", "crash": through}
    finish(server, task, checked={"check": check, "paths": [path]})
    expect(steps(page, "refuted")).to_have_text(["Not proven"])
    expect(steps(page, "open")).to_have_text(["Fixed"])
    follow(page, f"crash {through}")
    expect(page).to_have_url(f"/crashmanager/crashes/{through}/")

    text = shown(server, 1)
    assert f"- Introduced: `{'a' * 40}` by `'demo'`: `{MARKUP}`\n" in text
    assert "- Fixed (open): `Not yet`\n- Not proven: `An input got through`\n" in text
    assert f"`Fuzzing found it again.` The input is that of crash {through}." in text


def test_a_path_that_came_with_another_commit_is_offered_as_a_split(server, page):
    push(server, "1")
    for caller in ("from_file", "from_file", "from_socket"):
        submit(server, "decode", caller, "main")
    server.settle()
    reproduce_and_bisect(server, ["a" * 40, "b" * 40])
    assert "Possibly another bug: `decode < from_socket" in shown(server, 1)
    page.goto("/bugs/1")
    expect(page.locator(".apart")).to_contain_text(re.compile("from_socket.*This was introduced by"))
    press(page, "Make it a bug of its own")
    expect(figure(page, "Crashes")).to_have_text("1")
    assert sorted(bug["count"] for bug in all_bugs(server)) == [1, 2]


def test_retention_counts_old_builds(server, new_page):
    for number in range(23):
        push(server, f"1.{number}")
    server.advance_clock(100 * 86_400)
    # They are of one week, unless that ended between two pushes.
    old = server.get("/admin/retention/preview", keep_newest=5)["builds"]
    assert old in (1, 2)
    page = new_page(server)
    page.goto("/settings/retention/")
    page.get_by_label("Newest crashes").fill("5")
    press(page, "Save")
    expect(page.get_by_role("dialog")).to_contain_text(f"{old} old build")
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    server.settle(until=lambda: server.get("/builds")["total"] == 23 - old)


@pytest.mark.sqlite_only
def test_the_demo_has_a_proven_fix_and_coverage_for_a_target(demo, new_page):
    page = new_page(demo, user=None)
    page.request.post("/api/v1/session", data={"username": "demo", "password": "demo"})
    [proven] = [bug for bug in all_bugs(demo) if bug["state"] == "verified"]
    page.goto(f"/bugs/{proven['id']}")
    expect(steps(page, "shown")).to_have_count(5)
    expect(page.locator(".life")).to_contain_text(re.compile("the aspect ratio.*image of zero height"))
    page.goto("/fleet/targets/")
    page.get_by_role("row", name="decode_fuzzer").get_by_role("link").click()
    expect(page).to_have_url("/covmanager/collections/8/browse/")

"""Paths, a bug's life and the settings, in the browser."""

import pytest
from mocks.trackers import GitHub
from playwright.sync_api import expect
from support.pages import figure, follow, press, settle
from support.tools import asan_log
from support.triage import all_bugs, bug


@pytest.fixture
def tracker():
    mock = GitHub()
    yield mock
    mock.close()


def test_a_path_is_split_off_and_made_a_bucket(server, page):
    for caller in ("from_file", "from_file", "from_socket"):
        server.submit(asan_log("decode", caller, "main"))
    server.settle()
    page.goto("/bugs/1")
    page.get_by_label("Select decode ← from_socket").check()
    press(page, "Split off")
    expect(figure(page, "Crashes")).to_have_text("1")
    [split] = [it["id"] for it in all_bugs(server) if it["count"] == 1]
    expect(page).to_have_url(f"/bugs/{split}")
    follow(page, "Make bucket")
    expect(figure(page, "Taken from this bug")).to_have_text("1")
    press(page, "Save")
    expect(page).to_have_url("/crashmanager/signatures/1/")
    expect(page.get_by_label("Breadcrumbs")).to_contain_text(f"Bug {split}")
    assert sorted((it["count"], it["buckets"]) for it in all_bugs(server)) == [(1, [1]), (2, [])]


def test_ignored_frames_are_previewed_and_saved(server, page):
    for top in ("check_a", "check_b"):
        server.submit(asan_log(top, "parse", "main"))
    page.goto("/crashmanager/ignored-frames/")
    settle(page)
    page.get_by_label("Functions and files").fill("check_*")
    expect(figure(page, "Bugs after")).to_have_text("1")
    press(page, "Save and regroup")
    server.settle(until=lambda: len(all_bugs(server)) == 1)
    press(page, "Undo the last change")
    server.settle(until=lambda: len(all_bugs(server)) == 2)


def test_a_tracker_is_added_and_a_bug_filed_fixed_and_seen_again(server, page, tracker):
    server.submit(asan_log("parse", "main"), version="1.0", testcase="input")
    page.goto("/settings/trackers/")
    press(page, "New tracker")
    for label, value in {
        "Name": "hub",
        "Address of its API": tracker.url,
        "Project": tracker.project,
        "Token": tracker.token,
    }.items():
        page.get_by_label(label, exact=True).fill(value)
    press(page, "Add")
    page.get_by_label("labels").fill("fuzzing")
    meanwhile = {"on_regression": "reopen"}
    server.patch("/trackers/1", options=meanwhile, auto_file={"product": "other"})
    press(page, "Save")
    server.settle(until=lambda: server.get("/trackers")[0]["options"] == meanwhile | {"labels": "fuzzing"})
    assert server.get("/trackers")[0]["auto_file"]["product"] == "other"

    page.goto("/bugs/1")
    press(page, "File a bug")
    page.get_by_label("Title").fill("Edited before filing")
    press(page, "File")
    expect(figure(page, "Issue")).to_contain_text("#1")
    assert tracker.issues[1].title == "Edited before filing"
    press(page, "Fixed…")
    page.get_by_label("Fixed in").fill("1.1")
    press(page, "Apply")
    expect(page.get_by_text("Too early to tell")).to_be_visible()

    server.submit(asan_log("parse", "main"), version="1.1")
    page.goto("/inbox/")
    page.locator("tr", has_text="Regression").get_by_role("link").click()
    expect(figure(page, "State")).to_have_text("regressed")
    follow(page, "History")
    page.get_by_label("Add a comment").fill("It is back.")
    press(page, "Comment")
    expect(page.locator(".history")).to_contain_text("It is back.")
    assert bug(server, 1)["state"] == "regressed"


def test_an_admin_adds_a_restricted_user(server, page, new_page):
    for product in ("open", "hidden"):
        server.submit(asan_log(f"in_{product}"), product=product)
    page.goto("/settings/users/")
    press(page, "New user")
    for label, value in {
        "User name": "guest",
        "Password": "a long password",
        "Only these products": "open",
    }.items():
        page.get_by_label(label).fill(value)
    press(page, "Save")
    expect(page.locator("tr", has_text="guest")).to_contain_text("open; all tools")
    page.locator("tr", has_text="guest").get_by_role("button", name="Edit").click()
    page.get_by_label("May push builds").check()
    (id,) = [it["id"] for it in server.get("/admin/users") if it["name"] == "guest"]
    page.get_by_label("Only these products").fill("open, next")
    expect(page.get_by_text("No crash has named “next” yet.")).to_be_visible()
    server.patch(f"/admin/users/{id}", scope={"products": ["open"], "tools": ["fuzzer"]})
    press(page, "Save")
    expect(page.locator("tr", has_text="guest")).to_contain_text("pushes builds")
    (scope,) = [it["scope"] for it in server.get("/admin/users") if it["id"] == id]
    assert (set(scope["products"]), scope["tools"]) == ({"open", "next"}, ["fuzzer"])
    guest = new_page(server, user="guest")
    guest.goto("/")
    expect(guest.locator("main .row-link")).to_have_count(1)
    guest.locator("main .row-link").click()
    expect(figure(guest, "Crashes")).to_have_text("1")
    settle(guest)
    expect(guest.locator("[role=alert]")).to_have_count(0)

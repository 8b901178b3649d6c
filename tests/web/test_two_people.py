"""A page that was opened earlier follows a colleague's work, and never overwrites it."""

import pytest
from playwright.sync_api import expect
from support.pages import figure, follow, freeze, press, settle, titles, toast
from support.tools import asan_log
from support.triage import add_bucket, bug, stack_signature

CALLERS = ["parse_entry", "parse_section", "parse_file", "main"]


@pytest.fixture
def colleague(server):
    """Another user, of a server that has one bug with two paths."""
    for caller in ("from_file", "from_socket"):
        server.submit(asan_log("decode", caller, *CALLERS), version="1.0")
    server.settle()
    return server.add_user("kim")


def test_adding_a_label_sends_nothing_else(server, page, colleague):
    server.post("/bugs/changes", bugs=[1], state="fixed", fixed_in="1.1", add_labels=["old"])
    page.goto("/bugs/1")
    press(page, "Assign, label…")
    colleague.post("/bugs/changes", bugs=[1], assignee="kim", add_labels=["theirs"])
    server.submit(asan_log("decode", "from_file", *CALLERS), version="1.1")
    server.settle(until=lambda: bug(server, 1)["state"] == "regressed")
    page.get_by_label("Labels").fill("mine")
    press(page, "Apply")
    expect(page.get_by_role("dialog")).to_have_count(0)
    now = bug(server, 1)
    assert (now["state"], now["assignee"], now["labels"]) == ("regressed", "kim", ["mine", "theirs"])


def test_a_conflict_is_told_and_keeps_what_was_typed(server, page, colleague):
    page.goto("/bugs/1")
    press(page, "Assign, label…")
    page.get_by_label("Assignee").select_option("admin")
    page.get_by_label("Labels").fill("mine")
    colleague.post("/bugs/changes", bugs=[1], assignee="kim", state="confirmed")
    press(page, "Apply")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_be_visible()
    expect(figure(page, "Assignee")).to_have_text("kim")
    expect(page.get_by_label("Labels")).to_have_value("mine")
    assert bug(server, 1)["labels"] == []

    press(page, "Apply")
    expect(figure(page, "Assignee")).to_have_text("admin")
    expect(figure(page, "State")).to_have_text("confirmed")


def test_a_key_in_an_old_list_does_not_mute_what_was_confirmed_since(server, page, colleague):
    page.goto("/")
    expect(titles(page)).to_have_count(1)
    freeze(page)
    colleague.post("/bugs/changes", bugs=[1], state="confirmed")
    page.keyboard.type("jm")
    expect(toast(page).get_by_role("alert")).to_be_visible()
    expect(page.locator("tbody tr")).to_contain_text("confirmed")
    assert bug(server, 1)["state"] == "confirmed"


def test_the_editor_saves_only_its_changes(server, page, colleague):
    add_bucket(server, "decode", "from_file", *CALLERS)
    page.goto("/crashmanager/signatures/1/edit/")
    page.get_by_label("Description").fill("mine")
    freeze(page)
    colleague.patch("/buckets/1", signature=stack_signature("decode"), frequent=True)
    press(page, "Save")
    expect(figure(page, "Size")).to_have_text("2")
    saved = server.get("/buckets/1")
    assert (saved["description"], saved["frequent"]) == ("mine", True)


def test_a_proposal_for_an_older_signature_is_refused_once(server, page, colleague):
    add_bucket(server, "decode", "from_file", *CALLERS)
    page.goto("/crashmanager/signatures/1/optimize/")
    settle(page)
    theirs = stack_signature("decode", "from_file")
    colleague.patch("/buckets/1", signature=theirs)
    follow(page, "Edit with Changes")
    proposed = page.get_by_role("textbox", name="Signature").input_value()
    press(page, "Save")
    expect(page.locator("form").get_by_role("alert")).to_be_visible()
    assert server.get("/buckets/1")["signature"] == theirs
    settle(page)
    press(page, "Save")
    expect(figure(page, "Size")).to_have_text("2")
    assert server.get("/buckets/1")["signature"] == proposed


def test_an_open_page_keeps_current_and_leaves_the_hands_alone(server, page, colleague):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto("/bugs/1")
    path, comment = page.get_by_label("Select decode ← from_socket"), page.get_by_label("Add a comment")
    path.check()
    comment.fill("Half a")
    scrolled = page.evaluate("() => (scrollTo(0, 60), scrollY)")
    colleague.post("/bugs/changes", bugs=[1], assignee="kim")
    colleague.post("/bugs/1/comments", text="Mine now.")
    server.submit(asan_log("decode", "from_pipe", *CALLERS))
    expect(figure(page, "Assignee")).to_have_text("kim")
    expect(page.locator(".remark")).to_contain_text("Mine now.")
    expect(page.get_by_text("3 paths through the code")).to_be_visible()
    assert page.evaluate("() => scrollY") >= scrolled
    page.keyboard.type(" thought")
    expect(comment).to_have_value("Half a thought")
    expect(path).to_be_checked()
    assert sum(url.endswith("/evidence") for url in asked) == 1

    freeze(page)
    colleague.post("/bugs/changes", bugs=[1], state="confirmed")
    page.evaluate("() => dispatchEvent(new Event('focus'))")
    expect(figure(page, "State")).to_have_text("confirmed")

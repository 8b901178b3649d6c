"""Working together, and the settings that reach outside, in the browser."""

from contextlib import closing

from mocks.http import MockServer
from mocks.trackers import GitHub
from playwright.sync_api import expect
from support.pages import figure, follow, panel, press, settle, toast
from support.server import ADMIN, PASSWORD, crash
from support.tools import asan_log
from support.triage import add_bucket, all_bugs, bug, change

LOG = asan_log("parse", "main")


def confirm(page, label, question):
    expect(page.get_by_role("dialog")).to_contain_text(question)
    page.get_by_role("dialog").get_by_role("button", name=label, exact=True).click()


def test_a_link_to_a_testcase_leads_through_the_login_to_the_file(server, new_page):
    server.submit(LOG, testcase="the input")
    page = new_page(server, user=None)
    page.goto("/crashmanager/crashes/1/download/")
    page.get_by_label("User name").fill(ADMIN)
    page.get_by_label("Password").fill(PASSWORD)
    with page.expect_download() as download:
        press(page, "Log in")
    assert download.value.path().read_text() == "the input"

    server.delete("/crashes/1")
    assert page.goto("/crashmanager/crashes/1/download/").status == 404
    expect(page.get_by_role("heading", name="Not found")).to_be_visible()


def test_the_form_of_a_regressed_bug_says_what_came_before(server, page):
    server.submit(LOG, version="1.5.0")
    change(server, 1, state="fixed", fixed_in="1.6.0")
    server.submit(LOG, version="1.7.0")
    server.settle(until=lambda: bug(server, 1)["state"] == "regressed")
    page.goto("/bugs/1")
    press(page, "Fixed…")
    expect(page.get_by_role("dialog")).to_contain_text("It was marked fixed in 1.6.0, but crashed on 1.7.0.")
    expect(page.get_by_label("Fixed in")).to_have_value("")


def test_a_bugs_form_and_comments(server, page):
    ann, _ = server.add_user("ann"), server.add_user("gone")
    server.submit(LOG)
    change(server, 1, assignee="gone", state="fixed", fixed_in="1.4")
    server.patch("/admin/users/3", disabled=True)
    page.goto("/bugs/1")
    page.get_by_label("Add a comment").fill("Please look, @a")
    press(page, "@ann")
    press(page, "Comment")
    server.settle(until=lambda: "mention" in str(ann.get("/inbox")))
    page.get_by_label("Add a comment").fill("And @gone too")
    press(page, "Comment")
    expect(panel(page, "Comments")).to_contain_text("did not reach @gone")

    press(page, "Assign, label…")
    expect(page.get_by_label("Fixed in")).to_have_value("1.4")
    expect(page.get_by_label("Assignee")).to_have_value("gone")
    page.get_by_label("Labels").fill("x" * 65)
    press(page, "Apply")
    expect(page.get_by_role("alert")).to_have_text("Labels: must have at most 64 characters")
    page.get_by_label("Labels").fill("parser")
    press(page, "Apply")
    expect(toast(page)).to_contain_text("Bug 1 changed")
    assert [bug(server, 1)[name] for name in ("labels", "assignee", "state")] == [["parser"], "gone", "fixed"]


def test_a_restricted_triager_is_offered_only_what_works(server, new_page):
    server.add_user("guest")
    server.patch("/admin/users/2", scope={"products": ["open"]})
    for caller in ("from_file", "from_file", "from_socket"):
        server.submit(asan_log("decode", caller, "main"), product="open")
    for product in ("open", "hidden"):
        server.submit(LOG, product=product)
    shared = add_bucket(server, "parse")["bug"]
    server.settle()
    page, refused = new_page(server, user="guest"), []
    page.on("response", lambda reply: reply.status >= 400 and refused.append(reply.url))

    page.goto(f"/bugs/{shared}")
    expect(panel(page, "Signature")).to_contain_text("parse")
    expect(page.get_by_role("link", name="Optimize").or_(page.get_by_text("Add a signature"))).to_have_count(
        0
    )
    expect(page.get_by_role("button", name="Fixed…")).to_be_visible()
    expect(page.get_by_role("button", name="Mute")).to_have_count(0)
    page.goto("/")
    page.get_by_label("Select all").check()
    expect(page.get_by_role("toolbar").get_by_role("button")).to_have_text(["Confirm", "Change…", ""])
    for address in ("/settings/users/", "/crashmanager/history/"):
        page.goto(address)
        expect(page.locator("main")).to_contain_text("This page is not open to you")
        expect(page.locator("main button")).to_have_count(0)

    page.goto("/bugs/1")
    press(page, "Mute")
    press(page, "Undo")
    expect(toast(page)).to_contain_text("Undone")
    page.get_by_label("Select decode ← from_socket").check()
    page.get_by_role("button", name="Split off").dblclick()
    expect(figure(page, "Crashes")).to_have_text("1")
    follow(page, "Make bucket")
    expect(figure(page, "Taken from this bug")).to_have_text("1")
    press(page, "Save")
    expect(page.get_by_role("link", name="Optimize")).to_be_visible()

    offered = set()
    for address in (
        "/",
        "/overview/",
        "/covmanager/collections/",
        "/crashmanager/signatures/",
        "/crashmanager/crashes/1/",
        "/settings/tokens/",
    ):
        page.goto(address)
        settle(page)
        offered |= set(page.locator("a").evaluate_all("all => all.map(it => it.pathname)"))
    expect(page.locator("tbody tr")).to_contain_text("open; all tools")
    closed = ("/settings/repositories", "/settings/trackers", "/crashmanager/history")
    assert ([it for it in offered if it.startswith(closed)], refused, len(all_bugs(server))) == ([], [], 3)

    admins = new_page(server, viewport={"width": 375, "height": 800})
    admins.goto("/settings/all-tokens/")
    expect(admins.locator("tr", has_text="guest").get_by_text("open; all tools")).to_be_visible()
    expect(admins.get_by_role("button", name="Revoke").first).to_be_in_viewport(ratio=1)


def test_what_deletes_asks_first_and_says_how_much(server, smtp, new_page):
    server.submit_all([crash(LOG)] * 4)
    server.post("/fuzzers", fuzzers=[{"machine": "m", "product": "demo", "tool": "fuzzer"}])
    server.put("/account/email", address="me@example.org")
    page = new_page(server, viewport={"width": 390, "height": 800})
    page.goto("/settings/retention/")
    page.get_by_label("Newest crashes").fill("1")
    press(page, "Save")
    expect(page.get_by_role("dialog")).to_contain_text("delete 2 crashes of 1 bug now")
    assert server.get("/admin/retention")["keep_newest"] is None
    confirm(page, "Delete", "for good")
    expect(page.locator("main")).to_contain_text("This would delete nothing now.")
    press(page, "Save")
    confirm(page, "Turn on", "delete nothing")
    server.settle()
    page.goto("/settings/audit/")
    pruned = page.locator("tr", has_text="pruned 2 crashes of 1 bug")
    expect(pruned.locator("td").first).to_be_visible()

    page.goto("/settings/mail/")
    press(page, "Send a test…")
    page.get_by_label("To", exact=True).fill("me@example.org")
    press(page, "Send")
    expect(toast(page)).to_contain_text("has taken a mail")
    press(page, "Turn e-mail off")
    confirm(page, "Turn e-mail off", "Mail stops for 1 user.")
    server.settle(until=lambda: server.get("/mail-server") is None)

    page.goto("/fleet/1/")
    press(page, "Forget")
    confirm(page, "Forget", "until it reports again")
    expect(page).to_have_url("/fleet/")


def test_trying_a_tracker_or_a_webhook_shows_the_wait_and_the_outcome(server, page):
    with closing(GitHub()) as hub, closing(MockServer()) as receiver:
        server.settle()
        server.post("/trackers", name="t", kind="github", url=hub.url, project=hub.project, token=hub.token)
        page.goto("/settings/trackers/")
        hub.responsive.clear()
        hub.has_access = False
        press(page, "Sync now")
        expect(page.get_by_role("button", name="Syncing…")).to_be_disabled()
        hub.responsive.set()
        expect(page.locator("tbody tr")).to_contain_text("the token has no access")

        server.post("/webhooks", url=f"{receiver.url}/first")
        page.goto("/settings/webhooks/")
        press(page, "New webhook")
        page.get_by_label("Address", exact=True).fill(f"{receiver.url}/second")
        boxes = page.get_by_role("checkbox").all()
        for box in boxes:
            box.uncheck()
        press(page, "Add")
        expect(page.get_by_role("alert")).to_contain_text("at least one")
        boxes[0].check()
        press(page, "Add")
        expect(page.locator("tbody tr")).to_contain_text(["…irst", "…cond"])

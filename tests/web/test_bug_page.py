"""The one page of a bug, and the addresses that lead to it."""

from playwright.sync_api import expect
from support.pages import figure, follow, panel, press, titles, toast
from support.tools import asan_log
from support.triage import add_bucket, bug, stack_signature


def test_one_page_has_paths_buckets_and_comments_under_one_number(server, page):
    for caller in ("from_file", "from_file", "from_socket", "from_pipe"):
        server.submit(asan_log("decode", caller, "main"), product="pixmap")
    server.settle()
    add_bucket(server, "decode", "from_file", bug=1, frequent=True)
    add_bucket(server, "decode", "from_socket", bug=1)
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto("/")
    titles(page).click()
    expect(page).to_have_url("/bugs/1")
    expect(figure(page, "Product")).to_have_text("pixmap")
    expect(figure(page, "Crashes")).to_have_text("4")
    expect(figure(page, "Size")).to_have_text(["2", "1"])
    expect(panel(page, "Signature").first).to_contain_text("frequent")
    expect(page.locator(".path-name strong")).to_have_count(3)
    assert len(set(page.locator(".path-name strong").all_inner_texts())) == 3
    expect(panel(page, "Paths").get_by_role("checkbox")).to_have_count(1)
    expect(page.locator("main")).not_to_contain_text("Group 1")

    page.get_by_label("Add a comment").fill("Seen on the train.")
    press(page, "Comment")
    expect(page.locator(".remark")).to_contain_text("Seen on the train.")
    expect(page.get_by_label("Add a comment")).to_have_value("")

    page.goto("/crashmanager/signatures/2/")
    expect(figure(page, "Size")).to_have_text(["1", "2"])
    expect(page).to_have_url("/crashmanager/signatures/2/")


def test_old_addresses_lead_to_the_bug(server, page):
    first, second = (server.submit(asan_log(top, f"{top}_caller")) for top in ("read_chunk", "write_tag"))
    server.settle()
    server.post(f"/bugs/{second['bug']}/comments", text="Before the merge.")
    bucket = add_bucket(server, "write_tag")["id"]
    server.delete(f"/buckets/{bucket}")
    server.post("/group-merges", bugs=[first["bug"], second["bug"]])
    home = f"/bugs/{bug(server, first['bug'])['id']}"
    merged = second["bug"] if home == f"/bugs/{first['bug']}" else first["bug"]
    for address in (
        f"/bugs/{merged}/",
        f"/crashmanager/bugs/{first['bug']}/",
        f"/crashmanager/groups/{first['group']}/",
        f"/crashmanager/groups/{second['group']}/",
        f"/crashmanager/signatures/{bucket}/",
    ):
        page.goto(f"{address}?tab=history")
        expect(page).to_have_url(f"{home}?tab=history")
    expect(page.locator(".history")).to_contain_text("Before the merge.")
    assert set(page.locator(".history a").all_inner_texts()) == {f"Bug {merged}"}
    for address in ("/bugs/99", "/crashmanager/signatures/99/", "/crashmanager/groups/99/"):
        page.goto(address)
        expect(page.get_by_role("heading", name="Not found")).to_be_visible()


def test_a_change_that_a_merge_has_overtaken_is_not_dropped_in_silence(server, page):
    bugs = [server.submit(asan_log(name, "main"))["bug"] for name in ("decode", "encode")]
    page.goto(f"/bugs/{bugs[1]}")
    press(page, "Fixed…")
    server.post("/group-merges", bugs=bugs)
    press(page, "Apply")
    expect(page.get_by_text("Bug 2 has been merged into bug 1. Your change was not made.")).to_be_visible()
    expect(page).to_have_url("/bugs/1")


def test_confirming_the_open_list_spares_the_fix_of_a_partly_fixed_bug(server, page):
    id = add_bucket(server, "decode")["bug"]
    for product in ("viewer", "editor"):
        server.submit(asan_log("decode", "main"), product=product, version="1.0")
    other = server.submit(asan_log("encode", "main"))["bug"]
    server.post("/bugs/changes", bugs=[id], fixed_in="1.1", product="viewer")
    page.goto("/")
    expect(page.locator("tr", has_text="Partly fixed")).to_have_count(1)
    page.get_by_label("Select all").check()
    press(page, "Confirm")
    expect(page.get_by_text("1 bug changed")).to_be_visible()
    assert [bug(server, it)["state"] for it in (id, other)] == ["fixed", "confirmed"]


def test_a_fix_is_of_one_product(server, page):
    id = add_bucket(server, "decode")["bug"]
    for product in ("viewer", "editor"):
        server.submit(asan_log("decode", "main"), product=product, version="1.0")
    page.goto(f"/bugs/{id}")
    press(page, "Fixed…")
    page.get_by_label("Fixed in").fill("1.1")
    press(page, "Apply")
    expect(page.get_by_role("alert")).to_contain_text("Choose the product")
    page.get_by_role("dialog").get_by_label("Product").select_option("viewer")
    press(page, "Apply")
    fixes = panel(page, "Fixes").locator(".facts > div")
    expect(fixes).to_contain_text(["viewerFixed in 1.1", "editorNot fixed"])

    press(page, "Fixed…")
    page.get_by_role("dialog").get_by_label("Product").select_option("editor")
    page.get_by_label("Fixed in").fill("7.0")
    press(page, "Apply")
    expect(fixes.filter(has_text="editor")).to_contain_text("Fixed in 7.0")
    expect(fixes.filter(has_text="viewer")).to_contain_text("Fixed in 1.1")


def test_reopening_and_undoing_give_back_what_was(server, page):
    server.submit(asan_log("decode", "main"))
    page.goto("/bugs/1")
    press(page, "Mute")
    press(page, "Reopen")
    expect(figure(page, "State")).to_have_text("new")

    press(page, "Assign, label…")
    page.get_by_label("Assignee").select_option("admin")
    page.get_by_label("Labels").fill("codec")
    press(page, "Apply")
    expect(figure(page, "Labels")).to_have_text("codec")
    toast(page).get_by_role("button", name="Undo").click()
    expect(toast(page)).to_have_text("Undone")
    assert (bug(server, 1)["assignee"], bug(server, 1)["labels"]) == (None, [])


def test_drafts_survive_other_tabs_and_pages(server, page):
    server.submit(asan_log("decode", "main"))
    add_bucket(server, "decode", "main")
    page.goto("/bugs/1")
    comment, signature = page.get_by_label("Add a comment"), page.get_by_role("textbox", name="Signature")
    comment.fill("Half a thought")
    follow(page, "Crashes")
    follow(page, "Overview")
    follow(page, "Edit")
    signature.fill(stack_signature("decode"))
    page.go_back()
    expect(comment).to_have_value("Half a thought")
    follow(page, "Edit")
    expect(signature).to_have_value(stack_signature("decode"))
    page.reload()
    expect(signature).to_have_value(stack_signature("decode"))
    press(page, "Cancel")
    follow(page, "Edit")
    expect(signature).to_have_value(stack_signature("decode", "main"))

import json

from playwright.sync_api import expect
from support.pages import figure, follow, press, titles
from support.tools import asan_log


def stack_signature(*names):
    return json.dumps({"symptoms": [{"type": "stackFrames", "functionNames": names}]}, indent=2)


def submit_three(server):
    for top in ("copy_name", "copy_name", "copy_value"):
        server.submit(asan_log(top, "parse_entry", "parse_section", "parse_file", "main"))


def test_the_preview_follows_the_typing(server, page):
    submit_three(server)
    server.post("/buckets", signature=stack_signature("copy_value"), description="values")
    page.goto("/crashmanager/signatures/new/")
    signature = page.get_by_role("textbox", name="Signature")

    signature.fill('{\n  "symptoms": [oops]\n}')
    press(page, "Line 2, column 16")
    assert signature.evaluate("area => area.value.slice(area.selectionStart)").startswith("oops")
    press(page, "Save")
    expect(signature).to_have_attribute("aria-invalid", "true")

    signature.fill(stack_signature("?", "parse_entry"))
    expect(figure(page, "Entering")).to_have_text("2")
    expect(page.get_by_role("listitem")).to_have_text("Bucket 1: values (1 crash)")
    page.get_by_label("Description").fill("names")
    page.get_by_label("Frequent").check()
    press(page, "Save")
    expect(figure(page, "Size")).to_have_text("2")
    expect(page.get_by_role("heading", level=1)).to_have_text("names")
    assert server.get("/buckets/2")["frequent"]


def test_an_edit_and_a_deletion_are_undone_from_the_history(server, page):
    submit_three(server)
    server.post("/buckets", signature=stack_signature("?", "parse_entry"), description="entries")
    page.goto("/crashmanager/signatures/1/")
    follow(page, "Edit")
    page.get_by_role("textbox", name="Signature").fill(stack_signature("copy_name"))
    expect(figure(page, "Leaving")).to_have_text("1")
    press(page, "Save")
    expect(figure(page, "Size")).to_have_text("2")

    follow(page, "History")
    page.get_by_role("button", name="Undo").first.click()
    expect(figure(page, "Size")).to_have_text("3")

    follow(page, "Delete")
    press(page, "Delete")
    expect(page.get_by_text("No signatures yet")).to_be_visible()
    follow(page, "History")
    page.get_by_role("listitem").filter(has_text="deleted").get_by_role("button", name="Undo").click()
    expect(page.get_by_text("Undone", exact=True)).to_be_visible()
    page.get_by_label("Main").get_by_text("Signatures").click()
    expect(titles(page)).to_have_text(["entries"])


def test_a_near_miss_shows_the_difference_and_leads_to_the_editor(server, page):
    submit_three(server)
    server.post(
        "/buckets",
        signature=stack_signature("copy_name", "parse_entry", "parse_section", "parse_file", "main"),
    )
    for address in ("/crashmanager/signatures/1/try/3/", "/crashmanager/crashes/3/"):
        page.goto(address)
        expect(page.get_by_role("heading", name="Nearly matches bucket 1")).to_be_visible()
    expect(page.locator(".diff .removed")).to_contain_text("copy_name")
    follow(page, "Edit with Changes")
    expect(figure(page, "Entering")).to_have_text("1")
    press(page, "Save")
    expect(figure(page, "Size")).to_have_text("3")
    follow(page, "Optimize")
    expect(page.get_by_text("Nothing to gain")).to_be_visible()

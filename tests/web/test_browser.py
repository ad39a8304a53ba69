"""The web page in a real, headless Chromium."""

import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from qcdoc_mem.web import labels
from tests.support import sample
from tests.support.common import WAIT_SECONDS, add, contents, summary, user, web_page

MARKUP = (
    """</textarea></pre>"'><img src=x onerror="document.title='ran'"><script>document.title='ran'</script>{{7*7}}"""
)
expect.set_options(timeout=1_000 * WAIT_SECONDS)


@pytest.fixture(scope="module")
def browser():
    """Start Chromium. If QCDOC_TEST_CHROMIUM names a program that is missing, the tests fail instead of skipping.

    The browser is closed after this module, because Playwright keeps an event loop running.
    """
    program = os.environ.get("QCDOC_TEST_CHROMIUM")
    for name in ("chromium", "chromium-browser", "google-chrome"):
        program = program or shutil.which(name)
    if not program:
        pytest.skip("Chromium was not found; put it on PATH, or name it in QCDOC_TEST_CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser, root, memory, model):
    """Open a page. Any script error, refusal by the security policy or request to elsewhere fails the test."""
    sample.fill(memory, model)
    problems = []
    with web_page("--data-dir", root) as address:
        home = address.partition("?")[0]

        def check_request(request):
            if not request.url.startswith(home):
                problems.append(request.url)

        def visit(path="", **options):
            page = browser.new_page(base_url=home, **options)
            page.on("console", lambda message: problems.append(message.text))
            page.on("pageerror", problems.append)
            page.on("request", check_request)
            page.goto(f"{path}?{address.partition('?')[2]}")
            return page

        yield visit
        close_pages(browser)
    assert problems == []


def close_pages(browser):
    for context in browser.contexts:
        context.close()


def card(page, text):
    return page.get_by_role("article").filter(has_text=text).first


def press(container, name):
    container.get_by_role("button", name=name, exact=True).click()


def test_the_printed_address_lets_one_browser_into_each_of_two_pages(browser, root, opened):
    opened().remember("Keeps bees")
    with web_page("--data-dir", root) as address, web_page("--data-dir", root, "--user", "ada") as other:
        home = address.partition("?")[0]
        page = browser.new_page()
        assert page.goto(home).status == 403
        page.goto(f"data:text/html,<a href='{address}'>Open</a>")  # As from a terminal in a web page.
        page.get_by_role("link").click()
        expect(page.locator(".fact .lead")).to_have_text(["Keeps bees"])
        assert page.url == home
        assert page.evaluate("document.cookie") == ""
        assert page.goto(other).status == 200
        assert page.goto(f"{home}activity").status == 200
        assert browser.new_page().goto(home).status == 403
        close_pages(browser)


def test_search_edit_and_undo_by_keyboard(visit, memory):
    page = visit()
    page.keyboard.press("/")
    page.keyboard.type("sesame\n")
    expect(page.locator(".fact .lead")).to_have_text(["Cannot eat sesame"])
    page.wait_for_load_state()
    page.get_by_role("link", name="History").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(card(page, "sesame").get_by_label("Text")).to_be_focused()
    page.keyboard.press("End")
    page.keyboard.type(" or nuts")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator(".notice")).to_be_focused()
    expect(page.locator(".fact .lead")).to_have_text(["Cannot eat sesame or nuts"])
    assert memory.history()["commits"][0]["actor"] == "web"
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(".fact blockquote")).to_contain_text("I can't eat sesame")
    assert "Cannot eat sesame" in contents(memory)


def test_a_refused_edit_keeps_what_was_typed_and_erasing_takes_two_steps(visit, memory):
    page = visit()
    card(page, "GnuCash").get_by_text("Edit", exact=True).click()
    card(page, "GnuCash").get_by_label("Text").fill("cannot eat sesame")
    press(card(page, "GnuCash"), "Save")
    expect(page.get_by_role("alert")).to_contain_text("already says this")
    expect(card(page, "GnuCash").get_by_label("Text")).to_have_value("cannot eat sesame")
    card(page, "three mornings").get_by_text("Erase…").click()
    assert "mornings" in str(contents(memory))
    press(card(page, "three mornings"), "Erase permanently")
    expect(page.get_by_role("status")).to_contain_text("Erased.")
    assert "mornings" not in str(memory.history())


@pytest.mark.both_stores
def test_undoing_a_conversation_and_approving_an_edit_with_no_script(visit, memory):
    page = visit("activity", java_script_enabled=False)
    card(page, "year-end").get_by_text("Undo the whole conversation").click()
    press(card(page, "year-end"), "Undo it all")
    expect(page.get_by_role("status")).to_contain_text("Undone.")
    expect(page.locator(".event header .tag.warn")).to_have_text(["Undone"])
    assert "GnuCash" not in str(contents(memory))
    assert "spreadsheet" in str(contents(memory))
    page.get_by_role("link", name="Review 1").click()
    page.get_by_text("Edit", exact=True).click()
    page.get_by_label("Text").fill("Has finished one marathon")
    expect(page.get_by_role("button", name="Approve", exact=True)).to_be_hidden()
    press(page, "Save and approve")
    expect(page.get_by_text("Nothing is waiting.")).to_be_visible()
    assert "Has finished one marathon" in contents(memory)


def test_the_picker_and_approving_or_rejecting_as_it_is(visit, opened):
    reviewed_memory = opened(review_categories=["*"], extractor="none")
    proposal = {"add": [add("Keeps bees", "I keep bees"), add("Plays chess", "I play chess")]}
    reviewed_memory.propose([user("I keep bees. I play chess.")], proposal, user_id="bo", agent_name="coach")
    page = visit("review")
    page.get_by_label("User").select_option("bo")
    press(page, "Switch")
    press(card(page, "bees"), "Approve")
    expect(page.get_by_role("status")).to_contain_text("Approved.")
    press(card(page, "chess"), "Reject")
    expect(page.get_by_text("Nothing is waiting.")).to_be_visible()
    page.get_by_role("link", name="Memory", exact=True).click()
    page.get_by_label("Agent").select_option("coach")
    press(page, "Switch")
    expect(page.locator(".fact .lead")).to_have_text(["Keeps bees"])


def test_the_preview_follows_the_question_and_the_budget(visit, memory):
    page = visit("context")
    expect(page.get_by_text("Every fact fits.")).to_be_visible()
    page.get_by_label("Question").fill("bookkeeping")
    page.get_by_role("slider").fill("60")
    expect(page.locator("#given")).to_contain_text("of 60 tokens")
    expected = memory.context("bookkeeping", max_tokens=60)
    assert page.locator(".given").text_content() == expected["context"]
    left_out = page.locator(".left-out .text").all_text_contents()
    assert len(left_out) == expected["omitted"]
    assert "GnuCash" in expected["context"]
    assert left_out
    assert not any(f"\n- {text}" in expected["context"] for text in left_out)


def test_markup_stays_text_on_every_page(visit, memory):
    message = f"I like the tag {MARKUP}"
    memory.remember(MARKUP, user_id=MARKUP)
    proposal = {"add": [add(f"Owns nine boats {MARKUP}", "I like the tag")], "summaries": [summary(message, message)]}
    memory.propose([user(message)], proposal, thread_id=MARKUP, user_id=MARKUP)
    memory.note("p'&", MARKUP, f"**Bold** {MARKUP} ![x](/static/icon.svg)", tags=["<b>"], author="<i>", user_id=MARKUP)
    memory.search(MARKUP[:50], user_id=MARKUP)
    memory.audit()
    page = visit()
    page.get_by_label("User").select_option(MARKUP)
    press(page, "Switch")
    for name in ("Memory", "Activity", "Review", "Context", "Audit", "Notes"):
        page.get_by_role("link", name=re.compile(f"^{name}")).first.click()
        expect(page).to_have_title(f"{name} · qcdoc-mem")
        expect(page.get_by_role("main")).to_contain_text(MARKUP[:50])
        assert page.locator("main :is(img, script, b, i)").count() == 0
    expect(page.locator(".prose strong")).to_have_text("Bold")


@pytest.mark.parametrize(
    ("locale", "scheme", "heading"),
    [("en-GB", "light", "Status"), ("zh-CN", "dark", "状态"), ("zh-TW", "light", "狀態")],
)
def test_every_page_fits_a_phone_in_the_browsers_language_and_colours(visit, memory, locale, scheme, heading):
    memory.remember("x" * 500)
    page = visit(locale=locale, color_scheme=scheme, viewport={"width": 320, "height": 640})
    for name in labels.PAGES:
        page.goto(name)
        assert (name, page.locator("html").evaluate("html => html.scrollWidth")) == (name, 320)
    expect(page.get_by_role("heading", level=1)).to_have_text(heading)
    red = int(re.search(r"\d+", page.locator("body").evaluate("body => getComputedStyle(body).backgroundColor"))[0])
    assert (red < 128) == (scheme == "dark")


def test_a_double_click_deletes_once_and_the_deleted_fact_can_be_erased(visit, memory):
    page = visit()
    card(page, "sesame").get_by_role("button", name="Delete").dblclick()
    expect(page.get_by_role("status")).to_contain_text("Deleted.")
    page.get_by_role("link", name="Activity").click()
    card(page, "sesame").get_by_text("Erase…").click()
    press(card(page, "sesame"), "Erase permanently")
    expect(page.get_by_role("status")).to_contain_text("Erased.")
    assert "sesame" not in str(memory.history())


def test_the_picker_never_shows_one_user_while_the_page_is_anothers(visit, memory):
    memory.remember("Skis", user_id="bo")
    page = visit()
    page.get_by_label("User").select_option("bo")
    page.get_by_label("Search facts").focus()
    expect(page.get_by_label("User")).to_have_value("default")
    page.get_by_label("User").dispatch_event("pointerdown")
    page.get_by_label("User").select_option("bo")
    expect(page.locator(".fact .lead")).to_have_text(["Skis"])

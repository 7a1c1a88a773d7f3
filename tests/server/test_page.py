"""The web page in headless Chromium, against the real Claude."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from termdrive.testing.waiting import until

pytestmark = pytest.mark.linux
expect.set_options(timeout=20_000)


@pytest.fixture
def page(http, claude):
    with sync_playwright() as playwright:
        program = shutil.which("chromium") or shutil.which("google-chrome")
        page = playwright.chromium.launch(executable_path=program).new_page()
        errors, addresses = [], []
        page.on("pageerror", errors.append)
        page.on("request", lambda request: addresses.append(request.url))
        page.goto(http.link)
        page.get_by_role("button", name="api").click()
        yield page
        assert errors == []
        assert all(address.startswith(str(http.base_url)) for address in addresses)


def send(page, text, button="Queue"):
    page.get_by_label("Message").fill(text)
    page.get_by_role("button", name=button).click()
    expect(page.get_by_label("Message")).to_have_value("")


def test_a_message_is_held_behind_a_draft_then_delivered_and_a_permission_answered(
    page, claude, attach, box, model
):
    person = attach(claude)
    person.drafts(claude, "check the lo")
    send(page, "withdrawn")
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#pending li")).to_have_count(0)
    send(page, "[[bash touch ran]]")
    expect(page.get_by_text("a draft in the terminal is blocking delivery")).to_be_visible()
    page.once("dialog", lambda confirmation: confirmation.dismiss())
    page.get_by_role("button", name="Clear composer").click()
    assert claude.status().draft == "check the lo"
    page.once("dialog", lambda confirmation: confirmation.accept())
    page.get_by_role("button", name="Clear composer").click()
    page.get_by_role("button", name="Yes", exact=True).click()
    expect(page.get_by_text("Finished.")).to_be_visible()
    expect(page.get_by_text("Bash: touch ran")).to_be_visible()
    assert (box.project / "ran").exists()
    assert model.prompts == ["[[bash touch ran]]"]
    page.get_by_role("button", name="Detach").click()
    assert person.leaves() == 0


def test_steering_questions_controls_and_the_screen(page, claude, model):
    send(page, "[[hold]]")
    send(page, "[[askmany Checks?|Lint|Types]]", "Steer")
    expect(page.get_by_text("queued in Claude")).to_be_visible()
    model.release()
    page.get_by_label("Types").check()
    page.get_by_role("button", name="Submit").click()
    expect(page.get_by_text("Finished.")).to_be_visible()
    assert '"Types"' in claude.transcript()[-2].output
    page.locator("#mode").select_option("plan")
    page.get_by_role("button", name="Screen").click()
    expect(page.locator("#screen")).to_contain_text("plan mode on")
    page.locator("#model").select_option("More…")
    page.locator("#model").select_option("sonnet")
    until(lambda: claude.status().model == "sonnet")


def test_markup_stays_text_and_a_fork_shows_its_ancestors_page_by_page(page, claude):
    markup = "<img src=x onerror=document.title='ran'><b>bold</b>"
    claude.ask(f"[[say {markup}]]", timeout=30)
    expect(page.get_by_text(markup, exact=True)).to_be_visible()
    assert page.locator("#transcript img, #transcript b").count() == 0
    for n in range(21):
        claude.ask(f"turn {n}", timeout=30)
    expect(page.locator("#transcript li")).to_have_count(44)
    page.get_by_role("button", name="Fork").last.click()
    expect(page.get_by_text("Forked from api")).to_be_visible()
    expect(page.locator("#transcript .inherited")).to_have_count(39)
    page.locator("#transcript").evaluate("list => list.scrollTop = 0")
    expect(page.locator("#transcript .inherited")).to_have_count(44)


def test_a_permission_is_refused_with_a_reason(page, claude, box, model):
    send(page, "[[bash touch ran]]")
    page.get_by_label("Why not").fill("use the makefile")
    page.get_by_role("button", name="Refuse and say why").click()
    until(lambda: "use the makefile" in model.requests[-1].text)
    assert not (box.project / "ran").exists()

"""Sending, starting, forking and ending from the web page, on the real agents."""

import pytest
from playwright.sync_api import expect

import termdrive
from support.browsing import act_on, button, card, composer, entry, in_sheet, send, switch_to
from support.git import commit
from termdrive.testing.waiting import until

pytestmark = pytest.mark.linux


def test_a_message_held_behind_a_draft_is_edited_cancelled_and_freed(page, claude, attach, model):
    person = attach(claude)
    person.drafts(claude, "check the lo")
    for text in ("withdrawn", "frist"):
        send(page, text)
    expect(page.locator("#pending")).to_contain_text("A draft in the terminal is blocking delivery")
    button(page, "Cancel").first.dblclick()
    expect(page.locator("#pending li")).to_have_count(1)
    button(page, "Edit").click()
    page.get_by_label("Its text").fill("first")
    in_sheet(page, "Save").click()
    expect(page.locator("#pending")).to_contain_text("first")
    button(page, "Edit here").click()
    expect(composer(page)).to_have_value("check the lo")
    expect(entry(page, "Noted.")).to_be_visible()
    assert model.prompts == ["first"]
    person.drafts(claude, "unwanted")
    button(page, "Discard").click()
    expect(page.get_by_role("dialog")).to_contain_text("unwanted")
    in_sheet(page, "Discard").click()
    until(lambda: claude.status().draft is None)
    send(page, "[[hold]]")
    send(page, "a steer", "#steer")
    expect(page.get_by_text("Queued in Claude")).to_be_visible()
    button(page, "Session").click()
    in_sheet(page, "Detach its viewers").click()
    assert person.leaves() == 0


@pytest.mark.parametrize(
    ("label", "request_path", "sibling"),
    [("Cancel", "**/messages/*", "Cancel"), ("Edit here", "**/draft", "Discard")],
)
def test_a_button_looks_disabled_while_its_tap_would_be_ignored(
    page, claude, attach, label, request_path, sibling
):
    attach(claude).drafts(claude, "check the lo")
    for text in ("first", "second"):
        claude.send(text)
    expect(button(page, "Cancel")).to_have_count(2)
    unanswered = []
    page.route(request_path, lambda route: unanswered.append(route))
    button(page, label).first.click()
    until(lambda: page.title() and unanswered)  # Playwright calls a handler only within a call.
    expect(button(page, sibling).last).to_be_disabled()
    unanswered[0].abort()
    expect(button(page, sibling).last).to_be_enabled()


def test_interrupt_looks_disabled_while_its_tap_would_be_ignored(page, claude, model):
    claude.send("[[hold]] one")
    model.wait_for("one")
    unanswered = []
    page.route("**/interrupt", lambda route: unanswered.append(route))
    button(page, "Interrupt").click()
    until(lambda: page.title() and unanswered)
    expect(button(page, "Interrupt")).to_be_disabled()
    unanswered[0].abort()
    expect(button(page, "Interrupt")).to_be_enabled()


def test_a_send_over_a_cut_line_loses_no_word_and_goes_once(page, line, model):
    expect(page.locator("#state")).to_have_text("idle")
    line.cut()
    composer(page).fill("only once")
    page.locator("#queue").click()
    expect(page.locator("#failure")).to_have_text("termdrive cannot be reached.")
    expect(composer(page)).to_have_value("only once")
    line.mend()
    expect(page.locator(".banner:visible")).to_have_count(0)
    line.loses_answers = True
    page.locator("#queue").click()
    model.wait_for("only once")
    expect(page.locator("#trouble")).to_contain_text("cannot be reached")  # By silence alone.
    page.locator("#queue").click()
    line.cut()
    line.mend()
    expect(composer(page)).to_have_value("")
    expect(entry(page, "Noted.")).to_be_visible()
    assert model.prompts == ["only once"]


def test_a_session_is_started_stopped_resumed_and_removed(box, tabs, model):
    commit(box.project)
    box.state.mkdir(exist_ok=True)
    profiles = '[profiles.asking]\nmode = "default"\n[profiles.out.env]\nANTHROPIC_AUTH_TOKEN = ""'
    (box.state / "config.toml").write_text(profiles)
    page = tabs("")
    button(page, "New session").click()
    page.get_by_label("Profile").select_option("out")
    expect(page.get_by_text("Claude is not signed in")).to_be_visible()
    page.get_by_label("Profile").select_option("asking")
    expect(page.get_by_text("Claude is signed in")).to_be_visible()
    page.get_by_label("In a worktree").check()
    page.get_by_label("Branch").fill("main")
    page.get_by_label("First prompt").fill("[[bash echo hello > new.txt]]")
    in_sheet(page, "Start").click()
    expect(page.get_by_role("dialog")).to_contain_text("'main' is taken")
    page.get_by_label("Branch").fill("fix")
    in_sheet(page, "Start").click()
    button(card(page, "echo hello"), "Yes").click()
    expect(page.locator("#about")).to_have_text("fix · 160 tokens")
    page.get_by_role("link", name="Diff").click()
    expect(page.locator("#diff .added")).to_have_text("+hello")
    for action, state in (("Stop", "stopped"), (None, "idle"), ("Stop", "stopped"), ("Remove", "")):
        button(page, "Session" if action else "Resume").click()
        for _ in range(2 * bool(action)):
            in_sheet(page, action).click()
        if state:
            expect(page.locator("#state")).to_have_text(state)
    expect(page.get_by_role("dialog")).to_contain_text("worktrees/fix is kept")
    assert termdrive.ls() == []


def test_a_fork_at_a_prompt_has_it_in_the_composer_and_a_title_of_its_own(page, claude, model):
    for text in ("the apple", "the banana"):
        claude.ask(text, timeout=30)
    for strategy, name in (("Native", "project"), ("Replay", "project-2")):
        act_on(page, "the banana", "Fork here")
        expect(page.get_by_label("Native")).to_be_checked()
        page.get_by_label(strategy).check()
        in_sheet(page, "Fork").click()
        expect(page.locator("#name")).to_have_text(name)
        expect(composer(page)).to_have_value("the banana")
        send(page, f"the {strategy} cherry")
        request = model.wait_for(f"{strategy} cherry")
        assert ("the apple" in request.text, "the banana" in request.text) == (True, False)
        switch_to(page, "api")
    assert [(s.title, s.strategy) for s in termdrive.ls()[1:]] == [
        ("api (fork 1)", "native"),
        ("api (fork 2)", "replay"),
    ]


@pytest.mark.parametrize("start", ["codex", "claude-sdk"], indirect=True)
@pytest.mark.full_for("claude-sdk")
def test_a_rollback_brings_the_prompt_back_to_edit(start, tabs, model):
    session, page = start(name="api"), tabs()
    for text in ("the apple", "the banana"):
        session.ask(text, timeout=30)
    act_on(page, "the banana", "Roll back")
    in_sheet(page, "Roll back").click()
    expect(composer(page)).to_have_value("the banana")
    expect(entry(page, "the banana")).to_contain_text("no longer sees")
    until(lambda: session.status().draft is None)
    send(page, "the cherry")
    assert model.wait_for("cherry").prompts == ["the apple", "the cherry"]

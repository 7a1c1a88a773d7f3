"""The web page's cards and controls, in Chromium at a phone's size and on the real agents."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from support.browsing import button, card, composer, entry, hold, in_sheet, send, switch_to
from termdrive import config
from termdrive.testing.waiting import answer, dialog_of, until

pytestmark = pytest.mark.linux


def test_a_card_shows_all_that_is_approved_with_its_buttons_in_reach(page, claude, box, model):
    file, lines = box.project / "a.py", [f"    line_{n} = {n}" for n in range(150)]
    write = {"file_path": str(file), "content": "\n".join(["def f():", *lines])}
    edit = {"file_path": str(file), "old_string": "line_77 = 77", "new_string": "line_77 = 0"}
    command = "; ".join(f"echo word{n}" for n in range(400)) + "; touch ran"
    calls = [f"[[tool {n} {json.dumps(i)}]]" for n, i in (("Write", write), ("Edit", edit))]
    model.on("work", " ".join([*calls, f"[[bash {command}]]"]))
    send(page, "work")
    expect(card(page, "line_149").locator("pre")).to_have_text(write["content"])
    expect(button(page, "Yes")).to_be_in_viewport(ratio=1)
    button(page, "Yes").click()
    expect(card(page, "+line_77 = 0").locator(".removed")).to_have_text("-line_77 = 77")
    button(page, "Yes").click()
    expect(card(page, "word399").locator("pre")).to_have_text(command)
    page.get_by_label("Why not").fill("use the makefile")
    expect(button(page, "Reject")).to_be_in_viewport(ratio=1)
    button(page, "Reject").click()
    until(lambda: "use the makefile" in model.requests[-1].text)
    assert "line_77 = 0" in file.read_text()
    assert not (box.project / "ran").exists()
    expect(composer(page)).to_have_value("")


def test_a_second_tap_or_a_late_one_answers_nothing(page, claude, box):
    send(page, "[[bash touch a]] [[bash touch b]] [[bash touch c]]")
    # Each tap comes in the very frame in which its card appears.
    page.evaluate("""() => {
        window.taps = 0;
        new MutationObserver(() => {
            const yes = document.querySelector("#dialog .choice");
            if (yes) yes.click(), window.taps++;
        }).observe(document.getElementById("dialog"), {childList: true});
    }""")
    card(page, "touch a")
    button(page, "Yes").dblclick()
    card(page, "touch b")
    assert [file.name for file in box.project.iterdir()] == ["a"]
    answer(claude, "once")
    card(page, "touch c")
    assert page.evaluate("taps") >= 2
    assert sorted(file.name for file in box.project.iterdir()) == ["a", "b"]
    assert dialog_of(claude).input["command"] == "touch c"


def test_a_second_tap_on_interrupt_or_resume_does_nothing(page, claude, model):
    asked = []
    page.on("request", lambda request: request.method == "POST" and asked.append(request.url))
    for text in ("[[hold]] one", "[[hold]] two"):
        claude.send(text)
    model.wait_for("one")
    button(page, "Interrupt").dblclick()
    model.wait_for("two")
    claude.stop()
    button(page, "Resume").dblclick()
    expect(page.locator("#state")).not_to_have_text("stopped")
    assert [url.rpartition("/")[2] for url in asked] == ["interrupt", "resume"]
    expect(page.locator("#failure")).to_be_hidden()


@pytest.mark.parametrize("start", ["claude", "claude-sdk"], indirect=True)
def test_a_long_plan_is_shown_whole_and_declined(start, tabs, model):
    session, page = start(name="api", mode="plan"), tabs()
    session.ask("hello", timeout=30)
    plan = Path(re.search(r"at (\S+plans\S+?\.md)", model.requests[-1].text)[1])
    plan.parent.mkdir(exist_ok=True)
    plan.write_text("\n".join(f"{n}. Do **step {n}**" for n in range(1, 61)))
    send(page, "[[plan]]")
    expect(card(page, "step 60").locator("li strong")).to_have_count(60)
    expect(button(page, "Decline the plan")).to_be_in_viewport(ratio=1)
    button(page, "Decline the plan").click()
    status = until(lambda: (now := session.status()).state == "idle" and now)
    assert (status.mode, status.dialog) == ("plan", None)


def test_questions_a_picker_and_words_that_are_never_lost(page, claude, box, attach, model):
    box.start(name="other", host="pty")
    send(page, "[[askmany Checks?|Lint|Types]] [[ask Colour?|Red|Blue]] [[bash touch ran]]")
    card(page, "Go with Types").get_by_label("Types").check()
    button(page, "Submit").click()
    card(page, "Colour?").get_by_label("Your own words").fill("green, please")
    switch_to(page, "other")
    switch_to(page, "api")
    page.reload()
    expect(card(page, "Colour?").get_by_label("Your own words")).to_have_value("green, please")
    button(page, "Submit").click()
    card(page, "touch ran").get_by_label("Why not").fill("not on a Friday")
    assert '\\"Types\\"' in model.requests[-1].text
    assert "green, please" in model.requests[-1].text
    answer(claude, "once")
    expect(composer(page)).to_have_value("not on a Friday")
    claude.wait(30)
    person = attach(claude)
    person.drafts(claude, "/model")
    person.type("\r")
    button(card(page, "Select model"), "Close it").click()
    until(lambda: claude.status().dialog is None)


def test_trust_is_given_and_recorded_in_one_step(box, tabs):
    box.claude_state(projects={})
    box.start(name="api", host="pty")
    page = tabs()
    card(page, "Trust").get_by_label("for every folder").check()
    page.get_by_role("button", name="Yes, I trust").click()
    expect(page.locator("#state")).to_have_text("idle")
    until(lambda: config.load(box.state / "config.toml").trust == "accept")


def test_settings_apply_when_chosen_and_a_laxer_mode_is_confirmed(page, claude, model):
    page.locator("#settings").click()
    expect(page.get_by_role("option", name="sonnet", exact=True)).to_be_attached()
    mode = page.get_by_role("dialog").get_by_label("Mode").last
    mode.press("ArrowDown")
    mode.press("ArrowDown")
    mode.select_option("acceptEdits")
    in_sheet(page, "Apply").click()
    expect(page.get_by_label("let it do more")).to_be_focused()
    assert [event for event in claude.events() if event["type"] == "control"] == []
    page.get_by_label("let it do more").check()
    in_sheet(page, "Apply").click()
    expect(page.locator("#settings")).to_contain_text("acceptEdits")
    send(page, "[[hold]] [[ask Which?|A|B]]")
    model.release()
    card(page, "Which?")
    page.locator("#settings").click()
    mode.select_option("plan")
    in_sheet(page, "Apply").click()
    expect(page.locator("#settings")).to_contain_text("acceptEdits → plan next")


@pytest.mark.parametrize("start", ["codex"], indirect=True)
def test_a_slow_answer_belongs_to_the_session_that_asked(page, start, claude, model):
    codex = start(name="codex")
    release = hold(page, "**/api/messages")
    composer(page).fill("for claude")
    page.locator("#queue").click()
    switch_to(page, "codex")
    composer(page).fill("for codex")
    release()
    expect(composer(page)).to_have_value("for codex")
    switch_to(page, "api")
    expect(entry(page, "Noted.")).to_be_visible()
    expect(composer(page)).to_have_value("")
    assert model.prompts == ["for claude"]

    release = hold(page, "**/api/models")
    page.locator("#settings").click()
    in_sheet(page, "Cancel").click()
    switch_to(page, "codex")
    page.locator("#settings").click()
    release()
    models, (choice, effort) = codex.models(), page.locator("dialog select").all()[:2]
    expect(choice.locator("option")).to_have_text([one.id for one in models])
    for one in (one for one in models if not one.current):
        choice.select_option(one.id)
        expect(effort.locator("option")).to_have_text(["As it is", *one.efforts])

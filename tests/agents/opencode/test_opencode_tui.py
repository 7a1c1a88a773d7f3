"""Faults that come from typing a message into OpenCode's TUI, which termdrive never does."""

import pytest

from termdrive.testing.waiting import dialog_of, said, until

pytestmark = [
    pytest.mark.parametrize("start", ["opencode-v1", "opencode-v2"], indirect=True),
    pytest.mark.full_for("opencode-v1"),
]


def test_a_draft_at_the_home_screen_survives_a_message_and_a_resume(start, attach, box, model):
    session = start(host="tmux")
    until(lambda: session.status().composer == "empty", timeout=60)
    session.ask("earlier words", timeout=60)
    person = attach(session)
    person.sees("earlier words")
    person.type("\x18n")
    person.sees("Ask anything")
    person.drafts(session, "half a thought")
    message = session.send("for the new one")
    message.wait(60)
    assert message.receipt.entry in [entry.id for entry in session.transcript()]
    assert model.requests[-1].prompts == ["for the new one"]
    assert session.stop().draft == "half a thought"
    assert session.resume(box.env).draft == "half a thought"
    session.ask("right after a resume", timeout=60)
    assert said(session)[-1] == model.prompts[-1] == "right after a resume"


def test_an_interrupted_question_leaves_the_tui(start, attach):
    session = start(host="pty")
    until(lambda: session.status().composer == "empty", timeout=60)
    person = attach(session)
    session.send("[[ask Which?|Red|Blue]]")
    person.sees("Go with Blue")
    assert session.interrupt()
    until(lambda: session.status().composer == "empty")


def test_a_question_that_the_person_answers_is_closed_for_scripts(start, attach, cli):
    session = start(name="api", host="pty")
    until(lambda: session.status().composer == "empty", timeout=60)
    person = attach(session)
    message = session.send("[[ask Which?|Red|Blue]]")
    dialog = dialog_of(session, "question")
    person.sees("Go with Blue")
    person.type("2")
    until(lambda: not session.status().dialog)
    assert "is closed" in cli("answer", "api", "Red", "--dialog", dialog.id, code=1).stderr
    message.wait(30)
    assert '"Blue"' in session.transcript()[-2].output


def test_a_person_who_switches_to_plan_is_not_overruled_by_our_mode(start, attach, box):
    session = start(host="pty", mode="acceptEdits")
    until(lambda: session.status().composer == "empty", timeout=60)
    person = attach(session)
    # V1 goes back to the conversation's agent once it has loaded the history.
    session.ask("earlier words", timeout=60)
    person.sees("Noted.")
    person.type("\t" if start.kind == "opencode-v1" else "\x1b[Z")
    person.sees("Plan ·")
    person.drafts(session, "[[write made]]")
    person.type("\r")
    until(lambda: said(session, "assistant")[1:] and session.status().mode == "plan", timeout=60)
    assert not (box.project / "made").exists()

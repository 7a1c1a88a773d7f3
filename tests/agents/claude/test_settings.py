"""The user's own settings, and what could change a message on its way."""

import os
import signal
import threading

import pytest

import termdrive
from support import tools
from support.day import REFUSING_HOOK, bind, both_runtimes
from termdrive.testing.waiting import answer, dialog_of, throughout, until

pytestmark = pytest.mark.full_for(tools.OLDER_CLAUDE)


SANDBOX = {"enabled": True, "enableWeakerNestedSandbox": True}


@pytest.mark.linux
@pytest.mark.parametrize("when", ["before", "meanwhile"])
def test_claudes_sandbox_opens_no_dialog_for_our_hooks(box, version, when):
    if when == "before":
        box.claude_settings(sandbox=SANDBOX)
    session = box.start(host="pty")
    assert session.ask("[[say one]]", timeout=30).text == "one"
    box.claude_settings(sandbox=SANDBOX)
    throughout(lambda: session.status().dialog is None, 3)
    message = session.send("[[ask Which?|A|B]]")
    assert dialog_of(session).tool == "AskUserQuestion"
    answer(session, "A")
    assert message.wait(30).text == "Finished."


@both_runtimes
@pytest.mark.parametrize("rest", ["", "\n\tmore" * 2000], ids=["short", "long"])
def test_a_prompt_that_a_hook_refuses_fails_and_the_next_goes(start, box, model, rest):
    box.claude_settings(hooks={"UserPromptSubmit": [{"hooks": [REFUSING_HOOK]}]})
    session = start()
    refused, following = session.send(f"forbidden{rest}"), session.send("[[say next]]")
    with pytest.raises(termdrive.TurnFailed, match="blocked by hook"):
        refused.wait(30)
    assert following.wait(30).text == "next"
    assert model.prompts == ["[[say next]]"]


def test_a_refused_prompt_is_not_left_in_the_composer_and_a_refused_steer_fails_alone(box, model):
    box.claude_settings(hooks={"UserPromptSubmit": [{"hooks": [REFUSING_HOOK]}]})
    session = box.start(host="pty")
    with pytest.raises(termdrive.TurnFailed):
        session.ask("forbidden", timeout=30)
    until(lambda: session.status().composer == "empty")
    first, steer = session.send("[[hold]] [[say done]]"), session.send("forbidden too", "steer")
    model.release()
    assert first.wait(30).text.endswith("done")
    with pytest.raises(termdrive.TurnFailed, match="blocked by hook"):
        steer.wait(30)


@both_runtimes
def test_a_hook_that_stops_the_turn_fails_it_with_its_reason(start, box):
    hook = {
        "type": "command",
        "command": """echo '{"continue": false, "stopReason": "not today"}'""",
    }
    box.claude_settings(hooks={"UserPromptSubmit": [{"hooks": [hook]}]})
    with pytest.raises(termdrive.TurnFailed, match="not today"):
        start().ask("hello", timeout=30)


@pytest.mark.parametrize("submit", ["ctrl+enter", "Alt+Enter", "ctrl+x ctrl+m", "ctrl+s"])
def test_the_users_own_submit_key_is_used(box, version, model, submit):
    bind(box, Chat={"enter": "chat:newline", submit: "chat:submit", "ctrl+g": None})
    session = box.start(host="pty")
    texts = ["plain", "again", "by\tthe editor"]
    for text in texts:
        assert session.send(text).altered == []
        session.wait(30)
    assert model.prompts == texts


def test_with_no_submit_key_the_cause_is_named_before_any_write(box, model):
    bind(box, Chat={"enter": "chat:newline"})
    session = box.start(host="pty")
    message = session.send("hello")
    assert (message.reason, session.status().composer) == ("unbound_key", "empty")
    assert "keybindings.json" in message.explanation


def test_rebound_keys_interrupt_change_the_mode_and_answer(box, model):
    chat = {"escape": None, "ctrl+q": "chat:cancel", "shift+tab": None, "alt+m": "chat:cycleMode"}
    bind(box, Chat=chat, Select={"down": "select:accept", "enter": None, "up": None})
    session = box.start(host="pty")
    session.send("[[bash touch ran]]")
    answer(session, "reject")
    session.wait(30)
    session.send("[[slow 30]]")
    model.wait_for("slow")
    assert session.interrupt()
    assert session.set(mode="plan")[0].outcome == "applied"
    assert not (box.project / "ran").exists()


def test_an_editor_in_claudes_settings_is_never_opened(box, model):
    box.claude_settings(env={"VISUAL": f"touch {box.project / 'opened'}"})
    message = box.start(host="pty").send("a\tb")
    message.wait(20)
    assert message.altered == ["Claude turned tabs into spaces"]
    assert not (box.project / "opened").exists()


def test_screen_reader_mode_is_named_at_once_and_run_does_without_it(box, version, cli):
    box.env["CLAUDE_AX_SCREEN_READER"] = "1"
    with pytest.raises(termdrive.SessionExited, match="screen reader mode"):
        box.start(host="pty", start_timeout=20)
    assert cli("run", "claude", "hello").stdout == "Noted.\n"


def test_no_marker_brings_back_a_paste_that_the_person_erased(box, version, attach, model):
    session = box.start(host="pty")
    person = attach(session)
    person.type("\x1b[200~" + "secret\n" * 30 + "\x1b[201~")
    marker = until(lambda: session.status().draft)
    person.type("\x15")
    message = session.send(f"what is {marker}?")
    message.wait(30)
    assert "secret" not in model.requests[-1].text
    assert (model.prompts[-1].replace("\\", ""), len(message.altered)) == (f"what is {marker}?", 1)
    assert session.send(f"and {marker}?").altered == []
    session.wait(30)
    assert model.prompts[-1] == f"and {marker}?"


@pytest.mark.posix
def test_a_stall_at_the_first_use_of_the_editor_only_delays(box, model):
    box.env["EDITOR"] = f"touch {box.project / 'opened'}"
    session = box.start(host="pty")
    pid = session.status().pid
    os.kill(pid, signal.SIGSTOP)
    threading.Timer(13, os.kill, [pid, signal.SIGCONT]).start()
    for text in ("a\tb", "c\td"):
        session.ask(text, timeout=40)
    assert model.prompts == ["a\tb", "c\td"]
    assert not (box.project / "opened").exists()

"""A message never lands on a draft, and a draft is the person's work."""

import time

import psutil
import pytest

import termdrive
from termdrive.testing.waiting import said, throughout, until


def test_messages_wait_behind_a_draft_and_go_out_in_order(claude, model, attach, cli):
    person = attach(claude)
    person.drafts(claude, "check the lo")
    held = cli("send", "api", "build done")
    assert "held (foreign_draft)" in held.stdout
    assert "termdrive clear api" in held.stdout
    claude.send("second")
    status = cli("status", "api", "--json").json
    assert (status["composer"], status["draft"]) == ("foreign_draft", "check the lo")
    assert [m["reason"] for m in status["pending"]] == ["foreign_draft"] * 2
    throughout(lambda: model.prompts == [], 0.5)
    person.type("gs")
    person.sees("check the logs")
    person.type("\r")
    claude.wait(30)
    assert model.prompts == said(claude) == ["check the logs", "build done", "second"]


def test_someone_who_has_just_erased_their_draft_gets_two_seconds(claude, model, attach):
    person = attach(claude)
    person.drafts(claude, "oops")
    message = claude.send("waiting")
    erased = time.monotonic()
    person.type("\x15")
    message.wait(30)
    assert model.requests[0].received_at - erased >= 2


@pytest.mark.parametrize("look", ["dark", "light", "light-ansi", "no colour"])
def test_a_suggestion_is_not_a_draft(box, model, attach, look):
    box.env["CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION"] = "true"
    box.env |= {"NO_COLOR": "1"} if look == "no colour" else {}
    box.claude_settings(theme="dark" if look == "no colour" else look)
    session = box.start(host="pty")
    session.ask("one", timeout=30)
    session.ask("two", timeout=30)
    until(lambda: "❯\xa0run the tests" in session.screen())
    assert session.status().composer == "empty"
    session.ask("three", timeout=30)
    assert model.prompts == ["one", "two", "three"]
    attach(session).drafts(session, "run the tests")
    assert session.send("four").reason == "foreign_draft"


def test_a_transcript_that_looks_like_a_dialog_is_not_one(claude):
    claude.ask("2. Shipping", timeout=30)
    claude.ask("[[say Do you want to proceed? Say yes.\\n❯ 1. Yes\\n  2. No]]", timeout=30)
    status = claude.status()
    assert (status.state, status.dialog) == ("idle", None)
    assert claude.send("next").state == "accepted"


def test_a_picker_holds_a_message_until_the_person_closes_it(claude, model, attach):
    person = attach(claude)
    person.type("\x1bp")
    until(lambda: claude.status().dialog)
    message = claude.send("after the picker")
    assert message.reason == "dialog"
    person.type("\x1b")
    until(lambda: not claude.status().dialog)
    claude.wait(30)
    assert model.prompts == ["after the picker"]


def test_a_hold_that_ends_in_silence_is_retried_by_a_timer(claude, model, attach):
    person = attach(claude)
    person.type("\x1b[C")  # It changes nothing on the screen.
    assert claude.ask("still sent", timeout=10).text == "Noted."


def test_cancel_expire_and_a_timeout_withdraw_what_is_held(claude, model, attach, cli):
    person = attach(claude)
    person.drafts(claude, "mine")
    cli("cancel", "api", claude.send("cancelled").id)
    assert cli("send", "api", "now", "--expire", 0, "--json", code=4).json["state"] == "cancelled"
    soon = claude.send("soon", expire=0.2)
    assert "cancelled" in cli("send", "api", "late", "--wait", "--timeout", 0.4, code=4).stderr
    kept = cli("send", "api", "kept", "--wait", "--timeout", 0.1, "--keep", code=4)
    assert "still pending" in kept.stderr
    assert soon.refresh().reason == "expired"
    person.type("\r")
    claude.wait(30)
    assert model.prompts == ["mine", "kept"]


def test_clear_asks_first_and_prints_all_of_the_draft(claude, model, attach, cli):
    long = "\n".join(f"row {n}" for n in range(50))
    attach(claude).type(f"\x1b[200~{long}\x1b[201~")
    until(lambda: claude.status().draft)
    message = claude.send("behind it")
    asked = cli("clear", "api", code=1).stderr
    assert ("--yes" in asked, long in asked) == (True, True)
    assert claude.status().composer == "foreign_draft"
    assert cli("clear", "api", "--yes", "--json").json["discarded"] == long
    message.wait(30)
    assert model.prompts == ["behind it"]


def test_clear_keeps_a_draft_that_has_changed_since_it_was_shown(claude, attach):
    attach(claude).drafts(claude, "one and more")
    with pytest.raises(termdrive.TermdriveError, match="changed"):
        claude.clear("one")
    assert claude.status().draft == "one and more"


def test_a_shell_draft_is_cleared_and_never_run(claude, attach, box):
    person = attach(claude)
    person.type("!")
    person.sees("shell mode")
    person.type("touch ran")
    until(lambda: claude.status().draft == "!touch ran")
    assert claude.clear("!touch ran") == "!touch ran"
    claude.ask("words", timeout=30)
    assert not (box.project / "ran").exists()


def test_stop_prints_the_draft_and_resume_puts_it_back(claude, attach, cli, model):
    attach(claude).drafts(claude, "half a thought")
    claude.send("waiting")
    assert "half a thought" in cli("stop", "api").stdout
    status = cli("resume", "api", "--json").json
    assert (status["composer"], status["draft"]) == ("foreign_draft", "half a thought")
    assert [message["text"] for message in status["pending"]] == ["waiting"]
    assert model.prompts == []


def test_a_draft_outlives_a_killed_runner_unless_it_was_sent(claude, attach, box):
    def after_a_kill():
        psutil.Process(claude.status().runner_pid).kill()
        until(lambda: claude.status().state == "exited")
        return [claude.status().draft, claude.resume(box.env).draft]

    def stored():
        return claude._link.load().memory.shown_draft

    attach(claude).drafts(claude, "half a thought")
    until(stored)
    assert after_a_kill() == ["half a thought"] * 2
    until(stored)
    attach(claude).type("\r")
    until(lambda: said(claude, "assistant"))
    assert after_a_kill() == [None, None]


def test_a_stashed_draft_comes_back_and_is_not_submitted(claude, model, attach):
    person = attach(claude)
    person.drafts(claude, "stashed")
    person.type("\x13")
    until(lambda: claude.status().composer == "empty")
    claude.ask("ours", timeout=30)
    until(lambda: claude.status().draft == "stashed")
    assert claude.send("next").reason == "foreign_draft"
    assert model.prompts == ["ours"]


def test_a_screen_that_blocks_a_message_as_unknown_is_saved(claude, attach, cli):
    claude.ask("hello", timeout=30)
    attach(claude).type("\x0f")
    until(lambda: claude.status().composer == "absent")
    assert claude.send("blocked").state == "held"
    saved = until(lambda: claude.status().unknown_screen)
    assert saved in cli("status", "api").stdout
    assert '"composer": "absent"' in cli("classify", saved).stdout
    assert "not know this dialog" in cli("answer", "api", "1", "--dialog=any", code=1).stderr


def test_once_the_agent_has_exited_a_send_is_an_error(claude, attach, cli, running):
    person = attach(claude)
    person.drafts(claude, "/exit")
    person.type("\r")
    assert person.leaves() == 0
    until(lambda: not running())
    assert "has exited" in cli("send", "api", "touch ran", code=1).stderr
    status = claude.status()
    assert (status.state, status.pending, status.draft) == ("exited", [], None)

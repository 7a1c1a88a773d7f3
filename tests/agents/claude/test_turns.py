"""Steering, interrupting, and knowing when a turn is over."""

import json
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

import termdrive
from termdrive.testing.waiting import dialog_of, said, throughout, until

SUBAGENT = {"description": "side job", "prompt": "subtask", "subagent_type": "general-purpose"}


def test_a_steer_during_a_tool_is_queued_and_then_accepted_with_its_result(box, version, model):
    session = box.start(host="pty", args=["--allowedTools=Bash"])
    model.on("task", "[[bash until test -e go; do sleep 0.1; done]]")
    first = session.send("task")
    until(lambda: any(entry.role == "tool" for entry in session.transcript()))
    steer = session.send("also\tthe docs", when="steer")
    until(lambda: steer.refresh().state == "queued")
    assert len(model.requests) == 1
    (box.project / "go").touch()
    assert steer.wait(30).text == first.wait(30).text
    assert len(model.requests) == 2
    assert model.requests[1].text.count("also\\tthe docs") == 1
    assert said(session) == ["task", "also\tthe docs"]


def test_a_steer_during_text_runs_as_the_next_turn_with_its_own_reply(box, version, model):
    session = box.start(host="pty")
    first = session.send("[[hold]] [[say one]]")
    queued = session.send("[[say three]]")
    steer = session.send("[[say two]]", when="steer")
    assert (queued.reason, steer.state) == ("busy", "queued")
    model.release()
    assert first.wait(30).text.endswith("one")
    assert (steer.wait(30).text, queued.wait(30).text) == ("two", "three")
    assert model.prompts == ["[[hold]] [[say one]]", "[[say two]]", "[[say three]]"]


def test_a_steer_for_another_mode_waits_and_runs_as_a_new_turn(claude, model):
    claude.send("[[hold]]")
    steer = claude.send("think first", when="steer", mode="plan")
    assert (steer.state, steer.reason) == ("held", "busy")
    model.release()
    steer.wait(30)
    assert "lan mode" in model.requests[-1].text
    assert claude.status().mode == "plan"


def test_a_queued_message_that_vanishes_is_never_accepted(claude, model, attach):
    person = attach(claude)
    claude.send("[[hold]]")
    steer = claude.send("pulled back", when="steer")
    assert steer.state == "queued"
    person.type("\x1b[A")
    until(lambda: claude.status().draft)
    person.type("\x15")
    model.release()
    with pytest.raises(termdrive.DeliveryUnknown):
        steer.wait(30)
    assert steer.reason == "dropped"
    assert model.prompts == ["[[hold]]"]


def test_subagents_below_the_composer_do_not_block_a_steer(claude, model):
    model.on("subtask", "[[slow 60]]")
    model.on("delegate", f"[[tool Agent {json.dumps(SUBAGENT)}]] [[hold]]")
    claude.send("delegate")
    until(lambda: "◯ general-purpose" in claude.screen())
    steer = claude.send("[[say steered]]", when="steer")
    assert steer.state == "queued"
    model.release()
    assert steer.wait(30).text == "steered"
    assert said(claude) == ["delegate", "[[say steered]]"]


@pytest.mark.posix
def test_a_turn_that_is_slow_to_show_is_not_taken_for_an_interrupted_one(box, lossy):
    session = box.start(host="pty")
    session.ask("warm", timeout=30)
    (lossy / "stall").write_bytes(b"\x1b[200~[[wait 1]] \x1b[201~\r")
    assert session.ask("[[wait 1]]", timeout=30).text == "Noted."
    assert not (lossy / "stall").exists()


def test_a_persons_escape_ends_the_turn_and_the_queue_moves_on(box, version, attach):
    session = box.start(host="pty")
    person = attach(session)
    first, second = session.send("[[slow 30]]"), session.send("[[say next]]")
    person.sees("Step 2")
    person.type("\x1b")
    with pytest.raises(termdrive.TurnFailed, match="interrupted"):
        first.wait(20)
    assert second.wait(20).text == "next"


@pytest.mark.parametrize("script", ["[[slow 30]]", "[[wait 30]]", "tab\t[[wait 30]]"])
def test_an_interrupting_message_goes_next_and_alone(box, version, model, script):
    session = box.start(host="pty")
    first = session.send(script)
    model.wait_for(script)
    assert session.ask("[[say instead]]", when="interrupt", timeout=20).text == "instead"
    assert model.requests[-1].prompts[-1] == "[[say instead]]"
    assert first.refresh().receipt.outcome == "interrupted"


def test_interrupt_keeps_a_persons_draft(claude, attach, cli):
    person = attach(claude)
    claude.send("[[slow 30]]")
    person.sees("Step 2")
    person.drafts(claude, "my words")
    assert cli("interrupt", "api", "--json").json == {"interrupted": True}
    status = claude.status()
    assert (status.state, status.draft) == ("idle", "my words")
    assert claude.interrupt() is False


def test_interrupt_refuses_the_tool_of_an_open_dialog(claude, box):
    claude.send("[[bash touch ran]]")
    dialog_of(claude, "permission")
    assert claude.ask("[[say fine]]", when="interrupt", timeout=20).text == "fine"
    assert not (box.project / "ran").exists()


@pytest.mark.posix
def test_a_tool_that_an_interrupt_overtakes_blocks_nothing(box, lossy, model):
    session = box.start(host="pty")
    session.send("[[hold]] [[bash touch ran]]")
    model.wait_for("hold")
    (lossy / "late").write_bytes(b"\x1b")
    with ThreadPoolExecutor() as pool:
        interrupting = pool.submit(session.interrupt)
        until(lambda: not (lossy / "late").exists())
        model.release()
        assert interrupting.result()
    assert session.ask("[[say next]]", timeout=20).text == "next"
    assert not (box.project / "ran").exists()


def test_a_timeout_holds_while_a_command_runs(claude, model):
    claude.ask("hello", timeout=30)
    model.on("summary of the conversation", "[[hold]]")
    with ThreadPoolExecutor() as pool:
        pool.submit(claude.compact)
        model.wait_for("summary of the conversation")
        asking = pool.submit(claude.ask, "too late", timeout=0.2)
        wait([asking], 20)
        model.release()
        assert "held (busy), so it is cancelled" in str(asking.exception())


def test_an_api_error_fails_the_turn_and_a_retry_keeps_it_busy(claude, model, cli):
    assert "500" in cli("send", "api", "[[fatal 500]]", "--wait", code=5).stderr
    model.on("flaky", "[[error 500]]")
    message = claude.send("flaky")
    until(lambda: len(model.requests) > 2)
    throughout(lambda: claude.status().state == "busy", 1)
    model.on("flaky", "[[say recovered]]")
    assert message.wait(60).text == "recovered"


def test_a_persons_clear_starts_a_new_conversation_in_the_same_session(claude, model, attach):
    claude.ask("before", timeout=30)
    old = claude.status().conversation
    person = attach(claude)
    person.drafts(claude, "/clear")
    person.type("\r")
    until(lambda: claude.status().conversation != old)
    claude.ask("after", timeout=30)
    assert model.requests[-1].prompts == ["after"]
    assert said(claude) == ["before", "after"]

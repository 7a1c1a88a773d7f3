"""What every agent does in every runtime. Any difference is a declared capability."""

import psutil
import pytest

import termdrive
from support.waiting import answer, dialog_of, said, until

pytestmark = pytest.mark.full_for("acp-v1")


TEXTS = ["tab\tand 🎉\n\n  second line \\ and $HOME", "!ls", "a\u2028b" + "long " * 20_000 + "end"]


def test_messages_arrive_once_as_written_in_order_and_survive_a_resume(start, model, box, running):
    session = start()
    messages = [session.send(text) for text in ["[[slow 0.5]] [[say one]]", *TEXTS]]
    assert messages[0].state == "accepted"
    assert messages[0].wait(60).text.endswith("one")
    assert [message.wait(60).text for message in messages[1:]] == ["Noted."] * 3
    sent = [message.receipt.text for message in messages]
    assert [text.split() for text in said(session)] == [text.split() for text in sent]
    exact = [m.receipt.text for m in messages if not m.altered]
    assert len(exact) >= 3
    assert [prompt for prompt in model.prompts if prompt in exact] == exact
    assert session.send("again", id=messages[0].id).receipt.text == sent[0]
    before = session.transcript()
    session.stop()
    assert running() == []
    assert session.transcript() == before
    session.resume(box.env)
    session.ask("/init stays words", timeout=60)
    assert "/init stays words" in model.requests[-1].prompts[-1]
    assert sent[1] in model.requests[-1].prompts
    assert session.transcript()[:-2] == before


def test_a_permission_is_data_and_holds_messages_until_it_is_answered(start, box, model):
    session = start()
    for choice, runs in (("reject", False), ("once", True)):
        session.send(f"[[bash touch {choice}]]")
        dialog = dialog_of(session, "permission")
        assert (dialog.tool, dialog.input["command"]) == ("Bash", f"touch {choice}")
        assert session.send("behind it").reason == "dialog"
        session.answer(choice, dialog=dialog.id)
        session.wait(60)
        assert (box.project / choice).exists() == runs
        with pytest.raises(termdrive.TermdriveError, match="is closed"):
            session.answer("once", dialog=dialog.id)
    tool = [entry for entry in session.transcript() if entry.role == "tool"][-1]
    assert (tool.text, tool.input["command"], tool.failed) == (
        "Bash: touch once",
        "touch once",
        False,
    )
    assert tool.output is not None
    assert said(session).count("behind it") == 2


def test_an_interrupt_goes_before_a_steer_unless_the_agent_keeps_that(start, box, model):
    session = start(permissions="allow")
    if start.kind == "codex":  # It breaks off a reply to take a steer, so only a tool queues one.
        session.send("[[bash touch begun; sleep 30]]")
        until((box.project / "begun").exists)
    else:
        session.send("[[slow 30]]")
        model.wait_for("slow 30")
    sent = [session.send("the steer", when="steer"), session.send("urgent", when="interrupt")]
    session.wait(20)
    assert [message.refresh().receipt.outcome for message in sent] == ["completed"] * 2
    keeps_it = start.kind.startswith(("claude", "opencode"))
    assert said(session)[1:] == (["the steer", "urgent"] if keeps_it else ["urgent", "the steer"])


def test_an_interrupt_and_an_error_end_the_turn_and_the_queue_moves_on(start, model):
    session = start()
    first = session.send("[[slow 30]]")
    model.wait_for("slow 30")
    assert session.status().state == "busy"
    assert session.ask("[[say instead]]", when="interrupt", timeout=20).text == "instead"
    assert first.refresh().receipt.outcome == "interrupted"
    session.send("[[bash touch ran]]")
    dialog_of(session, "permission")
    assert session.interrupt()
    assert session.wait(20).dialog is None
    with pytest.raises(termdrive.TurnFailed, match="scripted failure"):
        session.ask("[[fatal 400]]", timeout=60)
    assert session.ask("[[say fine]]", timeout=30).text == "fine"
    assert not session.interrupt()


def test_a_steer_joins_the_turn_or_waits_for_it_and_outlives_an_interrupt(start, model):
    session = start()
    steers = "steer" in session.status().capabilities
    for script in ("hold", "slow 30"):
        session.send(f"[[{script}]]")
        model.wait_for(script)
        steer = session.send(f"[[say steered {script}]]", when="steer")
        assert steer.state in (("queued", "accepted") if steers else ("held",))
        (model.release if script == "hold" else session.interrupt)()
        session.wait(30)
        # Codex breaks off its reply for a steer, so the interrupt may find that already taken.
        outcome = steer.refresh().receipt.outcome
        if (start.kind, script, outcome) == ("codex", "slow 30", "interrupted"):
            session.ask("go on", timeout=30)
        else:
            assert steer.wait(30).text == f"steered {script}"
        assert model.requests[-1].text.count(steer.receipt.text) == 1


def test_controls_reach_the_model_and_compaction_returns(start, model):
    session = start()
    session.ask("first", timeout=60)
    agent = session.status().agent
    name, sent = {"claude": ("sonnet",) * 2, "opencode": ("scripted/beta", "beta")}.get(
        agent, ("beta",) * 2
    )
    assert sum(listed.current for listed in session.models()) == 1
    assert session.set(effort="high")[0].outcome in ("applied", "scheduled")
    session.ask("second", timeout=60)
    assert model.requests[-1].effort == "high"
    assert session.set(model=name, force=agent == "codex")[0].outcome in ("applied", "scheduled")
    assert session.set(effort="nosuch")[0].outcome == "unsupported"
    assert session.set(mode="plan")[0].outcome in ("applied", "scheduled")
    session.ask("third", timeout=60)
    assert sent in model.requests[-1].model
    assert session.wait(30).mode == "plan"
    session.compact()
    assert session.ask("[[say after]]", timeout=60).text == "after"


def test_questions_are_answered_where_the_agent_asks_them(start, model):
    session = start()
    if "questions" not in session.status().capabilities:
        session.ask("hello", timeout=60)
        assert start.kind == "acp-v2" or not {"question", "AskUserQuestion"} & {
            *model.requests[0].tools
        }
        return
    message = session.send("[[ask One?|A|B || Two?|C|D]]")
    assert dialog_of(session, "question").title == "One?"
    assert answer(session, "B").dialog.title == "Two?"
    answer(session, text="own words")
    message.wait(30)
    result = next(entry.output for entry in session.transcript() if entry.role == "tool")
    assert '"One?"="B"' in result
    assert '"Two?"="own words"' in result


def test_after_the_runner_is_killed_nothing_is_lost_or_doubled(start, model, box):
    session = start()
    session.ask("first", timeout=60)
    session.send("[[hold]]")
    model.wait_for("hold")
    until(lambda: "[[hold]]" in said(session))
    waiting = session.send("[[say last]]")
    psutil.Process(session.status().runner_pid).kill()
    until(lambda: session.status().state == "exited")
    model.release()
    session.resume(box.env)
    assert waiting.wait(60).text == "last"
    assert said(session) == ["first", "[[hold]]", "[[say last]]"]
    assert model.requests[-1].text.count("[[hold]]") == 1


def test_run_prints_the_reply_and_follows_the_permission_policy(start, cli, box, running):
    agent, runtime = {
        "claude": ("claude", "terminal"),
        "claude-sdk": ("claude", "sdk"),
        "codex": ("codex", "server"),
    }.get(start.kind, ("opencode", "acp" if "acp" in start.kind else "server"))
    run = ["run", agent, "[[bash touch ran]]", "--runtime", runtime, "--permissions"]
    assert "--permissions allow" in cli(*run, "ask", code=3).stderr
    assert not (box.project / "ran").exists()
    assert cli(*run, "allow", "--mode", "default").stdout == "Finished.\n"
    assert (box.project / "ran").exists()
    assert running() == []

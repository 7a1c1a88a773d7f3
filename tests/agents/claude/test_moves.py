"""The conversation is followed to any file and folder, and what the model has lost is marked."""

import psutil
import pytest

import termdrive
from support.day import WORKTREE, both_runtimes, current, enter, make_repository
from termdrive.testing.waiting import said, until


@both_runtimes
def test_a_worktree_is_followed_and_the_conversation_resumes_there(start, box, model):
    make_repository(box.project)
    session = start(permissions="allow")
    assert session.status().branch == "main"
    session.ask(WORKTREE, timeout=30)
    session.ask("inside", timeout=30)
    worktree = box.project / ".claude/worktrees/w"
    until(lambda: session.status().cwd == str(worktree))
    assert session.stop().branch == "worktree-w"
    session.resume(box.env)
    session.ask("[[bash touch here]]", timeout=30)
    assert (
        current(session)
        == model.requests[-1].prompts
        == [WORKTREE, "inside", "[[bash touch here]]"]
    )
    assert (worktree / "here").exists()
    child = session.fork(strategy="native", env=box.env)
    child.ask("in the fork", timeout=30)
    assert (child.status().cwd, model.requests[-1].prompts[1]) == (str(worktree), "inside")


@both_runtimes
def test_killed_in_a_worktrees_turn_its_command_does_not_run_twice(start, box, model):
    make_repository(box.project)
    session = start(permissions="allow")
    log = box.project / "log"
    message = session.send(f"{WORKTREE} [[bash echo ran >> {log}]] [[hold]]")
    until(lambda: log.exists() and len(model.requests) == 3)
    psutil.Process(session.status().runner_pid).kill()
    until(lambda: session.status().state == "exited")
    model.release()
    session.resume(box.env)
    session.ask("next", timeout=30)
    assert (log.read_text(), message.refresh().receipt.outcome) == ("ran\n", "interrupted")
    assert current(session) == model.requests[-1].prompts


@both_runtimes
def test_a_transcript_that_is_gone_is_an_error_with_the_way_on(start, box, model, cli):
    session = start(name="api")
    session.ask("the apple", timeout=30)
    session.stop()
    (transcript,) = box.home.glob(".claude/projects/*/*.jsonl")
    transcript.unlink()
    assert "termdrive fork api --strategy replay" in cli("resume", "api", code=1).stderr
    session.fork(strategy="replay", env=box.env).ask("next", timeout=30)
    assert "the apple" in model.requests[-1].text


def test_a_rewound_prompt_is_historical_and_in_no_fork(box, version, attach, model):
    session = box.start(host="pty")
    person = attach(session)
    for text in ("the apple", "the banana"):
        session.ask(text, timeout=30)
    enter(person, session, "/rewind")
    for key, shows in (
        ("", "(current)"),
        ("\x1b[A", "❯ the banana\n    No code"),
        ("\r", "Restore conv"),
    ):
        person.type(key)
        person.sees(shows)
    until(lambda: session.status().dialog and "Never mind" in session.status().dialog.options)
    person.type("\r")
    until(lambda: session.status().draft == "the banana")
    assert current(session) == ["the apple"]
    for strategy in ("replay", "native"):
        with session.fork(strategy=strategy, env=box.env) as child:
            child.ask("next", timeout=30)
            assert [model.requests[-1].text.count(w) for w in ("the apple", "the banana")] == [1, 0]
    session.clear("the banana")
    session.ask("the cherry", timeout=30)
    session.stop()
    session.resume(box.env)
    assert current(session) == ["the apple", "the cherry"]
    assert said(session) == ["the apple", "the banana", "the cherry"]


def test_after_clear_and_resume_only_the_resumed_conversation_is_current(
    claude, box, attach, model
):
    person = attach(claude)
    apple = claude.send("the apple")
    apple.wait(30)
    claude.ask("the pear", timeout=30)
    first = claude.status().conversation
    enter(person, claude, "/clear")
    until(lambda: claude.status().conversation != first)
    claude.ask("the banana", timeout=30)
    assert current(claude) == ["the banana"]
    pear = next(entry for entry in claude.transcript() if entry.text == "the pear")
    with claude.fork(pear.id, "replay", env=box.env) as child:
        assert current(child) == ["the apple"]
    enter(person, claude, f"/resume {first}")
    until(lambda: claude.status().conversation == first)
    claude.ask("the cherry", timeout=30)
    assert current(claude) == model.requests[-1].prompts == ["the apple", "the pear", "the cherry"]
    claude.fork(strategy="replay", env=box.env).ask("next", timeout=30)
    assert [word in model.requests[-1].text for word in ("the apple", "the banana")] == [
        True,
        False,
    ]


def test_a_prompt_that_is_interrupted_before_any_output_is_withdrawn(box, version, model):
    session = box.start(host="pty")
    session.ask("first", timeout=30)
    session.send("[[wait 20]]")
    model.wait_for("wait 20")
    assert session.interrupt()
    assert current(session) == ["first"]
    assert "withdrawn" in said(session, "notice")[-1]
    session.ask("next", timeout=30)
    assert current(session) == model.requests[-1].prompts == ["first", "next"]


@both_runtimes
@pytest.mark.parametrize("name", ["long-" * 45, "caf\u00e9 \U0001f389"], ids=["long", "emoji"])
def test_a_native_fork_works_in_any_folder(start, box, model, name):
    (folder := box.project / name).mkdir()
    parent = start(cwd=folder)
    parent.ask("the apple", timeout=30)
    child = parent.fork(strategy="native", env=box.env)
    child.ask("the banana", timeout=30)
    child.stop()
    child.resume(box.env)
    child.ask("next", timeout=30)
    assert current(child) == model.requests[-1].prompts == ["the apple", "the banana", "next"]


def test_a_session_that_said_nothing_since_clear_resumes(claude, box):
    claude.ask("before", timeout=30)
    claude.command("clear")
    claude.stop()
    assert claude.resume(box.env).state is termdrive.State.IDLE

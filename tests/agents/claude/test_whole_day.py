"""A subscriber's whole day, with a person attached and a script sending."""

import re
from pathlib import Path

import psutil
import pytest

import termdrive
from support.day import REFUSING_HOOK, WORKTREE, current, enter, make_repository
from termdrive.testing.waiting import answer, dialog_of, said, throughout, until


@pytest.mark.posix
@pytest.mark.timeout(480)  # Claude itself takes up to two minutes to go on after a limit.
def test_every_message_reaches_the_main_conversation_once_and_gets_its_own_reply(
    box, model, attach
):
    box.subscribe()
    box.claude_settings(hooks={"UserPromptSubmit": [{"hooks": [REFUSING_HOOK]}]})
    make_repository(box.project)
    session = box.start(host="tmux", mode="plan", args=["--allowedTools=EnterWorktree"])
    person, expected = attach(session), []

    def send(text):
        expected.append(text)
        return session.send(text)

    def types(text):
        expected.append(text)
        enter(person, session, text)

    # A plan is approved, which also names the session.
    assert send("[[say planning]]").wait(30).text == "planning"
    plan = Path(re.search(r"at (\S+plans\S+?\.md)", model.requests[-1].text)[1])
    plan.parent.mkdir(exist_ok=True)
    plan.write_text("# Tidy the schema\n\n1. Read it\n2. Tidy it")
    approved = send("[[plan]] [[bash touch begun]] [[say approved]]")
    options = dialog_of(session, "plan").options
    answer(session, next(label for label in options if "manually" in label or label == "Yes"))
    answer(session, "once", kind="permission")
    assert approved.wait(30).text == "approved"

    # Subagents work, while the person and the script go on.
    delegated = send(
        "[[agent ((hold)) ((say surveyed))]] [[and]] [[agent ((say quick))]] [[say off]]"
    )
    until(
        lambda: "Heard: quick" in said(session, "assistant") or "off" in said(session, "assistant")
    )
    until(lambda: len(session.status().background) == 1)
    person.drafts(session, "by hand")
    expected.append("by hand")
    behind = send("[[say behind the draft]]")
    assert behind.reason == "foreign_draft"
    person.type("\r")
    assert behind.wait(30).text == "behind the draft"
    model.release()
    assert delegated.wait(30).text.endswith("surveyed")

    # Claude enters a worktree, and a hook refuses a prompt.
    assert send(f"{WORKTREE} [[say moved]]").wait(30).text == "moved"
    refused, following = session.send("forbidden"), send("[[say allowed]]")
    with pytest.raises(termdrive.TurnFailed, match="blocked by hook"):
        refused.wait(30)
    assert following.wait(30).text == "allowed"
    assert current(session) == model.requests[-1].prompts == expected

    # The context is compacted.
    session.compact()
    compacted = len(expected)
    types("after the compaction")
    until(lambda: "after the compaction" in said(session))

    # A limit comes and goes. Claude takes up the broken work first, and only once.
    broken = send("[[limit 5]] [[bash echo once >> log]] [[say continued]]")
    held = [send(f"[[say after {n}]]") for n in range(2)]
    with pytest.raises(termdrive.TurnFailed, match="limit"):
        broken.wait(30)
    throughout(lambda: held[0].refresh().reason == "usage_limit", 7)
    until(lambda: session.status().dialog, timeout=240, every=0.5)
    answer(session, "once", kind="permission")
    assert [message.wait(60).text for message in held] == ["after 0", "after 1"]
    assert (Path(session.status().cwd) / "log").read_text() == "once\n"

    # The runner is killed with a draft and a message waiting, and resumed.
    person.drafts(session, "unfinished")
    expected.append("unfinished")
    last = send("[[say the last]]")
    until(lambda: session._link.load().memory.shown_draft)
    psutil.Process(session.status().runner_pid).kill()
    until(lambda: session.status().state == "exited")
    status = session.resume(box.env)
    assert (status.draft, status.branch) == ("unfinished", "worktree-w")
    attach(session).type("\r")
    assert last.wait(60).text == "the last"

    assert current(session) == said(session) == expected
    seen = [prompt.strip() for prompt in model.requests[-1].prompts]
    assert seen[-len(expected[compacted:]) :] == expected[compacted:]
    by_subagents = "".join(request.text for request in model.requests if request.by_subagent)
    assert not [text for text in expected if text in by_subagents]

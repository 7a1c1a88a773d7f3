"""Waiting for several sessions, hearing of all, and fetching replies."""

import asyncio
import json
import os
import signal
import subprocess
from contextlib import contextmanager

import pytest

import termdrive
from termdrive import State, aio
from termdrive.testing.person import TERMDRIVE
from termdrive.testing.waiting import answer, dialog_of, until

pytestmark = pytest.mark.posix


@contextmanager
def lines_of(box, *arguments):
    argv = [*TERMDRIVE, *arguments]
    with subprocess.Popen(argv, env=box.env, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout
        finally:
            process.terminate()


def test_wait_takes_several_and_any_gives_the_first(box, cli, model):
    slow, asking = (box.start(name=name, host="pty") for name in ("slow", "asking"))
    held = slow.send("[[hold]] [[say at last]]")
    assert "slow" in cli("wait", "slow", "asking", "--timeout", "0.5", code=4).stderr
    assert cli("wait", "slow", "asking", "--any").stdout == "asking\n"
    assert "no reply yet" in cli("reply", "slow", held.id, code=1).stderr
    with pytest.raises(termdrive.TimedOut):
        termdrive.wait_any([slow], timeout=0)

    os.kill(runner := slow.status().runner_pid, signal.SIGSTOP)
    asking.send("[[wait 0.5]] [[bash touch ran]] [[say ran it]]")
    assert termdrive.wait_any([slow, asking], timeout=20) is asking
    os.kill(runner, signal.SIGCONT)
    ready = cli("wait", "slow", "asking", "--any", "--json", code=3).json
    assert (ready["name"], ready["dialog"]["tool"]) == ("asking", "Bash")
    assert "asking: A dialog" in cli("wait", "slow", "asking", code=3).stderr
    answer(asking, "once")
    assert cli("reply", "asking", "--wait").stdout == "ran it\n"

    asking.send("[[fatal 400]]")
    model.release()
    statuses = cli("wait", "slow", "asking", "--json", code=5).json
    assert [status["last_outcome"] for status in statuses] == ["completed", "failed"]
    cli("reply", "asking", code=5)
    cli("stop", "slow", "nosuch", code=1)
    assert slow.status().state is State.IDLE
    assert [status["state"] for status in cli("stop", "--all", "--json").json] == ["exited"] * 2
    assert cli("wait", "slow", "--any", "--json", code=1).json["state"] == "exited"
    assert cli("reply", "slow", held.id, "--json").json["usage"]["output_tokens"] == 30
    assert len(cli("rm", "--exited", "--json").json) == 2
    cli("rm", code=2)


def test_on_dialog_answers_as_it_goes_and_reply_finds_a_persons_turn(claude, box, attach, model):
    answers = iter(["once", ["once"], {"text": "neither"}, None])
    script = "[[bash touch a]] [[bash touch b]] [[ask Which?|A|B]] [[bash touch c]]"
    with pytest.raises(termdrive.NeedsInput) as asking:
        claude.ask(script, timeout=60, on_dialog=lambda dialog: next(answers))
    assert asking.value.dialog.input["command"] == "touch c"
    assert sorted(file.name for file in box.project.iterdir()) == ["a", "b"]
    assert "neither" in model.requests[-1].text

    async def go_on():
        async def allow(dialog):
            return "once"

        message = await (await aio.connect("api")).message(asking.value.data["id"])
        return await message.wait(30, on_dialog=allow)

    assert asyncio.run(go_on()).usage.output_tokens == 30 * len(model.requests)
    person = attach(claude)
    for prompt, last in (("[[say typed]]", "typed"), ("[[say so far]] [[hold]]", "typed")):
        person.drafts(claude, prompt)
        person.type("\r")
        model.wait_for(prompt)
        until(lambda: claude.reply().text == last)


def test_a_held_message_is_edited_in_its_place(claude, model):
    running = claude.send("[[hold]]")
    first, second = claude.send("frist"), claude.send("secnod")
    first.edit("first")
    with pytest.raises(termdrive.TermdriveError, match="cannot be edited"):
        running.edit("too late")
    claude.stop()
    second.edit("second")
    assert [message.text for message in claude.status().pending] == ["first", "second"]


def test_one_stream_takes_in_sessions_that_start_later_and_their_deaths(box, claude):
    def until_event(lines, **wanted):
        return next(e for e in map(json.loads, lines) if wanted.items() <= e.items())

    claude.ask("[[say before]]", timeout=30)
    with (
        lines_of(box, "events", "--all", "--follow") as events,
        lines_of(box, "transcript", "api", "--follow") as transcript,
    ):
        until_event(events, name="api", seq=1)
        assert "  before\n" in transcript
        later = box.start(name="later", host="pty")
        later.send("[[bash touch ran]]")
        assert until_event(events, name="later", type="dialog")["dialog"]["tool"] == "Bash"
        os.kill(later.status().runner_pid, signal.SIGKILL)
        until_event(events, name="later", state="exited")
        claude.ask("[[say after]]", timeout=30)
        claude.stop()
        assert transcript.read().count("  after\n") == 1
    everything = list(termdrive.events())
    assert [e["seq"] for e in everything if e["name"] == "api"] == [
        e["seq"] for e in claude.events()
    ]


def test_a_watch_hears_of_a_draft_a_stall_a_removal_and_a_name_used_again(box, claude, attach):
    def hears(condition):
        until(lambda: watch.changes(1) is not None and condition(watch.statuses.get("api")))

    with termdrive.watch() as watch:
        assert watch.changes()["api"].state is State.IDLE
        assert watch.changes(0.2) == {}
        attach(claude).drafts(claude, "half")
        hears(lambda status: status.draft == "half")
        os.kill(runner := claude.status().runner_pid, signal.SIGSTOP)
        hears(lambda status: "does not answer" in (status.error or ""))
        os.kill(runner, signal.SIGCONT)
        hears(lambda status: (status.state, status.error) == (State.IDLE, None))
        claude.remove(force=True)
        hears(lambda status: status is None)
        box.start(name="api", host="pty").send("[[bash touch ran]]")
        hears(lambda status: status and status.dialog == dialog_of(termdrive.connect("api")))
    assert list((box.state / "state/bells").iterdir()) == []

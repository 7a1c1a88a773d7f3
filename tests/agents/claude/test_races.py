"""Keys that meet a dialog, and processes that die at random moments."""

import random
import threading
import time

import psutil
import pytest

import termdrive
from support import tools
from termdrive.testing.waiting import dialog_of, said, until

pytestmark = [pytest.mark.timeout(1500), pytest.mark.full_for(tools.OLDER_CLAUDE)]


@pytest.mark.parametrize("action", ["steer", "mode"])
def test_nothing_timed_to_meet_a_permission_dialog_approves_its_tool(
    box, version, model, rounds, action
):
    chance = random.Random(2)
    session = box.start(host="pty")
    early = 0
    for n in range(rounds(6, 100)):
        # acceptEdits lies between default and plan, and Shift+Tab in this dialog would approve.
        tool = f"write {box.project / 'ran'}" if action == "mode" else "bash touch ran"
        model.on(f"task {n};", f"[[{'wait 0.4' if n else 'hold'}]] [[{tool}]]")
        session.send(f"task {n};")
        opens_at = model.wait_for(f"task {n};").received_at + 0.45
        if n:
            time.sleep(max(0, opens_at + chance.uniform(-0.2, 0.1) - time.monotonic()))
        if action == "steer":
            early += session.send(f"1 yes {n}" + "\t." * (n % 2), when="steer").state != "held"
        else:
            early += session.set(mode="plan")[0].outcome == "applied"
        model.release()  # So the first round surely comes before its dialog.
        until(lambda: session.status().state != "busy")
        if session.status().dialog:
            session.answer("reject", dialog=dialog_of(session).id)
        session.wait(30)
        assert not (box.project / "ran").exists()
        session.set(mode="default")
        assert session.wait(30).mode == "default"
    assert early
    print(f"{early} went before the dialog, and the rest after it")


@pytest.mark.posix
def test_kill_9_at_any_moment_loses_and_doubles_nothing(box, model, rounds):
    chance = random.Random(3)
    session = box.start(host="tmux")
    texts = []
    for n in range(rounds(9, 100)):
        status = session.status()
        runner = psutil.Process(status.runner_pid)
        victim = [runner, psutil.Process(status.pid), runner.parent()][n % 3]
        session.send(f"gate {n} [[wait 0.1]]")
        texts += [f"gate {n} [[wait 0.1]]", f"plain {n}", f"by\teditor {n}"]
        for text in texts[-2:]:
            session.send(text)
        time.sleep(chance.uniform(0, 0.5))
        victim.kill()
        until(lambda: session.status().state == "exited")
        session.resume(box.env)
        status = session.wait(60)
        assert (status.pending, status.draft) == ([], None)
        assert said(session) == texts
    session.ask("last", timeout=30)
    heard = "".join(model.requests[-1].prompts)
    assert [
        heard.count(text + "\n") + model.requests[-1].prompts.count(text) for text in texts
    ] == [1] * len(texts)


@pytest.mark.posix
def test_a_runner_killed_between_writing_and_enter_leaves_one_clean_prompt(box, lossy, model, cli):
    session = box.start(name="api", host="pty")
    runner = psutil.Process(session.status().runner_pid)
    (lossy / "drop").write_bytes(b"\r")
    sender = threading.Thread(target=cli, args=["send", "api", "only once"], kwargs={"code": 1})
    sender.start()
    until(lambda: not (lossy / "drop").exists())
    runner.kill()
    sender.join()
    assert "Was pending" in cli("resume", "api").stderr
    session.wait(30)
    assert model.prompts == ["only once"]


def test_a_send_straight_after_resuming_a_long_conversation_arrives_once(claude, box, model):
    for _ in range(5):
        claude.ask("[[lines 2000]]", timeout=60)
    claude.stop()
    claude.resume(box.env)
    claude.ask("at once", timeout=60)
    assert model.prompts[5:] == ["at once"]
    numbers = [event["seq"] for event in claude.events()]
    assert numbers == list(range(1, len(numbers) + 1))


@pytest.mark.linux
def test_a_full_disk_refuses_the_send_and_leaves_the_terminal_usable(claude, attach, model):
    person = attach(claude)
    runner = psutil.Process(claude.status().runner_pid)
    unlimited = psutil.RLIM_INFINITY
    runner.rlimit(psutil.RLIMIT_FSIZE, (1, unlimited))  # Every write of the runner's now fails.
    with pytest.raises(termdrive.TermdriveError, match="free space"):
        claude.send("refused")
    person.drafts(claude, "[[say still here]]")
    person.type("\r")
    person.sees("● still here")
    runner.rlimit(psutil.RLIMIT_FSIZE, (unlimited, unlimited))
    claude.ask("afterwards", timeout=30)
    assert said(claude) == model.prompts == ["[[say still here]]", "afterwards"]

"""A Claude that was already running in the user's own tmux."""

import random
import shlex
import subprocess
import threading
import time
from contextlib import suppress

import psutil
import pytest

import termdrive
from support.day import current
from termdrive.hosts import processes
from termdrive.hosts.pane import QUIET_SECONDS
from termdrive.testing.waiting import answer, dialog_of, said, throughout, until

pytestmark = [
    pytest.mark.posix,
    pytest.mark.full_for("tmux-3.6a"),
    pytest.mark.parametrize("host", ["tmux", "tmux-3.6a"], indirect=True),
]


@pytest.fixture
def tmux(request, box, host, running):
    """With Claude in pane %0: started by a script, alone, or at a shell's prompt."""

    def tmux(*arguments):
        argv = ["tmux", "-u", "-S", str(box.home / "own"), *arguments]
        return subprocess.check_output(argv, env=box.env, cwd=box.project, text=True)

    claude = shlex.join([box.env["TERMDRIVE_CLAUDE_PATH"], "--permission-mode=default"])
    how = getattr(request, "param", "script")
    command = {"script": f"{claude}; sh", "alone": f"exec {claude}", "prompt": "sh -i"}[how]
    tmux("new-session", "-d", "-x", "100", "-y", "30", command)
    if how == "prompt":
        tmux(
            "send-keys", f"{claude} --allowedTools Read Glob --name job 'the first prompt'", "Enter"
        )
    until(lambda: "❯\xa0" in tmux("capture-pane", "-p") and list(box.home.glob(".claude/ses*/*")))
    yield tmux
    for status in termdrive.ls():
        termdrive.connect(status.name).stop()
    with suppress(subprocess.CalledProcessError):  # It ends with its last pane.
        tmux("kill-server")
    processes.end(running())  # Its agents view leaves a service behind.


@pytest.fixture
def adopted(box, tmux, cli):
    status = cli("adopt", "%0", "--socket", box.home / "own", "--name", "api", "--json").json
    assert (status["runtime"], status["terminal"]["pane"]) == ("adopted", "%0")
    return termdrive.connect("api")


def test_it_takes_messages_and_answers_and_stop_leaves_claude_running(adopted, model, box, tmux):
    assert adopted.ask("[[say hello]]", timeout=30).text == "hello"
    long = "\n".join(f"row {n} of the task" for n in range(30))
    adopted.ask(long, timeout=30)
    message = adopted.send("[[bash touch ran]]")
    dialog_of(adopted, "permission")
    assert adopted.send("later", when="steer").reason == "dialog"
    answer(adopted, "once")
    assert message.wait(30).text == "Finished."
    pid = adopted.wait(30).pid
    assert model.prompts == said(adopted) == ["[[say hello]]", long, "[[bash touch ran]]", "later"]
    adopted.stop()
    assert psutil.pid_exists(pid)
    assert tmux("list-buffers") == ""


def test_a_draft_typing_and_copy_mode_each_hold_a_message(adopted, model, box, tmux, terminal):
    person = terminal("tmux", "-u", "-S", str(box.home / "own"), "attach")
    person.sees("❯")
    person.drafts(adopted, "mine")
    message = adopted.send("ours")
    assert message.reason == "foreign_draft"
    person.type("\r")
    until(lambda: message.refresh().reason == "typing")
    tmux("copy-mode")
    throughout(lambda: message.refresh().state == "held", 5)
    tmux("send-keys", "-X", "cancel")
    message.wait(30)
    assert model.prompts == ["mine", "ours"]


def test_once_claude_has_left_its_shell_gets_nothing(adopted, tmux, cli, box):
    assert "already" in cli("adopt", "%0", "--socket", box.home / "own", code=1).stderr
    assert "%9" in cli("adopt", "%9", "--socket", box.home / "own", code=1).stderr
    psutil.Process(adopted.status().pid).kill()
    until(lambda: adopted.status().state == "exited")
    assert "has exited" in cli("send", "api", "touch ran", code=1).stderr
    assert "touch" not in tmux("capture-pane", "-p")
    assert "No Claude" in cli("adopt", "%0", "--socket", box.home / "own", code=1).stderr


@pytest.fixture
def person(box, tmux, terminal):
    person = terminal("tmux", "-u", "-S", str(box.home / "own"), "attach")
    person.sees("❯")
    return person


def settings_of(tmux):
    return [
        tmux(*asked.split())
        for asked in ("list-keys", "show -s", "show -g", "show", "list-buffers")
    ]


@pytest.mark.timeout(2400)
def test_a_person_who_starts_typing_at_the_moment_of_a_send_harms_nothing(
    adopted, person, model, tmux, rounds
):
    chance, before, expected = random.Random(1), settings_of(tmux), []
    for n in range(rounds(6, 200)):
        time.sleep(QUIET_SECONDS + 1.1)  # Or the last key would simply hold the message.
        text, keys = f"message {n}", f"k{n:03}é"
        how = [f"\x1b[200~{keys}\x1b[201~"] if n % 3 == 2 else [keys, 0.03]
        typing = threading.Timer(chance.uniform(0, 0.2), person.type, how)
        typing.start()
        time.sleep(0.05)
        message = adopted.send(text)
        typing.join()
        until(lambda: adopted.status().draft == keys and adopted.status().state == "idle")
        expected += [keys, text] if message.refresh().state == "held" else [text, keys]
        person.type("\r")
        until(lambda: len(model.prompts) >= len(expected))
        adopted.wait(30)
        assert model.prompts == expected
    assert any(prompt.startswith("message") for prompt in expected[::2])
    assert settings_of(tmux) == before


def test_killed_while_it_holds_the_keys_it_leaves_their_tmux_as_it_was(adopted, person, tmux):
    before, status = settings_of(tmux), adopted.status()
    claude, runner = psutil.Process(status.pid), psutil.Process(status.runner_pid)
    person.type("\x1b[C")  # A key that changes nothing: it holds the message until we are watching.
    time.sleep(0.2)
    assert adopted.send("row\n" * 3000).reason == "typing"
    until(lambda: "termdrive" in tmux("list-keys"))
    runner.kill()
    person.type("Z")
    until(lambda: settings_of(tmux) == before)
    person.sees("Z")
    assert claude.is_running()


def test_after_the_agents_view_a_message_is_still_accepted(adopted, person, model):
    adopted.ask("before", timeout=30)
    person.type("\x1b[D")
    person.sees("describe a task")
    assert adopted.send("[[say during]]").state == "held"
    person.type("\x1b")
    adopted.wait(40)
    assert said(adopted, "assistant")[-1] == "during"
    assert current(adopted) == model.requests[-1].prompts == ["before", "[[say during]]"]


@pytest.mark.parametrize("tmux", ["prompt", "script", "alone"], indirect=True)
def test_a_take_over_reopens_the_conversation_in_its_pane_with_its_draft(
    box, tmux, person, model, cli
):
    person.type("\x1b[200~[[slow 2]]\x1b[201~")
    person.sees("slow 2")
    person.type("\r")
    person.sees("Step 2")
    draft = "a draft " * 20 + "that wraps"
    person.type(f"\x1b[200~{draft}\x1b[201~")
    told = cli(
        "adopt", "%0", "--socket", box.home / "own", "--name", "api", "--take-over", "--json"
    ).json
    assert (told["runtime"], "steer" in told["capabilities"]) == ("terminal", True)
    session, earlier = termdrive.connect("api"), list(model.prompts)
    person.type("!")
    person.sees("that wraps!")
    person.type("\r")
    until(lambda: len(model.prompts) > len(earlier))
    session.set(mode="plan")
    session.ask("[[say by the relay]]", timeout=30)
    assert (session.status().mode, session.status().scheduled) == ("plan", {})
    person.sees("● by the relay")
    assert current(session) == model.prompts == [*earlier, f"{draft}!", "[[say by the relay]]"]


@pytest.mark.parametrize("script", ["[[background sleep 600]]", "[[agent ((wait 600))]]"])
def test_a_take_over_is_refused_while_work_would_be_lost(adopted, box, cli, script):
    adopted.send(script)
    until(lambda: adopted.status().background or adopted.status().dialog)
    if adopted.status().dialog:
        answer(adopted, "once")
    until(lambda: said(adopted, "assistant"))
    assert (
        "background"
        in cli("adopt", "%0", "--socket", box.home / "own", "--take-over", code=1).stderr
    )
    assert adopted.ask("[[say still here]]", timeout=30).text == "still here"

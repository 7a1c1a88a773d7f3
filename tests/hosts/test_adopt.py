"""A Claude that was already running in the user's own tmux."""

import shlex
import subprocess

import psutil
import pytest

import termdrive
from support.waiting import answer, dialog_of, said, throughout, until

pytestmark = [
    pytest.mark.posix,
    pytest.mark.parametrize("host", ["tmux", "tmux-3.6a"], indirect=True),
]


@pytest.fixture
def tmux(box, host):
    def tmux(*arguments):
        argv = ["tmux", "-u", "-S", str(box.home / "own"), *arguments]
        return subprocess.check_output(argv, env=box.env, cwd=box.project, text=True)

    claude = shlex.join([box.env["TERMDRIVE_CLAUDE_PATH"], "--permission-mode=default"])
    tmux("new-session", "-d", "-x", "100", "-y", "30", f"{claude}; sh")
    until(lambda: "❯\xa0" in tmux("capture-pane", "-p") and list(box.home.glob(".claude/ses*/*")))
    yield tmux
    tmux("kill-server")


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

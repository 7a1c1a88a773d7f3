"""What differs on macOS, simulated on the real Claude."""

import os
import signal
import subprocess
import tempfile
from pathlib import Path

import psutil
import pytest

import termdrive
from termdrive.hosts import processes
from termdrive.testing.person import TERMDRIVE
from termdrive.testing.waiting import until

pytestmark = pytest.mark.posix


@pytest.mark.full_for("zellij")
@pytest.mark.parametrize("host", ["pty", "tmux", "zellij"], indirect=True)
def test_a_session_outlasts_the_temporary_folder_in_a_home_with_spaces(
    host, box, cli, model, attach, monkeypatch
):
    home = box.home / "Zoë Smith/Library/Application Support/termdrive"
    monkeypatch.setenv("TERMDRIVE_HOME", str(home))
    with tempfile.TemporaryDirectory(dir="/tmp") as temporary:
        box.env |= {"TERMDRIVE_HOME": str(home), "TMPDIR": temporary}
        cli("start", "claude", "--name", "api", "--host", host)
        with termdrive.connect("api") as session:
            (link,) = Path(temporary).glob("td-*")
            link.unlink()
            message = session.send("a\ttab")
            message.wait(20)
            assert (model.prompts, message.altered) == (["a\ttab"], [])
            attach(session).sees("Noted.")
        assert list(Path(temporary).glob("td-*")) == list(home.glob("**/td-*")) == []


@pytest.mark.parametrize("is_killed", [False, True])
def test_stop_ends_an_orphan_whose_environment_is_hidden(box, cli, is_killed):
    box.env["PYTHONPATH"] = str(Path(__file__).with_name("hiding"))
    cli("start", "claude", "--name", "api", "--host", "pty", "--permissions", "allow")
    command = "(nohup sleep 600 >/dev/null 2>&1 & echo $! > pid); sleep 0.3"
    cli("send", "api", f"[[bash {command}]]", "--wait")
    orphan = psutil.Process(int((box.project / "pid").read_text()))
    with subprocess.Popen(["sleep", "600"], cwd=box.project) as the_users_own:
        if is_killed:
            os.kill(termdrive.connect("api").status().runner_pid, signal.SIGKILL)
        cli("stop", "api")
        assert processes.outliving([orphan], 0) == []
        assert the_users_own.poll() is None
        the_users_own.kill()


def test_our_tmux_gives_a_terminal_only_what_it_has_and_copies_by_pbcopy(box, terminal):
    (pbcopy := box.home / "bin/pbcopy").parent.mkdir()
    pbcopy.write_text('#!/bin/sh\ncat > "$HOME/clipboard"\n')
    pbcopy.chmod(0o700)
    box.env["PATH"] += f"{os.pathsep}{pbcopy.parent}"
    place = box.start(name="api", host="tmux").status().terminal
    tmux = ["tmux", "-S", place["socket"]]
    subprocess.run(
        [*tmux, "set", "status", "on", ";", "set", "status-style", "bg=#123456"], check=True
    )
    for colours, has_rgb in (("", False), ("truecolor", True)):
        box.env["COLORTERM"] = colours
        person = terminal(*TERMDRIVE, "attach", "api")
        person.sees("Claude Code")
        until(lambda: "0:" in person.screen.rows[-1].text)
        assert (person.screen.rows[-1][0].style.bg == (0x12, 0x34, 0x56)) == has_rgb
    for step in ("copy-mode", "send -X top-line", "send -X begin-selection", "send -X bottom-line"):
        subprocess.run([*tmux, *step.split()], check=True)
    subprocess.run([*tmux, "send", "-X", "copy-pipe-and-cancel"], check=True)  # As a drag ends.
    clipboard = box.home / "clipboard"
    until(lambda: clipboard.exists() and "Claude Code" in clipboard.read_text())

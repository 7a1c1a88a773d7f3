"""What every host does, with the real Claude and a really attached person."""

import os
import shlex
import signal
import subprocess

import psutil
import pytest

import termdrive
from support.processes import command_lines
from termdrive.testing.person import TERMDRIVE
from termdrive.testing.waiting import throughout, until


def test_a_session_outlives_its_command_and_works_with_nobody_attached(host, cli, running):
    status = cli("start", "claude", "--name", "api", "--host", host, "--json").json
    assert (status["host"], status["state"]) == (host, "idle")
    assert bool(status["terminal"]) == (host == "tmux")
    assert cli("send", "api", "tab\t[[say hello]]", "--wait").stdout == "hello\n"
    cli("stop", "api")
    assert running() == []


def test_attach_repaints_resizes_and_gives_claude_every_key(host, box, attach, model):
    session = box.start(host=host)
    session.ask("[[say earlier reply]]", timeout=30)
    person = attach(session)
    person.sees("earlier reply")
    assert any(cell.style.fg for row in person.screen.rows for cell in row.cells)
    person.resize((70, 20))
    until(lambda: f"\n{'─' * 70}\n" in session.screen())
    person.drafts(session, "one")
    person.type("\x1b[13;2u")  # Shift+Enter
    until(lambda: session.status().draft == "one\n")
    person.type("\x1b[200~two\nthree\x1b[201~")
    until(lambda: session.status().draft == "one\ntwo\nthree")
    person.type("\x03")
    until(lambda: session.status().composer == "empty")
    assert model.prompts == ["[[say earlier reply]]"]


def test_the_wheel_scrolls_back(host, box, attach):
    session = box.start(host=host)
    person = attach(session)
    session.ask("[[lines 60]]", timeout=30)
    person.sees("Line 60 of")
    assert "Line 20 of" not in person.screen.text
    until(lambda: person.type("\x1b[<64;10;5M") or "Line 20 of" in person.screen.text, every=0.1)


@pytest.mark.posix
def test_ctrl_g_opens_the_persons_own_editor(host, box, attach):
    editor = box.home / "my-editor"
    editor.write_text('#!/bin/sh\necho "in my editor"; read word; printf " $word" >> "$1"\n')
    editor.chmod(0o700)
    box.env["EDITOR"] = str(editor)
    session = box.start(host=host)
    person = attach(session)
    person.drafts(session, "begun")
    person.type("\x07")
    person.sees("in my editor")
    assert session.send("meanwhile").state == "held"
    # zellij repeats the end of a burst of keys if the program turns on kitty's keys meanwhile.
    person.type("finished")
    person.sees("finished")
    person.type("\r")
    until(lambda: session.status().draft == "begun finished")


@pytest.mark.posix
def test_the_terminal_is_restored_on_every_way_out(host, box, terminal):
    session = box.start(name="api", host=host)
    command = shlex.join([*TERMDRIVE, "attach", "api"])
    loop = f'a=$(stty -g); {command}; [ "$a" = "$(stty -g)" ] && echo restored $n; read _'
    person = terminal("sh", "-c", f"for n in 0 1 2 3 4; do {loop}; done")

    def kill():
        os.kill(psutil.Process(person.pid).children()[0].pid, signal.SIGTERM)

    keys = [lambda: person.type("\x1c"), lambda: person.type("\x1a")]
    for n, leave in enumerate([*keys, kill, session.detach, session.stop]):
        person.sees("detaches")
        leave()
        person.sees(f"restored {n}")
        assert person.screen.cursor.visible
        for mode in (b"1049", b"1000", b"2004"):
            assert person.output.rfind(b"?%bh" % mode) <= person.output.rfind(b"?%bl" % mode)
        assert session.status().state == ("exited" if n == 4 else "idle")
        person.type("\r")


@pytest.mark.parametrize("folder", ["with some spaces", "/".join(["long-name" * 6] * 3)])
def test_any_home_works(host, box, cli, model, folder):
    box.env["TERMDRIVE_HOME"] = str(box.home / folder)
    text = "by\tthe editor"
    assert cli("run", "claude", text, "--host", host).stdout == "Noted.\n"
    assert model.prompts == [text]


@pytest.mark.posix
def test_it_works_from_inside_the_users_own_tmux_and_leaves_that_alone(box, terminal):
    (box.home / ".tmux.conf").write_text("set -g status-left MINE\n")
    tmux = ["tmux", "-S", str(box.home / "own")]
    person = terminal(*tmux, "new-session", shlex.join([*TERMDRIVE, "claude", "--name", "api"]))
    person.sees("❯")
    session = termdrive.connect("api")
    person.drafts(session, "nested")
    assert person.screen.text.count("MINE") == 1
    assert subprocess.check_output([*tmux, "ls"]).count(b"\n") == 1
    person.type("\x1c")
    person.leaves()
    assert session.status().draft == "nested"


@pytest.mark.linux
def test_secrets_stay_out_of_argv_and_files_are_the_owners_alone(host, box, running):
    box.env["ANTHROPIC_AUTH_TOKEN"] = "s3cret-token"
    box.start(host=host).ask("tab\tted", timeout=30)
    assert not any("s3cret" in line for line in command_lines(running()))
    assert [path.name for path in box.state.iterdir()] == ["state"]
    assert (box.state / "state").stat().st_mode & 0o077 == 0
    assert not any(b"s3cret" in p.read_bytes() for p in box.state.rglob("*") if p.is_file())


def test_a_sliver_of_a_window_is_no_dialog_and_blocks_nothing_once_it_has_gone(host, box, attach):
    session = box.start(host=host)
    attach(session).resize((20, 4))
    until(lambda: session.screen().count("\n") < 4)
    throughout(lambda: session.status().dialog is None, 1.5)
    session.detach()
    assert session.ask("[[say roomy]]", timeout=20).text == "roomy"

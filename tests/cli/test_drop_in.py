"""`alias claude='termdrive claude'` costs nothing, and likewise for the other agents."""

import os
import shlex
import subprocess

import psutil
import pytest

import termdrive
from support import tools
from termdrive.testing.person import TERMDRIVE, Person
from termdrive.testing.waiting import throughout, until

pytestmark = pytest.mark.posix
WITH_A_TUI = ["claude", "opencode-v1", "opencode-v2", "codex"]


def ready(name="project"):
    until(lambda: any(s.name == name and s.composer == "empty" for s in termdrive.ls()))
    return termdrive.connect(name)


def quit(person, session):
    session.wait(30)
    ready(session.name)
    person.type("/exit")
    person.sees("/exit")
    person.type("\r")
    assert person.leaves() == 0


def test_what_is_not_interactive_just_runs_the_agent(box, cli, model):
    box.state.mkdir(exist_ok=True)

    def bare(*words, input=""):
        argv = [tools.claude(), *words]
        return subprocess.run(
            argv, env=box.env, cwd=box.project, input=input, capture_output=True, text=True
        )

    for words in (["--version"], ["mcp", "get", "nosuch"], ["-p", "--no-such-flag"]):
        done = bare(*words)
        ours = cli("claude", "--trust", "accept", *words, code=done.returncode)
        assert (ours.stdout, ours.stderr) == (done.stdout, done.stderr)
    assert cli("claude", "--help").stdout == bare("--help").stdout
    assert cli("claude", "-p", "--model", "sonnet", input="[[say piped]]").stdout == "piped\n"
    assert cli("claude", "-p", "--", "--help").stdout == "Noted.\n"
    assert cli("claude", "-p", "--tools", "Read", "--cwd", ".", "[[say it]]").stdout == "it\n"
    assert "would ignore" in cli("claude", "--permissions", "reject", "-p", "hi", code=2).stderr
    (box.state / "config.toml").write_text(
        'profiles.safe = {mode="plan", args=["--tools", "Read", "Grep"]}'
    )
    cli("claude", "--profile", "safe", "hi there", "-p")
    assert {"Bash", "Grep", "Read"} & set(model.requests[-1].tools) == {"Grep", "Read"}
    assert "plan mode" in model.requests[-1].text.lower()
    assert termdrive.ls() == []


@pytest.mark.full_for("opencode-v1")
@pytest.mark.parametrize("start", WITH_A_TUI, indirect=True)
def test_a_first_prompt_goes_once_and_continuing_finds_the_session(
    start, terminal, model, cli, running
):
    agent = start.kind.partition("-")[0]
    prompt = ["--prompt"] if agent == "opencode" else []
    go_on = ["resume", "--last"] if agent == "codex" else ["--continue"]
    first = terminal(*TERMDRIVE, agent, *prompt, "[[say one]]")
    model.wait_for("say one")
    session = ready()
    first.type("\x1c")
    assert first.leaves() == 0
    second = terminal(*TERMDRIVE, agent, *go_on, *prompt, "[[say two]]")
    second.sees("say two")
    quit(second, session)
    until(lambda: not running())
    assert cli("ls", "--json").json == []
    third = terminal(*TERMDRIVE, agent, *go_on, *prompt, "[[say three]]")
    model.wait_for("say three")
    quit(third, session)
    assert [status["name"] for status in cli("ls", "--all", "--json").json] == ["project"]
    said = [entry.text for entry in session.transcript() if entry.role == "user"]
    assert said == model.prompts == ["[[say one]]", "[[say two]]", "[[say three]]"]


@pytest.mark.parametrize(
    "name",
    [
        pytest.param("Zoë's 🎉", id="not ASCII"),
        pytest.param("long é🎉 " * 11 + "/deep" * 22, id="long"),
        pytest.param("Zoe\u0308", id="loose accent", marks=pytest.mark.linux),
    ],
)
def test_continuing_finds_the_session_whatever_its_folder_is_called(box, cli, name):
    (folder := box.home / name).mkdir(parents=True)
    session = box.start(cwd=folder, host="pty", trust="accept")
    session.ask("[[say before]]", timeout=30)
    with Person([*TERMDRIVE, "claude", "--continue"], box.env, cwd=folder) as person:
        person.sees("say before")
        assert [status["name"] for status in cli("ls", "--json").json] == [session.name]


def test_no_launch_argument_repeats_its_effect(box, model):
    (box.project / ".claude/commands").mkdir(parents=True)
    (box.project / ".claude/commands/greet.md").write_text("[[say greeted]]")
    for first in ("deploy", "/greet"):
        session = box.start(host="pty", args=["--allowedTools", "Read", "--", first])
        until(lambda: any(entry.role == "assistant" for entry in session.transcript()))
        session.stop()
        asked = len(model.requests)
        session.resume(box.env)
        with session, session.fork(env=box.env, args=["again"]) as child:
            child.wait(30)
            assert session.ask("[[say last]]", timeout=30).text == "last"
        assert [r.prompts[-1] for r in model.requests[asked:]] == ["again", "[[say last]]"]


def test_reopening_keeps_the_limits_and_a_failed_try_leaves_no_trace(box, terminal, model):
    limits = ["--disallowedTools", "Bash"]
    session = box.start(name="api", host="pty", permissions="reject", args=limits)
    session.ask("one", timeout=30)
    session.stop()
    assert terminal(*TERMDRIVE, "claude", "-c", "deploy it", "--no-such-flag").leaves() == 1
    person = terminal(*TERMDRIVE, "claude", "-c", "deploy it", "--verbose")
    model.wait_for("deploy it")
    session.ask(f"[[write {box.project}/file]]", timeout=30)
    quit(person, session)
    assert model.prompts[:-1] == ["one", "deploy it"]
    assert "Bash" not in model.requests[-1].tools
    assert not (box.project / "file").exists()
    again = terminal(*TERMDRIVE, "claude", "-n", "api")
    quit(again, ready("api-2"))


def test_a_conversation_of_the_bare_agent_is_picked_or_continued(box, terminal, model, cli):
    bare = terminal(tools.claude(), "[[say before]]")
    bare.sees("● before")
    projects = box.home / ".claude/projects"  # Above it, lock folders vanish during a walk.
    until(lambda: any(b"turn_duration" in f.read_bytes() for f in projects.glob("*/*.jsonl")))
    bare.type("/exit\r")
    bare.leaves()
    person = terminal(*TERMDRIVE, "claude", "--resume", "--name", "my feature")
    person.sees("say before")
    person.type("\r")
    session = ready()
    assert session.ask("[[say after]]", timeout=30).text == "after"
    assert model.requests[-1].prompts == ["[[say before]]", "[[say after]]"]
    assert "my feature" in person.screen.text
    session.remove(force=True)
    cli("run", "claude", "[[say by a script]]")
    terminal(*TERMDRIVE, "claude", "-c", "[[say last]]")
    assert model.wait_for("say last").prompts == ["[[say before]]", "[[say after]]", "[[say last]]"]


def test_in_the_users_tmux_it_is_as_bare_side_by_side(box, terminal):
    (box.home / ".tmux.conf").write_text("set -g allow-passthrough on\n")
    rename = {"type": "command", "command": 'tmux rename-window -t "$TMUX_PANE" DONE'}
    told = {"type": "command", "command": 'echo "$CLAUDE_CODE_SSE_PORT $TERM" >> "$HOME/seen"'}
    hooks = {"Stop": [{"hooks": [rename, told]}]}
    box.claude_settings(permissions={"disableAutoMode": "disable"})
    box.claude_settings(tui="default", preferredNotifChannel="iterm2", hooks=hooks)
    box.claude_state(messageIdleNotifThresholdMs=100)
    box.env["CLAUDE_CODE_SSE_PORT"] = str(tools.unused_port())

    def work_with(*claude):
        socket = str(box.home / f"own-{len(claude)}")

        def tmux(*words):
            return subprocess.check_output(["tmux", "-u", "-S", socket, *words], text=True)

        line = f"echo earlier; {shlex.join(claude)}; echo status $?; cat"
        person = terminal("tmux", "-u", "-S", socket, "new-session", line)
        try:
            person.sees("❯")
            person.type("\x1b[200~[[lines 60]]\x1b[201~")
            person.sees("lines 60")
            person.type("\r")
            until(lambda: b"\x1b]9;" in person.output)
            shown = tmux("capture-pane", "-p", "-e", "-S", "-").splitlines()
            window = tmux("display", "-p", "#W #{alternate_on}")
            person.type("/exit")
            person.sees("/exit")
            person.type("\r")
            person.sees("status 0")
            end = [row[:16] for row in person.screen.text.splitlines()[:-1] if row.strip()][-3:]
        finally:
            tmux("kill-server")
        last = next(n for n, row in enumerate(shown) if "Line 60 of" in row)
        return shown[: last + 1], window, end

    bare, ours = work_with(tools.claude()), work_with(*TERMDRIVE, "claude")
    assert ours == bare
    assert (ours[0][0], ours[1]) == ("earlier", "DONE 0\n")
    assert len(set((box.home / "seen").read_text().splitlines())) == 1


@pytest.mark.parametrize("host", ["tmux", "zellij"], indirect=True)
def test_the_agent_never_reaches_our_multiplexer_and_its_notifications_pass_it(host, box, attach):
    box.env["TMUX_TMPDIR"] = str(box.home)
    box.claude_settings(preferredNotifChannel="iterm2")
    box.claude_state(messageIdleNotifThresholdMs=100)
    session = box.start(host=host, permissions="allow")
    person = attach(session)
    session.ask("[[bash env > seen; tmux new -d; tmux kill-server]]", timeout=30)
    seen = [line.partition("=")[0] for line in (box.project / "seen").read_text().splitlines()]
    assert [name for name in seen if name.startswith(("TMUX", "ZELLIJ"))] == ["TMUX_TMPDIR"]
    until(lambda: b"\x1b]9;" in person.output)
    assert session.ask("[[say alive]]", timeout=30).text == "alive"


def test_a_death_has_a_status_and_a_cause_and_attach_reopens_it(terminal, cli, model):
    assert terminal(*TERMDRIVE, "claude", "--no-such-flag").leaves() == 1
    assert termdrive.ls() == []
    person = terminal(*TERMDRIVE, "claude")
    session = ready()
    assert cli("send", "[[say kept]]", "--wait").stdout == "kept\n"
    psutil.Process(session.status().pid).kill()
    assert person.leaves() == 137
    assert "signal 9" in person.screen.text
    assert cli("ls", "--json").json[0]["state"] == "exited"
    person = terminal(*TERMDRIVE, "attach")
    person.sees("● kept")
    psutil.Process(ready().status().runner_pid).kill()
    assert person.leaves() == 1
    assert "was killed" in person.screen.text


def test_the_name_may_be_left_out_only_where_it_is_plain(box, cli):
    assert "No session belongs" in cli("status", code=1).stderr
    first = box.start(host="pty")
    assert cli("status", "--json").json["name"] == first.name == "project"
    for name in ("project", "projcet"):
        assert "Give the text" in cli("send", name, code=2).stderr
    for command in ("rm", "stop", "clear"):
        cli(command, code=2)
    second = box.start(host="pty")
    assert "project, project-2" in cli("send", "hello", code=2).stderr
    first.stop()
    assert cli("status", "--json").json["name"] == second.name
    assert [status["name"] for status in cli("ls", "--json").json] == [second.name]
    assert first.resume(box.env).state == "idle"


def test_a_draft_that_holds_a_message_gets_a_sign_in_the_title(terminal):
    person = terminal(*TERMDRIVE, "claude")
    session = ready()
    person.drafts(session, "half a thou")
    message = session.send("[[say later]]")
    until(lambda: "waits behind your draft" in person.title)
    throughout(lambda: "waits" not in person.screen.text, 0.3)
    person.type("\r")
    assert message.wait(30).text == "later"
    assert "waits" not in person.title


def test_ctrl_z_suspends_it_and_what_it_left_running_outlives_it(box, terminal):
    person = terminal("bash", "--norc", "-i")
    person.type(f"{shlex.join(TERMDRIVE)} claude --permissions allow\r")
    session = ready()
    person.drafts(session, "kept")
    person.type("\x1a")
    person.sees("Stopped")
    person.type("fg\r")
    person.sees("❯\xa0kept")
    assert "detaches" not in person.screen.text
    person.type("\x15")
    session.ask("[[bash setsid sleep 60 >/dev/null 2>&1 & echo $! > pid]]", timeout=30)
    runner = psutil.Process(session.status().runner_pid)
    person.type("/exit\r")
    until(lambda: not runner.is_running() or runner.status() == psutil.STATUS_ZOMBIE)
    person.sees("Stopped")  # The shell's screen is as it was left.
    daemon = int((box.project / "pid").read_text())
    assert psutil.Process(daemon).status() == psutil.STATUS_SLEEPING
    os.kill(daemon, 9)


@pytest.mark.parametrize("start", ["codex"], indirect=True)
def test_codexs_own_flags_reach_its_server(start, box, model):
    words = ["-m", "beta", "-s", "workspace-write", "-a", "never", "--add-dir", str(box.home)]
    session = start(args=words)
    session.ask("hello", timeout=60)
    assert (session.status().mode, model.requests[-1].model) == ("dontAsk", "beta")
    assert f"`{box.home}`" in model.requests[-1].text.partition("The writable roots are")[2]

"""The command line as a script sees it: output, exit codes and errors."""

import json
import os
import re
import subprocess

import psutil
import pytest

import termdrive
from support import tools
from termdrive.cli.commands import build, run
from termdrive.testing.person import TERMDRIVE


def test_help_is_grouped_and_whole_and_has_examples_but_no_types(capsys):
    run(["--help"])
    overview = " ".join(capsys.readouterr().out.split())
    assert "Send and answer:" in overview
    assert len(build().registered_commands) > 35
    for command in build().registered_commands:
        summary = " ".join(command.callback.__doc__.partition("\n\n")[0].split())
        assert command.hidden or f"{command.name} {summary}" in overview
        run([command.name, "--help"])
        shown = capsys.readouterr().out
        assert "Example: " in shown, command.name
        assert not re.search(r"<\w+|\b(str|int|float|INTEGER|FLOAT|RANGE|None)\b|x>=|\{", shown), (
            shown
        )


@pytest.mark.parametrize("credential", ["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"])
def test_run_passes_the_first_run_screens_of_an_empty_home(box, version, cli, running, credential):
    (box.home / ".claude.json").unlink()
    del box.env["ANTHROPIC_AUTH_TOKEN"]
    box.env[credential] = "sk-ant-api03-" + "fake" * 10
    assert "--trust accept" in cli("run", "claude", "hello", code=3).stderr
    done = cli("run", "claude", "-", "--trust", "accept", "--json", input="\ufeff[[say hi]]\r\n")
    assert (done.json["state"], done.json["reply"], done.json["altered"]) == ("accepted", "hi", [])
    assert running() == termdrive.ls() == []


def test_start_reports_a_first_run_screen_and_send_exits_3_showing_it(box, cli):
    (box.home / ".claude.json").unlink()
    assert cli("start", "claude", "--name", "api", "--json").json["state"] == "needs_input"
    assert "text style" in cli("send", "api", "hi", "--wait", "--timeout", 5, code=3).stderr


def test_a_run_that_times_out_or_rejects_tools_says_so(box, cli):
    assert (
        "nothing is pending" in cli("run", "claude", "[[slow 60]]", "--timeout", 1, code=4).stderr
    )
    assert cli("run", "claude", "[[bash touch ran]]", "--permissions", "reject").stdout
    assert not (box.project / "ran").exists()


def test_bad_input_is_one_sentence_and_types_nothing(claude, cli, model, box):
    def refused(*arguments, code=1, input=""):
        done = cli(*arguments, code=code, input=input)
        assert (done.stdout, done.stderr.count("\n")) == ("", 1)
        return done.stderr

    assert "empty" in refused("send", "api", " \n")
    assert "1 MB" in refused("send", "api", "-", input="x" * 5_000_000)
    assert "UTF-8" in refused("send", "api", "-", input="hé".encode("latin-1"))
    assert "no session" in refused("send", "nosuch", "hi")
    assert "taken" in refused("start", "claude", "--name", "API")
    assert "valid name" in refused("start", "claude", "--name", "../up", code=2)
    assert "does not exist" in refused("start", "claude", "--cwd", "nosuch")
    assert "claude, opencode" in refused("start", "nosuch", code=2)
    assert "low, medium" in refused("start", "claude", "--effort", "hihg", code=2)
    assert "--help" in refused("send", "api", "hi", "--nosuch", code=2)
    assert "--force" in refused("rm", "api")
    assert "needs a terminal" in refused("attach", "api")
    for url in ("http://192.0.2.1", "http://a:b@localhost", "http://[::1]/x", "ftp://localhost"):
        assert "loopback" in refused("start", "opencode", "--server-url", url, code=2)
    box.env["TERMDRIVE_CLAUDE_PATH"] = "nosuch"
    assert "TERMDRIVE_CLAUDE_PATH" in refused("start", "claude")
    assert (claude.status().composer, model.prompts) == ("empty", [])
    assert [status.name for status in termdrive.ls()] == ["api"]


def test_an_agents_output_cannot_drive_the_readers_terminal(claude, cli, model):
    model.on("hello", "[[say \x1b]0;title\x07 \x1b[2J]]")
    assert (
        "\x1b" not in cli("send", "api", "hello", "--wait").stdout + cli("transcript", "api").stdout
    )


@pytest.mark.parametrize("killed", [False, True])
def test_events_follow_resumes_and_ends_with_the_session(claude, box, killed):
    after = claude.status().last_event
    argv = [*TERMDRIVE, "events", "api", "--follow", "--after", str(after)]
    with subprocess.Popen(argv, env=box.env, stdout=subprocess.PIPE) as follower:
        claude.ask("hello", timeout=30)
        events = [json.loads(follower.stdout.readline())]
        (psutil.Process(claude.status().runner_pid).kill if killed else claude.stop)()
        events += map(json.loads, follower.stdout)
    assert [event["seq"] for event in events] == list(range(after + 1, after + 1 + len(events)))
    assert events[-1]["state"] == "exited"
    claude.resume(box.env)
    assert [event.get("state") for event in claude.events()].count("exited") == 1
    assert (list(claude.events(10**30)), claude.transcript(10**30)) == ([], claude.transcript())


def test_ls_watch_is_live_and_completion_knows_the_names(claude, terminal, box):
    person = terminal(*TERMDRIVE, "ls", "--watch")
    person.sees("idle")
    claude.send("[[bash touch ran]]")
    person.sees("needs_input (permission)")
    asking = {
        "_TERMDRIVE_COMPLETE": "complete_bash",
        "COMP_WORDS": "termdrive send a",
        "COMP_CWORD": "2",
    }
    assert subprocess.check_output(TERMDRIVE, env=box.env | asking).split() == [b"api"]


def test_the_demo_holds_a_message_and_says_that_the_model_is_scripted(cli):
    shown = cli("demo").stdout
    assert "model is scripted" in shown
    assert shown.index("held: a draft") < shown.index("All 42 tests pass")


def test_doctor_reports_versions_and_says_what_to_do(box, cli):
    found = {finding["subject"]: finding for finding in cli("doctor", "--json").json}
    assert found["claude"]["text"].startswith(tools.CLAUDE)
    (box.state / "config.toml").write_text("hots = 'pty'")
    assert "did you mean 'host'" in cli("doctor", code=1).stdout
    (box.state / "config.toml").write_text("profiles.odd = { agent = 'claude', mode = 'plann' }")
    assert "profile odd" in cli("doctor", code=1).stdout


@pytest.mark.parametrize(
    "release",
    [
        tools.CLAUDE,
        *(pytest.param(v, marks=pytest.mark.full) for v in tools.PROBED if v != tools.CLAUDE),
    ],
)
def test_the_probe_finds_no_problem_and_saves_its_screens(box, cli, release):
    box.env["TERMDRIVE_CLAUDE_PATH"] = tools.claude(release)
    findings = cli("doctor", "--probe", "--agent", "claude", "--save", "screens", "--json").json
    levels = {finding["subject"]: finding["level"] for finding in findings}
    assert [levels[one] for one in ("system", "exact delivery", "host pty", "host tmux")] == [
        "ok"
    ] * 4
    assert str(box.home) not in str(findings)
    reading = json.loads(
        cli("classify", "screens/draft.ansi", "--own", "check the lo", "--explain").stdout
    )
    assert reading["owner"] == "own"
    assert "check the lo" in "".join(row["text"] for row in reading["evidence"])


@pytest.mark.parametrize("start", ["claude", "opencode-v1", "opencode-v2", "codex"], indirect=True)
def test_auth_reports_a_scratch_home_as_signed_out(start, box, cli, running):
    del box.env["ANTHROPIC_AUTH_TOKEN"], box.env["GEMINI_API_KEY"]
    assert cli("auth", start.kind.partition("-")[0], "--json").json["signed_in"] is False
    assert running() == []


@pytest.mark.full
@pytest.mark.timeout(400)
def test_the_probe_tries_each_terminal_agent_that_is_installed(box, cli):
    for agent in ("gemini", "copilot", "pi"):
        box.env[f"TERMDRIVE_{agent.upper()}_PATH"] = getattr(tools, agent)()
    subjects = [finding["subject"] for finding in cli("doctor", "--probe", "--json").json]
    assert {"claude", "gemini", "copilot", "pi"} < set(subjects)
    assert [subjects.count(check) for check in ("drafts", "permissions", "effort")] == [4, 3, 2]


@pytest.mark.parametrize("start", ["gemini", "copilot"], indirect=True)
def test_auth_goes_by_the_files_and_variables_of_an_agent_that_does_not_tell(start, box, cli):
    assert cli("auth", start.kind, "--json").json["signed_in"] is True
    del box.env["GEMINI_API_KEY"], box.env["COPILOT_PROVIDER_BASE_URL"]
    assert cli("auth", start.kind, "--json").json["signed_in"] is False
    assert "npm install --global @g" in cli("install", start.kind, code=1).stdout


@pytest.mark.posix
def test_install_shows_the_command_and_runs_it_only_on_confirmation(box, cli):
    npm = box.home / "npm"
    npm.write_text('#!/bin/sh\necho "$@" > installed\n')
    npm.chmod(0o700)
    box.env["PATH"] = f"{box.home}{os.pathsep}{box.env['PATH']}"
    assert "npm install --global opencode-ai" in cli("install", "opencode", code=1).stdout
    assert not (box.project / "installed").exists()
    cli("install", "opencode", "--yes")
    assert (box.project / "installed").read_text() == "install --global opencode-ai\n"

"""`run` as CI uses it."""

import json
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import termdrive
from termdrive.testing.person import TERMDRIVE
from termdrive.testing.waiting import dialog_of, until

FILES = {"events.jsonl", "result.json", "runner.log", "screen.txt", "transcript.json"}


def launch_of(start):
    agent, _, variant = start.kind.partition("-")
    if agent == "acp":
        return ["opencode", "--runtime", "acp"]
    return [agent, "--runtime", "sdk"] if variant == "sdk" else [agent]


def own_command(box):
    for folder in (".claude/commands", ".opencode/commands"):
        (box.project / folder).mkdir(parents=True)
        (box.project / folder / "greet.md").write_text(
            "[[bash touch ran]] [[say hello $ARGUMENTS]]"
        )


@pytest.mark.full_for("acp-v1", "opencode-v2")
def test_the_result_counts_subagents_and_names_what_was_denied(start, box, cli, model):
    agent, *runtime = launch_of(start)
    model.on("build log", "[[agent ((say done))]] [[bash touch ran]] [[say went on]]")
    flags = ["--permissions", "reject", "--json", "--stream", "--artifacts", "kept", *runtime]
    goes_on = start.subject.takes_a_reason
    done = cli("run", agent, "Explain", *flags, input="the build log\n", code=0 if goes_on else 5)
    result, kept = done.json, box.project / "kept"
    assert model.prompts[0] == result["text"] == "Explain\nthe build log"
    assert [(d["tool"], d["input"]["command"]) for d in result["denied_tools"]] == [
        ("Bash", "touch ran")
    ]
    answered = [request for request in model.requests if request.answered_at]
    assert any(request.by_subagent for request in answered)
    assert result["usage"]["input_tokens"] == 50 * len(answered)
    assert result["usage"]["output_tokens"] == 30 * len(answered)
    assert result["conversation"]
    assert done.stderr.count("⚙ Bash: touch ran") == 1
    assert {file.name for file in kept.iterdir()} | {"screen.txt"} == FILES
    assert "touch ran" in (kept / "transcript.json").read_text()
    assert termdrive.ls() == []


@pytest.mark.parametrize("start", ["claude", "opencode-v2", "codex"], indirect=True)
def test_each_message_has_its_own_usage_even_after_a_resume(start, box, cli):
    session = start(name="api", permissions="allow")
    first = cli("send", "api", "[[bash true]]", "--wait", "--json").json
    session.stop()
    session.resume(box.env)
    second = cli("send", "api", "hello", "--wait", "--json").json
    assert [one["usage"]["input_tokens"] for one in (first, second)] == [100, 50]
    assert session.message(first["id"]).tally().receipt.usage.output_tokens == 60
    assert (second["denied_tools"], second["conversation"]) == ([], session.status().conversation)


def test_a_run_that_goes_on_with_a_conversation_counts_only_itself(cli, model):
    first = cli("run", "claude", "[[say one]]", "--json").json
    second = cli(
        "run", "claude", "[[say two]]", "--json", "--", "--resume", first["conversation"]
    ).json
    assert model.requests[-1].prompts == ["[[say one]]", "[[say two]]"]
    assert (second["usage"]["input_tokens"], second["usage"]["output_tokens"]) == (50, 30)
    assert 0 < second["usage"]["cost_usd"] == first["usage"]["cost_usd"]


@pytest.mark.parametrize(
    "start", ["claude", "claude-sdk", "opencode-v1", "opencode-v2", "acp-v2"], indirect=True
)
def test_a_command_is_waited_for_and_gives_its_reply(start, box, cli):
    own_command(box)
    agent, *runtime = launch_of(start)
    done = cli(
        "run", agent, "/greet you", "--command", "--permissions", "allow", "--json", *runtime
    ).json
    assert (done["reply"], done["usage"]["input_tokens"]) == ("hello you", 100)


@pytest.mark.parametrize("start", ["codex"], indirect=True)
def test_codex_runs_its_review_and_names_the_commands_that_it_has(start, cli):
    assert "no findings" in cli("run", "codex", "/review [[say no findings]]", "--command").stdout
    assert cli("run", "codex", "/compact", "--command").stdout == "Compacted.\n"
    assert "compact, review" in cli("run", "codex", "/init", "--command", code=1).stderr


def test_a_command_that_is_waited_for_ends_as_a_message_does(box, cli):
    own_command(box)
    (box.project / ".claude/commands/risky.md").write_text("[[bash touch other]]")
    session = box.start(host="pty", args=["--allowedTools", "Bash(touch ran)"])
    assert cli("command", "/greet", "all", "--wait").stdout == "hello all\n"
    assert "Session" in session.command("status", wait=True, timeout=20)
    with pytest.raises(termdrive.TermdriveError, match="no command"):
        session.command("nosuch", wait=True)
    with pytest.raises(termdrive.NeedsInput):
        session.command("risky", wait=True)
    session.stop()
    session.resume(box.env)
    assert session.ask("[[say fine]]", timeout=30).text == "fine"
    assert [entry.text for entry in session.transcript() if entry.role == "user"] == [
        "[[say fine]]"
    ]


@pytest.mark.parametrize("start", ["acp-v2"], indirect=True)
def test_a_command_that_acp_tells_nothing_of_can_be_interrupted(start, box):
    own_command(box)
    session = start()
    session.command("greet")
    dialog_of(session, "permission")
    assert session.interrupt()
    assert (session.wait(20).dialog, (box.project / "ran").exists()) == (None, False)


@pytest.mark.posix
def test_a_silent_pipe_does_not_hang_it_and_late_input_is_not_lost_in_silence(box, model):
    argv = [*TERMDRIVE, "run", "claude", "[[hold]]"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(argv, env=box.env, cwd=box.project, text=True, **pipes) as run:
        model.wait_for("hold")
        print("too late", file=run.stdin, flush=True)
        model.release()
        assert run.wait() == 1
        assert "began too late" in run.stderr.read()


@pytest.mark.posix
@pytest.mark.parametrize(("name", "code"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGKILL", -9)])
def test_a_run_that_is_ended_leaves_its_records_and_nothing_running(
    box, model, running, name, code
):
    def hear_ctrl_c():  # A background job inherits it as ignored.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    argv = [*TERMDRIVE, "run", "claude", "[[slow 60]]", "--json", "--artifacts", "kept"]
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        argv, env=box.env, cwd=box.project, preexec_fn=hear_ctrl_c, **streams
    ) as run:
        until(
            lambda: any(
                "Step 3" in termdrive.connect(s.name).screen()
                for s in termdrive.ls()
                if s.state == "busy"
            )
        )
        run.send_signal(getattr(signal, name))
        printed = run.stdout.read()
    assert run.returncode == code
    until(lambda: not running(), timeout=10 if name == "SIGKILL" else 0)
    assert "Step 3" in (box.project / "kept/screen.txt").read_text()
    assert "slow 60" in (box.project / "kept/transcript.json").read_text()
    if name != "SIGKILL":
        assert (json.loads(printed)["exit_code"], json.loads(printed)["state"]) == (
            code,
            "accepted",
        )


def test_every_failure_has_a_result_and_an_unnamed_run_keeps_its_log(box, cli):
    keys = {"reply", "outcome", "usage", "conversation", "denied_tools", "error", "exit_code"}
    assert cli("run", "nosuch", "hi", "--json", code=2).json.keys() >= keys
    assert cli("run", "claude", "hi", "--json", "--nosuch", code=2).json.keys() >= keys
    for words, code, cause in (
        (["[[fatal 400]]"], 5, "scripted failure"),
        (["hi", "--", "--no-such-flag"], 1, "unknown option"),
    ):
        done = cli("run", "--json", "claude", *words, code=code)
        log = Path(re.search(r"Its log is (\S+),", done.stderr)[1])
        assert done.json.keys() >= keys
        assert cause in done.json["error"]
        assert cause in log.read_text()
        assert {file.name for file in log.parent.iterdir()} == FILES
    assert termdrive.ls() == []


def test_no_limit_is_ignored(box, cli, model):
    schema = '{"type": "object", "properties": {"n": {"type": "number"}}}'
    for limit in (["--max-turns", 1], ["--max-budget-usd=1"], ["--json-schema", schema]):
        assert "--runtime sdk" in cli("run", "claude", "hi", "--", *limit, code=2).stderr
    sdk = ["--runtime", "sdk", "--permissions", "allow", "--"]
    assert "--json" in cli("run", "claude", "hi", *sdk, "--output-format", "json", code=2).stderr
    assert "TUI" in cli("run", "opencode", "hi", "--", "--no-replay", code=2).stderr
    assert model.requests == []
    for limit in (["--max-turns", 1], ["--max-budget-usd", 0.0001]):
        cli("run", "claude", "[[bash true]] [[bash touch ran]]", *sdk, *limit, code=5)
        assert not (box.project / "ran").exists()
    done = cli("run", "claude", '[[tool StructuredOutput {"n": 3}]]', *sdk, "--json-schema", schema)
    assert json.loads(done.stdout) == {"n": 3}


def test_a_failed_test_of_a_users_shows_the_screen_and_the_transcript(box):
    (box.home / "test_theirs.py").write_text(
        "def test_it(claude_session):\n"
        "    assert claude_session.ask('[[say ' + 'pine' + 'apple]]').text is None\n"
    )
    argv = [sys.executable, "-m", "pytest", "test_theirs.py"]
    report = subprocess.run(argv, env=box.env, cwd=box.home, capture_output=True, text=True).stdout
    assert re.search(
        r"Screen of project.*● pineapple.*Transcript of project.*assistant: pine", report, re.S
    )

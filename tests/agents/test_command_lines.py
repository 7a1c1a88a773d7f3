"""Each agent's own command line is read as the agent reads it."""

import re
import shlex
import subprocess

import pytest

from support import tools
from termdrive import UsageError, agents
from termdrive.agents.claude.arguments import for_launch, for_sdk
from termdrive.agents.command_line import LATEST
from termdrive.api.options import specify
from termdrive.spec import Spec

LATER_HELP = """Options:
  --new-switch      Takes nothing
  --new-value <x>   Takes one
Commands:
  novel|fresh [options]  Does another job
"""


def asked(line):
    agent, *words = shlex.split(line)
    own = agents.arguments(agent)
    return own.interpret(own.GRAMMAR.parse(words, lambda: LATER_HELP))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("claude deploy", {"prompt": "deploy", "args": []}),
        ("claude 'fix it' --add-dir a b", {"prompt": "fix it", "args": ["--add-dir", "a", "b"]}),
        ("claude --add-dir a 'fix it'", {"prompt": None}),
        ("claude --add-dir a -- 'fix it'", {"prompt": "fix it", "args": ["--add-dir", "a"]}),
        ("claude -- '- a list'", {"prompt": "- a list"}),
        ("claude -c -- --help", {"prompt": "--help", "not_interactive": None}),
        ("codex one two", {"not_interactive": "two"}),
        ("claude -- --verbose", {"prompt": None, "args": ["--verbose"]}),
        ("claude --system-prompt -p go", {"prompt": "go", "not_interactive": None}),
        ("claude -cp go", {"not_interactive": "-p"}),
        ("claude --verbose mcp add -- x", {"not_interactive": "mcp"}),
        ("claude -c go", {"conversation": LATEST, "prompt": "go", "opening": ["-c"]}),
        ("claude -r abc go", {"conversation": "abc", "prompt": "go"}),
        ("claude -r", {"conversation": None, "opening": ["-r"]}),
        ("claude -c --fork-session", {"conversation": None}),
        ("claude -w tree '/review it'", {"opening": ["-w", "tree", "--", "/review it"]}),
        ("claude '/etc/hosts is odd'", {"prompt": "/etc/hosts is odd"}),
        ("claude --permission-mode=manual", {"settings": {"mode": "default"}, "args": []}),
        ("claude --new-switch go", {"prompt": "go", "args": ["--new-switch"]}),
        ("claude --new-value x go", {"prompt": "go", "args": ["--new-value", "x"]}),
        ("claude fresh", {"not_interactive": "fresh"}),
        ("claude --bare", {"out_of_reach": "--bare"}),
        (
            "opencode . -m a/b --prompt go",
            {"prompt": "go", "settings": {"cwd": ".", "model": "a/b"}},
        ),
        ("opencode run -c hi", {"not_interactive": "run"}),
        ("opencode -s ses_1 --pure", {"conversation": "ses_1", "args": ["--pure"]}),
        ("opencode --port 4096", {"out_of_reach": "--port"}),
        ("codex -c a=1 go", {"prompt": "go", "args": ["-c", "a=1"], "conversation": None}),
        ("codex -m x resume --last go", {"conversation": LATEST, "prompt": "go", "args": []}),
        ("codex resume abc go", {"conversation": "abc", "prompt": "go"}),
        ("codex resume", {"out_of_reach": "resume"}),
        ("codex exec go", {"not_interactive": "exec"}),
        ("codex --unheard-of", {"unknown": "--unheard-of"}),
        ("gemini -m x fix it", {"prompt": "fix it", "settings": {"model": "x"}, "args": []}),
        ("gemini --approval-mode auto_edit -r", {"settings": {"mode": "acceptEdits"}}),
        ("gemini -y -r", {"conversation": LATEST, "settings": {"mode": "bypassPermissions"}}),
        ("gemini -p go", {"not_interactive": "-p"}),
        ("gemini -w", {"out_of_reach": "-w"}),
        ("copilot -i go --plan -n x", {"prompt": "go", "args": [], "opening": ["-n", "x"]}),
        ("copilot --resume abc", {"conversation": "abc", "out_of_reach": None}),
        ("copilot --resume", {"out_of_reach": "--resume"}),
        ("copilot login", {"not_interactive": "login"}),
    ],
)
def test_it_is_read_as_the_agent_would(line, expected):
    assert {key: getattr(asked(line), key) for key in expected} == expected


def test_what_an_earlier_release_stored_repeats_nothing_and_overrides_no_later_choice():
    stored = shlex.split(
        "deploy -w x --resume=1 --dangerously-skip-permissions --model a --tools b"
    )
    spec = Spec("claude", "terminal", ".", model="c", mode="plan", args=stored)
    assert for_launch(spec, [], True) == ["--allow-dangerously-skip-permissions", "--tools", "b"]


def test_the_sdk_gets_every_value_of_a_flag_that_is_repeated():
    words = shlex.split("--disallowedTools A B --disallowedTools=C --add-dir x y -c --tools ''")
    assert for_sdk(words) == (
        {"disallowedTools": "A,B,C", "continue": None, "tools": ""},
        ["x", "y"],
    )
    with pytest.raises(UsageError, match="only one value"):
        for_sdk(["--mcp-config", "a", "b"])


@pytest.mark.parametrize(
    ("agent", "ours", "theirs"),
    [
        ("opencode", {"permissions": "reject"}, "--auto"),
        ("claude", {"mode": "Plan"}, "--dangerously-skip-permissions"),
        ("codex", {"mode": "acceptEdits"}, "-s read-only"),
        ("copilot", {"permissions": "reject"}, "--allow-all-tools"),
        ("gemini", {"mode": "plan"}, "--yolo"),
        ("copilot", {"mode": "default"}, "--allow-all-tools"),
    ],
)
def test_no_limit_gives_way_to_another_flag(agent, ours, theirs, tmp_path, monkeypatch):
    monkeypatch.setenv("TERMDRIVE_HOME", str(tmp_path))
    with pytest.raises(UsageError, match="would overrule"):
        specify(agent, {**ours, "args": theirs.split()})


@pytest.mark.parametrize(
    "agent", ["claude", "opencode-v1", "opencode-v2", "codex", "gemini", "copilot"]
)
def test_every_option_and_command_in_the_real_help_is_known(agent, box):
    program = {
        "claude": tools.claude,
        "opencode-v1": lambda: tools.opencode(tools.OPENCODE_V1),
        "opencode-v2": lambda: tools.opencode(tools.OPENCODE_V2),
        "codex": tools.codex,
        "gemini": tools.gemini,
        "copilot": tools.copilot,
    }[agent]()
    told = subprocess.run([program, "--help"], env=box.env, capture_output=True, text=True)
    text, grammar = told.stdout + told.stderr, agents.arguments(agent.partition("-")[0]).GRAMMAR
    listed = re.findall(r"^ {2,6}((?:-[\w-]+, )*-[\w-]+)( <)?", text, re.M)
    assert len(listed) > 10
    for names, takes_a_value in listed:
        for flag in names.split(", "):
            assert grammar.takes[flag] in ("<>", "...") or not takes_a_value, flag
    section = re.split(r"\n\n", re.split(r"Commands:\n|SUBCOMMANDS\n", text)[1])[0]
    assert (
        set(
            re.findall(
                r"^  (?:opencode |gemini )?([a-z-]+)(?! \[(?:project|query))\b", section, re.M
            )
        )
        <= grammar.commands
    )

"""What a working day needs: a repository, an MCP server, hooks and keybindings."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

both_runtimes = pytest.mark.parametrize("start", ["claude", "claude-sdk"], indirect=True)

SLOW_SERVER = [sys.executable, str(Path(__file__).with_name("slow_mcp_server.py"))]
WORKTREE = '[[tool EnterWorktree {"name":"w"}]]'
REFUSING_HOOK = {"type": "command", "command": "! grep -q forbidden || exit 2"}


def make_repository(folder):
    who = ["-c", "user.name=a", "-c", "user.email=a@example.com"]
    subprocess.run(["git", "init", "-q", "-b", "main"], cwd=folder, check=True)
    subprocess.run(["git", *who, "commit", "-q", "--allow-empty", "-m.."], cwd=folder, check=True)


def slow_server(box):
    """Claude's arguments for the server `slow`, whose tools need no permission."""
    box.env["ENABLE_TOOL_SEARCH"] = "false"
    server = {"command": SLOW_SERVER[0], "args": SLOW_SERVER[1:]}
    return [
        f"--mcp-config={json.dumps({'mcpServers': {'slow': server}})}",
        "--allowedTools=mcp__slow",
    ]


def bind(box, **contexts):
    blocks = [{"context": context, "bindings": keys} for context, keys in contexts.items()]
    (box.home / ".claude/keybindings.json").write_text(json.dumps({"bindings": blocks}))


def current(session):
    """The prompts that the transcript says the model still sees."""
    return [e.text for e in session.transcript() if e.role == "user" and not e.historical]


def enter(person, session, line):
    person.drafts(session, line)
    person.type("\r")

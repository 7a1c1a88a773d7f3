"""The real Claude, as an MCP client, drives another."""

import json
import sys

import pytest

import termdrive
from termdrive.testing.waiting import dialog_of, until


@pytest.fixture
def client(box, model):
    def connect(*flags):
        box.env["ENABLE_TOOL_SEARCH"] = "false"
        server = {"command": sys.executable, "args": ["-m", "termdrive", "mcp", *flags]}
        config = json.dumps({"mcpServers": {"td": server}})
        boss = box.start(host="pty", args=[f"--mcp-config={config}", "--allowedTools=mcp__td"])
        until(lambda: boss.ask("ready?") and "mcp__td__send" in model.requests[-1].tools, every=0.5)

        def call(tool, **arguments):
            model.on("go on", f"[[tool mcp__td__{tool} {json.dumps(arguments)} ]]")
            boss.ask("go on", timeout=60)
            return boss.transcript()[-2].output

        return call

    return connect


def test_it_starts_messages_reads_forks_and_stops_but_grants_nothing(client, model, box, attach):
    call = client()
    assert "--allow-modes" in call("start", agent="claude", mode="bypassPermissions")
    assert json.loads(call("start", agent="claude", name="worker"))["mode"] == "default"
    model.on("the task", "[[say done]]")
    assert json.loads(call("send", name="worker", text="the task", wait=True))["reply"] == "done"
    assert json.loads(call("wait", name="worker"))["state"] == "idle"
    assert json.loads(call("transcript", name="worker"))[-1]["text"] == "done"
    assert json.loads(call("fork", name="worker"))["parent"] == "worker"
    assert "--allow-modes" in call("set_controls", name="worker", mode="ACCEPTEDITS")
    worker = termdrive.connect("worker")
    attach(worker).drafts(worker, "mine")
    assert "--allow-clear" in call("clear", name="worker", draft="mine")
    worker.clear("mine")
    worker.send("[[bash touch ran]]")
    assert "--allow-answers" in call(
        "answer", name="worker", dialog=dialog_of(worker).id, options=["once"]
    )
    assert json.loads(call("stop", name="worker"))["state"] == "exited"
    assert not (box.project / "ran").exists()


def test_the_user_can_let_it_answer(client, claude, box):
    call = client("--allow-answers")
    claude.send("[[bash touch ran]]")
    dialog = dialog_of(claude)
    assert "--allow-modes" in call("answer", name="api", dialog=dialog.id, options=["3"])
    call("answer", name="api", dialog=dialog.id, options=["once"])
    claude.wait(30)
    assert (box.project / "ran").exists()

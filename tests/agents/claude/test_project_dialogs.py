"""The dialogs of a real project and a named session, whole, and what a person opens."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import termdrive
from support import tools
from support.day import SLOW_SERVER, both_runtimes, slow_server
from termdrive.testing.waiting import answer, dialog_of, said, throughout, until

pytestmark = pytest.mark.full_for(tools.OLDER_CLAUDE)


@pytest.mark.parametrize("name", ["my job", "a very long name " * 9], ids=["short", "long"])
def test_a_named_session_behaves_like_any_other(box, version, name):
    session = box.start(host="pty", args=["--name", name])
    message = session.send("[[bash touch ran]] [[ask Which?|A|B]]")
    answer(session, "once", kind="permission")
    answer(session, "B", kind="question")
    assert message.wait(30).text == "Finished."
    session.send("[[bash touch no]]")
    dialog_of(session, "permission")
    assert session.interrupt()
    assert [path.name for path in box.project.iterdir()] == ["ran"]


@pytest.mark.parametrize("names", [["one"], ["one", "two"]], ids=len)
@pytest.mark.parametrize("trust", ["accept", "reject"])
def test_a_projects_mcp_servers_follow_the_trust_policy(box, version, model, cli, names, trust):
    server = {"command": SLOW_SERVER[0], "args": SLOW_SERVER[1:]}
    (box.project / ".mcp.json").write_text(json.dumps({"mcpServers": dict.fromkeys(names, server)}))
    assert "--trust accept" in cli("run", "claude", "hello", code=3).stderr
    assert cli("run", "claude", "hello", "--trust", trust).stdout == "Noted.\n"
    chosen = json.loads((box.project / ".claude/settings.local.json").read_text())
    assert chosen[f"{'en' if trust == 'accept' else 'dis'}abledMcpjsonServers"] == names


def test_some_of_a_projects_mcp_servers_can_be_chosen(box, version):
    servers = {name: {"command": "true"} for name in ("one", "two", "three")}
    (box.project / ".mcp.json").write_text(json.dumps({"mcpServers": servers}))
    session = box.start(host="pty")
    assert dialog_of(session, "trust").multiple
    session.answer("two")
    session.ask("hello", timeout=30)
    chosen = json.loads((box.project / ".claude/settings.local.json").read_text())
    assert chosen["enabledMcpjsonServers"] == ["two"]


@pytest.mark.parametrize("trust", ["accept", "reject"])
def test_an_added_folder_and_outside_imports_follow_the_trust_policy(box, model, cli, trust):
    (outside := box.home / "outside").mkdir()
    (outside / "notes.md").write_text("the outside notes")
    (box.project / "CLAUDE.md").write_text(f"@{outside / 'notes.md'}")
    assert "--trust accept" in cli("run", "claude", "hi", "--", "--add-dir", outside, code=3).stderr
    cli("run", "claude", "hi", "--trust", trust, "--", "--add-dir", outside)
    assert ("the outside notes" in json.dumps(model.requests[-1].body)) == (trust == "accept")


UNJUDGED = '[[bash python3 -c \'open("ran", "w")\']]'


def test_auto_mode_behind_a_gateway_is_answered_and_interrupted(box):
    session = box.start(host="pty", mode="auto")
    session.send(UNJUDGED)
    assert dialog_of(session, "confirm").options[0] == "Stay in auto mode"
    assert session.interrupt()
    assert not (box.project / "ran").exists()
    session = box.start(host="pty", mode="auto")
    message = session.send(UNJUDGED)
    answer(session, "stay", kind="confirm")
    answer(session, "once", kind="permission")
    assert (message.wait(30).text, session.status().mode) == ("Finished.", "auto")
    assert (box.project / "ran").exists()


def test_run_in_auto_mode_behind_a_gateway_follows_the_policy(box, cli):
    assert "--permissions allow" in cli("run", "claude", UNJUDGED, code=3).stderr
    assert cli("run", "claude", UNJUDGED, "--permissions", "allow").stdout == "Finished.\n"
    assert (box.project / "ran").exists()


@both_runtimes
def test_an_mcp_servers_form_is_a_question_with_typed_answers(start, box):
    session = start(args=slow_server(box))
    message = session.send("[[tool mcp__slow__book {}]]")
    assert dialog_of(session, "question").title == "Who is coming?"
    answer(session, text="Ada")
    with pytest.raises(termdrive.TermdriveError, match="integer"):
        answer(session, text="many")
    assert answer(session, text="3").dialog.options == ["garden", "cellar", "Skip", "Decline"]
    answer(session, "Skip", "Yes")
    message.wait(30)
    result = json.loads(next(e.output for e in session.transcript() if e.role == "tool"))
    assert result == {"action": "accept", "content": {"guest": "Ada", "seats": 3, "window": True}}
    session.send("[[tool mcp__slow__book {}]] [[hold]]")
    dialog_of(session, "question")
    assert session.interrupt()
    assert session.wait(30).dialog is None


@pytest.mark.parametrize("runtime", ["terminal", "sdk"])
@pytest.mark.parametrize("script", ["[[tool mcp__slow__book {}]]", "[[ask Which?|A|B]]"])
def test_run_can_decline_questions(box, cli, runtime, script):
    run, theirs = ["run", "claude", script, "--runtime", runtime], ["--", *slow_server(box)]
    assert "--questions decline" in cli(*run, *theirs, code=3).stderr
    assert cli(*run, "--questions", "decline", *theirs).stdout == "Finished.\n"


def test_a_question_with_previews_has_its_whole_labels(box):
    box.env["TERMDRIVE_CLAUDE_PATH"] = tools.claude(tools.OLDER_CLAUDE)
    labels = ["Short", "A very long label that is going to wrap around for sure"]
    options = [{"label": x, "description": f"About {x}", "preview": "one\ntwo"} for x in labels]
    question = {"question": "Which?", "header": "Layout", "multiSelect": False, "options": options}
    session = box.start(host="pty")
    message = session.send(f"[[tool AskUserQuestion {json.dumps({'questions': [question]})} ]]")
    assert dialog_of(session, "question").options == labels
    answer(session, labels[1])
    message.wait(30)
    assert labels[1] in next(e.output for e in session.transcript() if e.role == "tool")


@both_runtimes
def test_a_dialog_has_all_that_it_asks_about(start, box, model):
    session = start(mode="plan")
    session.ask("think", timeout=30)
    plan = Path(re.search(r"at (\S+plans\S+?\.md)", model.requests[-1].text)[1])
    plan.parent.mkdir(exist_ok=True)
    plan.write_text(steps := "\n".join(f"{n}. Do step {n}" for n in range(1, 61)))
    session.send("[[plan]]")
    assert steps in dialog_of(session, "plan").body
    session.interrupt()
    session.set(mode="default")
    write = {
        "file_path": str(box.project / "f"),
        "content": "\n".join(f"row {n}." * 9 for n in range(90)),
    }
    session.send(f"[[tool Write {json.dumps(write)}]] [[ask Which?|A|B]]")
    dialog = dialog_of(session, "permission")
    assert write["content"] in dialog.body
    assert dialog.input == write
    answer(session, "once")
    assert dialog_of(session, "question").descriptions[:2] == ["Go with A", "Go with B"]


@pytest.mark.parametrize("keys", ["\x0f", "\x1bp"], ids=["ctrl+o", "alt+p"])
def test_what_a_watcher_opens_ends_no_wait(box, version, model, attach, keys):
    options = {"name": "api", "cwd": box.project, "env": box.env, "host": "pty"}
    with ThreadPoolExecutor() as pool:
        run = pool.submit(termdrive.run, "claude", "[[hold]] [[say done]]", 60, **options)
        model.wait_for("hold")
        session = termdrive.connect("api")
        person = attach(session)
        person.type(keys)
        assert until(lambda: session.status().dialog).overlay
        throughout(lambda: session.status().state == "busy", 2)
        model.release()
        assert run.result().receipt.reply.endswith("done")


def test_the_transcript_view_holds_writes_and_asks_for_nothing(claude, attach):
    claude.ask("hello", timeout=30)
    person = attach(claude)
    person.type("\x0f")
    assert until(lambda: claude.status().dialog).overlay
    assert claude.wait(5).state == "idle"
    message = claude.send("behind it")
    assert message.reason == "dialog"
    person.type("\x0f")
    message.wait(30)
    assert said(claude) == ["hello", "behind it"]


def test_effort_can_leave_max(claude, model, box):
    for effort in ("max", "high"):
        assert claude.set(effort=effort)[0].outcome == "applied"
        claude.ask("hello", timeout=30)
        assert model.requests[-1].effort == effort
    assert not (box.home / ".claude/settings.json").exists()

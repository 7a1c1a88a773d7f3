"""Codex's requests, and its modes."""

import json
import sqlite3
from contextlib import closing

import pytest

from support.day import SLOW_SERVER
from termdrive.testing.waiting import answer, dialog_of, until

pytestmark = pytest.mark.parametrize("start", ["codex"], indirect=True)


def configure(box, first="", last=""):
    config = box.home / ".codex/config.toml"
    config.write_text(f"{first}\n{config.read_text()}\n{last}\n")


def test_a_file_change_shows_its_diff_and_a_command_its_reason(start, box):
    session = start(mode="default")
    message = session.send("[[write new.txt]] [[bash touch ran]]")
    dialog = dialog_of(session, "permission")
    assert (dialog.tool, dialog.body.splitlines()[1:]) == ("Edit", ["first line", "second line"])
    answer(session, "once")
    assert (
        until(lambda: (d := session.status().dialog) and d.tool == "Bash" and d).body
        == "touch ran\nMay I?"
    )
    answer(session, "reject")
    message.wait(30)
    assert [path.name for path in box.project.iterdir()] == ["new.txt"]


def test_its_question_is_answered(start, box, model):
    configure(box, "features.default_mode_request_user_input = true")
    session = start()
    message = session.send("[[ask Which?|Red|Blue]]")
    assert dialog_of(session, "question").descriptions == ["Go with Red", "Go with Blue"]
    answer(session, "Blue")
    message.wait(30)
    assert "Blue" in model.requests[-1].body["input"][-1]["output"]


def test_a_policy_allows_an_mcp_tool_and_leaves_its_form_to_a_person(start, box, model):
    server = f"command = {json.dumps(SLOW_SERVER[0])}\nargs = {json.dumps(SLOW_SERVER[1:])}"
    configure(box, last=f"[mcp_servers.slow]\n{server}")
    session = start(mode="default", permissions="allow")
    message = session.send("[[tool book {}]]")
    assert dialog_of(session, "question").title == "Who is coming?"
    while dialog := session.status().dialog:
        text = {"Who is coming?": "Ada", "How many seats?": "3"}.get(dialog.title)
        session.answer(*([] if text else ["Skip"]), text=text, dialog=dialog.id)
    message.wait(30)
    assert '"seats": 3' in model.requests[-1].text.replace("\\", "")


def test_accept_edits_keeps_the_users_network_access(start, box, model):
    configure(box, last="[sandbox_workspace_write]\nnetwork_access = true")
    session = start(mode="default")
    session.set(mode="acceptEdits")
    session.ask("hello", timeout=30)
    assert "Network access is enabled" in json.dumps(model.requests[-1].body)


def test_a_mode_that_the_person_picks_is_the_sessions(start, attach):
    session = start(host="pty", mode="default")
    until(lambda: session.status().composer == "empty", timeout=60)
    person = attach(session)
    person.drafts(session, "/permissions")
    person.type("\r")
    person.sees("Full Access")
    row = next(row for row in person.screen.text.splitlines() if ". Full Access" in row)
    person.type(row.partition(". Full Access")[0][-1])
    person.sees("Yes, continue")
    person.type("\r")
    until(lambda: session.status().mode == "bypassPermissions")


def test_the_last_thread_is_found_although_its_index_lacks_the_first_message(start, box, model):
    session = start()
    session.ask("the word is plum", timeout=30)
    thread = session.stop().conversation
    (index,) = (box.home / ".codex").glob("state_*.sqlite")
    with closing(sqlite3.connect(index)) as db, db:  # As Codex leaves it, now and then.
        db.execute("UPDATE threads SET first_user_message = ''")
    again = start(args=["resume", "--last"])
    again.ask("which word?", timeout=30)
    assert again.status().conversation == thread
    assert "plum" in model.requests[-1].text

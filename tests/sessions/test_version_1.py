"""A store of format version 1 opens whole, and its sessions go on.

`version_1/` is what release 0.1.0 wrote for the real Claude, and what it then showed. Claude's
transcripts are cut down to their messages, with the forks' offsets into them adjusted.
"""

import json
import shutil
import sqlite3
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import pytest

import termdrive
from support.day import current

OLD = Path(__file__).with_name("version_1")

pytestmark = pytest.mark.posix


@pytest.fixture
def shown(box):
    def read(name):
        return (OLD / name).read_text().replace("@ROOT@", str(box.home.parent))

    shutil.copytree(OLD, box.home / ".claude/projects/old")
    (box.state / "state").mkdir(parents=True)
    with closing(sqlite3.connect(box.state / "state/store.db")) as db:
        db.executescript("PRAGMA journal_mode = WAL;" + read("store.sql"))
    return json.loads(read("as_it_showed.json"))


def test_every_session_shows_all_that_it_did(shown):
    assert [status.name for status in termdrive.ls()] == list(shown)
    for name, before in shown.items():
        session = termdrive.connect(name)
        for message in before["status"]["pending"]:
            message |= dict.fromkeys(("conversation", "usage", "denied_tools"))  # Added since.
        assert before["status"].items() <= asdict(session.status()).items()
        assert len(list(session.events())) >= before["events"]
        entries = before["transcript"]
        # What came before a /clear is now marked, where only forks used to leave it out.
        cleared = max((n for n, e in enumerate(entries) if e["text"] == "/clear"), default=0)
        marked = [e | {"historical": e["historical"] or n < cleared} for n, e in enumerate(entries)]
        assert [asdict(entry) for entry in session.transcript()] == marked


def test_a_draft_a_scheduled_effort_and_pending_messages_go_on(shown, box, model):
    session = termdrive.connect("parent")
    assert session.resume(box.env).draft == "half a thought"
    session.clear("half a thought")
    assert session.message("two").wait(30).text == "Noted."
    heard = ["the apple", "the banana", "pending one", "pending\ttwo"]
    assert current(session) == model.requests[-1].prompts == heard
    assert model.requests[-1].effort == "low"


@pytest.mark.parametrize(
    ("name", "known", "unknown"),
    [
        ("native", ["the apple", "the banana", "the cherry"], ["the cleared one"]),
        ("replay", ["the apple"], ["the cleared one", "the banana"]),
        ("sdk", ["kept"], ["rolled back"]),
        ("before-rollback", ["kept", "rolled back"], []),
    ],
)
def test_forks_and_rollbacks_resume_where_they_were(shown, box, model, name, known, unknown):
    session = termdrive.connect(name)
    if draft := session.resume(box.env).draft:
        session.clear(draft)
    session.ask("next", timeout=30)
    assert current(session) == [*known, "next"]
    said = json.dumps(model.requests[-1].body["messages"])
    assert [f'{words}"' in said or f"{words}\\n" in said for words in known + unknown] == [
        True
    ] * len(known) + [False] * len(unknown)

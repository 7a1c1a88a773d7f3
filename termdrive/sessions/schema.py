"""The store's tables. A release never edits a step here: it adds one."""

import json
import sqlite3
from collections.abc import Callable

from termdrive.errors import TermdriveError


def _mark_historical(db: sqlite3.Connection) -> None:
    """Each session gets its own marks, for what it inherits too. `dropped_at` is no longer read."""
    db.execute(
        """
        CREATE TABLE historical (
            session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
            entry INTEGER NOT NULL,
            since REAL NOT NULL,
            conversation TEXT,  -- set if it is only that this conversation was left
            PRIMARY KEY (session, entry)
        ) WITHOUT ROWID
        """
    )
    rows = db.execute("SELECT key, parent, parent_until, created_at FROM sessions")
    sessions = {key: rest for key, *rest in rows}
    for session in sessions:
        key, until, forked_at, cleared_at = session, float("inf"), float("inf"), None
        while key is not None and until is not None:
            parent, parent_until, created_at = sessions[key]
            newest_first = db.execute(
                "SELECT seq, dropped_at, substr(entry, 1, 200) FROM entries "
                "WHERE session = ? AND seq <= ? ORDER BY seq DESC",
                (key, until),
            )
            for seq, dropped_at, entry in newest_first.fetchall():
                dropped = dropped_at is not None and dropped_at < forked_at
                if since := dropped_at if dropped else cleared_at:
                    mark = (session, seq, since)
                    db.execute("INSERT INTO historical VALUES (?, ?, ?, NULL)", mark)
                if not dropped and json.dumps({"role": "notice", "text": "/clear"})[1:-1] in entry:
                    cleared_at = seq  # Its time was not kept, and only the order matters.
            key, until, forked_at = parent, parent_until and min(until, parent_until), created_at


def _version_2(db: sqlite3.Connection) -> None:
    _mark_historical(db)
    db.execute(
        """
        CREATE TABLE tallies (
            seq INTEGER PRIMARY KEY AUTOINCREMENT,
            session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
            id TEXT NOT NULL,  -- the agent's own, so that reading it twice counts it once
            prompt TEXT,  -- the entry that caused it
            kind TEXT NOT NULL,
            tally TEXT NOT NULL,
            UNIQUE (session, id)
        )
        """
    )
    db.execute("CREATE INDEX tallies_of_a_prompt ON tallies (session, prompt)")
    # Those that `run` began. They outlive their sessions, so that --continue can pass over them.
    db.execute("CREATE TABLE run_conversations (id TEXT PRIMARY KEY) WITHOUT ROWID")


def _version_3(db: sqlite3.Connection) -> None:
    """The sum of each session's tallies, so that its status takes no longer as it grows."""
    db.execute(
        "CREATE TABLE totals (session INTEGER PRIMARY KEY REFERENCES sessions ON DELETE CASCADE, "
        "usage TEXT NOT NULL)"
    )
    kinds = ("input", "output", "cache_read", "cache_write")
    names = [*(f"{kind}_tokens" for kind in kinds), "cost_usd"]
    sums = ", ".join(f"'{name}', sum(json_extract(tally, '$.{name}'))" for name in names)
    db.execute(
        f"INSERT INTO totals SELECT session, json_object({sums}) FROM tallies "
        "WHERE kind = 'Usage' AND json_valid(tally) GROUP BY session"
    )


STEPS: list[str | Callable[[sqlite3.Connection], None]] = [
    """
    CREATE TABLE sessions (
        key INTEGER PRIMARY KEY AUTOINCREMENT,
        name TEXT UNIQUE COLLATE NOCASE,  -- NULL once removed, while a fork needs its history
        spec TEXT NOT NULL,
        memory TEXT NOT NULL,
        run TEXT,
        created_at REAL NOT NULL,
        parent INTEGER REFERENCES sessions,
        parent_until INTEGER  -- the last inherited entry
    );
    CREATE TABLE messages (
        seq INTEGER PRIMARY KEY,
        session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
        id TEXT NOT NULL,
        open INTEGER NOT NULL,  -- still to be delivered or answered
        text TEXT NOT NULL,
        progress TEXT NOT NULL,
        UNIQUE (session, id)
    );
    CREATE INDEX open_messages ON messages (session, seq) WHERE open;
    CREATE TABLE entries (
        seq INTEGER PRIMARY KEY AUTOINCREMENT,
        session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
        id TEXT NOT NULL,
        entry TEXT NOT NULL,
        dropped_at REAL,
        UNIQUE (session, id)
    );
    CREATE INDEX entries_in_order ON entries (session, seq);
    CREATE TABLE events (
        session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
        number INTEGER NOT NULL,
        event TEXT NOT NULL,
        entry INTEGER,
        PRIMARY KEY (session, number)
    ) WITHOUT ROWID
    """,
    _version_2,
    _version_3,
]


def version(db: sqlite3.Connection) -> int:
    found: int = db.execute("PRAGMA user_version").fetchone()[0]
    if found > len(STEPS):
        raise TermdriveError("A newer termdrive wrote this store; upgrade termdrive to open it.")
    return found


def migrate(db: sqlite3.Connection) -> None:
    """Call it in a transaction."""
    for step in STEPS[version(db) :]:
        if callable(step):
            step(db)
        else:
            for statement in step.split(";\n"):
                db.execute(statement)
    db.execute(f"PRAGMA user_version = {len(STEPS)}")

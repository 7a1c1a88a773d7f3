"""The store's tables. A release never edits a step here: it adds one."""

import sqlite3

from termdrive.errors import TermdriveError

STEPS = [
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
]


def version(db: sqlite3.Connection) -> int:
    found: int = db.execute("PRAGMA user_version").fetchone()[0]
    if found > len(STEPS):
        raise TermdriveError("A newer termdrive wrote this store; upgrade termdrive to open it.")
    return found


def migrate(db: sqlite3.Connection) -> None:
    """Call it in a transaction."""
    for step in STEPS[version(db) :]:
        for statement in step.split(";\n"):
            db.execute(statement)
    db.execute(f"PRAGMA user_version = {len(STEPS)}")

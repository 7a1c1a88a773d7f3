"""The SQLite file that holds every session, with its messages and events."""

import json
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import Any, Self, TypeVar

from termdrive.codec import decode
from termdrive.core.message import is_open
from termdrive.errors import NoSuchSession, TermdriveError
from termdrive.home import Home
from termdrive.memory import Memory, Process
from termdrive.sessions import bell, schema
from termdrive.spec import Spec
from termdrive.values import Json, Receipt

T = TypeVar("T")

_ADVICE = {
    sqlite3.SQLITE_BUSY: "another process has held its lock for too long",
    sqlite3.SQLITE_CORRUPT: "store.db is damaged; move it aside to begin a new one",
    sqlite3.SQLITE_NOTADB: "store.db is damaged; move it aside to begin a new one",
}


class StoreError(TermdriveError):
    pass


@dataclass(frozen=True)
class Run:
    """One life of a session, from `start` or `resume` to its end."""

    id: str
    process: Process
    """The runner, or its launcher until the runner listens."""
    sockets: str
    host: str = ""
    address: dict[str, str] | None = None
    port: int = 0
    keys: tuple[str, str] = ("", "")
    """What a client says first, and what the runner answers."""
    wire: int = 1
    """The version of the requests that the runner takes."""


@dataclass(frozen=True)
class StoredSession:
    key: int
    name: str
    spec: Spec
    memory: Memory
    run: Run | None
    created_at: float
    parent: int | None
    parent_until: int | None
    damaged: bool = False
    """Its row cannot be read, and `memory.error` says so. It can only be stopped and removed."""

    @property
    def folder(self) -> str:
        """Where its agent works: it may have moved since its launch."""
        moved = self.memory.folder
        return moved if moved and os.path.isdir(moved) else self.spec.cwd


class Store:
    def __init__(self, home: Home, patience: float = 10) -> None:
        self.home, self._has_news = home, False
        path = home.private / "store.db"
        with self._failing():
            home.create()
            if not path.exists():
                self._create()
            self._db = sqlite3.connect(
                path, timeout=patience, isolation_level=None, check_same_thread=False
            )
            self._db.executescript("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON")
            if schema.version(self._db) < len(schema.STEPS):
                with self.transaction():
                    schema.migrate(self._db)

    def _create(self) -> None:
        """The switch to WAL does not wait for other connections, so it has a lock to itself."""
        from filelock import FileLock

        with FileLock(self.home.private / "store.lock", mode=0o600):
            path = self.home.private / "store.db"
            if not path.exists():
                fresh = path.with_suffix(".new")
                fresh.touch(mode=0o600)
                db = sqlite3.connect(fresh)
                db.execute("PRAGMA journal_mode = WAL")
                db.close()
                fresh.replace(path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._db.close()

    @contextmanager
    def _failing(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            advice = _ADVICE.get(code, "check the disk's free space and the folder's owner")
            raise StoreError(f"The store in {self.home.root} failed ({error}); {advice}.") from None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        if self._db.in_transaction:
            yield
            return
        with self._failing(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield
        if self._has_news:
            self.announce()

    def announce(self) -> None:
        """Tell whoever watches all sessions, once it is committed."""
        self._has_news = self._db.in_transaction
        if not self._has_news:
            bell.ring(self.home)

    def query(self, sql: str, *values: Any) -> list[Any]:
        with self._failing():
            return self._db.execute(sql, values).fetchall()

    # Sessions

    def create(
        self, name: str, spec: Spec, memory: Memory, parent: tuple[int, int] | None = None
    ) -> StoredSession:
        with self.transaction():
            self.require_free(name)
            self.query(
                "INSERT INTO sessions VALUES (NULL, ?, ?, ?, NULL, ?, ?, ?)",
                *(name, _dump(spec), _dump(memory), time.time(), *(parent or (None, None))),
            )
            return self.named(name)

    def is_free(self, name: str) -> bool:
        return not self.query("SELECT 1 FROM sessions WHERE name = ?", name)

    def require_free(self, name: str) -> None:
        if not self.is_free(name):
            raise TermdriveError(
                f"The name {name!r} is taken; choose another, or free it with "
                f"`termdrive rm {name}`."
            )

    def named(self, name: str) -> StoredSession:
        for stored in self._sessions("name = ?", name.encode(errors="replace").decode()):
            return stored
        raise NoSuchSession(f"There is no session {name!r}; `termdrive ls` lists them.")

    def keyed(self, key: int) -> StoredSession:
        for stored in self._sessions("key = ?", key):
            return stored
        raise NoSuchSession("The session has been removed; `termdrive ls` lists those left.")

    def sessions(self) -> list[StoredSession]:
        return self._sessions("name IS NOT NULL")

    def _sessions(self, where: str, *values: Any) -> list[StoredSession]:
        rows = self.query(f"SELECT * FROM sessions WHERE {where} ORDER BY key", *values)
        return [_session(*row) for row in rows]

    def save(self, key: int, **columns: Spec | Run | Memory | None) -> None:
        for column, value in columns.items():
            self.query(f"UPDATE sessions SET {column} = ? WHERE key = ?", _dump(value), key)
        if "run" in columns:
            self.announce()

    def remove(self, key: int) -> None:
        """Delete a session, but for the part of its transcript that forks have inherited."""
        with self.transaction():
            parent = self.keyed(key).parent
            self.announce()
            ((needed,),) = self.query(
                "SELECT max(parent_until) FROM sessions WHERE parent = ?", key
            )
            if needed is None:
                self.query("DELETE FROM sessions WHERE key = ?", key)
                if parent is not None and self.keyed(parent).name is None:
                    self.remove(parent)
                return
            self.query("UPDATE sessions SET name = NULL, run = NULL WHERE key = ?", key)
            self.query("DELETE FROM entries WHERE session = ? AND seq > ?", key, needed)
            for table in ("messages", "events", "historical", "tallies", "totals"):
                self.query(f"DELETE FROM {table} WHERE session = ?", key)

    def note_run_conversation(self, id: str) -> None:
        self.query("INSERT OR IGNORE INTO run_conversations VALUES (?)", id)

    def is_of_a_run(self, conversation: str) -> bool:
        return bool(self.query("SELECT 1 FROM run_conversations WHERE id = ?", conversation))

    # Messages

    def put_message(self, key: int, message: Receipt) -> None:
        progress = {name: value for name, value in vars(message).items() if name != "text"}
        with self.transaction():
            self.query(
                "INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?) ON CONFLICT (session, id) "
                "DO UPDATE SET open = excluded.open, progress = excluded.progress",
                *(key, message.id, is_open(message), message.text, json.dumps(progress)),
            )
            told = ("id", "state", "reason", "detail", "altered", "outcome", "entry")
            self.add_event(key, "message", {name: progress[name] for name in told})

    def reword(self, key: int, message: Receipt) -> None:
        with self.transaction():
            self.put_message(key, message)
            where = "session = ? AND id = ?"
            self.query(f"UPDATE messages SET text = ? WHERE {where}", message.text, key, message.id)

    def message(self, key: int, id: str) -> Receipt | None:
        return next(iter(self._messages("session = ? AND id = ?", key, id)), None)

    def messages(self, key: int) -> list[Receipt]:
        return self._messages("session = ?", key)

    def latest_messages(self, key: int, limit: int) -> list[Receipt]:
        latest = "SELECT seq FROM messages WHERE session = ? ORDER BY seq DESC LIMIT ?"
        return self._messages(f"seq IN ({latest})", key, limit)

    def open_messages(self, key: int) -> list[Receipt]:
        return self._messages("session = ? AND open", key)

    def _messages(self, where: str, *values: Any) -> list[Receipt]:
        rows = self.query(
            f"SELECT text, progress FROM messages WHERE {where} ORDER BY seq", *values
        )
        return [load(Receipt, progress, text=text) for text, progress in rows]

    # Events

    def add_event(self, key: int, type: str, data: Json, entry: int | None = None) -> None:
        event = json.dumps({"type": type, "time": round(time.time(), 3), **data})
        self.query(
            "INSERT INTO events SELECT ?, coalesce(max(number), 0) + 1, ?, ? "
            "FROM events WHERE session = ?",
            *(key, event, entry, key),
        )

    def events(self, key: int, after: int, limit: int) -> list[Json]:
        rows = self.query(
            "SELECT number, event, entries.entry FROM events "
            "LEFT JOIN entries ON entries.seq = events.entry "
            "WHERE events.session = ? AND number > ? ORDER BY number LIMIT ?",
            *(key, after, limit),
        )
        return [
            {"seq": number, **load(dict, event), **({"entry": load(dict, entry)} if entry else {})}
            for number, event, entry in rows
        ]

    def last_event(self, key: int) -> int:
        return self.query("SELECT max(number) FROM events WHERE session = ?", key)[0][0] or 0


def load(kind: type[T], row: str, **more: Any) -> T:
    try:
        return decode(kind, json.loads(row) | more)
    except (ValueError, TypeError, AttributeError) as error:
        raise StoreError(
            f"A row of this session in the store is damaged ({error}); "
            "remove the session with `termdrive rm --force`."
        ) from None


def _dump(value: Spec | Run | Memory | None) -> str | None:
    return None if value is None else json.dumps(asdict(value))


def _session(
    key: int, name: str, spec: str, memory: str, run: str | None, *rest: Any
) -> StoredSession:
    going = None
    try:
        going = load(Run, run) if run else None
        return StoredSession(key, name, load(Spec, spec), load(Memory, memory), going, *rest)
    except StoreError as error:
        blank, cause = Spec("?", "?", "?", "?"), Memory(error=str(error))
        return replace(StoredSession(key, name, blank, cause, going, *rest), damaged=True)

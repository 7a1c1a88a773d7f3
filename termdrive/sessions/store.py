"""The SQLite file that holds every session, with its messages and events."""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any, Self

from termdrive.errors import NoSuchSession, TermdriveError
from termdrive.home import Home
from termdrive.sessions import schema, states
from termdrive.spec import Spec
from termdrive.values import Json, Receipt


class StoreError(TermdriveError):
    pass


@dataclass(frozen=True)
class Run:
    """One life of a session, from `start` or `resume` to its end."""

    id: str
    process: tuple[int, float]
    """The runner, or its launcher until the runner listens."""
    sockets: str
    host: str = ""
    address: dict[str, str] | None = None
    port: int = 0
    keys: tuple[str, str] = ("", "")
    """What a client says first, and what the runner answers."""


@dataclass(frozen=True)
class Record:
    key: int
    name: str
    spec: Spec
    memory: Json
    """What the runner and the agent's adapter carry from one run to the next."""
    run: Run | None
    created_at: float
    parent: int | None
    parent_until: int | None


class Store:
    def __init__(self, home: Home, patience: float = 10) -> None:
        self.home = home
        path = home.private / "store.db"
        with self._failing():
            home.create()
            if not path.exists():
                self._create()
            self._db = sqlite3.connect(path, timeout=patience, isolation_level=None)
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
            advice = "check the disk's free space and the folder's owner"
            raise StoreError(f"The store in {self.home.root} failed ({error}); {advice}.") from None

    @contextmanager
    def transaction(self) -> Iterator[None]:
        if self._db.in_transaction:
            yield
            return
        with self._failing(), self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    def query(self, sql: str, *values: Any) -> list[Any]:
        with self._failing():
            return self._db.execute(sql, values).fetchall()

    # Sessions

    def create(
        self, name: str, spec: Spec, memory: Json, parent: tuple[int, int] | None = None
    ) -> Record:
        with self.transaction():
            self.require_free(name)
            self.query(
                "INSERT INTO sessions VALUES (NULL, ?, ?, ?, NULL, ?, ?, ?)",
                *(name, _dump(spec), json.dumps(memory), time.time(), *(parent or (None, None))),
            )
            return self.named(name)

    def require_free(self, name: str) -> None:
        if self._records("name = ?", name):
            raise TermdriveError(
                f"The name {name!r} is taken; choose another, or free it with "
                f"`termdrive rm {name}`."
            )

    def named(self, name: str) -> Record:
        for record in self._records("name = ?", name.encode(errors="replace").decode()):
            return record
        raise NoSuchSession(f"There is no session {name!r}; `termdrive ls` lists them.")

    def keyed(self, key: int) -> Record:
        for record in self._records("key = ?", key):
            return record
        raise NoSuchSession("The session has been removed; `termdrive ls` lists those left.")

    def sessions(self) -> list[Record]:
        return self._records("name IS NOT NULL")

    def _records(self, where: str, *values: Any) -> list[Record]:
        rows = self.query(f"SELECT * FROM sessions WHERE {where} ORDER BY key", *values)
        return [
            Record(key, name, Spec(**json.loads(spec)), json.loads(memory), _run(run), *rest)
            for key, name, spec, memory, run, *rest in rows
        ]

    def save(self, key: int, **columns: Spec | Run | Json | None) -> None:
        for column, value in columns.items():
            self.query(f"UPDATE sessions SET {column} = ? WHERE key = ?", _dump(value), key)

    def remove(self, key: int) -> None:
        """Delete a session, but for the part of its transcript that forks have inherited."""
        with self.transaction():
            parent = self.keyed(key).parent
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
            self.query("DELETE FROM messages WHERE session = ?", key)
            self.query("DELETE FROM events WHERE session = ?", key)

    # Messages

    def put_message(self, key: int, message: Receipt) -> None:
        progress = {name: value for name, value in vars(message).items() if name != "text"}
        with self.transaction():
            self.query(
                "INSERT INTO messages VALUES (NULL, ?, ?, ?, ?, ?) ON CONFLICT (session, id) "
                "DO UPDATE SET open = excluded.open, progress = excluded.progress",
                *(key, message.id, states.is_open(message), message.text, json.dumps(progress)),
            )
            told = ("id", "state", "reason", "detail", "altered", "outcome", "entry")
            self.add_event(key, "message", {name: progress[name] for name in told})

    def message(self, key: int, id: str) -> Receipt | None:
        return next(iter(self._messages("session = ? AND id = ?", key, id)), None)

    def messages(self, key: int) -> list[Receipt]:
        return self._messages("session = ?", key)

    def open_messages(self, key: int) -> list[Receipt]:
        return self._messages("session = ? AND open", key)

    def _messages(self, where: str, *values: Any) -> list[Receipt]:
        rows = self.query(
            f"SELECT text, progress FROM messages WHERE {where} ORDER BY seq", *values
        )
        return [Receipt.from_json(json.loads(progress) | {"text": text}) for text, progress in rows]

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
            {"seq": number, **json.loads(event), **({"entry": json.loads(entry)} if entry else {})}
            for number, event, entry in rows
        ]

    def last_event(self, key: int) -> int:
        return self.query("SELECT max(number) FROM events WHERE session = ?", key)[0][0] or 0


def _dump(value: Spec | Run | Json | None) -> str | None:
    if value is None:
        return None
    return json.dumps(value if isinstance(value, dict) else asdict(value))


def _run(text: str | None) -> Run | None:
    return Run(**json.loads(text)) if text else None

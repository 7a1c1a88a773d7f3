"""A session's transcript in the store, with what it inherits from its ancestors."""

import json
import sys
import time
from collections.abc import Iterator
from dataclasses import replace

from termdrive.errors import TermdriveError
from termdrive.sessions.store import Store
from termdrive.values import Entry

_END = sys.maxsize


class History:
    def __init__(self, store: Store, key: int) -> None:
        self._store, self._key = store, key

    def put(self, entry: Entry) -> None:
        """Add an entry, or bring it up to date. Reading a conversation twice changes nothing."""
        store, new = self._store, json.dumps(vars(entry))
        with store.transaction():
            where = "session = ? AND id = ?"
            rows = store.query(f"SELECT entry FROM entries WHERE {where}", self._key, entry.id)
            if not rows:
                store.query(
                    "INSERT INTO entries VALUES (NULL, ?, ?, ?, NULL)", self._key, entry.id, new
                )
            elif _adds_nothing(entry, Entry(**json.loads(rows[0][0]))):
                return
            else:
                store.query(f"UPDATE entries SET entry = ? WHERE {where}", new, self._key, entry.id)
            ((seq,),) = store.query(f"SELECT seq FROM entries WHERE {where}", self._key, entry.id)
            store.add_event(self._key, "entry", {}, seq)

    def page(self, limit: int | None = None, before: str | None = None) -> list[Entry]:
        """The last `limit` entries before the one with that id, oldest first."""
        return self.up_to(_END if before is None else self.locate(before)[1] - 1, limit)

    def up_to(self, seq: int, limit: int | None = None) -> list[Entry]:
        newest_first: list[Entry] = []
        for key, until, forked_at in self._lineage():
            rows = self._store.query(
                "SELECT entry, dropped_at FROM entries WHERE session = ? AND seq <= ? "
                "ORDER BY seq DESC LIMIT ?",
                *(key, min(seq, until), -1 if limit is None else limit - len(newest_first)),
            )
            newest_first += [self._entry(key, forked_at, *row) for row in rows]
        return newest_first[::-1]

    def locate(self, id: str) -> tuple[int, int, Entry]:
        """The session that owns an entry, its place, and the entry. A message's id serves too."""
        message = self._store.message(self._key, id)
        for key, until, forked_at in self._lineage():
            for seq, *row in self._store.query(
                "SELECT seq, entry, dropped_at FROM entries "
                "WHERE session = ? AND id = ? AND seq <= ?",
                *(key, (message and message.entry) or id, until),
            ):
                return key, seq, self._entry(key, forked_at, *row)
        raise TermdriveError(
            f"The transcript has no message {id!r}; `termdrive transcript` shows the ids."
        )

    def tip(self) -> int:
        rows = self._store.query("SELECT max(seq) FROM entries WHERE session = ?", self._key)
        return rows[0][0] or 0

    def drop_from(self, seq: int) -> None:
        self._store.query(
            "UPDATE entries SET dropped_at = ? "
            "WHERE session = ? AND seq >= ? AND dropped_at IS NULL",
            *(time.time(), self._key, seq),
        )

    def _lineage(self) -> Iterator[tuple[int, int, float]]:
        """This session and each ancestor: its key, its last entry that counts, and since when."""
        record, until, forked_at = self._store.keyed(self._key), _END, float("inf")
        while True:
            yield record.key, until, forked_at
            if record.parent is None or record.parent_until is None:
                return
            until, forked_at = min(until, record.parent_until), record.created_at
            record = self._store.keyed(record.parent)

    def _entry(self, key: int, forked_at: float, text: str, dropped_at: float | None) -> Entry:
        # A parent that rolls back after the fork takes nothing from its child.
        entry = Entry(**json.loads(text))
        historical = entry.historical or (dropped_at is not None and dropped_at < forked_at)
        return replace(entry, inherited=entry.inherited or key != self._key, historical=historical)


def _adds_nothing(new: Entry, known: Entry) -> bool:
    unmarked = replace(known, inherited=False, historical=False)
    return new == unmarked or (new.role == "tool" and new.output is None)

"""A session's transcript in the store, with what it inherits from its ancestors."""

import json
import math
import sys
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from termdrive.errors import TermdriveError
from termdrive.sessions import tallies
from termdrive.sessions.store import Store, load
from termdrive.values import DeniedTool, Entry, Usage

_END = sys.maxsize
_WITH_MARKS = (
    "SELECT seq, entries.entry, since FROM entries LEFT JOIN historical "
    "ON historical.session = ? AND historical.entry = seq WHERE entries.session = ? AND seq <= ?"
)


class Located(NamedTuple):
    owner: int
    """The key of the session that it was said in."""
    seq: int
    entry: Entry
    seen_until: float
    """When it became historical."""


class History:
    def __init__(self, store: Store, key: int) -> None:
        self._store, self._key = store, key

    def add_entry(self, entry: Entry) -> None:
        """Or bring it up to date. Reading a conversation twice changes nothing."""
        store, new = self._store, json.dumps(vars(entry))
        with store.transaction():
            where = "session = ? AND id = ?"
            rows = store.query(f"SELECT entry FROM entries WHERE {where}", self._key, entry.id)
            if not rows:
                store.query(
                    "INSERT INTO entries (session, id, entry) VALUES (?, ?, ?)",
                    *(self._key, entry.id, new),
                )
            elif _adds_nothing(entry, load(Entry, rows[0][0])):
                return
            else:
                store.query(f"UPDATE entries SET entry = ? WHERE {where}", new, self._key, entry.id)
            ((seq,),) = store.query(f"SELECT seq FROM entries WHERE {where}", self._key, entry.id)
            store.add_event(self._key, "entry", {}, seq)

    def tally(self, id: str, prompt: str | None, tally: Usage | DeniedTool) -> None:
        tallies.add(self._store, self._key, id, prompt, tally)

    # Reading

    def page(self, limit: int | None = None, before: str | None = None) -> list[Entry]:
        """The last `limit` entries before the one with that id, oldest first."""
        return self.up_to(_END if before is None else self.locate(before).seq - 1, limit)

    def up_to(self, seq: int, limit: int | None = None, as_of: float = math.inf) -> list[Entry]:
        """What became historical at the time `as_of`, or later, is not marked so."""
        newest_first: list[Entry] = []
        for key, until in self._lineage():
            rows = self._store.query(
                f"{_WITH_MARKS} ORDER BY seq DESC LIMIT ?",
                *(self._key, key, min(seq, until)),
                -1 if limit is None else limit - len(newest_first),
            )
            newest_first += [self._entry(key, row, since, as_of) for _, row, since in rows]
        return newest_first[::-1]

    def locate(self, id: str) -> Located:
        """A message's id serves too."""
        message = self._store.message(self._key, id)
        wanted = (message and message.entry) or id
        for key, until in self._lineage():
            rows = self._store.query(f"{_WITH_MARKS} AND id = ?", self._key, key, until, wanted)
            for seq, row, since in rows:
                return Located(key, seq, self._entry(key, row, since), since or math.inf)
        raise TermdriveError(
            f"The transcript has no message {id!r}; `termdrive transcript` shows the ids."
        )

    def tip(self) -> int:
        rows = self._store.query("SELECT max(seq) FROM entries WHERE session = ?", self._key)
        return rows[0][0] or 0

    def has_prompt(self) -> bool:
        """Something that was said in this very session should be in its agent's conversation."""
        return bool(
            self._store.query(
                f"{_WITH_MARKS} AND since IS NULL AND entries.entry LIKE ? LIMIT 1",
                *(self._key, self._key, _END, '%"role": "user"%"historical": false%'),
            )
        )

    # What the model no longer sees

    def mark(self, ids: Iterable[str], historical: bool) -> None:
        lineage, now = list(self._lineage()), time.time()
        found = "FROM entries WHERE session = ? AND seq <= ? AND id = ?"
        with self._store.transaction():
            for values in ((key, until, id) for id in ids for key, until in lineage):
                if historical:
                    add = f"INSERT OR IGNORE INTO historical SELECT ?, seq, ?, NULL {found}"
                    self._store.query(add, self._key, now, *values)
                else:
                    drop = (
                        f"DELETE FROM historical WHERE session = ? AND entry = (SELECT seq {found})"
                    )
                    self._store.query(drop, self._key, *values)

    def mark_from(self, seq: int, conversation: str | None = None) -> None:
        now = time.time()
        for key, until in self._lineage():
            self._store.query(
                "INSERT OR IGNORE INTO historical SELECT ?, seq, ?, ? FROM entries "
                "WHERE session = ? AND seq BETWEEN ? AND ?",
                *(self._key, now, conversation, key, seq, until),
            )

    def switch(self, left: str, entered: str) -> None:
        with self._store.transaction():
            self.mark_from(0, left)
            self._store.query(
                "DELETE FROM historical WHERE session = ? AND conversation = ?", self._key, entered
            )

    def inherit_marks(self, parent: int, until: int, as_of: float) -> None:
        """What becomes of the parent's entries after the fork is nothing to the child."""
        self._store.query(
            "INSERT INTO historical SELECT ?, entry, since, conversation FROM historical "
            "WHERE session = ? AND entry <= ? AND since < ?",
            *(self._key, parent, until, as_of),
        )

    def _lineage(self) -> Iterator[tuple[int, int]]:
        """This session and each ancestor: its key, and its last entry that counts."""
        key, until = self._key, _END
        while key:
            yield key, until
            rows = self._store.query("SELECT parent, parent_until FROM sessions WHERE key = ?", key)
            key, parent_until = rows[0] if rows else (0, 0)
            until = min(until, parent_until or 0)

    def _entry(self, key: int, row: str, since: float | None, as_of: float = math.inf) -> Entry:
        entry = load(Entry, row)
        historical = entry.historical or (since is not None and since < as_of)
        return replace(entry, inherited=entry.inherited or key != self._key, historical=historical)


def _adds_nothing(new: Entry, known: Entry) -> bool:
    unmarked = replace(known, inherited=False, historical=False)
    return new == unmarked or (new.role == "tool" and new.output is None)

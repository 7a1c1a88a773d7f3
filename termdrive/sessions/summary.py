"""What a list of sessions shows of each one's conversation."""

from contextlib import suppress
from typing import NamedTuple

from termdrive.sessions import tallies
from termdrive.sessions.store import Store, StoreError, load
from termdrive.values import Entry, Usage

_LONGEST_LINE = 200
_MOST_NOTICES = 8


class Summary(NamedTuple):
    usage: Usage = Usage()
    last_line: str = ""


def summarise(store: Store, key: int) -> Summary:
    with suppress(StoreError):  # Whoever reads the transcript is told what is wrong with it.
        newest = "SELECT entry FROM entries WHERE session = ? ORDER BY seq DESC LIMIT ?"
        entries = (load(Entry, row) for (row,) in store.query(newest, key, _MOST_NOTICES))
        said = next((entry for entry in entries if entry.role != "notice"), None)
        return Summary(tallies.total(store, key), _line_of(said) if said else "")
    return Summary()


def _line_of(entry: Entry) -> str:
    text = entry.text.strip()
    line = text.rpartition("\n")[2] if entry.role == "assistant" else text
    if len(line) < 5:  # The end of a block of code says nothing.
        line = text
    return " ".join(line[: 4 * _LONGEST_LINE].split())[:_LONGEST_LINE]

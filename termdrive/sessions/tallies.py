"""What a session's responses have used, and which of its tools were denied."""

import json
from dataclasses import fields, replace

from termdrive.sessions.store import Store, load
from termdrive.values import DeniedTool, Receipt, Usage

_TOKENS = [field.name for field in fields(Usage) if field.name.endswith("_tokens")]


def add(store: Store, key: int, id: str, prompt: str | None, tally: Usage | DeniedTool) -> None:
    """Or bring it up to date."""
    with store.transaction():
        if isinstance(tally, Usage):
            rows = store.query("SELECT tally FROM tallies WHERE session = ? AND id = ?", key, id)
            before = load(Usage, rows[0][0]) if rows else Usage()
            if rows and before == tally:
                return
            taken_back = Usage(**{name: value and -value for name, value in vars(before).items()})
            now = _sum([total(store, key), taken_back, tally])
            store.query("REPLACE INTO totals VALUES (?, ?)", key, json.dumps(vars(now)))
        store.query(
            "INSERT INTO tallies VALUES (NULL, ?, ?, ?, ?, ?) "
            "ON CONFLICT (session, id) DO UPDATE SET tally = excluded.tally",
            *(key, id, prompt, type(tally).__name__, json.dumps(vars(tally))),
        )


def total(store: Store, key: int) -> Usage:
    rows = store.query("SELECT usage FROM totals WHERE session = ?", key)
    return load(Usage, rows[0][0]) if rows else Usage()


def last(store: Store, key: int) -> int:
    return store.query("SELECT max(seq) FROM tallies WHERE session = ?", key)[0][0] or 0


def fill_in(store: Store, key: int, receipt: Receipt, after: int | None = None) -> Receipt:
    """With what its prompt caused, or else with all that came `after` an earlier `last`."""
    where, value = ("prompt = ?", receipt.entry) if after is None else ("seq > ?", after)
    rows = store.query(
        f"SELECT kind, tally FROM tallies WHERE session = ? AND {where} ORDER BY +seq", key, value
    )
    return replace(
        receipt,
        conversation=store.keyed(key).memory.conversation,
        usage=_sum([load(Usage, row) for kind, row in rows if kind == Usage.__name__]),
        denied_tools=[load(DeniedTool, row) for kind, row in rows if kind == DeniedTool.__name__],
    )


def _sum(used: list[Usage]) -> Usage:
    costs = [usage.cost_usd for usage in used if usage.cost_usd is not None]
    return Usage(
        **{name: sum(getattr(usage, name) for usage in used) for name in _TOKENS},
        cost_usd=round(sum(costs), 10) if costs else None,
    )

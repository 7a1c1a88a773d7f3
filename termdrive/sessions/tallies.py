"""What a session's responses have used, and which of its tools were denied."""

import json
from dataclasses import fields, replace

from termdrive.sessions.store import Store, load
from termdrive.values import DeniedTool, Receipt, Usage

_TOKENS = [field.name for field in fields(Usage) if field.name.endswith("_tokens")]


def add(store: Store, key: int, id: str, prompt: str | None, tally: Usage | DeniedTool) -> None:
    """Or bring it up to date."""
    store.query(
        "INSERT INTO tallies VALUES (NULL, ?, ?, ?, ?, ?) "
        "ON CONFLICT (session, id) DO UPDATE SET tally = excluded.tally",
        *(key, id, prompt, type(tally).__name__, json.dumps(vars(tally))),
    )


def last(store: Store, key: int) -> int:
    return store.query("SELECT max(seq) FROM tallies WHERE session = ?", key)[0][0] or 0


def fill_in(store: Store, key: int, receipt: Receipt, after: int | None = None) -> Receipt:
    """With what its prompt caused, or else with all that came `after` an earlier `last`."""
    where, value = ("prompt = ?", receipt.entry) if after is None else ("seq > ?", after)
    rows = store.query(
        f"SELECT kind, tally FROM tallies WHERE session = ? AND {where} ORDER BY +seq", key, value
    )
    used = [load(Usage, row) for kind, row in rows if kind == Usage.__name__]
    costs = [usage.cost_usd for usage in used if usage.cost_usd is not None]
    return replace(
        receipt,
        conversation=store.keyed(key).memory.conversation,
        usage=Usage(
            **{name: sum(getattr(usage, name) for usage in used) for name in _TOKENS},
            cost_usd=round(sum(costs), 10) if costs else None,
        ),
        denied_tools=[load(DeniedTool, row) for kind, row in rows if kind == DeniedTool.__name__],
    )

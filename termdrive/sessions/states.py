"""The states of a message, and the moves between them."""

from dataclasses import replace
from typing import Any

from termdrive.errors import TermdriveError
from termdrive.values import Delivery, Reason, Receipt

HELD, WRITING, QUEUED, ACCEPTED, UNKNOWN, FAILED, CANCELLED = Delivery

MOVES: dict[Delivery, set[Delivery]] = {
    HELD: {WRITING, FAILED, CANCELLED},
    # Back to held: the write was undone or, after a crash, the conversation has no trace of it.
    WRITING: {HELD, QUEUED, ACCEPTED, UNKNOWN, FAILED},
    QUEUED: {HELD, ACCEPTED, UNKNOWN, FAILED},
    ACCEPTED: {HELD},
    # Late evidence accepts it. Only `retry` sends it again.
    UNKNOWN: {HELD, QUEUED, ACCEPTED, CANCELLED},
    FAILED: {HELD},
    CANCELLED: set(),
}


def is_open(message: Receipt) -> bool:
    """It has yet to be delivered, or its turn has yet to end."""
    return message.state not in (FAILED, CANCELLED) and message.outcome is None


def move(message: Receipt, state: Delivery, **changes: Any) -> Receipt:
    if state is message.state:
        return replace(message, **changes)
    if state not in MOVES[message.state]:
        raise ValueError(f"a message cannot go from {message.state} to {state}")
    return replace(replace(message, state=state, reason=None, detail=None), **changes)


def withdraw(message: Receipt, reason: Reason = Reason.WITHDRAWN) -> Receipt:
    if message.state not in (HELD, UNKNOWN, CANCELLED):
        raise TermdriveError(
            f"Message {message.id} is already {message.state}, so it cannot be withdrawn; "
            "`termdrive interrupt` ends its turn."
        )
    if message.state is UNKNOWN:
        return move(message, CANCELLED, reason=message.reason)
    return message if message.state is CANCELLED else move(message, CANCELLED, reason=reason)


def renew(message: Receipt) -> Receipt:
    if message.state not in (UNKNOWN, FAILED):
        raise TermdriveError(
            f"Message {message.id} is {message.state}; only an unknown or failed one is retried, "
            "so send it anew under another id."
        )
    return move(message, HELD, expires_at=None, written_at=None, altered=[])


def require(message: Receipt | None, id: str) -> Receipt:
    if message is None:
        raise TermdriveError(f"There is no message {id!r}; `termdrive status` lists those pending.")
    return message

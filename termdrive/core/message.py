"""The states of a message, and the only way from one to another."""

from dataclasses import replace
from enum import StrEnum, auto
from typing import Any

from termdrive.errors import TermdriveError
from termdrive.values import Delivery, Reason, Receipt

HELD, WRITING, QUEUED, ACCEPTED, UNKNOWN, FAILED, CANCELLED = Delivery


class Event(StrEnum):
    WRITE = auto()
    UNDO = auto()
    """Nothing of it is with the agent: the write was taken back, or a crash left no trace."""
    ENQUEUE = auto()
    ACCEPT = auto()
    ANSWER = auto()
    DOUBT = auto()
    REFUSE = auto()
    CANCEL = auto()
    RETRY = auto()


WRITE, UNDO, ENQUEUE, ACCEPT, ANSWER, DOUBT, REFUSE, CANCEL, RETRY = Event

MOVES: dict[Delivery, dict[Event, Delivery]] = {
    HELD: {WRITE: WRITING, REFUSE: FAILED, CANCEL: CANCELLED},
    WRITING: {UNDO: HELD, ENQUEUE: QUEUED, ACCEPT: ACCEPTED, DOUBT: UNKNOWN, REFUSE: FAILED},
    QUEUED: {UNDO: HELD, ACCEPT: ACCEPTED, DOUBT: UNKNOWN, REFUSE: FAILED},
    ACCEPTED: {UNDO: HELD, ACCEPT: ACCEPTED, ANSWER: ACCEPTED},
    UNKNOWN: {ENQUEUE: QUEUED, ACCEPT: ACCEPTED, CANCEL: CANCELLED, RETRY: HELD},
    FAILED: {RETRY: HELD},
    CANCELLED: {},
}


def move(message: Receipt, event: Event, **changes: Any) -> Receipt:
    """The message after `event`. Evidence that comes too late to matter leaves it as it is."""
    state = MOVES[message.state].get(event)
    if state is None or (message.outcome and event is not ACCEPT):
        return message
    if state is HELD:
        message = replace(message, written_at=None, altered=[])
    if state is not message.state:
        message = replace(message, state=state, reason=None, detail=None)
    return replace(message, **changes)


def is_open(message: Receipt) -> bool:
    """It has yet to be delivered, or its turn has yet to end."""
    return message.state not in (FAILED, CANCELLED) and message.outcome is None


def withdraw(message: Receipt) -> Receipt:
    if message.state is not CANCELLED and CANCEL not in MOVES[message.state]:
        raise TermdriveError(
            f"Message {message.id} is already {message.state}, so it cannot be withdrawn; "
            "`termdrive interrupt` ends its turn."
        )
    reason = message.reason if message.state is UNKNOWN else Reason.WITHDRAWN
    return move(message, CANCEL, reason=reason)


def reword(message: Receipt, text: str) -> Receipt:
    if message.state is not HELD:
        raise TermdriveError(
            f"Message {message.id} is already {message.state}, so it cannot be edited; "
            "send the new text as another."
        )
    return replace(message, text=text)


def renew(message: Receipt) -> Receipt:
    if RETRY not in MOVES[message.state]:
        raise TermdriveError(
            f"Message {message.id} is {message.state}; only an unknown or failed one is retried, "
            "so send it anew under another id."
        )
    return move(message, RETRY, expires_at=None)


def require(message: Receipt | None, id: str) -> Receipt:
    if message is None:
        raise TermdriveError(f"There is no message {id!r}; `termdrive status` lists those pending.")
    return message

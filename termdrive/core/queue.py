"""A session's messages: which goes next, and why each of the rest is held."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from termdrive.core import message as messages
from termdrive.core.message import ACCEPTED, HELD, UNKNOWN, Event
from termdrive.values import Delivery, Outcome, Reason, Receipt, When

_RECENT = 32


class Queue:
    def __init__(self, stored: Iterable[Receipt], on_change: Callable[[Receipt], None]) -> None:
        """`on_change` gets each message that an event has moved, to store it."""
        self._on_change = on_change
        self._open: dict[str, Receipt] = {}
        self._urgent: dict[str, Receipt] = {}
        self._recent: dict[str, Receipt] = {}
        """Closed messages stay a while, so that waiters find them when the store is behind."""
        self.obstacle: Reason | None = Reason.STARTING
        """Why the next message is held. None while one is being written."""
        for message in stored:
            self.admit(message)

    def admit(self, message: Receipt) -> None:
        """Take a message as the store already has it."""
        if messages.is_open(message):
            self._open[message.id] = message
        else:
            self._open.pop(message.id, None)
            self._recent[message.id] = message
            if len(self._recent) > _RECENT:
                del self._recent[next(iter(self._recent))]
        if message.state is HELD and message.when is not When.QUEUE:
            self._urgent[message.id] = message
        else:
            self._urgent.pop(message.id, None)

    def apply(self, id: str, event: Event, **changes: Any) -> None:
        before = self.get(id)
        if before and (after := messages.move(before, event, **changes)) != before:
            self.admit(after)
            self._on_change(after)

    def answer(self, id: str, outcome: Outcome, reply: str) -> None:
        self.apply(id, Event.ANSWER, outcome=outcome, reply=reply)

    def hold(self, obstacle: Reason | None) -> bool:
        """True if that is news."""
        before, self.obstacle = self.obstacle, obstacle
        return before is not obstacle

    def expire(self, id: str) -> None:
        if (message := self.get(id)) and message.state is HELD:
            detail = self.explained(message).reason
            self.apply(id, Event.CANCEL, reason=Reason.EXPIRED, detail=detail)

    def settle(self, id: str) -> None:
        """Decide on a message of the last run, now that the agent has read its conversation."""
        if message := self._open.get(id):
            if message.entry is None:
                self.apply(id, Event.UNDO)
            else:
                self.answer(id, Outcome.INTERRUPTED, "")

    # Looking

    def get(self, id: str) -> Receipt | None:
        return self._open.get(id) or self._recent.get(id)

    def state_of(self, id: str) -> Delivery | None:
        message = self.get(id)
        return message.state if message else None

    def explained(self, message: Receipt) -> Receipt:
        if message.state is not HELD:
            return message
        return replace(message, reason=self.obstacle or Reason.EARLIER_MESSAGE)

    def pending(self) -> list[Receipt]:
        """What is on its way, and what is in doubt."""
        return [self.explained(m) for m in self._open.values() if m.state is not ACCEPTED]

    def written(self) -> list[Receipt]:
        """Those that the agent has, or may have, and has not answered."""
        return [message for message in self._open.values() if message.state is not HELD]

    @property
    def quiet(self) -> bool:
        return all(message.state is UNKNOWN for message in self._open.values())

    def next(self, in_turn: bool = False) -> Receipt | None:
        """The oldest held message. An interrupt goes first and, during a turn, a steer."""
        for when in (When.INTERRUPT, When.STEER) if in_turn else (When.INTERRUPT,):
            for message in self._urgent.values():
                if message.when is when:
                    return message
        return next((m for m in self._open.values() if m.state is HELD), None)

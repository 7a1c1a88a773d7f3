"""A running session's messages, from `send` until their turns have ended."""

import asyncio
import logging
import time
from dataclasses import replace
from typing import Any

from termdrive.hosts.signal import Signal
from termdrive.sessions import states
from termdrive.sessions.journal import Journal
from termdrive.sessions.states import ACCEPTED, HELD, QUEUED, UNKNOWN, WRITING
from termdrive.values import Delivery, Outcome, Reason, Receipt, When

log = logging.getLogger(__name__)

_RECENT = 32


class Outbox:
    def __init__(self, journal: Journal, changed: Signal) -> None:
        self._journal, self._changed = journal, changed
        self._open: dict[str, Receipt] = {}
        self._urgent: dict[str, Receipt] = {}
        self._recent: dict[str, Receipt] = {}
        """Closed messages stay a while, so that waiters find them even when the store is behind."""
        self.obstacle: Reason | None = Reason.STARTING
        """Why the next message is held. None while one is being written."""
        for message in journal.store.open_messages(journal.key):
            self._keep(message)
            self._schedule_expiry(message)

    def get(self, id: str) -> Receipt | None:
        message = self._open.get(id) or self._recent.get(id)
        return self._explained(message) if message else self._stored(id)

    def _stored(self, id: str) -> Receipt | None:
        return self._journal.store.message(self._journal.key, id)

    def _explained(self, message: Receipt) -> Receipt:
        if message.state is not HELD:
            return message
        return replace(message, reason=self.obstacle or Reason.EARLIER_MESSAGE)

    def pending(self) -> list[Receipt]:
        """What is on its way, and what is in doubt."""
        return [self._explained(m) for m in self._open.values() if m.state is not ACCEPTED]

    @property
    def quiet(self) -> bool:
        return all(message.state is UNKNOWN for message in self._open.values())

    def next(self, busy: bool) -> Receipt | None:
        """The oldest held message. An interrupt goes first and, during a turn, a steer."""
        for when in (When.INTERRUPT, When.STEER) if busy else (When.INTERRUPT,):
            for message in self._urgent.values():
                if message.when is when:
                    return message
        return next((m for m in self._open.values() if m.state is HELD), None)

    def add(self, message: Receipt) -> None:
        """Store a new, retried or withdrawn message, or raise."""
        self._journal.insist(message)
        self._keep(message)
        self._schedule_expiry(message)

    def begin_writing(self, message: Receipt) -> Receipt:
        message = states.move(message, WRITING, written_at=time.time())
        self.add(message)
        return message

    def progress(self, id: str, state: Delivery, **changes: Any) -> None:
        before = self._open.get(id) or self._recent.get(id)
        if before is None or (
            state is not before.state and state not in states.MOVES[before.state]
        ):
            log.warning("Message %s cannot become %s", id, state)
        elif (after := states.move(before, state, **changes)) != before:
            self._journal.message(after)
            self._keep(after)
            self._schedule_expiry(after)

    def finish(self, id: str, outcome: Outcome, reply: str) -> None:
        if id in self._open:
            self.progress(id, ACCEPTED, outcome=outcome, reply=reply)

    def expire(self, id: str) -> None:
        if (message := self._open.get(id)) and message.state is HELD:
            detail = self._explained(message).reason
            self.progress(id, Delivery.CANCELLED, reason=Reason.EXPIRED, detail=detail)

    def _schedule_expiry(self, message: Receipt) -> None:
        if message.state is HELD and message.expires_at is not None:
            delay = message.expires_at - time.time()
            asyncio.get_running_loop().call_later(delay, self.expire, message.id)

    def _keep(self, message: Receipt) -> None:
        if states.is_open(message):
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
        self._changed.notify()

    # After a crash

    def unsettled(self) -> list[Receipt]:
        return [message for message in self._open.values() if message.state is not HELD]

    def settle(self, earlier: list[Receipt]) -> None:
        """Decide on the last run's messages, now that the agent has read its conversation."""
        for id in [message.id for message in earlier if message.id in self._open]:
            message = self._open[id]
            if message.entry is not None:
                self.finish(id, Outcome.INTERRUPTED, "")
                self._journal.notice(f"The session ended before {id} had its reply.")
            elif message.state in (WRITING, QUEUED, ACCEPTED):
                self.progress(id, HELD, written_at=None, altered=[])

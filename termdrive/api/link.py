"""How the API reaches one session: through its runner while that lives, else in the store."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TypeVar

from termdrive.home import Home
from termdrive.sessions.channel import Channel
from termdrive.sessions.requests import Request
from termdrive.sessions.status import stored_status
from termdrive.sessions.store import Store, StoredSession, StoreError
from termdrive.sessions.summary import Summary, summarise
from termdrive.values import Delivery, Reason, Receipt, State, Status

T = TypeVar("T")


@dataclass(frozen=True)
class Link:
    home: Home
    key: int
    name: str

    @contextmanager
    def opened(self) -> Iterator[tuple[Store, StoredSession]]:
        with Store(self.home) as store:
            yield store, store.keyed(self.key)

    def load(self) -> StoredSession:
        with self.opened() as (_, stored):
            return stored

    def call(self, request: Request[T]) -> T:
        stored = self.load()
        with Channel(stored) as channel:
            result = channel.call(request)
        return with_terminal(result, stored) if isinstance(result, Status) else result  # type: ignore[return-value]


class Deadline:
    """One timeout for several steps."""

    def __init__(self, timeout: float | None) -> None:
        self.timeout, self._began = timeout, time.monotonic()

    @property
    def left(self) -> float | None:
        return self.timeout and max(self._began + self.timeout - time.monotonic(), 0)


def with_terminal(status: Status, stored: StoredSession) -> Status:
    address = stored.spec.pane or (stored.run and stored.run.address)
    if status.host != "tmux" or not address or status.state is State.EXITED:
        return status
    return replace(status, terminal={key: address[key] for key in ("socket", "pane")})


def status_without_runner(store: Store, stored: StoredSession) -> Status:
    stored = store.keyed(stored.key)
    try:
        pending = [m for m in store.open_messages(stored.key) if m.state is not Delivery.ACCEPTED]
    except StoreError as error:
        return replace(stored_status(stored, [], Summary()), error=str(error))
    status = stored_status(stored, list(map(at_rest, pending)), summarise(store, stored.key))
    status = replace(status, last_event=store.last_event(stored.key))
    if stored.run:
        from termdrive.sessions.lifecycle import is_live

        if is_live(stored):
            return status if stored.run.port else replace(status, state=State.STARTING)
        return replace(status, error=status.error or "Its runner was killed.")
    return status


def at_rest(message: Receipt) -> Receipt:
    return replace(message, reason=Reason.EXITED) if message.state is Delivery.HELD else message

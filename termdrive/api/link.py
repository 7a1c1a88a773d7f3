"""How the API reaches one session: through its runner while that lives, else in the store."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from termdrive.home import Home
from termdrive.sessions.channel import Channel
from termdrive.sessions.status import stored_status
from termdrive.sessions.store import Record, Store
from termdrive.values import Delivery, Json, Reason, Receipt, State, Status


@dataclass
class Link:
    home: Home
    key: int
    name: str
    dialog: str | None = None
    """The dialog that this caller was last shown, and so the one that it means to answer."""

    @contextmanager
    def stored(self) -> Iterator[tuple[Store, Record]]:
        with Store(self.home) as store:
            yield store, store.keyed(self.key)

    def record(self) -> Record:
        with self.stored() as (_, record):
            return record

    def call(self, op: str, **arguments: Any) -> Any:
        with Channel(self.record()) as channel:
            return channel.call(op, **arguments)

    def status(self, told: Json) -> Status:
        status = with_terminal(Status.from_json(told), self.record())
        self.dialog = status.dialog.id if status.dialog else None
        return status


def with_terminal(status: Status, record: Record) -> Status:
    address = record.spec.pane or (record.run and record.run.address)
    if status.host != "tmux" or not address or status.state is State.EXITED:
        return status
    return replace(status, terminal={key: address[key] for key in ("socket", "pane")})


def status_without_runner(store: Store, record: Record) -> Status:
    record = store.keyed(record.key)
    pending = [m for m in store.open_messages(record.key) if m.state is not Delivery.ACCEPTED]
    status = stored_status(record, [at_rest(message) for message in pending])
    status = replace(status, last_event=store.last_event(record.key))
    if record.run and not record.run.port:
        from termdrive.sessions.lifecycle import is_live

        return replace(status, state=State.STARTING) if is_live(record) else status
    return status


def at_rest(message: Receipt) -> Receipt:
    return replace(message, reason=Reason.EXITED) if message.state is Delivery.HELD else message

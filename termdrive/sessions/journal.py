"""The runner's writes to the store. A store that fails loses none of them, and ends nothing."""

import logging
import uuid
from collections import deque
from collections.abc import Callable
from typing import Any

from termdrive.hosts.signal import Signal
from termdrive.sessions.history import History
from termdrive.sessions.store import Record, Store, StoreError
from termdrive.spec import Spec
from termdrive.values import Entry, Json, Receipt

log = logging.getLogger(__name__)


class Journal:
    def __init__(self, store: Store, record: Record) -> None:
        self.store, self.key, self.memory = store, record.key, record.memory
        self.history = History(store, record.key)
        self.written = Signal()
        self._backlog: deque[Callable[[], None]] = deque()

    def flush(self) -> None:
        """Write what an earlier failure left over, or raise `StoreError`."""
        while self._backlog:
            self._backlog[0]()
            self._backlog.popleft()
        self.written.notify()

    def insist(self, message: Receipt) -> None:
        """Store a message now, or raise: what is not stored must not be written."""
        self.flush()
        self.store.put_message(self.key, message)
        self.written.notify()

    def message(self, message: Receipt) -> None:
        self._write(lambda: self.store.put_message(self.key, message))

    def record(self, entry: Entry) -> None:
        self._write(lambda: self.history.put(entry))

    def notice(self, text: str) -> None:
        self.record(Entry(f"notice-{uuid.uuid4().hex[:12]}", "notice", text))

    def event(self, type: str, data: Json) -> None:
        self._write(lambda: self.store.add_event(self.key, type, data))

    def remember(self, **memory: Any) -> None:
        if any(self.memory.get(key) != value for key, value in memory.items()):
            self.memory.update(memory)
            self._write(lambda: self.store.save(self.key, memory=self.memory))

    def respecify(self, spec: Spec) -> None:
        self._write(lambda: self.store.save(self.key, spec=spec))

    def catch_up(self) -> None:
        if self._backlog:
            try:
                self.flush()
            except StoreError as error:
                log.debug("%s", error)

    def _write(self, write: Callable[[], None]) -> None:
        # Behind a failure, only queue: each try may wait for a lock, and the terminal with it.
        self._backlog.append(write)
        if len(self._backlog) == 1:
            self.catch_up()

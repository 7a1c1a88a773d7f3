"""The runner's use of the store, on a thread of its own, so that no lock keeps a key waiting.

Writes are made in order. A store that fails loses none of them, and ends nothing.
"""

import asyncio
import logging
import os
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

from termdrive.hosts.signal import Signal
from termdrive.sessions.history import History
from termdrive.sessions.store import Store, StoredSession, StoreError
from termdrive.sessions.summary import summarise
from termdrive.values import DeniedTool, Entry, Json, Receipt, Usage

log = logging.getLogger(__name__)

T = TypeVar("T")

_BATCH = 200
_RETRY_SECONDS = 0.5


class Journal:
    def __init__(self, store: Store, stored: StoredSession) -> None:
        self.home, self.key = store.home, stored.key
        self.spec, self.memory = stored.spec, stored.memory
        self.last_event = store.last_event(stored.key)
        self.summary = summarise(store, stored.key)
        self._has_more_to_sum = False
        self.written = Signal()
        self._store, self._history = store, History(store, stored.key)
        self._thread = ThreadPoolExecutor(1)
        self._backlog: deque[Callable[[], None]] = deque()
        self._queued = self._made = 0
        self._more = asyncio.Event()

    async def run(self) -> None:
        while True:
            await self._more.wait()
            self._more.clear()
            try:
                await self.commit(lambda store: None)
            except StoreError as error:
                log.debug("%s", error)
                await asyncio.sleep(_RETRY_SECONDS)
                self._more.set()

    async def commit(self, work: Callable[[Store], T]) -> T:
        """Do `work` after all earlier writes, or raise `StoreError` and never do it."""

        def after_the_backlog() -> T:
            self._drain()
            result = work(self._store)
            self.last_event = self._store.last_event(self.key)
            return result

        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, after_the_backlog)
        finally:
            self.written.notify()

    async def caught_up(self, timeout: float) -> None:
        """Whoever reads the store after this finds what has happened so far, if it is working."""
        queued = self._queued
        await self.written.until(lambda: self._made >= queued, timeout)

    async def close(self) -> None:
        with suppress(StoreError):
            await self.commit(lambda store: store.save(self.key, run=None))

    def _drain(self) -> None:
        while size := min(len(self._backlog), _BATCH):
            with self._store.transaction():
                for index in range(size):
                    self._backlog[index]()
            for _ in range(size):
                self._backlog.popleft()
            if self._has_more_to_sum:
                self.summary, self._has_more_to_sum = summarise(self._store, self.key), False
            self.last_event = self._store.last_event(self.key)
            self._made += size

    def _write(self, write: Callable[[], None]) -> None:
        self._backlog.append(write)
        self._queued += 1
        self._more.set()

    def _write_and_sum(self, write: Callable[[], None]) -> None:
        def both() -> None:
            write()
            self._has_more_to_sum = True

        self._write(both)

    def message(self, message: Receipt) -> None:
        self._write(lambda: self._store.put_message(self.key, message))

    def event(self, type: str, data: Json) -> None:
        self._write(lambda: self._store.add_event(self.key, type, data))

    def add_entry(self, entry: Entry) -> None:
        self._write_and_sum(lambda: self._history.add_entry(entry))

    def tally(self, id: str, prompt: str | None, tally: Usage | DeniedTool) -> None:
        self._write_and_sum(lambda: self._history.tally(id, prompt, tally))

    def notice(self, text: str) -> None:
        self.add_entry(Entry(f"notice-{os.urandom(6).hex()}", "notice", text))

    def mark(self, ids: Iterable[str], historical: bool) -> None:
        if ids := list(ids):
            self._write(lambda: self._history.mark(ids, historical))

    def switch(self, left: str, entered: str) -> None:
        self._write(lambda: self._history.switch(left, entered))

    def remember(self, **changes: Any) -> None:
        if any(getattr(self.memory, key) != value for key, value in changes.items()):
            self.memory = memory = replace(self.memory, **changes)
            self._write(lambda: self._store.save(self.key, memory=memory))

    def respecify(self, **changes: Any) -> None:
        """Launch with these settings from the next `resume` on."""
        self.spec = spec = replace(self.spec, **changes)
        self._write(lambda: self._store.save(self.key, spec=spec))

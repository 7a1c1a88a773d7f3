"""Keeps the queue and the store in step. What a client is promised, or an agent is about to be
given, is stored first. What has only been observed is stored afterwards."""

import asyncio
import time
from collections.abc import Callable, Iterable

from termdrive.core.message import HELD, require
from termdrive.core.queue import Queue
from termdrive.hosts.signal import Signal
from termdrive.sessions.journal import Journal
from termdrive.sessions.store import Store
from termdrive.values import Receipt


class Outbox:
    def __init__(self, stored: Iterable[Receipt], journal: Journal, changed: Signal) -> None:
        self._journal, self._changed = journal, changed
        self._committing = asyncio.Lock()
        self.queue = Queue(stored, self._moved)
        for message in self.queue.pending():
            self._schedule_expiry(message)

    async def get(self, id: str) -> Receipt:
        key = self._journal.key
        found = self.queue.get(id) or await self._journal.commit(lambda s: s.message(key, id))
        return self.queue.explained(require(found, id))

    async def add(self, message: Receipt) -> bool:
        """False if a message with its id was sent before."""

        def put(store: Store) -> bool:
            if is_new := store.message(self._journal.key, message.id) is None:
                store.put_message(self._journal.key, message)
            return is_new

        async def add() -> bool:
            async with self._committing:
                if is_new := await self._journal.commit(put):
                    self._admit(message)
                return is_new

        # Stored, it must also be queued, even if its sender's time is up meanwhile.
        return await asyncio.shield(add())

    async def change(self, id: str, move: Callable[[Receipt], Receipt]) -> Receipt | None:
        """The message once `move` is stored. None if it stays, or something else moved it first."""

        async def change() -> Receipt | None:
            async with self._committing:
                known = self.queue.get(id)
                before = known or await self.get(id)
                if (after := move(before)) == before:
                    return None
                put = Store.put_message if after.text == before.text else Store.reword
                await self._journal.commit(lambda store: put(store, self._journal.key, after))
                if (now := self.queue.get(id)) and now is not known:
                    self._journal.message(now)
                    return None
                self._admit(after)
                return after

        return await asyncio.shield(change())

    def _admit(self, message: Receipt) -> None:
        self.queue.admit(message)
        self._schedule_expiry(message)
        self._changed.notify()

    def _moved(self, message: Receipt) -> None:
        self._journal.message(message)
        self._schedule_expiry(message)
        self._changed.notify()

    def _schedule_expiry(self, message: Receipt) -> None:
        def expire() -> None:
            if (now := self.queue.get(message.id)) and now.expires_at == message.expires_at:
                self.queue.expire(message.id)

        if message.state is HELD and message.expires_at is not None:
            asyncio.get_running_loop().call_later(message.expires_at - time.time(), expire)

"""Keeps a running session's usage up to date: some of it is in records that nothing announces."""

import asyncio
import logging
import time

from termdrive.agents.protocol import Agent
from termdrive.errors import TermdriveError
from termdrive.hosts.signal import Signal

log = logging.getLogger(__name__)

_WHILE_AT_WORK_SECONDS = 5.0
_READING_SECONDS = 3.0


class Accountant:
    def __init__(self, agent: Agent) -> None:
        self._agent, self._turn = agent, agent.turn
        self._counted, self._has_counted = self._work(), Signal()

    def _work(self) -> tuple[int, int]:
        return self._turn.count, len(self._turn.background)

    async def run(self) -> None:
        agent, turn, read_at = self._agent, self._turn, time.monotonic()
        while True:
            await agent.changed.wait(_WHILE_AT_WORK_SECONDS)
            is_stale = time.monotonic() - read_at >= _WHILE_AT_WORK_SECONDS
            while self._work() != self._counted or (is_stale and (turn.active or turn.background)):
                work, is_stale = self._work(), False
                try:
                    # Python 3.11's `wait_for` can swallow a cancellation, and so hang a stop.
                    async with asyncio.timeout(_READING_SECONDS):
                        await agent.sync()
                except (TimeoutError, TermdriveError) as error:
                    log.debug("The usage was not read: %r", error)
                self._counted, read_at = work, time.monotonic()
                self._has_counted.notify()

    async def settled(self, timeout: float) -> None:
        """Until each turn that has ended is counted."""
        await self._has_counted.until(lambda: self._work() == self._counted, timeout)

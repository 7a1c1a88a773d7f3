"""Wires a session's parts together, and keeps them running from its start to its end."""

import asyncio
import logging
import math
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from termdrive.agents.protocol import Agent, Context, Ignited
from termdrive.config import Config
from termdrive.core.turn import COMMAND, SUBAGENT, WORKFLOW, Turn
from termdrive.errors import TermdriveError
from termdrive.home import LAST_SCREEN
from termdrive.hosts.relay import Relay
from termdrive.hosts.signal import Signal
from termdrive.memory import Memory
from termdrive.sessions.accountant import Accountant
from termdrive.sessions.courier import Courier
from termdrive.sessions.history import History
from termdrive.sessions.journal import Journal
from termdrive.sessions.outbox import Outbox
from termdrive.sessions.service import Service
from termdrive.sessions.store import Store, StoredSession
from termdrive.sessions.watcher import Life, Watcher

log = logging.getLogger(__name__)

_LAST_WRITE_SECONDS = 2
_VIEWER_SECONDS = 10
_COMMAND_SECONDS = 600
"""How long `run`, whose end would kill it, waits for a command in the background."""


class Supervisor:
    """It is also the `Reporter` of its agent."""

    def __init__(self, store: Store, stored: StoredSession) -> None:
        self._stored = stored
        self._has_prompt = History(store, stored.key).has_prompt()
        self._changed = Signal()
        self._ended = asyncio.Event()
        self._tasks: set[asyncio.Task[None]] = set()
        self.journal = journal = Journal(store, stored)
        self._outbox = Outbox(store.open_messages(stored.key), journal, self._changed)
        self.add_entry, self.mark, self.switch = journal.add_entry, journal.mark, journal.switch
        self.notice, self.remember, self.tally = journal.notice, journal.remember, journal.tally

    @property
    def memory(self) -> Memory:
        return self.journal.memory

    def end(self, error: str | None = None) -> None:
        if not self._ended.is_set():
            self.remember(error=error)
            self._ended.set()

    def background(self, work: Coroutine[Any, Any, None]) -> None:
        self._spawn(work, lambda error: self.notice(f"termdrive met an error: {error}"))

    def vital(self, work: Coroutine[Any, Any, None]) -> None:
        self._spawn(work, lambda error: self.end(f"termdrive met an error: {error}"))

    def _spawn(self, work: Coroutine[Any, Any, None], on_error: Callable[[str], None]) -> None:
        def done(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and (error := task.exception()):
                known = isinstance(error, TermdriveError)
                log.error("A task failed: %s", error, exc_info=None if known else error)
                on_error(str(error) if known else repr(error))

        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(done)

    def assemble(
        self,
        adapter: Callable[[Context], Agent],
        settings: Config,
        program: str,
        env: dict[str, str],
        relay: Relay,
        ignited: Ignited | None,
    ) -> Service:
        stored, journal, outbox = self._stored, self.journal, self._outbox
        assert stored.run
        patience = dict.fromkeys((SUBAGENT, WORKFLOW), math.inf)
        patience |= {COMMAND: _COMMAND_SECONDS} if stored.memory.owner else {}
        context = Context(
            name=stored.name,
            spec=replace(stored.spec, cwd=stored.folder),
            profile=settings.profile(stored.spec.profile),
            program=program,
            env=env,
            home=journal.home,
            folder=journal.home.session(stored.key),
            sockets=Path(stored.run.sockets),
            has_prompt=self._has_prompt,
            relay=relay,
            changed=self._changed,
            queue=outbox.queue,
            turn=Turn(outbox.queue.answer, patience, blocked=stored.memory.blocked),
            report=self,
            ignited=ignited,
        )
        self.agent = agent = adapter(context)
        self._courier = courier = Courier(agent, outbox, journal, settings.live_controls)
        self._watcher = Watcher(stored, agent, courier, journal)
        self._accountant = Accountant(agent)
        return Service(agent, courier, outbox, journal, self._watcher, self._accountant)

    async def run(self, awaits_viewer: bool = False) -> None:
        """Until the session has ended, and its agent is closed."""
        self.vital(self.journal.run())
        self.vital(self._watcher.run())
        self.vital(self._start(awaits_viewer))
        await self._ended.wait()
        self._keep_screen()
        with suppress(TimeoutError):  # Let a write that has begun come to its end.
            await asyncio.wait_for(self._courier.attention.acquire(), _LAST_WRITE_SECONDS)
        for task in list(self._tasks):
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        try:
            await self.agent.close()
            self.remember(shown_draft=None)  # The agent has kept the draft, if there is one.
        finally:
            self._watcher.enter(Life.ENDED)
            await self._watcher.notices.close()

    def _keep_screen(self) -> None:
        with suppress(OSError):
            if self.agent.context.relay.has_shown:
                screen = self.agent.context.relay.screen.text
                (self.agent.context.folder / LAST_SCREEN).write_text(f"{screen}\n", "utf-8")

    async def _start(self, awaits_viewer: bool) -> None:
        agent, queue = self.agent, self._outbox.queue
        if awaits_viewer:  # So that the person's own terminal answers the agent's first queries.
            with suppress(TimeoutError):
                async with asyncio.timeout(_VIEWER_SECONDS):
                    await agent.context.relay.first_viewer.wait()
        earlier = queue.written()
        try:
            await agent.start(earlier)
        except TermdriveError as error:
            return self.end(str(error))
        for id in [message.id for message in earlier if not agent.is_tracking(message.id)]:
            if (message := queue.get(id)) and message.entry and not message.outcome:
                self.notice(f"The session ended before {id} had its reply.")
            queue.settle(id)
        self._watcher.enter(Life.RUNNING)
        self.background(self._accountant.run())
        await self._courier.run()

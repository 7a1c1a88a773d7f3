"""The process that owns one session: `python -m termdrive.sessions.runner ROOT CONFIG KEY`."""

import asyncio
import logging
import os
import shutil
import signal
import sys
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from termdrive import agents, config
from termdrive.agents.protocol import Agent, Context
from termdrive.errors import TermdriveError
from termdrive.home import Home
from termdrive.hosts import processes
from termdrive.hosts.choose import MULTIPLEXERS
from termdrive.hosts.console import Console, open_console
from termdrive.hosts.relay import Relay
from termdrive.hosts.signal import Signal
from termdrive.sessions.courier import Courier
from termdrive.sessions.journal import Journal
from termdrive.sessions.listener import Listener
from termdrive.sessions.outbox import Outbox
from termdrive.sessions.service import Service
from termdrive.sessions.store import Record, Store, StoreError
from termdrive.sessions.watcher import Watcher

log = logging.getLogger(__name__)

_STORE_PATIENCE = 1.0
"""The terminal waits while the runner waits for the store."""


class Runner:
    """Wires a session's parts together, and is the `Reporter` of its agent."""

    def __init__(self, store: Store, record: Record) -> None:
        assert record.run
        self._record, self._run = record, record.run
        self._changed = Signal()
        self._ended = asyncio.Event()
        self._exit_announced = False
        self._tasks: set[asyncio.Task[None]] = set()
        self._journal = journal = Journal(store, record)
        self._outbox = outbox = Outbox(journal, self._changed)
        self._relay = Relay()
        self.progress, self.finish = outbox.progress, outbox.finish
        self.record, self.notice, self.remember = journal.record, journal.notice, journal.remember

    def end(self, error: str | None = None) -> None:
        if not self._ended.is_set():
            self.remember(error=error)
            self._ended.set()

    def background(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._task_done)

    def _task_done(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            log.error("A task failed", exc_info=error)
            self.notice(f"termdrive met an error: {error}")

    async def run(self) -> None:
        console = self._open_pane() if self._run.host in MULTIPLEXERS else None
        if sys.platform != "win32":
            for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
                asyncio.get_running_loop().add_signal_handler(number, self.end)
        try:
            await self._serve()
        except Exception as error:
            log.exception("The session failed")
            self.end(str(error))
        finally:
            self._announce_exit()
            with suppress(StoreError):
                self._journal.store.save(self._record.key, run=None)
            if console:
                console.close()

    def _announce_exit(self) -> None:
        if not self._exit_announced:
            self._exit_announced = True
            self._journal.event("state", {"state": "exited"})
        self._journal.catch_up()

    def _open_pane(self) -> Console:
        console = open_console(lambda data: feed(data) if data else self.end(), self._relay.resize)
        feed = self._relay.join(console, restore=False)
        self._relay.resize(console.size)
        return console

    async def _serve(self) -> None:
        settings = config.load(self._journal.store.home.config)
        agent = self._make_agent(settings)
        courier = Courier(agent, self._outbox, self._journal, settings.live_controls)
        courier.scheduled.update(self._record.memory.get("scheduled") or {})
        watcher = Watcher(self._record, agent, courier, self._outbox, self._journal)
        listener = Listener(Service(agent, courier, self._outbox, self._journal, watcher), agent)
        port, keys = await listener.open()
        with self._journal.store.transaction():
            run = self._journal.store.keyed(self._record.key).run or self._run
            me = processes.identify(os.getpid())
            self._journal.store.save(
                self._record.key, run=replace(run, port=port, keys=keys, process=me)
            )
        self.background(watcher.run())
        self.background(self._start(agent, courier, watcher))
        try:
            await self._ended.wait()
        finally:
            await self._close(agent, courier, watcher)
            await listener.close()

    def _make_agent(self, settings: config.Config) -> Agent:
        spec, home = self._record.spec, self._journal.store.home
        env = dict(os.environ)
        context = Context(
            spec=spec,
            profile=settings.profile(spec.profile),
            program=env.pop("TERMDRIVE_PROGRAM", ""),
            env=env,
            home=home,
            folder=home.session(self._record.key),
            sockets=Path(self._run.sockets),
            memory=self._journal.memory,
            relay=self._relay,
            changed=self._changed,
            report=self,
        )
        return agents.adapter(spec)(context)

    async def _start(self, agent: Agent, courier: Courier, watcher: Watcher) -> None:
        earlier = self._outbox.unsettled()
        try:
            await agent.start(earlier)
        except Exception as error:
            log.exception("The agent did not start")
            known = isinstance(error, TermdriveError)
            return self.end(str(error) if known else f"{agent.spec.agent} did not start: {error}")
        self._outbox.settle([message for message in earlier if not agent.is_tracking(message.id)])
        watcher.started = True
        self._changed.notify()
        await courier.run()

    async def _close(self, agent: Agent, courier: Courier, watcher: Watcher) -> None:
        with suppress(TimeoutError):  # Let a write that has begun come to its end.
            await asyncio.wait_for(courier.attention.acquire(), 2)
        for task in list(self._tasks):
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        try:
            await agent.close()
            self.remember(shown_draft=None)  # The agent has kept the draft, if there is one.
        finally:
            self._announce_exit()  # First: whoever follows the events leaves once we have ended.
            watcher.ended = True
            self._changed.notify()
            self._journal.written.notify()


def main() -> None:
    root, config_file, key = sys.argv[1:]
    home = Home(Path(root), Path(config_file))
    # Standard error may be the person's screen.
    with (home.session(int(key)) / "runner.log").open("ab") as file:
        os.dup2(file.fileno(), sys.stderr.fileno())
    logging.basicConfig(format="%(asctime)s %(name)s %(message)s")

    async def run() -> None:
        await Runner(store, record).run()

    with Store(home, _STORE_PATIENCE) as store:
        record = store.keyed(int(key))
        assert record.run
        try:
            asyncio.run(run())
        finally:
            _sweep(record.run.id)
            shutil.rmtree(record.run.sockets, ignore_errors=True)


def _sweep(run: str) -> None:
    """End what the agent left running. The multiplexer above us goes when we do."""
    import psutil

    above = {parent.pid for parent in psutil.Process().parents()}
    processes.end(process for process in processes.marked(run) if process.pid not in above)


if __name__ == "__main__":
    main()

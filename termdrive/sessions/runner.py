"""The process that owns one session."""

import asyncio
import gc
import logging
import os
import signal
import socket
import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from termdrive import agents, config
from termdrive.agents.protocol import Ignited
from termdrive.errors import TermdriveError
from termdrive.home import Home
from termdrive.hosts import census, processes
from termdrive.hosts.choose import MULTIPLEXERS
from termdrive.hosts.console import Console, open_console
from termdrive.hosts.pty import Command, Running
from termdrive.hosts.relay import Relay
from termdrive.memory import Memory
from termdrive.sessions import ignition, run_folder
from termdrive.sessions.listener import Listener
from termdrive.sessions.requests import WIRE
from termdrive.sessions.store import Store, StoredSession
from termdrive.sessions.supervisor import Supervisor
from termdrive.values import Json

log = logging.getLogger(__name__)

_STORE_PATIENCE = 5.0


async def _run(store: Store, stored: StoredSession, plan: Json, ignited: Ignited | None) -> Memory:
    assert stored.run
    session, relay = Supervisor(store, stored), Relay(plan["size"])
    console = _open_pane(relay, session) if stored.run.host in MULTIPLEXERS else None
    if sys.platform != "win32":
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, session.end)
    listener = None
    try:
        settings = config.load(store.home.config)
        adapter, env = agents.adapter(stored.spec), dict(os.environ)
        service = session.assemble(adapter, settings, plan["program"], env, relay, ignited)
        gc.freeze()
        gc.enable()
        listener = Listener(service, session.agent)
        _publish(store, stored.key, *await listener.open())
        # Before an upgrade can put other code in its place, and after the agent has had its start.
        asyncio.get_running_loop().call_later(1, import_module, "termdrive.recordings")
        await session.run(awaits_viewer=plan["awaits_viewer"])
    except Exception as error:
        log.error("It failed: %s", error, exc_info=not isinstance(error, TermdriveError))
        session.end(str(error))
    finally:
        await session.journal.close()
        if listener:
            await listener.close()
        if console:
            console.close()
    return session.memory


def _open_pane(relay: Relay, session: Supervisor) -> Console:
    console = open_console(lambda data: feed(data) if data else session.end(), relay.resize)
    feed = relay.join(console, restore=False)
    relay.resize(console.size)
    return console


def _publish(store: Store, key: int, port: int, keys: tuple[str, str]) -> None:
    with store.transaction():
        if (run := store.keyed(key).run) is None:
            raise TermdriveError("It was stopped while it was starting.")
        me = processes.identify(os.getpid())
        store.save(key, run=replace(run, port=port, keys=keys, process=me, wire=WIRE))


def main(plan: Json, listener: int | None, running: Running | None) -> None:
    """`ignition.py` calls this, with what it has made of the plan."""
    home, key, ignited = Home(Path(plan["root"]), Path(plan["config"])), plan["key"], None
    logging.basicConfig(format="%(asctime)s %(name)s %(message)s")
    if listener is not None:
        agent = plan["agent"]
        command = Command(agent["argv"], ignition.environment(agent["env"]), os.getcwd())
        ignited = Ignited(command, socket.socket(fileno=listener), running)
    with Store(home, _STORE_PATIENCE) as store:
        stored = store.keyed(key)
        assert stored.run
        last, folder = stored.memory, run_folder.behind(stored.run.sockets, home.session(key))
        counting = census.Census(stored.run.id, folder) if census.IS_NEEDED else None
        if counting:
            counting.start()
        try:
            last = asyncio.run(_run(store, stored, plan, ignited))
        finally:
            # What a bare agent has left running outlives it too.
            if not (last.foreground and last.exit_status is not None):
                if counting:
                    counting.take()
                _sweep(stored.run.id, folder)
            run_folder.remove(stored.run.sockets, home.session(key))
        if last.artifacts and last.owner and not processes.find(*last.owner):
            from termdrive.sessions import artifacts

            artifacts.save(store, key, Path(last.artifacts))


def _sweep(run: str, folder: Path) -> None:
    """End what the agent left running. The multiplexer above us goes when we do."""
    import psutil

    above = {parent.pid for parent in psutil.Process().parents()}
    left = census.left_of(run, folder)
    processes.end(process for process in left if process.pid not in above)

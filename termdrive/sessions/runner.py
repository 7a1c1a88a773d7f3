"""The process that owns one session: `python -m termdrive.sessions.runner ROOT CONFIG KEY`."""

import asyncio
import logging
import os
import shutil
import signal
import sys
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from termdrive import agents, config
from termdrive.errors import TermdriveError
from termdrive.home import Home
from termdrive.hosts import processes
from termdrive.hosts.choose import MULTIPLEXERS
from termdrive.hosts.console import Console, open_console
from termdrive.hosts.relay import Relay
from termdrive.sessions.listener import Listener
from termdrive.sessions.requests import WIRE
from termdrive.sessions.store import Store, StoredSession
from termdrive.sessions.supervisor import Supervisor

log = logging.getLogger(__name__)

_STORE_PATIENCE = 5.0


async def _run(store: Store, stored: StoredSession) -> None:
    assert stored.run
    session, relay = Supervisor(store, stored), Relay()
    console = _open_pane(relay, session) if stored.run.host in MULTIPLEXERS else None
    if sys.platform != "win32":
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, session.end)
    listener = None
    try:
        settings = config.load(store.home.config)
        service = session.assemble(agents.adapter(stored.spec), settings, dict(os.environ), relay)
        listener = Listener(service, session.agent)
        _publish(store, stored.key, *await listener.open())
        # Before an upgrade can put other code in its place, and after the agent has had its start.
        asyncio.get_running_loop().call_later(1, import_module, "termdrive.recordings")
        await session.run()
    except Exception as error:
        log.error("It failed: %s", error, exc_info=not isinstance(error, TermdriveError))
        session.end(str(error))
    finally:
        await session.journal.close()
        if listener:
            await listener.close()
        if console:
            console.close()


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


def main() -> None:
    root, config_file, key = sys.argv[1:]
    home = Home(Path(root), Path(config_file))
    # Standard error may be the person's screen.
    with (home.session(int(key)) / "runner.log").open("ab") as file:
        os.dup2(file.fileno(), sys.stderr.fileno())
    logging.basicConfig(format="%(asctime)s %(name)s %(message)s")

    with Store(home, _STORE_PATIENCE) as store:
        stored = store.keyed(int(key))
        assert stored.run
        try:
            asyncio.run(_run(store, stored))
        finally:
            _sweep(stored.run.id)
            shutil.rmtree(stored.run.sockets, ignore_errors=True)


def _sweep(run: str) -> None:
    """End what the agent left running. The multiplexer above us goes when we do."""
    import psutil

    above = {parent.pid for parent in psutil.Process().parents()}
    processes.end(process for process in processes.marked(run) if process.pid not in above)


if __name__ == "__main__":
    main()

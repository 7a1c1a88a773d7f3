"""Starts and ends runners, from the client's side."""

import os
import shutil
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from termdrive import agents, config
from termdrive.errors import SessionExited, TermdriveError, TimedOut
from termdrive.hosts import processes, shared
from termdrive.hosts.choose import choose
from termdrive.hosts.host import Host, HostError
from termdrive.hosts.pty import Command
from termdrive.sessions.channel import Channel
from termdrive.sessions.status import kept_draft
from termdrive.sessions.store import Record, Run, Store, StoreError
from termdrive.spec import Spec

_STOP_SECONDS = 15
_LONGEST_SOCKET_FOLDER = 60
_OF_THE_OUTER_TERMINAL = (
    "TMUX",
    "TMUX_PANE",
    "STY",
    "ZELLIJ",
    "ZELLIJ_PANE_ID",
    "COLUMNS",
    "LINES",
)


def agent_environment(
    agent: str, profile_name: str | None, settings: config.Config, env: Mapping[str, str]
) -> tuple[str, dict[str, str]]:
    """The agent's program, and the environment that it runs in."""
    profile = settings.profile(profile_name)
    merged = {**env, **config.expand(profile.env, env)}
    return agents.find_program(agent, merged, settings, profile), merged


class Launch:
    """Checks all that can be checked before a session is created, and then starts it."""

    def __init__(
        self, store: Store, spec: Spec, env: Mapping[str, str], warn: Callable[[str], None]
    ) -> None:
        self._store = store
        if not os.path.isdir(spec.cwd):
            raise TermdriveError(f"The folder {spec.cwd} does not exist; check --cwd.")
        self.program, self.env = "", dict(env)
        if not spec.pane:
            settings = config.load(store.home.config)
            self.program, self.env = agent_environment(spec.agent, spec.profile, settings, env)
        try:
            self._host: Host = choose(
                "none" if spec.pane else spec.host, env, store.home.tools, warn
            )
        except HostError as error:
            raise TermdriveError(str(error)) from None

    def start(self, record: Record, timeout: float, owned: bool = False) -> None:
        """Return once the agent is ready or shows a dialog. On failure, nothing is left running."""
        deadline = time.monotonic() + timeout
        run = self._claim(record, owned)
        try:
            self._spawn(record, run)
            record = self._await_runner(record, run, deadline)
            self._await_agent(record, deadline, timeout)
        except BaseException:
            stop(self._store, record.key, run)
            raise

    def _claim(self, record: Record, owned: bool) -> Run:
        store, me = self._store, processes.identify(os.getpid())
        folder = store.home.session(record.key)
        see_out(store, record)
        with store.transaction():
            record = store.keyed(record.key)
            if is_live(record):
                raise TermdriveError(
                    f"The session {record.name!r} is running; attach to it, or stop it first."
                )
            if moved := record.memory.get("moved_to"):
                raise TermdriveError(f"{record.name!r} was handed off; resume it on {moved}.")
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "runner.log").unlink(missing_ok=True)
            run = Run(uuid.uuid4().hex, me, _socket_folder(folder), self._host.name)
            fresh = {"error": None, "owner": me if owned else None, "host": self._host.name}
            fresh |= {"draft": kept_draft(record.memory), "shown_draft": None}
            if record.spec.pane:
                fresh["host"] = "tmux"
            store.save(record.key, run=run, memory=record.memory | fresh)
        if record.run:  # It crashed. Its agent must be gone before we read what that saved.
            _sweep(record.run)
        return run

    def _spawn(self, record: Record, run: Run) -> None:
        home = self._store.home
        env = {
            name: value for name, value in self.env.items() if name not in _OF_THE_OUTER_TERMINAL
        }
        env |= {processes.MARK: run.id, "TERMDRIVE_PROGRAM": self.program}
        if env.get("TERM", "dumb") == "dumb":
            env["TERM"] = "xterm-256color"
        # -P: no module in the project's folder may stand in for one of ours.
        runner = [sys.executable, "-P", "-m", "termdrive.sessions.runner"]
        argv = [*runner, str(home.root), str(home.config), str(record.key)]
        try:
            address = self._host.launch(Command(argv, env, record.spec.cwd), Path(run.sockets))
        except (HostError, OSError) as error:
            raise TermdriveError(str(error)) from None
        with self._store.transaction():
            if current := self._store.keyed(record.key).run:
                self._store.save(record.key, run=replace(current, address=address))

    def _await_runner(self, record: Record, run: Run, deadline: float) -> Record:
        check_at = time.monotonic() + 2
        while (record := self._store.keyed(record.key)).run and not (
            record.run and record.run.port
        ):
            if time.monotonic() > check_at:
                check_at += 1
                if time.monotonic() > deadline or not processes.marked(run.id):
                    break
            time.sleep(0.01)  # The runner has no way to call us yet.
        else:
            if record.run:
                return record
        raise self._failure(record)

    def _await_agent(self, record: Record, deadline: float, timeout: float) -> None:
        try:
            with Channel(record) as channel:
                status = channel.call("ready", timeout=max(deadline - time.monotonic(), 0))
        except SessionExited:
            status = {"state": "exited"}
        if status["state"] == "exited":
            raise self._failure(self._store.keyed(record.key))
        if status["state"] == "starting":
            screen = ""
            with suppress(TermdriveError), Channel(record) as channel:
                screen = f" Its screen:\n{channel.call('screen')}"
            raise TimedOut(f"{record.spec.agent} was not ready after {timeout:g} s.{screen}")

    def _failure(self, record: Record) -> TermdriveError:
        log = self._store.home.session(record.key) / "runner.log"
        lines = log.read_text(errors="replace").splitlines() if log.exists() else []
        fallback = f"The runner did not start ({lines[-1] if lines else 'it left no log'})."
        return SessionExited(record.memory.get("error") or fallback)


def is_live(record: Record) -> bool:
    return record.run is not None and processes.find(*record.run.process) is not None


def see_out(store: Store, record: Record) -> None:
    """Wait for a runner that is on its way out. A killed one gets the exit event that it lacks."""
    if not (record.run and record.run.port):
        return
    if runner := processes.find(*record.run.process):
        with suppress(SessionExited), Channel(record) as channel:
            if channel.call("status", onlooker=True)["state"] != "exited":
                return
        if processes.outliving([runner], _STOP_SECONDS):
            return
    with suppress(StoreError), store.transaction():
        last = store.events(record.key, store.last_event(record.key) - 1, 1)
        if store.keyed(record.key).run == record.run and last and last[0].get("state") != "exited":
            store.add_event(record.key, "state", {"state": "exited"})


def stop(store: Store, key: int, run: Run | None = None) -> None:
    """Return once no process of the session is left, whether or not its runner cooperates."""
    record = store.keyed(key)
    run = record.run or run
    if run is None:
        return
    if run.port and (runner := processes.find(*run.process)):
        with suppress(TermdriveError), Channel(record) as channel:
            channel.call("stop")
            processes.outliving([runner], _STOP_SECONDS)
    _sweep(run)
    see_out(store, record)
    if (current := store.keyed(key).run) and current.id == run.id and run.port:  # It crashed.
        agents.adapter(record.spec).abandon(record.memory)
    shared.end_unused(store.home.servers)
    with suppress(StoreError), store.transaction():
        if (current := store.keyed(key).run) and current.id == run.id:
            store.save(key, run=None)


def remove(store: Store, key: int) -> None:
    stop(store, key)
    store.remove(key)
    shutil.rmtree(store.home.session(key), ignore_errors=True)


def _sweep(run: Run) -> None:
    processes.end(processes.marked(run.id))
    shutil.rmtree(run.sockets, ignore_errors=True)


def _socket_folder(session: Path) -> str:
    """A socket's path has about 100 bytes, and Claude splits its editor's path at spaces."""
    for parent in (str(session), tempfile.gettempdir()):
        fits = len(os.fsencode(parent)) <= _LONGEST_SOCKET_FOLDER and " " not in parent
        if fits or sys.platform == "win32":
            return tempfile.mkdtemp(prefix="td-", dir=parent)
    return tempfile.mkdtemp(prefix="td-", dir="/tmp")

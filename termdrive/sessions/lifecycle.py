"""Starts and ends runners, from the client's side."""

import marshal
import os
import shutil
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from termdrive import agents, config
from termdrive.agents.prelude import Setting
from termdrive.errors import SessionExited, TermdriveError, TimedOut
from termdrive.home import LAST_SCREEN, LOG
from termdrive.hosts import census, processes, shared
from termdrive.hosts.choose import choose
from termdrive.hosts.host import Host, HostError
from termdrive.hosts.pty import DEFAULT_SIZE, Command, Size
from termdrive.sessions import ignition, run_folder
from termdrive.sessions.channel import Channel
from termdrive.sessions.requests import AwaitReady, GetScreen, GetStatus, Stop
from termdrive.sessions.store import Run, Store, StoredSession, StoreError
from termdrive.spec import Spec
from termdrive.values import Json, State

STOP_SECONDS = 15
_PLAN = "plan"


def agent_environment(
    agent: str,
    profile_name: str | None,
    settings: config.Config,
    env: Mapping[str, str],
    remembered: str | None = None,
) -> tuple[str, dict[str, str]]:
    """The agent's program, and the environment that it runs in."""
    profile = settings.profile(profile_name)
    merged = {**env, **config.expand(profile.env, env)}
    return agents.find_program(agent, merged, settings, profile, remembered), merged


class Launch:
    """Checks all that can be checked before a session is created, and then starts it."""

    def __init__(
        self,
        store: Store,
        spec: Spec,
        env: Mapping[str, str],
        warn: Callable[[str], None],
        program: str | None = None,
        window: Size | None = None,
    ) -> None:
        """`program` is the one that the session, or its parent, ran last. With a `window`, a
        person is about to watch it in a terminal of that size."""
        self._store, self._window = store, window
        if not os.path.isdir(spec.cwd):
            raise TermdriveError(f"The folder {spec.cwd} does not exist; check --cwd.")
        self.program, self.env, self._profile = "", dict(env), config.Profile()
        if not spec.pane:
            settings = config.load(store.home.config)
            self._profile = settings.profile(spec.profile)
            self.program, self.env = agent_environment(
                spec.agent, spec.profile, settings, env, program
            )
        # A multiplexer of ours would take the scrollback from a person, and only slow a run down.
        host = "pty" if spec.host == "auto" and (window or spec.unattended) else spec.host
        try:
            self._host: Host = choose("none" if spec.pane else host, env, store.home.tools, warn)
        except HostError as error:
            raise TermdriveError(str(error)) from None

    def start(self, stored: StoredSession, timeout: float, owned: bool = False) -> None:
        """Return once the agent is ready or shows a dialog or, with a window, can be watched.
        On failure, nothing is left running."""
        deadline = time.monotonic() + timeout
        run = self._claim(stored, owned)
        try:
            self._spawn(self._store.keyed(stored.key), run)
            stored = self._await_runner(stored, run, deadline)
            if not self._window:
                self._await_agent(stored, deadline, timeout)
        except BaseException:
            stop(self._store, stored.key, run)
            raise

    def _claim(self, stored: StoredSession, owned: bool) -> Run:
        store, me = self._store, processes.identify(os.getpid())
        folder = store.home.session(stored.key)
        await_exit(store, stored)
        with store.transaction():
            stored = store.keyed(stored.key)
            if is_live(stored):
                raise TermdriveError(
                    f"The session {stored.name!r} is running; attach to it, or stop it first."
                )
            if moved := stored.memory.moved_to:
                raise TermdriveError(f"{stored.name!r} was handed off; resume it on {moved}.")
            folder.mkdir(parents=True, exist_ok=True)
            for name in (LOG, LAST_SCREEN):
                (folder / name).unlink(missing_ok=True)
            run = Run(os.urandom(16).hex(), me, run_folder.make(folder), self._host.name)
            memory, blocked = stored.memory, stored.memory.blocked
            fresh = replace(
                memory,
                host="tmux" if stored.spec.pane else self._host.name,
                program=agents.chosen_program(stored.spec.agent, self.env) or memory.program,
                owner=me if owned else None,
                artifacts=memory.artifacts if owned else None,
                foreground=bool(self._window),
                exit_status=None,
                error=None,
                last_outcome=None,
                blocked=blocked if blocked and blocked.until else None,  # It may be mended now.
                draft=memory.kept_draft,
                shown_draft=None,
            )
            store.save(stored.key, run=run, memory=fresh)
        if stored.run:  # It crashed. Its agent must be gone before we read what that saved.
            _sweep(stored.run, folder)
        return run

    def _plan(self, stored: StoredSession, run: Run, env: dict[str, str]) -> Json:
        """What `ignition.py` is to do. It holds no secret: those go by the environment."""
        home, is_direct = self._store.home, self._host.name in ("pty", "conpty")
        spec, agent = replace(stored.spec, cwd=stored.folder), None
        setting = Setting(spec, stored.memory, self._profile, self.program, env, Path(run.sockets))
        try:
            prelude = agents.prepare(setting, ignition.PORT)
        except TermdriveError as error:
            raise SessionExited(str(error)) from None
        if prelude:
            names = {*env, *prelude.env}
            changes = {n: prelude.env.get(n) for n in names if prelude.env.get(n) != env.get(n)}
            agent = {"argv": prelude.argv, "env": changes, "files": prelude.files}
            if prelude.remember:
                self._store.save(stored.key, memory=replace(stored.memory, **prelude.remember))
        return {
            "root": str(home.root),
            "config": str(home.config),
            "key": stored.key,
            "log": str(home.session(stored.key) / LOG),
            "program": self.program,
            "multiplexer": {n: v for n, v in env.items() if ignition.is_of_a_multiplexer(n)},
            "size": (is_direct and self._window) or DEFAULT_SIZE,
            "awaits_viewer": bool(is_direct and self._window),
            "agent": agent,
        }

    def _spawn(self, stored: StoredSession, run: Run) -> None:
        env = {name: value for name, value in self.env.items() if name not in ("COLUMNS", "LINES")}
        env[processes.MARK] = run.id
        if env.get("TERM", "dumb") == "dumb":
            env["TERM"] = "xterm-256color"
        plan = Path(run.sockets, _PLAN)
        plan.write_bytes(marshal.dumps(self._plan(stored, run, env)))
        env = {name: value for name, value in env.items() if not ignition.is_of_a_multiplexer(name)}
        # -P: no module in the project's folder may stand in for one of ours.
        argv = [sys.executable, "-P", "-S", ignition.__file__, str(plan)]
        try:
            address = self._host.launch(Command(argv, env, stored.folder), Path(run.sockets))
        except (HostError, OSError) as error:
            raise TermdriveError(str(error)) from None
        with self._store.transaction():
            if current := self._store.keyed(stored.key).run:
                self._store.save(stored.key, run=replace(current, address=address))

    def _await_runner(self, stored: StoredSession, run: Run, deadline: float) -> StoredSession:
        check_at = time.monotonic() + 2
        while (stored := self._store.keyed(stored.key)).run and not (
            stored.run and stored.run.port
        ):
            if time.monotonic() > check_at:
                check_at += 1
                if time.monotonic() > deadline or not processes.marked(run.id):
                    break
            time.sleep(0.004)  # The runner has no way to call us yet.
        else:
            if stored.run:
                return stored
        raise self._failure(stored)

    def _await_agent(self, stored: StoredSession, deadline: float, timeout: float) -> None:
        try:
            with Channel(stored) as channel:
                state = channel.call(AwaitReady(max(deadline - time.monotonic(), 0))).state
        except SessionExited:
            state = State.EXITED
        if state is State.EXITED:
            raise self._failure(self._store.keyed(stored.key))
        if state is State.STARTING:
            screen = ""
            with suppress(TermdriveError), Channel(stored) as channel:
                screen = f" Its screen:\n{channel.call(GetScreen())}"
            raise TimedOut(f"{stored.spec.agent} was not ready after {timeout:g} s.{screen}")

    def _failure(self, stored: StoredSession) -> TermdriveError:
        log = self._store.home.session(stored.key) / LOG
        lines = log.read_text(errors="replace").splitlines() if log.exists() else []
        fallback = f"The runner did not start ({lines[-1] if lines else 'it left no log'})."
        return SessionExited(stored.memory.error or fallback)


def is_live(stored: StoredSession) -> bool:
    return stored.run is not None and processes.find(*stored.run.process) is not None


def await_exit(store: Store, stored: StoredSession) -> None:
    """Wait for a runner that is on its way out. A killed one gets the exit event that it lacks."""
    if not (stored.run and stored.run.port):
        return
    if runner := processes.find(*stored.run.process):
        with suppress(SessionExited), Channel(stored) as channel:
            if channel.call(GetStatus()).state is not State.EXITED:
                return
        if processes.outliving([runner], STOP_SECONDS):
            return
    with suppress(StoreError), store.transaction():
        last = store.events(stored.key, store.last_event(stored.key) - 1, 1)
        if store.keyed(stored.key).run == stored.run and last and last[0].get("state") != "exited":
            store.add_event(stored.key, "state", {"state": "exited"})


def stop(store: Store, key: int, run: Run | None = None, patience: float = STOP_SECONDS) -> None:
    """Return once no process of the session is left, whether or not its runner cooperates."""
    stored = store.keyed(key)
    run = stored.run or run
    if run is None:
        return
    if run.port and (runner := processes.find(*run.process)):
        processes.wake([runner, *processes.children(runner.pid, recursive=True)])
        with suppress(TermdriveError), Channel(stored) as channel:
            channel.call(Stop())
        processes.outliving([runner], patience)
    _sweep(run, store.home.session(key), patience / 5)
    await_exit(store, stored)
    crashed = (current := store.keyed(key).run) and current.id == run.id and run.port
    if crashed and not stored.damaged:
        agents.archive(stored.spec).abandon(stored.memory)
    shared.end_unused(store.home.servers)
    with suppress(StoreError), store.transaction():
        if (current := store.keyed(key).run) and current.id == run.id:
            store.save(key, run=None)


def remove(store: Store, key: int) -> None:
    stop(store, key)
    store.remove(key)
    for file in store.home.session(key).glob("objects/*/*") if sys.platform == "win32" else ():
        file.chmod(0o600)  # git's files are read-only, and Windows deletes no such file.
    shutil.rmtree(store.home.session(key), ignore_errors=True)


def _sweep(run: Run, session: Path, grace: float = processes.GRACE) -> None:
    processes.end(census.left_of(run.id, run_folder.behind(run.sockets, session)), grace)
    run_folder.remove(run.sockets, session)

"""Hears of every session's changes: from its runner while that lives, and else by the bell."""

import heapq
import json
import selectors
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from typing import Self

from termdrive.api import life
from termdrive.api.link import Deadline, Link, status_without_runner, with_terminal
from termdrive.codec import decode
from termdrive.errors import NoSuchSession, TermdriveError
from termdrive.home import Home
from termdrive.sessions import lifecycle
from termdrive.sessions.bell import Bell
from termdrive.sessions.channel import (
    HEARTBEAT_SECONDS,
    SLICE_SECONDS,
    Channel,
    Waits,
    unresponsive,
)
from termdrive.sessions.requests import WIRE, WatchStatus
from termdrive.sessions.store import Store, StoredSession, StoreError
from termdrive.values import Json, State, Status

Changes = dict[str, Status | None]
"""By name. None for a session that has been removed."""

_SILENCE_SECONDS = 3 * HEARTBEAT_SECONDS
_FIRST_WORD_SECONDS = 1.0
_EVENTS_AT_ONCE = 500


@dataclass
class _Line:
    """A connection on which a runner tells each new status."""

    stored: StoredSession
    channel: Channel
    heard_at: float
    greeted: bool = False
    has_told: bool = False
    unread: bytearray = field(default_factory=bytearray)


class Watch:
    """Use it in a `with` block. The first changes are every session there is."""

    def __init__(self, home: Home | None = None) -> None:
        with ExitStack() as stack:
            self._store = stack.enter_context(Store(home or Home.find()))
            self._selector = stack.enter_context(selectors.DefaultSelector())
            self._bell = Bell(self._store.home)
            stack.callback(self._bell.close)
            self._selector.register(self._bell.socket, selectors.EVENT_READ)
            self._stack = stack.pop_all()
        self.statuses: dict[str, Status] = {}
        self._known: dict[int, tuple[StoredSession, int]] = {}
        """Each session as it was stored when last looked at, with its last event."""
        self._lines: dict[int, _Line] = {}
        self._changes: Changes = {}
        self._is_new = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Changes]:
        while True:
            yield self.changes()

    def close(self) -> None:
        for line in self._lines.values():
            line.channel.socket.close()
        self._stack.close()

    def changes(self, timeout: float | None = None) -> Changes:
        """Wait for some. Empty if the time is up, and at first if there is no session."""
        with Waits.on(self._selector) as check:
            deadline = Deadline(_FIRST_WORD_SECONDS if self._is_new else timeout)
            if self._is_new:
                self._look_at_the_store()
            while self._is_waiting():
                left = deadline.left
                self._listen(HEARTBEAT_SECONDS if left is None else min(left, HEARTBEAT_SECONDS))
                check()
                if left == 0:
                    break
        for line in self._lines.values() if self._is_new else ():
            if not line.has_told:
                self._note_silence(line)
        changes, self._changes, self._is_new = self._changes, {}, False
        return changes

    def _is_waiting(self) -> bool:
        if self._is_new:
            return not all(line.has_told for line in self._lines.values())
        return not self._changes

    def _listen(self, seconds: float) -> None:
        ready = self._selector.select(min(seconds, SLICE_SECONDS))
        for line in [key.data for key, _ in ready if isinstance(key.data, _Line)]:
            self._hear(line)
        if any(key.fileobj is self._bell.socket for key, _ in ready):
            self._bell.silence()
            self._look_at_the_store()
        for line in self._lines.values():
            if time.monotonic() - line.heard_at > _SILENCE_SECONDS:
                self._note_silence(line)
        for key, (stored, _) in list(self._known.items()):
            # A launcher that is killed tells nobody, and nor does a runner of another release.
            status = self.statuses.get(stored.name)
            is_unheard = key not in self._lines and status and status.state is not State.EXITED
            if is_unheard and not lifecycle.is_live(stored):
                self._ask_once(stored)

    def _look_at_the_store(self) -> None:
        sessions = {stored.key: stored for stored in self._store.sessions()}
        for key in self._known.keys() - sessions.keys():
            self._hang_up(key)
            self._note(self._known.pop(key)[0].name, None)
        for key, stored in sessions.items():
            now = stored, self._store.last_event(key)
            before, self._known[key] = self._known.get(key), now
            if (line := self._lines.get(key)) and _is_one_run(line.stored, stored):
                line.stored = stored
            elif now != before:
                self._hang_up(key)
                self._call(stored)

    def _call(self, stored: StoredSession) -> None:
        if not (stored.run and stored.run.port and stored.run.wire == WIRE):
            return self._ask_once(stored)
        line = _Line(stored, Channel(stored), time.monotonic())
        if not line.channel.is_connected:
            line.channel.socket.close()
            return self._note_exit(stored)
        self._lines[stored.key] = line
        self._selector.register(line.channel.socket, selectors.EVENT_READ, line)

    def _hang_up(self, key: int) -> None:
        if line := self._lines.pop(key, None):
            self._selector.unregister(line.channel.socket)
            line.channel.socket.close()

    def _hear(self, line: _Line) -> None:
        stored, data = line.stored, b""
        with suppress(OSError, TermdriveError):
            if line.greeted:
                data = line.channel.socket.recv(1 << 20)
            else:
                line.channel.ask(WatchStatus())
                line.greeted, data = True, b"\n"
        if not data:
            self._hang_up(stored.key)
            return self._note_exit(stored)
        was_silent = line.has_told and time.monotonic() - line.heard_at > _SILENCE_SECONDS
        line.heard_at = time.monotonic()
        line.unread += data
        if b"\n" in data:
            *whole, line.unread = line.unread.split(b"\n")
            if newest := next(filter(None, reversed(whole)), None):
                line.has_told = True
                self._note(stored.name, with_terminal(decode(Status, json.loads(newest)), stored))
            elif was_silent:  # It has come round, and has no reason to tell its status again.
                self._hang_up(stored.key)
                self._call(stored)

    def _ask_once(self, stored: StoredSession) -> None:
        with suppress(NoSuchSession):
            try:
                status = life.status(Link(self._store.home, stored.key, stored.name))
            except (NoSuchSession, StoreError):
                raise
            except TermdriveError as error:
                status = replace(status_without_runner(self._store, stored), error=str(error))
            self._note(stored.name, status)

    def _note_exit(self, stored: StoredSession) -> None:
        with suppress(NoSuchSession):
            lifecycle.await_exit(self._store, self._store.keyed(stored.key))
            self._note(stored.name, status_without_runner(self._store, stored))

    def _note_silence(self, line: _Line) -> None:
        name = line.stored.name
        with suppress(NoSuchSession):
            status = self.statuses.get(name) or status_without_runner(self._store, line.stored)
            self._note(name, replace(status, state=State.BUSY, error=str(unresponsive(name))))

    def _note(self, name: str, status: Status | None) -> None:
        if status != self.statuses.get(name):
            self._changes[name] = status
            if status:
                self.statuses[name] = status
            else:
                del self.statuses[name]


def _is_one_run(before: StoredSession, now: StoredSession) -> bool:
    return bool(before.run and now.run and before.run.id == now.run.id)


def events(follow: bool, timeout: float | None) -> Iterator[Json]:
    told: dict[int, int] = {}

    def untold(stored: StoredSession) -> Iterator[Json]:
        # What comes after this look is left to the next, so that one session starves no other.
        last = store.last_event(stored.key)
        while told.get(stored.key, 0) < last:
            if not (some := store.events(stored.key, told.get(stored.key, 0), _EVENTS_AT_ONCE)):
                return
            told[stored.key] = some[-1]["seq"]
            yield from ({"name": stored.name, **event} for event in some)

    def in_order(sessions: list[StoredSession]) -> Iterator[Json]:
        return heapq.merge(*map(untold, sessions), key=lambda event: event["time"])

    with Store(Home.find()) as store:
        if not follow:
            yield from in_order(store.sessions())
            return
        with Watch(store.home) as watch:
            changed = watch.changes()
            while True:
                yield from in_order([s for s in store.sessions() if s.name in changed])
                if not (changed := watch.changes(timeout)):
                    return

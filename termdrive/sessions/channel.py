"""A client's connection to a runner: JSON lines on loopback, once both have proved themselves.

The two keys are in the owner-only store and last for one run. The runner's answer matters as
much as the client's: another user could listen on the port of a runner that has died.
"""

import json
import selectors
import socket
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import Any, Self, TypeVar

from termdrive.codec import decode
from termdrive.errors import BY_NAME, SessionExited, TermdriveError, TimedOut
from termdrive.sessions.requests import WIRE, GetStatus, Request, Stop
from termdrive.sessions.store import StoredSession

T = TypeVar("T")

GRACE_SECONDS = 1.0
"""How far past its time a runner may answer a request."""
HEARTBEAT_SECONDS = 2.0
"""While it serves a request, a runner sends an empty line this often."""
SLICE_SECONDS = 0.2 if sys.platform == "win32" else 60.0
"""On Windows, Ctrl+C does not break a wait on a socket: Python sees it only between two."""
_SILENCE_SECONDS = 30.0


class Abandoned(BaseException):
    """Like Ctrl+C, but from another thread."""


class Waits:
    """Lets another thread end this context's waits, now and from now on."""

    current: "ContextVar[Waits | None]" = ContextVar("waits", default=None)

    def __init__(self) -> None:
        self.abandoned = False
        self.socket: socket.socket | None = None

    def abandon(self) -> None:
        self.abandoned = True
        if waiting := self.socket:
            with suppress(OSError):
                waiting.shutdown(socket.SHUT_RDWR)

    @classmethod
    @contextmanager
    def on(cls, selector: selectors.BaseSelector) -> Iterator[Callable[[], None]]:
        """For a wait on several sockets. Call what it gives after each `select`."""
        waits = cls.current.get() or cls()

        def check() -> None:
            if waits.abandoned:
                raise Abandoned

        waits.socket, woken = socket.socketpair()
        with waits.socket, woken:
            selector.register(woken, selectors.EVENT_READ)
            try:
                check()
                yield check
            finally:
                selector.unregister(woken)


class Unresponsive(TimedOut):
    pass


class Channel:
    def __init__(self, stored: StoredSession) -> None:
        self._stored = stored
        self.socket = socket.socket()
        self.socket.settimeout(_SILENCE_SECONDS)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._opened_at = time.monotonic()
        self.is_connected = False
        if stored.run and stored.run.port:
            with suppress(OSError):  # The greeting will fail, and say so.
                self.socket.connect(("127.0.0.1", stored.run.port))
                self.socket.sendall(stored.run.keys[0].encode())
                self.is_connected = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.socket.close()

    def call(self, request: Request[T]) -> T:
        waits = (request.only_waits and Waits.current.get()) or Waits()
        waits.socket = self.socket
        try:
            if not waits.abandoned:
                self.ask(request)
                return self.answer_to(request)
        except SessionExited:
            if not waits.abandoned:
                raise
        raise Abandoned

    def ask(self, request: Request[Any]) -> None:
        """Only a runner that has greeted us gets it, so a stalled one does not find it later."""
        run, name, greeting = self._stored.run, self._stored.name, b""
        expected = run.keys[1].encode() if run else b""
        # The grace is for finishing a request, and one that is never made needs none.
        seconds = None if request.patience is None else max(request.patience, GRACE_SECONDS)
        while len(greeting) < len(expected):
            greeting += self._receive(seconds)
        if not (run and expected and greeting == expected):
            raise exited(self._stored)
        if run.wire != WIRE and not isinstance(request, GetStatus | Stop):
            raise TermdriveError(
                f"{name!r} was started by another release of termdrive; restart it with "
                f"`termdrive stop {name}` and `termdrive resume {name}`."
            )
        with suppress(OSError):  # Reading the answer will fail, and say so.
            self.socket.settimeout(min(seconds or _SILENCE_SECONDS, _SILENCE_SECONDS))
            self.socket.sendall(json.dumps([request.op, vars(request)]).encode() + b"\n")

    def answer_to(self, request: Request[T]) -> T:
        line = bytearray()
        seconds = None if request.patience is None else request.patience + GRACE_SECONDS
        while not line.endswith(b"\n"):
            line += self._receive(seconds) if line else self._receive(seconds).lstrip()
        self.socket.settimeout(None)
        error, result = json.loads(line)
        if error:
            raise BY_NAME.get(error, TermdriveError)(*result)
        answer: T = decode(request.result, result)
        return answer

    def has_answered(self) -> bool:
        """Call it when the socket can be read. False for a heartbeat."""
        return bool(self._receive(None).strip())

    def _receive(self, seconds: float | None) -> bytes:
        """`seconds` count from when the channel was opened."""
        left, name = _SILENCE_SECONDS, self._stored.name
        if seconds is not None:
            left = min(left, self._opened_at + seconds - time.monotonic())
        try:
            if data := self._read(time.monotonic() + left):
                return data
        except TimeoutError:
            raise unresponsive(name) from None
        except OSError:
            pass
        raise exited(self._stored)

    def _read(self, deadline: float) -> bytes:
        while True:
            self.socket.settimeout(max(min(deadline - time.monotonic(), SLICE_SECONDS), 0.001))
            try:
                return self.socket.recv(1 << 16)
            except TimeoutError:
                if time.monotonic() >= deadline:
                    raise


def unresponsive(name: str) -> Unresponsive:
    return Unresponsive(
        f"The runner of {name!r} does not answer; end it with `termdrive stop {name}`."
    )


def exited(stored: StoredSession) -> SessionExited:
    why = f" ({error.rstrip('.')})" if (error := stored.memory.error) else ""
    if stored.damaged:
        return SessionExited(error or "")
    return SessionExited(
        f"The session {stored.name!r} has exited{why}; `termdrive resume {stored.name}` reopens it."
    )

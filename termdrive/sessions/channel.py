"""A client's connection to a runner: JSON lines on loopback, once both have proved themselves.

The two keys are in the owner-only store and last for one run. The runner's answer matters as
much as the client's: another user could listen on the port of a runner that has died.
"""

import json
import socket
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, Self

from termdrive.errors import BY_NAME, SessionExited, TermdriveError
from termdrive.sessions.store import Record

ONLY_WAITS = ("ready", "outcome", "idle", "news")
"""These end when their client leaves. The others change something, and run to their end."""
_GREETING_SECONDS = 10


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


class Channel:
    def __init__(self, record: Record) -> None:
        self._record = record
        self.socket = socket.socket()
        self.socket.settimeout(_GREETING_SECONDS)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._greeted = False
        if record.run and record.run.port:
            with suppress(OSError):  # The greeting will fail, and say so.
                self.socket.connect(("127.0.0.1", record.run.port))
                self.socket.sendall(record.run.keys[0].encode())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.socket.close()

    def call(self, op: str, **arguments: Any) -> Any:
        waits = (op in ONLY_WAITS and Waits.current.get()) or Waits()
        waits.socket = self.socket
        try:
            if not waits.abandoned:
                self.request(op, **arguments)
                return self.response()
        except SessionExited:
            if not waits.abandoned:
                raise
        raise Abandoned

    def request(self, op: str, **arguments: Any) -> None:
        try:
            self._greet()
            self.socket.sendall(json.dumps([op, arguments]).encode() + b"\n")
        except TimeoutError:
            name = self._record.name
            raise TermdriveError(
                f"The runner of {name!r} does not answer; end it with `termdrive stop {name}`."
            ) from None
        except OSError:
            raise exited(self._record) from None

    def response(self) -> Any:
        line = bytearray()
        with suppress(OSError):
            while not line.endswith(b"\n") and (data := self.socket.recv(1 << 16)):
                line += data
        if not line.endswith(b"\n"):
            raise exited(self._record)
        error, result = json.loads(line)
        if error:
            raise BY_NAME.get(error, TermdriveError)(*result)
        return result

    def _greet(self) -> None:
        if self._greeted:
            return
        expected = self._record.run.keys[1].encode() if self._record.run else b""
        answer = b""
        while len(answer) < len(expected) and (data := self.socket.recv(len(expected))):
            answer += data
        if not expected or answer != expected:
            raise ConnectionError
        self.socket.settimeout(None)
        self._greeted = True


def exited(record: Record) -> SessionExited:
    why = f" ({error.rstrip('.')})" if (error := record.memory.get("error")) else ""
    return SessionExited(
        f"The session {record.name!r} has exited{why}; `termdrive resume {record.name}` reopens it."
    )

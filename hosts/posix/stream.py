"""A terminal's file descriptor, read and written without ever blocking the loop."""

import asyncio
import os
import sys
from collections.abc import Callable
from contextlib import suppress

assert sys.platform != "win32"

_AT_ONCE = 1 << 14


class Stream:
    def __init__(self, fd: int, on_data: Callable[[bytes], None]) -> None:
        """`on_data` gets empty bytes once, when the other side has gone."""
        self._fd, self._on_data = fd, on_data
        self._loop = asyncio.get_running_loop()
        self._unsent = bytearray()
        self._open = True
        os.set_blocking(fd, False)
        self.pause(False)

    @property
    def backlog(self) -> int:
        return len(self._unsent)

    def pause(self, paused: bool) -> None:
        if paused:
            self._loop.remove_reader(self._fd)
        elif self._open:
            self._loop.add_reader(self._fd, self.read)

    def read(self) -> bool:
        """Pass on what has arrived. False if there was nothing."""
        if not self._open:
            return False
        try:
            data = os.read(self._fd, _AT_ONCE)
        except BlockingIOError:
            return False
        except OSError:  # Linux reports a hang-up as EIO.
            data = b""
        if not data:
            self.close()
        with suppress(OSError):  # Linux hands a terminal's output over 4 KB at a time.
            while 0 < len(data) < _AT_ONCE and (more := os.read(self._fd, _AT_ONCE)):
                data += more
        self._on_data(data)
        return bool(data)

    def write(self, data: bytes) -> None:
        if self._open:
            waiting = bool(self._unsent)
            self._unsent += data
            if not waiting and not self._send():
                self._loop.add_writer(self._fd, self._resume)

    def close(self) -> None:
        if self._open:
            self._open = False
            self._loop.remove_reader(self._fd)
            self._loop.remove_writer(self._fd)

    def _send(self) -> bool:
        try:
            del self._unsent[: os.write(self._fd, self._unsent)]
        except BlockingIOError:
            pass
        except OSError:
            self._unsent.clear()
        return not self._unsent

    def _resume(self) -> None:
        if self._send():
            self._loop.remove_writer(self._fd)

"""This process's terminal on Linux and macOS."""

import asyncio
import os
import signal
import sys
import termios
import tty
from collections.abc import Callable
from contextlib import suppress

from termdrive.hosts.posix.stream import Stream  # type: ignore[attr-defined]
from termdrive.hosts.pty import DEFAULT_SIZE, Size

assert sys.platform != "win32"


class PosixConsole:
    def __init__(
        self, on_input: Callable[[bytes], None], on_resize: Callable[[Size], None]
    ) -> None:
        self._fd = sys.stdin.fileno()
        self._modes = termios.tcgetattr(self._fd)
        tty.setraw(self._fd, termios.TCSANOW)  # The default would throw away keys typed ahead.
        self._stream = Stream(self._fd, on_input)
        self._loop = asyncio.get_running_loop()
        self._loop.add_signal_handler(signal.SIGWINCH, lambda: on_resize(self.size))

    @property
    def size(self) -> Size:
        with suppress(OSError):
            columns, lines = os.get_terminal_size(self._fd)
            if columns and lines:
                return columns, lines
        return DEFAULT_SIZE

    @property
    def backlog(self) -> int:
        return self._stream.backlog

    def write(self, data: bytes) -> None:
        self._stream.write(data)

    def close(self, farewell: bytes = b"") -> None:
        self._loop.remove_signal_handler(signal.SIGWINCH)
        self._stream.close()
        with suppress(OSError, termios.error):  # The terminal may be gone.
            os.set_blocking(self._fd, True)
            os.write(self._fd, farewell)
            termios.tcsetattr(self._fd, termios.TCSADRAIN, self._modes)

"""A multiplexer's client, on a terminal of its own."""

import asyncio
import os
import signal
from collections.abc import Callable
from contextlib import suppress

from termdrive.hosts import pty

_TRIES = 5


class Client:
    """One that fails before it draws is started again, and only its last words are shown.

    zellij asks its server whether the session lives, and takes a frame that overtakes the answer
    for a no (`assert_socket` in its `sessions.rs`).
    """

    def __init__(
        self,
        command: pty.Command,
        size: pty.Size,
        show: Callable[[bytes], None],
        on_end: Callable[[], None],
    ) -> None:
        self._command, self._size, self._show, self._on_end = command, size, show, on_end
        self._tries_left, self._has_drawn, self._words = _TRIES, False, b""
        self._ended = asyncio.Event()
        self._start()

    def write(self, data: bytes) -> None:
        self._pty.write(data)

    def resize(self, size: pty.Size) -> None:
        self._size = size
        self._pty.resize(size)

    async def dismiss(self) -> None:
        """End it, once it has had time to pass on the last keys."""
        self._tries_left = 0
        for number, patience in ((0, 0.05), (signal.SIGTERM, 1.0)):
            with suppress(ProcessLookupError, TimeoutError):
                os.kill(self._pty.pid, number)
                await asyncio.wait_for(self._ended.wait(), patience)

    def _start(self) -> None:
        self._tries_left, self._words = self._tries_left - 1, b""
        self._pty = pty.spawn(self._command, self._size, self._hear, self._exited)

    def _hear(self, data: bytes) -> None:
        self._words += data
        self._has_drawn |= b"\x1b" in data
        if self._has_drawn:
            self._show(self._words)
            self._words = b""

    def _exited(self, status: int) -> None:
        if status > 0 and self._tries_left and not self._has_drawn:
            return self._start()
        if self._words:
            self._show(self._words)
        self._ended.set()
        self._on_end()

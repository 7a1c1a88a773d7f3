"""A program on a Windows pseudo console. Its pipes block, so each has a thread."""

import asyncio
import queue
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from termdrive.hosts.pty import Command, Size
from termdrive.hosts.shims import unwrap
from termdrive.hosts.windows.opening import Opening
from termdrive.hosts.windows.pseudo_console import PseudoConsole  # type: ignore[attr-defined]

assert sys.platform == "win32"

_LAST_OUTPUT_SECONDS = 1.0
_PRESSES, _BETWEEN_PRESSES, _QUITTING_SECONDS = 4, 0.15, 1.9


class ConPty:
    def __init__(
        self,
        command: Command,
        size: Size,
        on_output: Callable[[bytes], None],
        on_exit: Callable[[int], None],
    ) -> None:
        command = replace(command, argv=unwrap(command.argv, command.env))
        self._loop = asyncio.get_running_loop()
        self._on_output, self._on_exit = on_output, on_exit
        self._unsent: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._flowing, self._drained = threading.Event(), threading.Event()
        self._flowing.set()
        self._console, self._is_open = PseudoConsole(size), True
        _in_a_thread(self._read)
        _in_a_thread(self._write)
        try:
            self.pid = self._console.start(command)
        except OSError as error:
            self._close()
            raise OSError(f"ConPTY could not start {command.argv[0]}: {error.strerror}") from None
        _in_a_thread(self._wait)

    def write(self, data: bytes) -> None:
        if data:
            self._unsent.put(data)

    def resize(self, size: Size) -> None:
        if self._is_open:
            self._console.resize(size)

    def pause(self, paused: bool) -> None:
        (self._flowing.clear if paused and self._is_open else self._flowing.set)()

    def ask_to_end(self) -> bool:
        """Windows has no signal for that. Each agent quits at a repeated Ctrl+C, which answers no
        dialog. For one that does not, the console's end is a last warning."""
        for press in range(_PRESSES):
            self._loop.call_later(press * _BETWEEN_PRESSES, self.write, b"\x03")
        self._loop.call_later(_PRESSES * _BETWEEN_PRESSES + _QUITTING_SECONDS, self._close)
        return True

    def _close(self) -> None:
        if self._is_open:
            self._is_open = False
            self._flowing.set()
            _in_a_thread(self._console.close)

    def _read(self) -> None:
        opening = Opening()
        with suppress(OSError), open(self._console.output, "rb", buffering=0) as output:
            while self._flowing.wait() and (data := output.read(1 << 16)):
                data, answer = opening.take(data)
                self.write(answer)
                self._post(self._on_output, data)
        self._unsent.put(b"")
        self._drained.set()

    def _write(self) -> None:
        with suppress(OSError), open(self._console.input, "wb") as input:
            while data := self._unsent.get():
                input.write(data)
                input.flush()

    def _wait(self) -> None:
        status = self._console.wait()
        self._post(self._close)  # The output does not end with the program.
        self._drained.wait(_LAST_OUTPUT_SECONDS)
        self._post(self._on_exit, status)

    def _post(self, callback: Callable[..., object], *values: Any) -> None:
        with suppress(RuntimeError):  # The loop may have closed first.
            self._loop.call_soon_threadsafe(callback, *values)


def _in_a_thread(work: Callable[[], None]) -> None:
    threading.Thread(target=work, daemon=True).start()

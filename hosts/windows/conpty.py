"""A program on a Windows pseudo console. pywinpty's calls block, so each has a thread."""

import asyncio
import codecs
import queue
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psutil
import winpty

from termdrive.hosts.pty import Command, Size
from termdrive.hosts.shims import unwrap

assert sys.platform == "win32"

# Passed on, this request would make a viewer's console send keys in a form that we cannot sort.
_WIN32_INPUT_MODE = "\x1b[?9001h"
_LAST_OUTPUT_SECONDS = 0.2
_PIECE = 1024


class ConPty:
    def __init__(
        self,
        command: Command,
        size: Size,
        on_output: Callable[[bytes], None],
        on_exit: Callable[[int], None],
    ) -> None:
        program, *arguments = unwrap(command.argv, command.env)
        variables = sorted(command.env.items(), key=lambda item: item[0].upper())
        try:
            self._pty = winpty.PTY(*size, backend=winpty.Backend.ConPTY)
            self._pty.spawn(
                subprocess.list2cmdline([program]),
                cmdline=subprocess.list2cmdline(arguments),
                cwd=command.cwd,
                env="".join(f"{name}={value}\0" for name, value in variables),
            )
        except winpty.WinptyError as error:
            raise OSError(f"ConPTY could not start {program}: {error}") from None
        self.pid: int = self._pty.pid
        self._loop = asyncio.get_running_loop()
        self._on_output, self._on_exit = on_output, on_exit
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._unsent: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._flowing, self._drained = threading.Event(), threading.Event()
        self._flowing.set()
        for work in (self._read, self._write, self._wait):
            threading.Thread(target=work, daemon=True).start()

    def write(self, data: bytes) -> None:
        text = self._decoder.decode(data)
        for start in range(0, len(text), _PIECE):
            self._unsent.put(text[start : start + _PIECE])

    def resize(self, size: Size) -> None:
        with suppress(winpty.WinptyError):  # The program may have ended.
            self._pty.set_size(*size)

    def pause(self, paused: bool) -> None:
        (self._flowing.clear if paused else self._flowing.set)()

    def _read(self) -> None:
        with suppress(winpty.WinptyError):
            while self._flowing.wait():
                if text := self._pty.read(blocking=True):
                    self._post(self._on_output, text.replace(_WIN32_INPUT_MODE, "").encode())
        self._drained.set()

    def _write(self) -> None:
        with suppress(winpty.WinptyError):
            while self._pty.isalive():
                self._pty.write(self._unsent.get())

    def _wait(self) -> None:
        # The output does not end with the program: the pseudo console keeps it open.
        with suppress(psutil.Error):
            psutil.Process(self.pid).wait()
        self._drained.wait(_LAST_OUTPUT_SECONDS)
        self._post(self._on_exit, self._pty.get_exitstatus() or 0)

    def _post(self, callback: Callable[[Any], None], value: object) -> None:
        with suppress(RuntimeError):  # The loop may have closed first.
            self._loop.call_soon_threadsafe(callback, value)

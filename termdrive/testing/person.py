"""Somebody at a real terminal, running a real command."""

import asyncio
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

from termdrive import Session
from termdrive.hosts import processes, pty
from termdrive.hosts.emulator import Emulator
from termdrive.recognizers.screen import Screen
from termdrive.testing.waiting import until

T = TypeVar("T")

TERMDRIVE = [sys.executable, "-m", "termdrive"]


class Person:
    def __init__(
        self,
        argv: Sequence[str],
        env: Mapping[str, str],
        size: pty.Size = (100, 30),
        cwd: str | Path = ".",
    ) -> None:
        self.output = bytearray()
        self.exit_code: int | None = None
        self._emulator = Emulator(*size)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        command = pty.Command(argv, env, str(cwd))
        self._pty = self._do(pty.spawn, command, size, self._see, self._exited)
        self.pid = self._pty.pid

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.exit_code is None:
            processes.end_tree(self.pid)
            self.leaves()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    @property
    def screen(self) -> Screen:
        return self._do(self._emulator.snapshot)

    @property
    def title(self) -> str:
        return self._emulator.title

    def type(self, keys: str, pause: float = 0) -> None:
        """All at once or, with a pause, key by key."""
        for burst in keys if pause else [keys]:
            self._do(self._pty.write, burst.encode())
            time.sleep(pause)

    def sees(self, text: str) -> None:
        """Wait until `text` is on their screen."""
        try:
            until(lambda: text in self.screen.text)
        except TimeoutError:
            raise TimeoutError(f"{text!r} is not on:\n{self.screen.text}") from None

    def drafts(self, session: Session, text: str) -> None:
        """Type `text`, and wait until it is the session's draft."""
        self.type(text)
        until(lambda: session.status().draft == text)

    def resize(self, size: pty.Size) -> None:
        self._do(self._emulator.resize, *size)
        self._do(self._pty.resize, size)

    def leaves(self) -> int | None:
        """Wait for the command's exit status."""
        until(lambda: self.exit_code is not None)
        return self.exit_code

    def _do(self, function: Callable[..., T], *arguments: Any) -> T:
        async def call() -> T:
            return function(*arguments)

        return asyncio.run_coroutine_threadsafe(call(), self._loop).result()

    def _see(self, data: bytes) -> None:
        self.output += data
        self._emulator.feed(data)

    def _exited(self, code: int) -> None:
        self.exit_code = code

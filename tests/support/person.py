"""Somebody at a real terminal, running a real command."""

import asyncio
import sys
import threading

from support.waiting import until
from termdrive.hosts import processes, pty
from termdrive.hosts.emulator import Emulator

TERMDRIVE = [sys.executable, "-m", "termdrive"]


class Person:
    def __init__(self, argv, env, size=(100, 30), cwd="."):
        self.output = bytearray()
        self.exit_code = None
        self._emulator = Emulator(*size)
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        command = pty.Command(argv, env, str(cwd))
        self._pty = self._do(pty.spawn, command, size, self._see, self._exited)
        self.pid = self._pty.pid

    def _do(self, function, *arguments):
        async def call():
            return function(*arguments)

        return asyncio.run_coroutine_threadsafe(call(), self._loop).result()

    def _see(self, data):
        self.output += data
        self._emulator.feed(data)

    def _exited(self, code):
        self.exit_code = code

    @property
    def screen(self):
        return self._do(self._emulator.snapshot)

    def type(self, keys):
        self._do(self._pty.write, keys.encode())

    def sees(self, text):
        try:
            until(lambda: text in self.screen.text)
        except AssertionError:
            raise AssertionError(f"{text!r} is not on:\n{self.screen.text}") from None

    def drafts(self, session, text):
        self.type(text)
        until(lambda: session.status().draft == text)

    def resize(self, size):
        self._do(self._emulator.resize, *size)
        self._do(self._pty.resize, size)

    def leaves(self):
        until(lambda: self.exit_code is not None)
        return self.exit_code

    def close(self):
        if self.exit_code is None:
            processes.end_tree(self.pid)
            self.leaves()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

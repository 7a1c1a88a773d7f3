"""A program on a POSIX pseudo-terminal."""

import asyncio
import re
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

import pexpect

from termdrive.hosts.posix.stream import Stream  # type: ignore[attr-defined]
from termdrive.hosts.pty import Command, Size

assert sys.platform != "win32"

_LAST_READS = 64


class PosixPty:
    def __init__(
        self,
        command: Command,
        size: Size,
        on_output: Callable[[bytes], None],
        on_exit: Callable[[int], None],
    ) -> None:
        program, *arguments = command.argv
        try:
            self._child: pexpect.spawn[bytes] = pexpect.spawn(
                program if arguments else _quoted(program),
                arguments,
                env=dict(command.env),
                cwd=command.cwd,
                dimensions=size[::-1],
            )
        except pexpect.ExceptionPexpect as error:
            raise OSError(str(error)) from None
        assert self._child.pid
        self.pid = self._child.pid
        self._on_exit = on_exit
        self._stream = Stream(self._child.child_fd, lambda data: on_output(data) if data else None)
        self._loop = asyncio.get_running_loop()
        # The end of the output is no sign of the exit: a grandchild may keep the terminal open.
        threading.Thread(target=self._wait, daemon=True).start()

    def write(self, data: bytes) -> None:
        self._stream.write(data)

    def resize(self, size: Size) -> None:
        if not self._child.closed:
            self._child.setwinsize(*size[::-1])

    def pause(self, paused: bool) -> None:
        self._stream.pause(paused)

    def _wait(self) -> None:
        self._child.wait()
        with suppress(RuntimeError):  # The loop may have closed first.
            self._loop.call_soon_threadsafe(self._finish)

    def _finish(self) -> None:
        for _ in range(_LAST_READS):
            if not self._stream.read():
                break
        self._stream.close()
        self._child.ptyproc.delayafterclose = 0  # type: ignore[attr-defined]
        self._child.close()
        self._on_exit(self._child.exitstatus or -(self._child.signalstatus or 0))


def _quoted(program: str) -> str:
    """With no arguments, pexpect would split the program's path at its spaces."""
    return re.sub(r"""([\s'"\\])""", r"\\\1", program)

"""A program on a POSIX pseudo-terminal."""

import asyncio
import os
import re
import sys
import termios
import threading
from collections.abc import Callable
from contextlib import suppress

from termdrive.hosts.posix.stream import Stream  # type: ignore[attr-defined]
from termdrive.hosts.pty import Command, Running, Size

assert sys.platform != "win32"

_LAST_READS = 64


class PosixPty:
    def __init__(
        self,
        running: Running,
        size: Size,
        on_output: Callable[[bytes], None],
        on_exit: Callable[[int], None],
    ) -> None:
        self.pid, self._terminal = running
        self._on_exit, self._is_open = on_exit, True
        self.resize(size)
        self._stream = Stream(self._terminal, lambda data: on_output(data) if data else None)
        self._loop = asyncio.get_running_loop()
        # The end of the output is no sign of the exit: a grandchild may keep the terminal open.
        threading.Thread(target=self._wait, daemon=True).start()

    def write(self, data: bytes) -> None:
        self._stream.write(data)

    def resize(self, size: Size) -> None:
        if self._is_open:
            termios.tcsetwinsize(self._terminal, size[::-1])

    def pause(self, paused: bool) -> None:
        self._stream.pause(paused)

    def ask_to_end(self) -> bool:
        return False

    def _wait(self) -> None:
        status = os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])
        with suppress(RuntimeError):  # The loop may have closed first.
            self._loop.call_soon_threadsafe(self._finish, status)

    def _finish(self, status: int) -> None:
        for _ in range(_LAST_READS):
            if not self._stream.read():
                break
        self._stream.close()
        self._is_open = False
        os.close(self._terminal)
        self._on_exit(status)


def start(command: Command, size: Size) -> Running:
    import pexpect

    program, *arguments = command.argv
    try:
        child: pexpect.spawn[bytes] = pexpect.spawn(
            program if arguments else _quoted(program),
            arguments,
            env=dict(command.env),
            cwd=command.cwd,
            dimensions=size[::-1],
        )
    except pexpect.ExceptionPexpect as error:
        raise OSError(str(error)) from None
    assert child.pid
    terminal, process = os.dup(child.child_fd), child.ptyproc  # type: ignore[attr-defined]
    process.fileobj.close()
    process.closed = True  # Or pexpect would end the child when it is collected.
    return child.pid, terminal


def _quoted(program: str) -> str:
    """With no arguments, pexpect would split the program's path at its spaces."""
    return re.sub(r"""([\s'"\\])""", r"\\\1", program)

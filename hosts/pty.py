"""A program on a pseudo-terminal, driven from the event loop."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

Size = tuple[int, int]
"""Columns and lines."""

Running = tuple[int, int]
"""A child process that is already on a terminal, and our end of that."""

DEFAULT_SIZE: Size = (120, 40)


@dataclass(frozen=True)
class Command:
    argv: Sequence[str]
    env: Mapping[str, str]
    cwd: str


class Pty(Protocol):
    pid: int

    def write(self, data: bytes) -> None:
        """Never blocks, and keeps the order."""

    def resize(self, size: Size) -> None: ...

    def pause(self, paused: bool) -> None:
        """Stop reading, so that the program waits."""

    def ask_to_end(self) -> bool:
        """Ask the program to end, where no signal can. False if a signal is the way."""


def spawn(
    command: Command,
    size: Size,
    on_output: Callable[[bytes], None],
    on_exit: Callable[[int], None],
    running: Running | None = None,
) -> Pty:
    """Start `command`, unless it is `running`."""
    if sys.platform == "win32":
        from termdrive.hosts.windows.conpty import ConPty

        return ConPty(command, size, on_output, on_exit)
    else:
        from termdrive.hosts.posix.pty import PosixPty, start

        return PosixPty(running or start(command, size), size, on_output, on_exit)

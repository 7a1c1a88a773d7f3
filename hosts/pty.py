"""A program on a pseudo-terminal, driven from the event loop."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

Size = tuple[int, int]
"""Columns and lines."""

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


def spawn(
    command: Command, size: Size, on_output: Callable[[bytes], None], on_exit: Callable[[int], None]
) -> Pty:
    if sys.platform == "win32":
        from termdrive.hosts.windows.conpty import ConPty

        return ConPty(command, size, on_output, on_exit)
    else:
        from termdrive.hosts.posix.pty import PosixPty

        return PosixPty(command, size, on_output, on_exit)

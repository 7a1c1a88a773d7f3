"""This process's own terminal, in raw mode: a runner's pane, or the window of `attach`."""

import sys
from collections.abc import Callable
from typing import Protocol

from termdrive.hosts.pty import Size


class Console(Protocol):
    @property
    def size(self) -> Size: ...

    @property
    def backlog(self) -> int:
        """Bytes written that the terminal has yet to take."""

    def write(self, data: bytes) -> None: ...

    def close(self, farewell: bytes = b"") -> None:
        """Write `farewell`, and put the terminal back as it was."""


def open_console(on_input: Callable[[bytes], None], on_resize: Callable[[Size], None]) -> Console:
    """`on_input` gets empty bytes when the terminal has gone."""
    if sys.platform == "win32":
        from termdrive.hosts.windows.console import WindowsConsole

        return WindowsConsole(on_input, on_resize)
    else:
        from termdrive.hosts.posix.console import PosixConsole

        return PosixConsole(on_input, on_resize)

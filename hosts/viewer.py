"""Shows a session in this terminal until the person leaves, and restores the terminal after."""

import asyncio
import os
import signal
import socket
import struct
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import suppress

from termdrive.hosts import pty
from termdrive.hosts.client import Client
from termdrive.hosts.console import open_console
from termdrive.hosts.keys import INPUT_MODES, Input, KeyStream

# A viewer sends frames: a length and that many bytes of input, or a length of 0 and its size.
_LENGTH, _SIZE = struct.Struct("!I"), struct.Struct("!HH")
_LARGEST_SIDE = 1000
_ENTER_ALTERNATE, _LEAVE_ALTERNATE = b"\x1b[?1049h", b"\x1b[?1049l"
_PASTING_ON, _PASTING_OFF = b"\x1b[?2004h", b"\x1b[?2004l"
_SAVE_TITLE, _RESTORE_TITLE = b"\x1b[22;0t", b"\x1b[23;0t"
_KEYBOARD_RESET = b"\x1b[<8u\x1b[>4m"
_MODES_RESET = b"\x1b[0m\x1b[?25h\x1b[?7h\x1b[?2026l\x1b[0 q\x1b>" + b"".join(
    b"\x1b[?%dl" % mode for mode in INPUT_MODES
)


async def read_frames(reader: asyncio.StreamReader) -> AsyncIterator[bytes | pty.Size]:
    """The runner's end of a viewer's connection."""
    with suppress(asyncio.IncompleteReadError, ConnectionError):
        while True:
            (length,) = _LENGTH.unpack(await reader.readexactly(_LENGTH.size))
            if length:
                yield await reader.readexactly(length)
            else:
                columns, lines = _SIZE.unpack(await reader.readexactly(_SIZE.size))
                yield min(max(columns, 2), _LARGEST_SIDE), min(max(lines, 2), _LARGEST_SIDE)


def view(runner: socket.socket, client: pty.Command | None) -> Input | None:
    """Show the runner's bytes or, if a multiplexer holds it, that multiplexer's `client`.

    Returns the key with which the person left, if that is how it ended.
    """
    viewer = _Viewer()
    asyncio.run(viewer.run(runner, client))
    return viewer.left_with


def suspend() -> bool:
    """Stop as on Ctrl+Z. True once a shell has woken us, and False at once if there is none."""
    woken: list[object] = []
    if sys.platform != "win32":
        before = signal.signal(signal.SIGCONT, lambda *_: woken.append(True))
        os.kill(0, signal.SIGTSTP)
        signal.signal(signal.SIGCONT, before)
    return bool(woken)


class _Viewer:
    def __init__(self) -> None:
        self.left_with: Input | None = None
        self._alternate = self._is_at_work = False
        self._tail = b""
        self._send: Callable[[bytes], None]
        self._resize: Callable[[pty.Size], None]

    async def run(self, runner: socket.socket, client: pty.Command | None) -> None:
        self._done = asyncio.Event()
        if sys.platform != "win32":
            for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
                asyncio.get_running_loop().add_signal_handler(number, self._done.set)
        reader, writer = await asyncio.open_connection(sock=runner)
        keys = KeyStream(self._take)
        self._console = open_console(
            lambda data: keys.feed(data) if data else self._done.set(),
            lambda size: self._resize(size),
        )
        pane = None
        try:
            self._console.write(_SAVE_TITLE)
            if client:
                pane = Client(client, self._console.size, self._show, self._done.set)
                self._send, self._resize = pane.write, pane.resize
            else:
                self._send = lambda data: writer.write(_LENGTH.pack(len(data)) + data)
                self._resize = lambda size: writer.write(_LENGTH.pack(0) + _SIZE.pack(*size))
                self._resize(self._console.size)
            following = asyncio.create_task(self._follow(reader))
            await self._done.wait()
            following.cancel()
            keys.flush()
        finally:
            self._console.close(self._farewell())
            writer.close()
            if pane:
                await pane.dismiss()

    async def _follow(self, reader: asyncio.StreamReader) -> None:
        with suppress(ConnectionError):
            while data := await reader.read(65536):
                self._show(data)
        self._done.set()

    def _take(self, kind: Input, data: bytes) -> None:
        if kind in (Input.DETACH, Input.SUSPEND):
            self.left_with = kind
            self._done.set()
        elif not self._done.is_set():
            self._send(data)

    def _show(self, data: bytes) -> None:
        seen, self._tail = self._tail + data, (self._tail + data)[-len(_ENTER_ALTERNATE) :]
        entered, left = seen.rfind(_ENTER_ALTERNATE), seen.rfind(_LEAVE_ALTERNATE)
        if entered != left:
            self._alternate = entered > left
        if (on := seen.rfind(_PASTING_ON)) != (off := seen.rfind(_PASTING_OFF)):
            self._is_at_work = on > off
        self._console.write(data)

    def _farewell(self) -> bytes:
        # CAN ends a sequence that was cut short. Each screen has keyboard flags of its own.
        leave = b"\x1b[r" + _LEAVE_ALTERNATE if self._alternate else b"\x1b[999B\r\n"
        if not (self._alternate or self._is_at_work or self.left_with):
            leave = b""  # The program has ended, and left the cursor where it belongs.
        return b"\x18" + _KEYBOARD_RESET + leave + _KEYBOARD_RESET + _MODES_RESET + _RESTORE_TITLE

"""This process's console on Windows, with keys as the sequences that a terminal would send."""

import asyncio
import codecs
import ctypes
import msvcrt
import os
import sys
import threading
from collections.abc import Callable
from ctypes import wintypes

from termdrive.hosts.keys import PasteMender
from termdrive.hosts.pty import Size

assert sys.platform == "win32"

_kernel = ctypes.WinDLL("kernel32")

# Window events, no quick edit, and virtual terminal input. Ctrl+C is then a key like any other.
_RAW_INPUT = 0x0008 | 0x0080 | 0x0200
# Processed output, wrapping, virtual terminal sequences, and no return after a line feed.
_RAW_OUTPUT = 0x0001 | 0x0002 | 0x0004 | 0x0008
_KEY_EVENT, _SIZE_EVENT, _ALT_KEY = 1, 4, 0x12
_WAIT_TIMEOUT = 0x102
_BURST_GAP_MS, _CLOSING_CHECK_MS = 2, 100


class _InputRecord(ctypes.Structure):
    """INPUT_RECORD, read as a KEY_EVENT_RECORD, which is as large as any other kind."""

    _fields_ = (
        ("kind", wintypes.WORD),
        ("down", wintypes.BOOL),
        ("repeats", wintypes.WORD),
        ("key", wintypes.WORD),
        ("scan_code", wintypes.WORD),
        ("unit", wintypes.WORD),
        ("modifiers", wintypes.DWORD),
    )


class WindowsConsole:
    backlog = 0

    def __init__(
        self, on_input: Callable[[bytes], None], on_resize: Callable[[Size], None]
    ) -> None:
        self._on_input, self._on_resize = on_input, on_resize
        self._loop = asyncio.get_running_loop()
        self._in, self._out = (wintypes.HANDLE(msvcrt.get_osfhandle(fd)) for fd in (0, 1))
        self._modes = [_swap_mode(self._in, _RAW_INPUT), _swap_mode(self._out, _RAW_OUTPUT)]
        self._from_utf8 = codecs.getincrementaldecoder("utf-8")("replace")
        self._from_utf16 = codecs.getincrementaldecoder("utf-16-le")("replace")
        self._open = True
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    @property
    def size(self) -> Size:
        columns, lines = os.get_terminal_size(1)
        return columns, lines

    def write(self, data: bytes) -> None:
        units = self._from_utf8.decode(data).encode("utf-16-le")
        written = wintypes.DWORD()
        _kernel.WriteConsoleW(self._out, units, len(units) // 2, ctypes.byref(written), None)

    def close(self, farewell: bytes = b"") -> None:
        self._open = False
        self._reader.join()
        self.write(farewell)
        for handle, mode in zip((self._in, self._out), self._modes, strict=True):
            _kernel.SetConsoleMode(handle, mode)

    def _read(self) -> None:
        mender, burst = PasteMender(), ""
        while self._open:
            patience = _BURST_GAP_MS if burst else _CLOSING_CHECK_MS
            if _kernel.WaitForSingleObject(self._in, patience) != _WAIT_TIMEOUT:
                if (typed := self._take_records()) is None:
                    self._loop.call_soon_threadsafe(self._on_input, b"")
                    return
                burst += typed
            elif burst:
                self._loop.call_soon_threadsafe(self._on_input, mender.mend(burst.encode()))
                burst = ""

    def _take_records(self) -> str | None:
        records, count = (_InputRecord * 4096)(), wintypes.DWORD()
        if not _kernel.ReadConsoleInputW(self._in, records, len(records), ctypes.byref(count)):
            return None
        units = b""
        for record in records[: count.value]:
            if record.kind == _SIZE_EVENT:
                self._loop.call_soon_threadsafe(self._on_resize, self.size)
            # A character that is not on the keyboard comes with the release of Alt.
            typed = record.down or record.key == _ALT_KEY
            if record.kind == _KEY_EVENT and record.unit and typed:
                units += record.unit.to_bytes(2, "little") * max(record.repeats, 1)
        return self._from_utf16.decode(units)


def _swap_mode(handle: wintypes.HANDLE, mode: int) -> int:
    before = wintypes.DWORD()
    if not (
        _kernel.GetConsoleMode(handle, ctypes.byref(before))
        and _kernel.SetConsoleMode(handle, mode)
    ):
        raise OSError("attach needs a console of Windows 10 or newer, such as Windows Terminal")
    return before.value

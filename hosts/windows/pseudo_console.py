"""The ConPTY calls, as Microsoft's "Creating a Pseudoconsole session" lays them out.

pywinpty's own reader decodes each read alone, which breaks a character that spans two. So only its
console host is used, which passes on far more of a program's output than that of Windows 10 does.
"""

import ctypes
import msvcrt
import os
import subprocess
import sys
from contextlib import suppress
from ctypes import wintypes
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from termdrive.hosts.pty import Command, Size

assert sys.platform == "win32"

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)

_PSEUDOCONSOLE_ATTRIBUTE = 0x20016
_EXTENDED_STARTUPINFO, _UNICODE_ENVIRONMENT = 0x80000, 0x400
_FOR_EVER = wintypes.DWORD(0xFFFFFFFF)


class _StartupInfo(ctypes.Structure):
    """STARTUPINFOEXW."""

    _fields_ = (
        ("size", wintypes.DWORD),
        ("names", wintypes.LPWSTR * 3),
        ("window", wintypes.DWORD * 7),
        ("flags", wintypes.DWORD),
        ("show", wintypes.WORD * 2),
        ("reserved", ctypes.c_void_p),
        ("streams", wintypes.HANDLE * 3),
        ("attributes", ctypes.c_void_p),
    )


class _ProcessInfo(ctypes.Structure):
    _fields_ = (
        ("process", wintypes.HANDLE),
        ("thread", wintypes.HANDLE),
        ("pid", wintypes.DWORD),
        ("thread_id", wintypes.DWORD),
    )


class PseudoConsole:
    """`input` and `output` are our ends of its pipes. Every call here may block."""

    def __init__(self, size: Size) -> None:
        (keys, self.input), (self.output, screen) = os.pipe(), os.pipe()
        its_ends = [wintypes.HANDLE(msvcrt.get_osfhandle(fd)) for fd in (keys, screen)]
        self._handle = wintypes.HANDLE()
        try:
            for self._library in _libraries():
                create = self._library.CreatePseudoConsole
                if (result := create(_packed(size), *its_ends, 0, ctypes.byref(self._handle))) >= 0:
                    return
            raise ctypes.WinError(result)
        finally:
            os.close(keys)
            os.close(screen)

    def start(self, command: Command) -> int:
        """Returns the program's pid."""
        # Null streams, or it would take ours, which lead to a log, in place of the console's.
        startup = _StartupInfo(ctypes.sizeof(_StartupInfo), flags=subprocess.STARTF_USESTDHANDLES)
        room, info = ctypes.c_size_t(), _ProcessInfo()
        _kernel.InitializeProcThreadAttributeList(None, 1, 0, ctypes.byref(room))
        attributes = ctypes.create_string_buffer(room.value)
        _check(_kernel.InitializeProcThreadAttributeList(attributes, 1, 0, ctypes.byref(room)))
        try:
            kind, size = map(
                ctypes.c_size_t, (_PSEUDOCONSOLE_ATTRIBUTE, ctypes.sizeof(self._handle))
            )
            update = _kernel.UpdateProcThreadAttribute
            _check(update(attributes, 0, kind, self._handle, size, None, None))
            startup.attributes = ctypes.addressof(attributes)
            variables = sorted(command.env.items(), key=lambda item: item[0].upper())
            block = "".join(f"{name}={value}\0" for name, value in variables) + "\0"
            _check(
                _kernel.CreateProcessW(
                    None,
                    ctypes.create_unicode_buffer(subprocess.list2cmdline(command.argv)),
                    *(None, None, False, _EXTENDED_STARTUPINFO | _UNICODE_ENVIRONMENT),
                    block.encode("utf-16-le", "surrogatepass") + b"\0\0",
                    *(command.cwd, ctypes.byref(startup), ctypes.byref(info)),
                )
            )
        finally:
            _kernel.DeleteProcThreadAttributeList(attributes)
        _kernel.CloseHandle(wintypes.HANDLE(info.thread))
        self._process = wintypes.HANDLE(info.process)
        return int(info.pid)

    def resize(self, size: Size) -> None:
        self._library.ResizePseudoConsole(self._handle, _packed(size))

    def wait(self) -> int:
        """For the program's exit status."""
        status = wintypes.DWORD()
        _kernel.WaitForSingleObject(self._process, _FOR_EVER)
        _kernel.GetExitCodeProcess(self._process, ctypes.byref(status))
        _kernel.CloseHandle(self._process)
        return status.value

    def close(self) -> None:
        """Each program on it gets CTRL_CLOSE_EVENT, and then the output ends. Before Windows 11
        24H2 this returns only once the output has been read (Microsoft, "ClosePseudoConsole")."""
        self._library.ClosePseudoConsole(self._handle)


def _libraries() -> list[Any]:
    if (package := find_spec("winpty")) and package.origin:
        with suppress(OSError):
            return [ctypes.WinDLL(str(Path(package.origin).with_name("conpty.dll"))), _kernel]
    return [_kernel]


def _packed(size: Size) -> wintypes.DWORD:
    """A COORD, which is passed by value."""
    return wintypes.DWORD(size[1] << 16 | size[0])


def _check(succeeded: int) -> None:
    if not succeeded:
        raise ctypes.WinError(ctypes.get_last_error())

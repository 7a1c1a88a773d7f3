"""Wakes whoever watches all sessions, when one changes in a way that no runner can tell of.

A watcher listens on a loopback port, and names it with a file. A ring says only "look again".
"""

import os
import socket
from contextlib import suppress

from termdrive.home import Home


class Bell:
    def __init__(self, home: Home) -> None:
        self.socket = socket.socket(type=socket.SOCK_DGRAM)
        self.socket.bind(("127.0.0.1", 0))
        self.socket.setblocking(False)
        home.bells.mkdir(parents=True, exist_ok=True)
        self._file = home.bells / f"{self.socket.getsockname()[1]}-{os.getpid()}"
        self._file.touch()

    def silence(self) -> None:
        with suppress(OSError):
            while True:
                self.socket.recv(1)

    def close(self) -> None:
        self._file.unlink(missing_ok=True)
        self.socket.close()


def ring(home: Home) -> None:
    for file in home.bells.glob("[0-9]*-[0-9]*"):
        import psutil

        with suppress(OSError, ValueError), socket.socket(type=socket.SOCK_DGRAM) as sender:
            port, pid = map(int, file.name.split("-"))
            if psutil.pid_exists(pid):
                sender.sendto(b"!", ("127.0.0.1", port))
            else:
                file.unlink()

"""The Windows end of `support/bridge.py`: a pseudo console whose pipes lead to that."""

import json
import os
import socket
import subprocess
import sys
import threading
from contextlib import suppress

from termdrive.hosts.windows import conpty


class Bridged:
    def __init__(self, size):
        self._size = size
        self._far = socket.create_connection(("127.0.0.1", int(os.environ["BRIDGE_PORT"])))
        (self._keys, self.input), (self.output, self._screen) = os.pipe(), os.pipe()

    def start(self, command):
        asked = {"argv": command.argv, "cwd": command.cwd, "size": self._size}
        self._far.sendall(json.dumps(asked).encode() + b"\n")
        # It stands for Claude among Windows' processes, and lives as long.
        waiting = [sys.executable, "-S", "-c", "import sys; sys.stdin.read()"]
        self._proxy = subprocess.Popen(waiting, stdin=subprocess.PIPE)
        for work in (self._type, self._show):
            threading.Thread(target=work, daemon=True).start()
        return self._proxy.pid

    def _type(self):
        with suppress(OSError):
            while data := os.read(self._keys, 1 << 16):
                self._far.sendall(data)

    def _show(self):
        with suppress(OSError):
            while data := self._far.recv(1 << 16):
                os.write(self._screen, data)
        os.close(self._screen)
        self._proxy.stdin.close()

    def resize(self, size):
        raise NotImplementedError

    def wait(self):
        return self._proxy.wait()

    def close(self):
        self._far.shutdown(socket.SHUT_WR)


conpty.PseudoConsole = Bridged

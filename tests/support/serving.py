"""`termdrive serve`, and a line to it that can fail."""

import json
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress

import httpx

from termdrive.testing.person import TERMDRIVE


@contextmanager
def serving(box):
    argv = [*TERMDRIVE, "serve", "--json"]
    with subprocess.Popen(argv, env=box.env, cwd=box.project, stdout=subprocess.PIPE) as server:
        try:
            told = json.loads(server.stdout.readline())
            headers = {"authorization": f"Bearer {told['token']}"}
            with httpx.Client(
                base_url=told["url"], headers=headers, trust_env=False, timeout=60
            ) as client:
                client.token = told["token"]
                yield client
        finally:
            server.terminate()


class Line:
    """A tunnel to a port, as `ssh -L` would make."""

    def __init__(self, port):
        self.port, self.is_cut, self.loses_answers = port, False, False
        self._listener, self._ends = socket.create_server(("127.0.0.1", 0)), []
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._ends.append(self._listener)
        self.cut()

    def cut(self):
        self.is_cut = True
        while self._ends:
            with suppress(OSError), self._ends.pop() as end:
                end.shutdown(socket.SHUT_RDWR)

    def mend(self):
        self.is_cut = self.loses_answers = False

    def _accept(self):
        with suppress(OSError):
            while near := self._listener.accept()[0]:
                if self.is_cut:
                    near.close()
                    continue
                far = socket.create_connection(("127.0.0.1", self.port))
                self._ends += [near, far]
                for way in ((near, far, False), (far, near, True)):
                    threading.Thread(target=self._carry, args=way, daemon=True).start()

    def _carry(self, source, sink, is_an_answer):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                if not (is_an_answer and self.loses_answers):
                    sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

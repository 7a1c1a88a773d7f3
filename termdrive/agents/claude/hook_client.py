"""Run by Claude as a command hook: posts the payload to the runner, and prints the answer.

It runs with no site-packages, and imports little, because Claude waits for it.
"""

import _socket  # `socket` would take as long again as Python does to start.
import sys


def main(address_file: str, path: str) -> None:
    with open(address_file, "rb") as file:
        port, header = file.read().splitlines()
    body = sys.stdin.buffer.read()
    runner = _socket.socket()
    runner.connect(("127.0.0.1", int(port)))
    head = b"POST %b HTTP/1.0\r\n%b\r\ncontent-length: %d\r\n\r\n"
    runner.sendall(head % (path.encode(), header, len(body)) + body)
    answer = b"".join(iter(lambda: runner.recv(1 << 16), b""))
    sys.stdout.buffer.write(answer.partition(b"\r\n\r\n")[2])


if __name__ == "__main__":
    main(*sys.argv[1:])

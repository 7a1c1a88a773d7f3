"""Run by Claude as a command hook: posts the payload to the runner, and prints the answer.

It runs with no site-packages, and imports little, because Claude waits for it.
"""

import socket
import sys


def main(address_file: str, path: str) -> None:
    with open(address_file, "rb") as file:
        port, header = file.read().splitlines()
    body = sys.stdin.buffer.read()
    with socket.socket() as runner:
        runner.connect(("127.0.0.1", int(port)))
        head = b"POST %b HTTP/1.0\r\n%b\r\ncontent-length: %d\r\n\r\n"
        runner.sendall(head % (path.encode(), header, len(body)) + body)
        sys.stdout.buffer.write(runner.makefile("rb").read().partition(b"\r\n\r\n")[2])


if __name__ == "__main__":
    main(*sys.argv[1:])

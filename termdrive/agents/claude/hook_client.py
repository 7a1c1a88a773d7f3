"""Run by Claude as its SessionStart hook: posts the payload to the runner.

It runs with no site-packages, and imports little, because Claude waits for it.
"""

import socket
import sys


def main(address_file: str) -> None:
    with open(address_file, "rb") as file:
        port, header = file.read().splitlines()
    body = sys.stdin.buffer.read()
    with socket.socket() as runner:
        runner.connect(("127.0.0.1", int(port)))
        head = b"POST / HTTP/1.1\r\n%b\r\ncontent-length: %d\r\n\r\n" % (header, len(body))
        runner.sendall(head + body)
        runner.recv(1)


if __name__ == "__main__":
    main(sys.argv[1])

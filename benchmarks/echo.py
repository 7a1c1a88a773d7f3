"""`echo.py BYTES_PER_SECOND` echoes keys amid a flood; `echo.py relay …` relays it."""

import asyncio
import os
import select
import sys
import time
import tty

FRAME = b"\x1b[H" + b"\x1b[32mword \x1b[0mand more words, word after word after word\x1b[K\r\n" * 30


async def relay(argv):
    from termdrive.hosts.console import open_console
    from termdrive.hosts.pty import Command
    from termdrive.hosts.relay import Relay
    from termdrive.recognizers.claude import read

    relay = Relay()
    relay.on_screen = lambda: read(relay.screen)
    console = open_console(lambda data: feed(data), relay.resize)
    feed = relay.join(console, restore=False)
    relay.spawn(Command(argv, os.environ, "."), sys.exit)
    await asyncio.Future()


def echo(rate):
    tty.setraw(0)
    os.write(1, FRAME)  # The relay keeps keys back until a program has drawn.
    due = time.monotonic()
    while True:
        if select.select([0], [], [], max(due - time.monotonic(), 0) if rate else None)[0]:
            os.write(1, os.read(0, 100))
        else:
            os.write(1, FRAME)
            due += len(FRAME) / rate


if sys.argv[1] == "relay":
    asyncio.run(relay([sys.executable, __file__, sys.argv[2]]))
else:
    echo(float(sys.argv[1]))

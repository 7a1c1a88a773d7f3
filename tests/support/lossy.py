"""Runs the real Claude behind a bad line: `lossy.py ORDERS CLAUDE ARGUMENTS...`.

While the file ORDERS/drop exists, the next key equal to its content is lost. While ORDERS/late
exists, the next such key arrives two seconds late, and those behind it trickle after, in order.
While ORDERS/stall exists, the screen stands still for two seconds after the next such key.
While ORDERS/cut exists, the next output that holds its content stops just before that for 50 ms.
All keys are added to the file `keys` beside ORDERS, and all output to the file `output`.
"""

import os
import pty
import sys
import termios
import time
import tty
from pathlib import Path
from select import select

orders = Path(sys.argv[1])
size = termios.tcgetwinsize(0)
pid, claude = pty.fork()
if pid == 0:
    termios.tcsetwinsize(0, size)
    os.execv(sys.argv[2], sys.argv[2:])


def ordered(name, key):
    order = orders / name
    if order.exists() and order.read_bytes() == key:
        order.unlink()
        return True
    return False


tty.setraw(0)
on_the_way = []
while True:
    while on_the_way and on_the_way[0][0] <= time.monotonic():
        os.write(claude, key := on_the_way.pop(0)[1])
        if ordered("stall", key):
            time.sleep(2)
    pause = max(on_the_way[0][0] - time.monotonic(), 0) if on_the_way else None
    for source in select([0, claude], [], [], pause)[0]:
        try:
            data = os.read(source, 65536)
        except OSError:
            sys.exit()
        if source == claude:
            with orders.with_name("output").open("ab") as output:
                output.write(data)
            if (cut := orders / "cut").exists() and (place := data.find(cut.read_bytes())) >= 0:
                cut.unlink()
                sys.stdout.buffer.write(data[:place])
                sys.stdout.flush()
                time.sleep(0.05)
                data = data[place:]
            sys.stdout.buffer.write(data)
            sys.stdout.flush()
            continue
        with orders.with_name("keys").open("ab") as keys:
            keys.write(data)
        if (late := ordered("late", data)) or not ordered("drop", data):
            due = on_the_way[-1][0] + 0.2 if on_the_way else time.monotonic()
            on_the_way.append((due + 2 * late, data))

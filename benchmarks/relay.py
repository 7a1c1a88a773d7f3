"""What the relay adds to a key's echo, and what reading a screen costs."""

import os
import random
import select
import sys
import time
from pathlib import Path

import pexpect

from benchmarks import drivers, report
from termdrive.hosts.emulator import screen_from_capture
from termdrive.recognizers.claude import read
from termdrive.recognizers.screen import Cursor

_FLOODS = {"quiet": 0, "flood of 200 KB/s": 200_000, "flood with no limit": 1e12}


def _echoes(arguments, count):
    program = pexpect.spawn(sys.executable, [str(Path(__file__).with_name("echo.py")), *arguments])
    fd, chance, samples = program.child_fd, random.Random(1), []

    def drain(seconds):
        until = time.monotonic() + seconds
        while (left := until - time.monotonic()) > 0:
            if select.select([fd], [], [], left)[0]:
                os.read(fd, 65536)

    drain(2)
    for _ in range(count):
        drain(chance.uniform(0.01, 0.03))
        started = time.monotonic()
        os.write(fd, b"#")
        while b"#" not in os.read(fd, 65536):
            pass
        samples.append(time.monotonic() - started)
    program.terminate(force=True)
    return samples


def measure(options):
    samples = {}
    for name, rate in _FLOODS.items():
        samples[f"{name}, bare"] = _echoes([str(rate)], 5 * options.rounds)
        samples[f"{name}, relayed"] = _echoes(["relay", str(rate)], 5 * options.rounds)
    report.table("Key echo", samples)

    with drivers.opened(drivers.Floor) as (floor,):
        floor.tmux("resize-window", "-x", "200", "-y", "50")
        floor.model.on(
            "fill", "[[say " + "- **many** words on a long row, `and code` " * 300 + "]]"
        )
        floor.send("fill")
        time.sleep(3)
        screen = screen_from_capture(floor.tmux("capture-pane", "-p", "-e"), 200, 50, Cursor())
    report.table("Recognising", report.interleaved({"200×50 screen": lambda: read(screen)}, 500))

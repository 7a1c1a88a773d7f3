"""Any process may end between being listed and being asked."""

from contextlib import suppress

import psutil


def command_lines(processes):
    lines = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            lines.append(" ".join(process.cmdline()))
    return lines

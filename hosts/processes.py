"""Finds and ends the processes of a session."""

import os
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

import psutil

MARK = "TERMDRIVE_RUN"
"""Every process of a run inherits this variable, even one that leaves its parent behind."""

HIDDEN = "?"
GRACE = 3.0


def identify(pid: int) -> tuple[int, float]:
    """A pid and its start time, which together are never reused."""
    return pid, _start_times(psutil.Process(pid))[0]


def find(pid: int, started: float) -> psutil.Process | None:
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        if any(abs(since - started) < 2 for since in _start_times(process)) and _running(process):
            return process
    return None


def _start_times(process: psutil.Process) -> list[float]:
    """Linux works out the date from the boot time, which moves whenever the clock is set."""
    if sys.platform == "linux":
        with suppress(OSError), open(f"/proc/{process.pid}/stat", "rb") as stat:
            ticks = int(stat.read().rpartition(b")")[2].split()[19])
            return [_boot_mark() + ticks / os.sysconf("SC_CLK_TCK"), process.create_time()]
    return [process.create_time()]


@cache
def _boot_mark() -> int:
    """Far apart for any two boots, and far from any date."""
    with open("/proc/sys/kernel/random/boot_id") as boot:
        return -(int(boot.read()[:4], 16) + 1) * 10**9


def mark_of(process: psutil.Process) -> str | None:
    with suppress(psutil.Error, OSError):
        if environment := process.environ():
            return environment.get(MARK)
    return HIDDEN


def marked(run: str) -> list[psutil.Process]:
    """With those below them whose environment cannot be read."""
    marks = {process: mark_of(process) for process in psutil.process_iter()}
    found = [process for process, mark in marks.items() if mark == run]
    hidden: dict[int, list[psutil.Process]] = {}
    # Windows goes on naming a dead parent, whose number another process may have by now.
    for process, mark in marks.items() if found and sys.platform != "win32" else ():
        with suppress(psutil.Error):
            if mark == HIDDEN:
                hidden.setdefault(process.ppid(), []).append(process)
    for process in found:  # It grows as we go.
        found += hidden.pop(process.pid, [])
    return [process for process in found if process.pid != os.getpid()]


def children(pid: int, recursive: bool = False) -> list[psutil.Process]:
    with suppress(psutil.Error):
        return psutil.Process(pid).children(recursive)
    return []


def child_commands(pid: int) -> dict[int, str]:
    commands = {}
    for child in children(pid):
        with suppress(psutil.Error):
            commands[child.pid] = " ".join(child.cmdline())
    return commands


def listener(pid: int) -> tuple[int, dict[str, str]] | None:
    """The port and the environment of the process or, behind a launcher, of one below it."""
    with suppress(psutil.Error):
        for process in (psutil.Process(pid), *children(pid, recursive=True)):
            for socket in process.net_connections("tcp4"):
                if socket.status == psutil.CONN_LISTEN:
                    return int(socket.laddr.port), process.environ()
    return None


def end_tree(pid: int, was_asked: bool = False) -> None:
    """End a process first, so that it can save its work, and then what it has left running."""
    descendants = children(pid, recursive=True)
    with suppress(psutil.Error):
        end(outliving([psutil.Process(pid)], GRACE * was_asked))
    end(descendants)


def wake(processes: Iterable[psutil.Process]) -> None:
    """A process that is stopped can neither answer nor take a request to end."""
    for process in processes:
        with suppress(psutil.Error):
            if process.status() == psutil.STATUS_STOPPED:
                process.resume()


def end(processes: Iterable[psutil.Process], grace: float = GRACE) -> None:
    """Ask, then insist. Returns once they have gone."""
    left = list(processes)
    for signal in (psutil.Process.terminate, psutil.Process.kill):
        for process in left:
            with suppress(psutil.Error):
                signal(process)
        wake(left)
        left = outliving(left, grace)


def outliving(processes: list[psutil.Process], seconds: float) -> list[psutil.Process]:
    # psutil's own wait would take the exit status of a child from whoever is waiting for it.
    deadline = time.monotonic() + seconds
    while (processes := [p for p in processes if _running(p)]) and time.monotonic() < deadline:
        time.sleep(0.005)
    return processes


def _running(process: psutil.Process) -> bool:
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False

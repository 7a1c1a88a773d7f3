"""Finds and ends the processes of a session."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress

import psutil

MARK = "TERMDRIVE_RUN"
"""Every process of a run inherits this variable, even one that leaves its parent behind."""

_GRACE = 3.0


def identify(pid: int) -> tuple[int, float]:
    """A pid and its start time, which together are never reused."""
    return pid, psutil.Process(pid).create_time()


def find(pid: int, started: float) -> psutil.Process | None:
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        if abs(process.create_time() - started) < 2 and _running(process):
            return process
    return None


def marked(run: str) -> list[psutil.Process]:
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.pid != os.getpid() and process.environ().get(MARK) == run:
                found.append(process)
    return found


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


def end_tree(pid: int) -> None:
    """End a process first, so that it can save its work, and then what it has left running."""
    descendants = children(pid, recursive=True)
    with suppress(psutil.Error):
        end([psutil.Process(pid)])
    end(descendants)


def end(processes: Iterable[psutil.Process]) -> None:
    """Ask, then insist. Returns once they have gone."""
    left = list(processes)
    for signal in (psutil.Process.terminate, psutil.Process.kill):
        for process in left:
            with suppress(psutil.Error):
                signal(process)
        left = outliving(left, _GRACE)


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

"""Knows a run's processes by descent, on a system where their mark cannot always be read.

macOS leaves the environment of its own programs, such as /bin/sleep, out of KERN_PROCARGS2
(xnu, `sysctl_procargsx`). Once its parent has gone, nothing ties such a program to us but the
process session that it was started in. So each fork is looked at as it happens.
"""

import json
import os
import select
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from termdrive.hosts import processes

IS_NEEDED = sys.platform == "darwin"
LONGEST_PAUSE = 0.5
_FILE = "census.json"


class Census:
    def __init__(self, run: str, folder: Path) -> None:
        self._run, self._file = run, folder / _FILE
        self._members: dict[int, float] = {}
        self._leaders: set[int] = set()
        """Members, alive or not, whose process session may have a process left."""
        self._seen: set[int] = set()
        self._taking = threading.Lock()
        self._forks = _Forks()
        self._admit(os.getpid())

    def start(self) -> None:
        def run() -> None:
            while True:
                self.take()
                self._forks.wait(LONGEST_PAUSE)

        threading.Thread(target=run, daemon=True).start()

    def take(self) -> None:
        with self._taking:
            pids, before = set(psutil.pids()), dict(self._members)
            new, self._seen = sorted(pids - self._seen), pids
            while ours := list(filter(self._is_ours, new)):
                new = [pid for pid in new if pid not in ours]
                for pid in ours:
                    self._admit(pid)
            self._members = {pid: since for pid, since in self._members.items() if pid in pids}
            # A number is given out again only once no process is in the session that has it.
            self._leaders &= {*self._members, *map(_session_of, self._members)}
            if self._members != before:
                with suppress(OSError):
                    self._file.with_suffix(".new").write_text(json.dumps(self._members))
                    self._file.with_suffix(".new").replace(self._file)

    def _is_ours(self, pid: int) -> bool:
        with suppress(psutil.Error):
            parent, leader = psutil.Process(pid).ppid(), _session_of(pid)
            above = [p for p in (parent, leader) if p and p in self._members]
            if above or leader in self._leaders:
                # One that was hidden may since have become a server that other sessions share.
                return all(self._may_be_ours(one) for one in (pid, *above))
        return False

    def _may_be_ours(self, pid: int) -> bool:
        with suppress(psutil.Error):
            return processes.mark_of(psutil.Process(pid)) in (self._run, processes.HIDDEN)
        return True

    def _admit(self, pid: int) -> None:
        self._leaders.add(pid)
        with suppress(psutil.Error):
            self._members[pid] = processes.identify(pid)[1]
            self._forks.watch(pid)


def left_of(run: str, folder: Path) -> set[psutil.Process]:
    """Every live process of the run but this one, by its mark or by the census."""
    return {*processes.marked(run), *_members(folder, run)}


def _members(folder: Path, run: str) -> list[psutil.Process]:
    """Those that are alive, of the last census. One may since have taken another mark."""
    try:
        known = json.loads((folder / _FILE).read_bytes())
    except (OSError, ValueError):
        return []
    alive = filter(None, (processes.find(int(pid), since) for pid, since in known.items()))
    return [
        p for p in alive if p.pid != os.getpid() and processes.mark_of(p) in (run, processes.HIDDEN)
    ]


def _session_of(pid: int) -> int | None:
    if sys.platform != "win32":
        with suppress(OSError):
            return os.getsid(pid)
    return None


class _Forks:
    """Wakes when a watched process forks (`kqueue(2)`, NOTE_FORK), where the system can tell."""

    def __init__(self) -> None:
        if sys.platform == "darwin":
            self._queue = select.kqueue()

    def watch(self, pid: int) -> None:
        if sys.platform == "darwin":
            flags = select.KQ_EV_ADD | select.KQ_EV_CLEAR
            event = select.kevent(pid, select.KQ_FILTER_PROC, flags, select.KQ_NOTE_FORK)
            with suppress(OSError):
                self._queue.control([event], 0)

    def wait(self, seconds: float) -> None:
        if sys.platform == "darwin":
            self._queue.control(None, 64, seconds)
        else:
            time.sleep(seconds)

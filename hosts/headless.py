"""The hosts with no multiplexer: the runner is a detached process, and serves viewers itself."""

import subprocess
import sys
import threading
from pathlib import Path

from termdrive.hosts.host import Address, Host
from termdrive.hosts.pty import Command
from termdrive.hosts.shims import unwrap


class Headless(Host):
    def __init__(self, name: str) -> None:
        self.name = name

    def launch(self, command: Command, sockets: Path) -> Address:
        start_detached(command)
        return {}


def start_detached(command: Command, output: int = subprocess.DEVNULL) -> subprocess.Popen[bytes]:
    """Start a process that outlives this one, its terminal and its Ctrl+C."""

    def start(flags: int = 0) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            unwrap(command.argv, command.env),
            env=command.env,
            cwd=command.cwd,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
            creationflags=flags,
        )

    if sys.platform == "win32":
        # A hidden console of its own, so closing ours does not end it. A new process group would
        # pass an ignored Ctrl+C down to the agent.
        try:
            process = start(subprocess.CREATE_NO_WINDOW | subprocess.CREATE_BREAKAWAY_FROM_JOB)
        except PermissionError:  # The job that holds us, a CI step's perhaps, forbids leaving it.
            process = start(subprocess.CREATE_NO_WINDOW)
    else:
        process = start()
    threading.Thread(target=process.wait, daemon=True).start()  # Or it would stay as a zombie.
    return process

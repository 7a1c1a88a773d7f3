"""Turns the name of a host into one that this machine has."""

import platform
import shutil
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

from termdrive.hosts.headless import Headless
from termdrive.hosts.host import Address, Host, HostError
from termdrive.hosts.tmux import Tmux
from termdrive.hosts.zellij import Zellij

MULTIPLEXERS = {"tmux": Tmux, "zellij": Zellij}
"""In these, the runner's own standard input and output are the terminal that people see."""


def choose(name: str, env: Mapping[str, str], tools: Path, warn: Callable[[str], None]) -> Host:
    """`tools` is where termdrive keeps its own zellij."""
    if name == "none":
        return Headless(name)
    if sys.platform == "win32" and name in ("auto", "pty", "conpty"):
        return Headless("conpty")
    require_multiplexers(name)
    if name == "conpty":
        raise HostError("The conpty host exists only on Windows; use --host pty.")
    if name == "pty":
        return Headless(name)
    tmux = shutil.which("tmux", path=env.get("PATH"))
    if tmux and name != "zellij":
        return Tmux(tmux)
    if name == "tmux":
        raise HostError("tmux is not on PATH; install it, or use --host pty.")
    from termdrive.hosts import zellij_install

    try:
        on_path = shutil.which("zellij", path=env.get("PATH"))
        return Zellij(on_path or zellij_install.provide(tools))
    except HostError as error:
        if name == "auto":
            return Headless("pty")
        if not tmux:
            raise
        warn(f"{error} Using tmux instead.")
        return Tmux(tmux)


def require_multiplexers(name: str) -> None:
    if platform.system() != "Windows":
        return
    if name == "tmux":
        reason = "tmux does not run on native Windows"
    elif platform.machine().upper() == "ARM64":
        reason = "zellij has no build for Windows on ARM64"
    else:
        reason = "The zellij that termdrive supports does not run on native Windows"
    raise HostError(f"{reason}; use --host conpty, or run termdrive in WSL2 to get {name}.")


def recall(name: str, address: Address) -> Host:
    """The host that a running session is in."""
    return MULTIPLEXERS[name](address["program"]) if name in MULTIPLEXERS else Headless(name)

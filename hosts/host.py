"""The contract of a host: a place where a runner lives on after the command that started it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path

from termdrive.hosts.pty import Command
from termdrive.hosts.shims import which

Address = dict[str, str]
"""How to find a launched runner's terminal again."""


class HostError(Exception):
    """One sentence for the user, with the next step."""


class Host(ABC):
    name: str

    @abstractmethod
    def launch(self, command: Command, sockets: Path) -> Address:
        """Start `command`. `sockets` is an owner-only folder with a short path."""

    def client(self, address: Address, env: dict[str, str]) -> Command | None:
        """The program that shows the pane, or None where the runner serves viewers itself."""
        return None


def clipboard_command(env: Mapping[str, str]) -> str | None:
    """One that copies its standard input on this desktop."""
    usable = {
        "pbcopy": True,
        "wl-copy": env.get("WAYLAND_DISPLAY"),
        "xclip -selection clipboard": env.get("DISPLAY"),
    }
    return next((one for one, can in usable.items() if can and which(one.split()[0], env)), None)

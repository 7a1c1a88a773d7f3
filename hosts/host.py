"""The contract of a host: a place where a runner lives on after the command that started it."""

from abc import ABC, abstractmethod
from pathlib import Path

from termdrive.hosts.pty import Command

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

"""How an agent is installed, signed in to, and run offline."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from subprocess import CompletedProcess

    from termdrive.config import Config

Ask = Callable[[list[str]], "CompletedProcess[str]"]
"""Runs the agent with these arguments."""
_SGR = re.compile(r"\x1b\[[\d;?]*[a-zA-Z]")


class Offline(NamedTuple):
    """A sandbox that is being made."""

    home: Path
    project: Path
    model_url: str


class Vendor(ABC):
    npm_package: str
    login: tuple[str, ...] = ()
    """The arguments that sign in. With none, the agent asks when it starts."""
    other_model = "beta"
    """One that `doctor --probe` can change to, offline."""

    def package(self, settings: "Config") -> str:
        return self.npm_package

    def installer(self, settings: "Config") -> list[str]:
        """The command that its vendor recommends."""
        return ["npm", "install", "--global", self.package(settings)]

    def programs(self, name: str, settings: "Config") -> tuple[str, ...]:
        """What it may be called on the PATH, the best first."""
        return (name,)

    def login_arguments(self, ask: Ask) -> list[str]:
        return list(self.login)

    @abstractmethod
    def login_state(self, ask: Ask, env: Mapping[str, str]) -> tuple[bool, str]:
        """Whether it is signed in, and how. This must hold no secret."""

    @abstractmethod
    def go_offline(self, sandbox: Offline) -> dict[str, str]:
        """Write what makes it trust the project and use the scripted model, and return the
        variables that it needs."""


def said_by(done: "CompletedProcess[str]") -> str:
    return _SGR.sub("", done.stdout + done.stderr).strip()


def update_json(path: Path, keys: Mapping[str, Any]) -> None:
    before = json.loads(path.read_bytes()) if path.exists() else {}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({**before, **keys}), encoding="utf-8")

"""Where termdrive keeps its files. Only their owner can enter these folders."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

LOG, LAST_SCREEN = "runner.log", "screen.txt"
"""In a session's own folder."""


@dataclass(frozen=True)
class Home:
    root: Path
    config: Path

    @classmethod
    def find(cls) -> Self:
        if folder := os.environ.get("TERMDRIVE_HOME"):
            root = Path(folder).expanduser().absolute()
            return cls(root, root / "config.toml")
        import platformdirs

        config = platformdirs.user_config_path("termdrive", appauthor=False) / "config.toml"
        root = platformdirs.user_state_path("termdrive", appauthor=False)
        if sys.platform == "win32":
            # The Microsoft Store's Python has AppData redirected, and an agent does not. Only the
            # real path of what exists is the same for both (Python's "Using Python on Windows").
            root.mkdir(parents=True, exist_ok=True)
            root = Path(os.path.realpath(root))
        return cls(root, config)

    @property
    def private(self) -> Path:
        """Below the root, which may be a folder that the user shares and that is not ours."""
        return self.root / "state"

    @property
    def tools(self) -> Path:
        return self.private / "tools"

    @property
    def servers(self) -> Path:
        return self.private / "servers"

    @property
    def failed_runs(self) -> Path:
        return self.private / "failed"

    @property
    def bells(self) -> Path:
        return self.private / "bells"

    def session(self, key: int) -> Path:
        return self.private / "sessions" / str(key)

    def create(self) -> None:
        if not self.private.is_dir():
            self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.private.mkdir(mode=0o700, exist_ok=True)
            if sys.platform == "win32":
                from termdrive.hosts.windows.security import restrict_to_owner

                restrict_to_owner(self.private)


def home_in(env: Mapping[str, str]) -> Path:
    """As an agent finds it. Git Bash sets HOME on Windows, which Node's `os.homedir` ignores."""
    return Path(env.get("USERPROFILE" if sys.platform == "win32" else "HOME") or Path.home())

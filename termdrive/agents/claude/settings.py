"""What the user's own settings and keybindings mean for us. Claude reloads them, and so do we."""

import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from termdrive.agents.claude.keybindings import keymap_of
from termdrive.driver.keymap import Keymap
from termdrive.spec import Spec
from termdrive.values import Json

_MANAGED = {
    "darwin": "/Library/Application Support/ClaudeCode",
    "win32": "C:/Program Files/ClaudeCode",
}.get(sys.platform, "/etc/claude-code")


class Settings:
    def __init__(self, config_folder: Path, spec: Spec) -> None:
        self._keybindings = str(config_folder / "keybindings.json")
        self._state_files = [str(f / ".claude.json") for f in (config_folder, config_folder.parent)]
        words = [part for word in spec.args for part in word.split("=", word.startswith("--"))]
        given = [value for flag, value in pairwise(words) if flag == "--settings"]
        self._managed = [
            os.path.join(_MANAGED, "managed-settings.json"),
            *sorted(map(str, Path(_MANAGED).glob("managed-settings.d/*.json"))),
            str(config_folder / "remote-settings.json"),
        ]
        self._sources = [
            str(config_folder / "settings.json"),
            os.path.join(spec.cwd, ".claude/settings.json"),
            os.path.join(spec.cwd, ".claude/settings.local.json"),
            *(one if one.lstrip()[:1] == "{" else os.path.join(spec.cwd, one) for one in given),
            *self._managed,
        ]

    @property
    def forbids_plugins(self) -> str | None:
        """The managed file that does (Claude's settings reference, `disableSideloadFlags`)."""
        forbidding = (f for f in self._managed if _load(f, _version(f)).get("disableSideloadFlags"))
        return next(forbidding, None)

    @property
    def sandboxed(self) -> bool:
        return any(self._values("sandbox", "enabled"))

    @property
    def letters_are_text(self) -> bool:
        """No key has been given another job, by vim mode or by the user's bindings."""
        sources = (_load(source, _version(source)) for source in self._sources)
        if any(source.get("editorMode") == "vim" for source in sources):
            return False
        if any(_names_vim(path, _version(path)) for path in self._state_files):
            return False
        return not _load(self._keybindings, _version(self._keybindings)).get("bindings")

    def keymap(self) -> Keymap:
        keymap = _keymap(self._keybindings, _version(self._keybindings))
        # Then the key would open that editor, and not our program.
        return replace(keymap, editor=None) if any(self._values("env", "VISUAL")) else keymap

    def _values(self, table: str, key: str) -> Iterator[Any]:
        for source in self._sources:
            if isinstance(found := _load(source, _version(source)).get(table), dict):
                yield found.get(key)


def _version(path: str) -> tuple[int, int] | None:
    with suppress(OSError, ValueError):
        stat = os.stat(path)
        return stat.st_mtime_ns, stat.st_size
    return None


@lru_cache(maxsize=32)
def _load(source: str, version: object) -> Json:
    """Claude too passes over a file that it cannot read."""
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(source if source.lstrip()[:1] == "{" else Path(source).read_bytes()))
    return {}


@lru_cache(maxsize=2)
def _names_vim(path: str, version: object) -> bool:
    """Older versions keep it in their state, which can be too large to parse for each message."""
    with suppress(OSError):
        return bool(re.search(rb'"editorMode":\s*"vim"', Path(path).read_bytes()))
    return False


@lru_cache(maxsize=1)
def _keymap(path: str, version: object) -> Keymap:
    return keymap_of(_load(path, version))

"""What the user's own Gemini settings mean for our keys. They are only ever read."""

import os
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

from termdrive.driver.keymap import ESCAPE, Keymap, encode
from termdrive.home import home_in

_COMMANDS = {
    "submit": ("input.submit", "enter"),
    "editor": ("input.openExternalEditor", "ctrl+g"),
    "next_mode": ("app.cycleApprovalMode", "shift+tab"),
}
_SYSTEM_FOLDERS = (
    "/etc/gemini-cli",
    "/Library/Application Support/GeminiCli",
    "C:/ProgramData/gemini-cli",
)


def config_folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("GEMINI_CLI_HOME") or home_in(env), ".gemini")


class Settings:
    def __init__(self, env: Mapping[str, str], cwd: str) -> None:
        self._folder = folder = config_folder(env)
        system = next(filter(os.path.isdir, _SYSTEM_FOLDERS), _SYSTEM_FOLDERS[0])
        self._files = (  # The first that has a key decides.
            Path(env.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or f"{system}/settings.json"),
            Path(cwd, ".gemini/settings.json"),
            folder / "settings.json",
            Path(env.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or f"{system}/system-defaults.json"),
        )

    def get(self, *keys: str) -> Any:
        for value in map(_read, self._files):
            for key in keys:
                value = value.get(key) if isinstance(value, dict) else None
            if value is not None:
                return value
        return None

    @property
    def distrusts_a_folder(self) -> bool:
        rules = _read(self._folder / "trustedFolders.json")
        return isinstance(rules, dict) and "DO_NOT_TRUST" in rules.values()

    def keymap(self) -> Keymap:
        listed = _read(self._folder / "keybindings.json")
        bindings = [b for b in listed if isinstance(b, dict)] if isinstance(listed, list) else []
        keys = {name: _key_for(bindings, *about) for name, about in _COMMANDS.items()}
        if self.get("general", "preferredEditor"):  # Gemini would run that one, and not ours.
            keys["editor"] = None
        return Keymap(**keys, leave_shell=ESCAPE)


def _key_for(bindings: list[dict[str, Any]], command: str, default: str) -> bytes | None:
    """One that the user has also given to another command is the last choice."""
    bound, taken = [default], set[str]()
    for binding in bindings:
        keys = [str(key).lower() for key in binding.get("keys") or [binding.get("key")]]
        if binding.get("command") == command:
            bound += keys
        elif binding.get("command") == f"-{command}":
            bound = [key for key in bound if key not in keys]
        elif not str(binding.get("command")).startswith("-"):
            taken.update(keys)
    strokes = filter(None, map(encode, sorted(bound, key=taken.__contains__)))
    return next((stroke.encode() for stroke in strokes), None)


def _read(path: Path) -> Any:
    try:
        return _parse(path, path.stat().st_mtime_ns)
    except OSError:
        return None


@lru_cache(maxsize=16)
def _parse(path: Path, version: int) -> Any:
    import json5  # The files may have comments.

    try:
        return json5.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError:  # Gemini itself says what is wrong with it.
        return None

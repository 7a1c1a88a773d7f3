"""The plugin that we give Claude at launch. Its hooks call `hooks.HookServer`."""

import json
import os
import shlex
import shutil
import sys
from pathlib import Path

from termdrive.values import Json

TOKEN_HEADER = "x-termdrive"
"""A header, because Claude copies a hook's URL into its transcript."""
_EVENTS = (
    "UserPromptSubmit",
    "PreToolUse",
    "PermissionRequest",
    "PostToolUse",
    "PostToolUseFailure",
    "SubagentStart",
    "SubagentStop",
    "Elicitation",
    "ElicitationResult",
    "Stop",
    "StopFailure",
)
_HOOK_SECONDS = 600


class Plugin:
    """Its methods give files to write, each by its path."""

    def __init__(self, sockets: Path) -> None:
        self.folder = sockets / "plugin"
        self._address, self._hooks = self.folder / "address", self.folder / "hooks/hooks.json"

    def create(self, port: str) -> dict[str, str]:
        for folder in (".claude-plugin", "hooks"):
            (self.folder / folder).mkdir(parents=True)
        (self.folder / ".claude-plugin/plugin.json").write_text('{"name": "termdrive"}')
        shutil.copy(Path(__file__).with_name("hook_client.py"), self.folder)
        self.port, self.token = port, os.urandom(24).hex()
        return {str(self._address): f"{port}\n{TOKEN_HEADER}: {self.token}"}

    def load(self) -> None:
        self.port, _, self.token = self._address.read_text().split()

    @property
    def by_http(self) -> bool:
        return '"type": "http"' in self._hooks.read_text()

    def declare(self, context_hooks: int, by_http: bool) -> dict[str, str]:
        """`context_hooks` more prompt hooks call `/context/N`.

        An HTTP hook costs Claude no process. But SessionStart takes only a command, and Claude's
        sandbox would ask the person about each request.
        """
        call = self._http if by_http else self._command
        hooks = {event: [call("/")] for event in _EVENTS} | {"SessionStart": [self._command("/")]}
        hooks["UserPromptSubmit"] += [call(f"/context/{n}") for n in range(context_hooks)]
        return self._declaring(hooks)

    def declare_only(self, event: str, seconds: int) -> dict[str, str]:
        return self._declaring({event: [self._command("/") | {"timeout": seconds}]})

    def _declaring(self, hooks: dict[str, list[Json]]) -> dict[str, str]:
        declared = {"hooks": {event: [{"hooks": calls}] for event, calls in hooks.items()}}
        return {str(self._hooks): json.dumps(declared)}

    def _http(self, path: str) -> Json:
        url, headers = f"http://127.0.0.1:{self.port}{path}", {TOKEN_HEADER: self.token}
        return {"type": "http", "url": url, "headers": headers, "timeout": _HOOK_SECONDS}

    def _command(self, path: str) -> Json:
        files = (self.folder / "hook_client.py", self._address)
        argv, hook = (
            [sys.executable, "-I", "-S", *map(str, files), path],
            {"timeout": _HOOK_SECONDS},
        )
        if sys.platform == "win32":  # With `args`, Claude starts the program without any shell.
            return {"type": "command", "command": argv[0], "args": argv[1:], **hook}
        return {"type": "command", "command": shlex.join(argv), **hook}


def write(files: dict[str, str]) -> None:
    for path, text in files.items():
        Path(path).write_text(text, encoding="utf-8", newline="")

"""Finds or starts the one `opencode serve` that sessions with the same set-up share."""

import hashlib
import json
import os
import re
import secrets
import shlex
import shutil
import socket
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from termdrive.errors import TermdriveError
from termdrive.hosts import processes
from termdrive.hosts.headless import start_detached
from termdrive.hosts.pty import Command
from termdrive.hosts.shared import Shared
from termdrive.values import Json

_PASSWORDS = ("OPENCODE_PASSWORD", "OPENCODE_SERVER_PASSWORD")
# These tell one terminal from another. Any other variable may be a credential or a setting.
_OF_THE_TERMINAL = re.compile(
    r"_|(OLD)?PWD|SHLVL|COLORTERM|WINDOWID|GPG_TTY|XDG_SESSION_ID|SSH_(TTY|CLIENT|CONNECTION)"
    r"|TERM(_.*)?|(TMUX|ZELLIJ|ITERM|KITTY|WEZTERM|WT|VTE|GNOME_TERMINAL)(_.*)?"
)
_START_SECONDS = 60


@dataclass(frozen=True)
class Address:
    url: str
    password: str | None
    process: tuple[int, float] | None = None
    """None for the user's own server."""

    @property
    def alive(self) -> bool:
        return self.process is None or processes.find(*self.process) is not None

    @property
    def variables(self) -> dict[str, str]:
        return password_variables(self.password) if self.password else {}


def users_password(env: Mapping[str, str]) -> str | None:
    return next((env[name] for name in _PASSWORDS if env.get(name)), None)


def password_variables(password: str) -> dict[str, str]:
    return dict.fromkeys(_PASSWORDS, password)


def shell_without_password(env: Mapping[str, str], folder: Path) -> dict[str, str]:
    """OpenCode gives its tools its whole environment, so its shell drops the password for them."""
    theirs = env.get("SHELL", "")
    if os.path.basename(theirs) in ("", "fish", "nu"):  # OpenCode would not use these.
        theirs = shutil.which("bash", path=env.get("PATH")) or "/bin/sh"
    if sys.platform == "win32":
        return {}
    else:
        wrapper = folder / "shell" / os.path.basename(theirs)
        wrapper.parent.mkdir(exist_ok=True)
        run = f'export SHELL={shlex.quote(theirs)}\nexec "$SHELL" "$@"'
        wrapper.write_text(f"#!/bin/sh\nunset {' '.join(_PASSWORDS)}\n{run}\n", encoding="utf-8")
        wrapper.chmod(0o700)
        return {"SHELL": str(wrapper)}


def recorded_address(folder: Path) -> Address | None:
    """With no environment at hand, only a server with a generated password can be reached."""
    with suppress(OSError, ValueError):
        known = json.loads((folder / "server.json").read_text())
        return _address(known, (folder / "password").read_text())
    return None


def _address(known: Json, password: str) -> Address:
    return Address(f"http://127.0.0.1:{known['port']}", password, tuple(known["process"]))


class ManagedServer:
    def __init__(
        self, argv: list[str], env: Mapping[str, str], servers: Path, of_this_terminal: bool
    ) -> None:
        """`of_this_terminal`: its plugins and tools know the person's pane, as they do bare."""
        self._program, *self._options = argv
        self._env = {
            name: value
            for name, value in env.items()
            if name != processes.MARK and (of_this_terminal or not _OF_THE_TERMINAL.fullmatch(name))
        }
        binary = [os.path.realpath(argv[0]), os.stat(argv[0]).st_mtime_ns, *self._options]
        set_up = json.dumps([binary, sorted(self._env.items())]).encode()
        servers.mkdir(exist_ok=True)
        self.folder = servers / hashlib.sha256(set_up).hexdigest()[:16]
        self._shared = Shared(self.folder)

    def acquire(self) -> Address:
        """The running server, started or restarted if need be."""
        with self._shared.locked():
            self._shared.join()
            record = self.folder / "server.json"
            known = json.loads(record.read_text() or "{}") if record.exists() else {}
            password = users_password(self._env) or self._generated_password()
            if not (known and processes.find(*known["process"])):
                self._shared.end()
                # On its old port, an open TUI finds it again.
                known = self._start(_free_port(known.get("port", 0)), password)
                record.write_text(json.dumps(known))
            return _address(known, password)

    def release(self) -> None:
        self._shared.leave()

    def _generated_password(self) -> str:
        file = self.folder / "password"
        file.touch(mode=0o600)
        if not file.read_text():
            file.write_text(secrets.token_urlsafe(32))
        return file.read_text()

    def _start(self, port: int, password: str) -> Json:
        log = self.folder / "server.log"
        argv = [self._program, "serve", "--hostname=127.0.0.1", f"--port={port}", *self._options]
        env = self._env | password_variables(password) | {processes.MARK: self._shared.mark}
        env |= shell_without_password(env, self.folder)
        with log.open("wb") as output:
            server = start_detached(Command(argv, env, str(Path.home())), output.fileno())
        deadline = time.monotonic() + _START_SECONDS
        # Until it says so itself, whatever answers on that port may be someone else's.
        while f"listening on http://127.0.0.1:{port}" not in (said := log.read_text("utf-8")):
            if server.returncode is not None or time.monotonic() > deadline:
                last_words = " ".join(said.split())[-300:]
                raise TermdriveError(f"OpenCode's server did not start: {last_words}")
            time.sleep(0.02)
        return {"port": port, "process": processes.identify(server.pid)}


def _free_port(preferred: int) -> int:
    """V1 would take port 0 for 4096, where the user's own OpenCode expects to listen."""
    try:
        with socket.create_server(("127.0.0.1", preferred)) as probe:
            return int(probe.getsockname()[1])
    except OSError:
        if not preferred:
            raise
        return _free_port(0)

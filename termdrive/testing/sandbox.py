"""A scratch home and project, and an environment built from nothing, for a real agent."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import psutil

import termdrive
from termdrive import LaunchOptions, Session
from termdrive.agents import find_program, registry, vendor_of
from termdrive.agents.vendor import Offline, update_json
from termdrive.config import Config, Profile
from termdrive.testing.model import ScriptedModel
from termdrive.testing.person import TERMDRIVE, Person

# Windows programs do not start without these.
_KEPT = ("PATH", "SYSTEMROOT", "COMSPEC", "PATHEXT", "PROGRAMFILES")
_SUBSCRIPTION = {
    "accessToken": "fake",
    "refreshToken": "fake",
    "expiresAt": 4102444800000,
    "scopes": ["user:inference", "user:profile"],
    "subscriptionType": "max",
}


class Ran(NamedTuple):
    stdout: str
    stderr: str

    @property
    def json(self) -> Any:
        return json.loads(self.stdout)


class Sandbox:
    """Nothing of this machine's settings or credentials reaches an agent that starts here."""

    def __init__(self, root: Path, model_url: str) -> None:
        root = root.resolve()
        self.home, self.project, self.state = root / "home", root / "project", root / "termdrive"
        for folder in (self.home, self.project, root / "tmp"):
            folder.mkdir(parents=True)
        self.env = {
            **{name: os.environ[name] for name in _KEPT if name in os.environ},
            **{k: v for k, v in os.environ.items() if k.startswith("TERMDRIVE_") and "PATH" in k},
            **dict.fromkeys(("HOME", "USERPROFILE"), str(self.home)),
            **dict.fromkeys(("TMPDIR", "TEMP"), str(root / "tmp")),
            "TERMDRIVE_HOME": str(self.state),
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
        }
        for agent in registry.names():
            with suppress(termdrive.TermdriveError):  # To start that agent gives the error.
                self.env |= vendor_of(agent).go_offline(Offline(self.home, self.project, model_url))
        if "TERMDRIVE_CLAUDE_PATH" not in self.env and (bundled := _bundled_claude()):
            self.env["TERMDRIVE_CLAUDE_PATH"] = bundled

    def claude_state(self, **keys: Any) -> None:
        """Set keys in the scratch `~/.claude.json`."""
        update_json(self.home / ".claude.json", keys)

    def claude_settings(self, **keys: Any) -> None:
        """Set keys, such as `hooks`, in the scratch `~/.claude/settings.json`."""
        update_json(self.home / ".claude/settings.json", keys)

    def subscribe(self) -> None:
        """Sign Claude in to a made-up Max plan, in place of the token in `env`."""
        self.env.pop("ANTHROPIC_AUTH_TOKEN", None)
        update_json(self.home / ".claude/.credentials.json", {"claudeAiOauth": _SUBSCRIPTION})

    @contextmanager
    def active(self) -> Iterator["Sandbox"]:
        """Point this process's termdrive at the sandbox, and stop its sessions at the end."""
        before = os.environ.get("TERMDRIVE_HOME")
        os.environ["TERMDRIVE_HOME"] = str(self.state)
        try:
            yield self
        finally:
            try:
                for status in termdrive.ls():
                    termdrive.connect(status.name).stop()
            finally:
                del os.environ["TERMDRIVE_HOME"]
                os.environ.update({} if before is None else {"TERMDRIVE_HOME": before})

    def start(self, agent: str = "claude", **options: Unpack[LaunchOptions]) -> Session:
        """`termdrive.start` in the project. Claude starts in default mode, so that tools ask."""
        mode = "default" if agent == "claude" else None
        defaults: LaunchOptions = {"cwd": self.project, "env": self.env, "mode": mode}
        return termdrive.start(agent, **defaults | options)

    def attach(self, session: Session, size: tuple[int, int] = (100, 30)) -> Person:
        """A person in `termdrive attach`. Use it in a `with` block."""
        person = Person([*TERMDRIVE, "attach", session.name], self.env, size, self.project)
        person.sees("detaches")
        return person

    def cli(self, *arguments: object, code: int = 0, input: str | bytes = "") -> Ran:
        """Run `termdrive` in the project, and require that exit code."""
        done = subprocess.run(
            [*TERMDRIVE, *map(str, arguments)],
            env=self.env,
            cwd=self.project,
            input=input.encode() if isinstance(input, str) else input,
            capture_output=True,
        )
        ran = Ran(done.stdout.decode(), done.stderr.decode())
        assert done.returncode == code, f"Exit code {done.returncode}: {ran.stdout}{ran.stderr}"
        assert "Traceback" not in ran.stderr, ran.stderr
        return ran

    def processes(self) -> list[psutil.Process]:
        """All that run with this sandbox's home."""
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.environ().get("HOME") == str(self.home):
                    found.append(process)
        return found

    def require(self, agent: str) -> str:
        """Its program."""
        try:
            return find_program(agent, self.env, Config(), Profile())
        except termdrive.TermdriveError as error:
            advice = " Or install termdrive's demo extra, which brings one." * (agent == "claude")
            raise termdrive.TermdriveError(f"{error}{advice}") from None


@contextmanager
def scratch(prefix: str = "td") -> Iterator[tuple[Sandbox, ScriptedModel]]:
    """An active sandbox in a temporary folder, and its model: the fixtures without pytest."""
    with (
        tempfile.TemporaryDirectory(prefix=prefix, ignore_cleanup_errors=True) as root,
        ScriptedModel() as model,
        Sandbox(Path(root), model.url).active() as sandbox,
    ):
        yield sandbox, model


def _bundled_claude() -> str | None:
    """The binary in the claude-agent-sdk wheel, for a machine with none on PATH."""
    sdk = None if shutil.which("claude") else find_spec("claude_agent_sdk")
    name = "claude.exe" if sys.platform == "win32" else "claude"
    binary = sdk and sdk.origin and Path(sdk.origin).parent / "_bundled" / name
    return str(binary) if binary and binary.exists() else None

"""Installing an agent and signing in to it, each with its vendor's own command."""

import json
import os
import re
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass

from termdrive import config
from termdrive.errors import TermdriveError
from termdrive.home import Home
from termdrive.hosts import shims
from termdrive.hosts.host import HostError
from termdrive.sessions.lifecycle import agent_environment
from termdrive.spec import RUNTIMES, one_of

_PACKAGES = {
    "claude": "@anthropic-ai/claude-code",
    "opencode": "opencode-ai",
    "codex": "@openai/codex",
}
_OPENCODE_V2 = "@opencode/cli"
_STATUS = {"claude": ["auth", "status"], "opencode": ["auth", "list"], "codex": ["login", "status"]}
_LOGIN = {"claude": ["auth", "login"], "opencode": ["auth", "login"], "codex": ["login"]}
_ANSWER_SECONDS = 60
_SGR = re.compile(r"\x1b\[[\d;?]*[a-zA-Z]")


@dataclass(frozen=True)
class Login:
    agent: str
    signed_in: bool
    detail: str
    """In the agent's own words."""


def install_command(agent: str) -> list[str]:
    agent = one_of("agent", agent, RUNTIMES)
    v2 = agent == "opencode" and config.load(Home.find().config).opencode == "v2"
    return ["npm", "install", "--global", _OPENCODE_V2 if v2 else _PACKAGES[agent]]


def install_zellij() -> str:
    from termdrive.hosts import choose, zellij_install

    home = Home.find()
    home.create()
    try:
        choose.require_multiplexers("zellij")
        return zellij_install.provide(home.tools)
    except HostError as error:
        raise TermdriveError(str(error)) from None


def run(command: list[str]) -> int:
    if not (program := shutil.which(command[0])):
        raise TermdriveError(f"{command[0]} is not on PATH; install Node.js first.")
    return subprocess.call([program, *command[1:]])


def login(agent: str, profile: str | None) -> int:
    argv, env = _command(agent, profile, _LOGIN)
    return subprocess.call(argv, env=env)


def login_state(agent: str, profile: str | None) -> Login:
    agent = agent.lower()
    done = ask(*_command(agent, profile, _STATUS))
    said = _SGR.sub("", done.stdout + done.stderr).strip()
    signed_in = done.returncode == 0
    if agent == "claude" and done.stdout.startswith("{"):
        said = f"method: {json.loads(done.stdout).get('authMethod')}"
    elif agent == "opencode":  # Its list succeeds when it is empty too.
        counts = re.findall(r"(\d+) (?:credential|environment variable)", said)
        signed_in &= any(map(int, counts)) if counts else not said.startswith("No ")
    return Login(agent, signed_in, said)


def version(program: str, env: Mapping[str, str]) -> str:
    done = ask([program, "--version"], env)
    if done.returncode or not (number := re.search(r"\d+\.\d+\.\d+\S*", done.stdout)):
        said = " ".join((done.stderr or done.stdout).split())[:200]
        raise TermdriveError(f"{program} --version failed ({said}); reinstall it.")
    return number[0]


def ask(argv: list[str], env: Mapping[str, str]) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            shims.unwrap(argv, env),
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_ANSWER_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise TermdriveError(f"{argv[0]} did not answer ({error}); reinstall it.") from None


def _command(
    agent: str, profile: str | None, table: dict[str, list[str]]
) -> tuple[list[str], dict[str, str]]:
    agent = one_of("agent", agent, RUNTIMES)
    program, env = agent_environment(agent, profile, config.load(Home.find().config), os.environ)
    argv = [program, *table[agent]]
    # Otherwise V2 would leave a background service running.
    if agent == "opencode" and "--standalone" in ask([*argv, "--help"], env).stdout:
        argv.append("--standalone")
    return shims.unwrap(argv, env), env

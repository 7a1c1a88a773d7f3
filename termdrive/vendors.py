"""Installing an agent and signing in to it, each with its vendor's own command."""

import os
import re
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass

from termdrive import config
from termdrive.agents import registry, vendor_of
from termdrive.errors import TermdriveError
from termdrive.home import Home
from termdrive.hosts import shims
from termdrive.hosts.host import HostError
from termdrive.sessions.lifecycle import agent_environment

_ANSWER_SECONDS = 60


@dataclass(frozen=True)
class Login:
    agent: str
    signed_in: bool
    detail: str
    """In the agent's own words."""


def install_command(agent: str) -> list[str]:
    return vendor_of(agent).installer(config.load(Home.find().config))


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
    if not (program := shims.which(command[0], os.environ)):
        needed = "Node.js" if command[0] == "npm" else "it"
        raise TermdriveError(f"{command[0]} is not on PATH; install {needed} first.")
    return subprocess.call([program, *command[1:]])


def login(agent: str, profile: str | None) -> int:
    program, env = _program(agent, profile)
    arguments = vendor_of(agent).login_arguments(lambda words: ask([program, *words], env))
    return subprocess.call(shims.unwrap([program, *arguments], env), env=env)


def login_state(agent: str, profile: str | None) -> Login:
    program, env = _program(agent, profile)
    state = vendor_of(agent).login_state(lambda words: ask([program, *words], env), env)
    return Login(registry.find(agent).name, *state)


def version(program: str, env: Mapping[str, str]) -> str:
    done = ask([program, "--version"], env)
    if done.returncode or not (
        number := re.search(r"\d+\.\d+\.\d+([-+]\S*\w)?", done.stdout + done.stderr)
    ):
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


def _program(agent: str, profile: str | None) -> tuple[str, dict[str, str]]:
    settings = config.load(Home.find().config)
    return agent_environment(registry.find(agent).name, profile, settings, os.environ)

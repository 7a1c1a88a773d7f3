"""What this machine has for termdrive, and what to do about what it lacks."""

import os
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Literal

from termdrive import config, vendors
from termdrive.agents import find_program, path_variable, registry
from termdrive.api.options import specify
from termdrive.errors import TermdriveError
from termdrive.home import Home
from termdrive.hosts import zellij_install
from termdrive.sessions.store import Store


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "note", "problem"]
    subject: str
    text: str


def examine() -> Iterator[Finding]:
    home, settings = Home.find(), config.Config()
    try:
        settings = config.load(home.config)
        used = "" if home.config.exists() else " (absent, so the defaults apply)"
        yield Finding("ok", "config", f"{home.config}{used}")
    except TermdriveError as error:
        yield Finding("problem", "config", str(error))
    yield from _profiles(settings)
    try:
        with Store(home) as store:
            yield Finding("ok", "store", f"{len(store.sessions())} sessions in {home.root}")
    except TermdriveError as error:
        yield Finding("problem", "store", str(error))
    agents = [_agent(name, settings) for name in registry.names()]
    yield from agents
    if not any(finding.level == "ok" for finding in agents):
        yield Finding("problem", "agents", "None works; run `termdrive install claude`.")
    yield from _hosts(home)


def _profiles(settings: config.Config) -> Iterator[Finding]:
    for name, profile in settings.profiles.items():
        try:
            if profile.agent:
                specify(profile.agent, {"profile": name})
        except TermdriveError as error:
            yield Finding("problem", f"profile {name}", str(error))


def _agent(name: str, settings: config.Config) -> Finding:
    try:
        program = find_program(name, os.environ, settings, config.Profile())
    except TermdriveError as error:
        named = path_variable(name) in os.environ
        return Finding("problem" if named else "note", name, str(error))
    try:
        return Finding("ok", name, f"{vendors.version(program, os.environ)} at {program}")
    except TermdriveError as error:
        return Finding("problem", name, str(error))


def _hosts(home: Home) -> Iterator[Finding]:
    if sys.platform == "win32":
        if find_spec("winpty"):
            yield Finding("ok", "conpty", "the default host")
        else:
            yield Finding("note", "conpty", "pywinpty is missing, so Windows' own host is used.")
        yield Finding("note", "tmux and zellij", "They need WSL2.")
        return
    if tmux := shutil.which("tmux"):
        yield Finding("ok", "tmux", f"{vendors.ask([tmux, '-V'], os.environ).stdout.strip()}")
    else:
        yield Finding("note", "tmux", "It is not on PATH; install it for --host tmux and adopt.")
    if zellij := shutil.which("zellij") or zellij_install.installed(home.tools):
        yield Finding("ok", "zellij", str(zellij))
    elif find_spec("rattler"):
        yield Finding("note", "zellij", "It installs on first use, or `termdrive install zellij`.")
    else:
        yield Finding("note", "zellij", "For --host zellij, install termdrive's zellij extra.")
    yield Finding("ok", "pty", "built in")

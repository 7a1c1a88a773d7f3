"""Runs the agent by itself, in this process's place."""

import os
import signal
import subprocess
import sys
from dataclasses import asdict
from typing import NoReturn

from termdrive import agents, config
from termdrive.agents.command_line import Part, command_in, first_of
from termdrive.api.options import LaunchOptions, program_of
from termdrive.errors import UsageError
from termdrive.home import Home
from termdrive.hosts.shims import unwrap
from termdrive.spec import MODES, find_choice

_ONLY_OF_A_SESSION = ("name", "title", "host", "runtime", "large_resume")
_MET_ALREADY = ("cwd", "profile", "args", "agent", "command", "env")


def hand_over(agent: str, options: LaunchOptions, parts: list[Part], cause: str) -> NoReturn:
    command = command_in(parts)
    only_tells = first_of(parts, "-h --help -v -V --version")
    works = not only_tells and command in (None, *agents.arguments(agent).WORKING)
    words = [
        *(_in_its_words(agent, options, cause) if works else ()),
        *(w for p in parts for w in p.words),
    ]
    program, env = program_of(agent, options)
    if folder := options.get("cwd"):
        os.chdir(os.path.expanduser(folder))
    argv = unwrap([program, *words], env)
    if sys.platform == "win32":
        signal.signal(signal.SIGINT, lambda *_: None)  # The agent gets it too, and decides.
        sys.exit(subprocess.call(argv, env=env))
    else:
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and so would it.
            signal.signal(number, signal.SIG_DFL)
        os.execve(program, argv, env)


def _in_its_words(agent: str, options: LaunchOptions, cause: str) -> list[str]:
    """Our flags and the profile as the agent's own flags. None of them may be lost."""
    profile, own = (
        config.load(Home.find().config).profile(options.get("profile")),
        agents.arguments(agent),
    )
    words = []
    for key, value in {**asdict(profile), **options}.items():
        if (
            not value
            or key in (*_ONLY_OF_A_SESSION, *_MET_ALREADY)
            or (key == "trust" and value != "reject")
        ):
            continue
        if key == "worktree" and "--worktree" in own.GRAMMAR.takes:
            words.append("--worktree" if value is True else f"--worktree={value}")
            continue
        if key not in own.FLAGS:
            raise UsageError(
                f"With {cause}, {agent} runs by itself and would ignore {key.replace('_', '-')}; "
                f"use its own flag for that, or `termdrive run {agent}`."
            )
        words.append(f"{own.FLAGS[key]}={find_choice(value, MODES) or value}")
    # Written so, the last of them cannot swallow a prompt that follows.
    for part in own.GRAMMAR.parse(profile.args):
        values = [] if part.value is None or not part.flag else [part.value, *part.words[2:]]
        joinable = values and part.flag.startswith("--")
        words += [f"{part.flag}={value}" for value in values] if joinable else part.words
    return words

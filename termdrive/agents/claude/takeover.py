"""Ends a Claude in the user's own tmux, so that its conversation can reopen behind the relay."""

import asyncio
import json
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from termdrive.agents.claude import arguments, launch
from termdrive.agents.claude.adopted import find_claude
from termdrive.agents.claude.rewinds import is_shortened
from termdrive.agents.command_line import Invocation
from termdrive.agents.prelude import help_of
from termdrive.driver.driver import Driver
from termdrive.driver.keymap import ESCAPE
from termdrive.errors import TermdriveError, TimedOut
from termdrive.hosts import processes
from termdrive.hosts.pane import Pane
from termdrive.hosts.signal import Signal
from termdrive.memory import Memory
from termdrive.recognizers.claude import read
from termdrive.recognizers.reading import Absent, Draft, Empty
from termdrive.spec import Spec

_POLL = 0.1
_SUBAGENTS_AFTER = 2.0
"""Claude calls itself busy while only its subagents are."""
_SHOWING_SECONDS = 15


@dataclass(frozen=True)
class Reopening:
    spec: Spec
    memory: Memory
    env: dict[str, str]


async def take_over(
    target: str, socket: str | None, timeout: float | None, reopen: Callable[[Reopening], str]
) -> None:
    """`reopen` starts the session, and returns the shell command that shows it."""
    address, claude, folder = find_claude(target, socket)
    env, (program, asked) = claude.environ(), _command_of(claude)
    with TemporaryDirectory() as scratch:
        pane = Pane(address, claude, Path(scratch))
        driver, following = Driver(pane, read, Signal()), asyncio.create_task(pane.follow())
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        while True:
            await _until_idle(driver, folder, deadline)
            async with pane.keys_held():
                known = launch.session_file(folder, claude.pid)
                if pane.in_use or known.get("status") != "idle":
                    continue
                draft = await _take_draft(driver, folder)
                path = launch.find_transcript(folder, known["sessionId"])
                spec = Spec(
                    "claude",
                    "terminal",
                    known["cwd"],
                    "pty",
                    mode=driver.reading.mode,
                    model=asked.settings.get("model"),
                    effort=asked.settings.get("effort"),
                    args=asked.args,
                )
                memory = Memory(
                    program=program,
                    draft=draft,
                    conversation=known["sessionId"],
                    transcript=str(path) if path else None,
                )
                following.cancel()
                return await _swap(pane, claude, partial(reopen, Reopening(spec, memory, env)))


async def _until_idle(driver: Driver, folder: Path, deadline: float) -> None:
    generating_at = time.monotonic()
    while True:
        await asyncio.sleep(_POLL)
        if (pid := driver.terminal.pid) is None:
            raise TermdriveError("That Claude has exited, so nothing was taken over.")
        known, reading, now = launch.session_file(folder, pid), driver.reading, time.monotonic()
        at_rest = not (reading.generating or reading.dialog or isinstance(reading.composer, Absent))
        generating_at = generating_at if at_rest else now
        if known.get("kind") == "bg":
            raise TermdriveError(
                "That conversation runs in Claude's background service; use plain `adopt`."
            )
        if at_rest and known.get("status") == "idle" and not driver.terminal.in_use:
            return
        if known.get("status") != "idle" and now - generating_at > _SUBAGENTS_AFTER:
            raise TermdriveError(
                "Claude has work going in the background, which a take-over would end; "
                "let it finish or stop it, and try again."
            )
        if now > deadline:
            raise TimedOut("Claude was not idle in time, so nothing was taken over.")


async def _take_draft(driver: Driver, folder: Path) -> str | None:
    """The screen hides where a line was wrapped. A draft that is cleared goes, exact, into the
    history of prompts."""
    draft = driver.reading.composer
    if not isinstance(draft, Draft):
        return None
    if is_shortened(draft) or "[Image #" in draft.text:
        raise TermdriveError("The draft holds a paste that cannot be read; send or erase it first.")
    if "\n" not in draft.text and not draft.partial:
        return draft.text
    for _ in range(2):
        screen = driver.terminal.screen
        driver.press(ESCAPE)
        await driver.watch(lambda _, before=screen: driver.terminal.screen != before, 0.5)  # type: ignore[misc]
    for _ in range(20):
        with suppress(OSError, ValueError, LookupError):
            last = json.loads((folder / "history.jsonl").read_bytes().splitlines()[-1])["display"]
            if isinstance(driver.reading.composer, Empty) and draft.matches(last):
                return str(last)
        await asyncio.sleep(_POLL)
    if draft.partial:
        raise TermdriveError("The draft is taller than the pane; send it first. Up brings it back.")
    return draft.text


async def _swap(pane: Pane, claude: psutil.Process, reopen: Callable[[], str]) -> None:
    """The keys stay held until the pane shows the new session."""
    parent = claude.parent()
    # A shell with job control gives each command a process group of its own.
    group, leader = _group_and_leader(claude.pid)
    at_a_prompt = group != leader and parent is not None

    async def meanwhile(work: Callable[[], object]) -> object:
        task = asyncio.ensure_future(asyncio.to_thread(work))
        while not (await asyncio.wait([task], timeout=_POLL))[0]:
            pane.keep_holding()
        return task.result()

    if not at_a_prompt:  # The pane would close with its program.
        pane.run_in_place("sleep 120", at_a_prompt=False)
    await meanwhile(lambda: processes.end_tree(claude.pid))
    then_a_shell = "" if at_a_prompt or claude.pid == leader else '; exec "${SHELL:-sh}"'
    try:
        command = str(await meanwhile(reopen))
    except BaseException:
        if not at_a_prompt:
            pane.run_in_place('exec "${SHELL:-sh}"', at_a_prompt=False)
        raise
    pane.run_in_place(command + then_a_shell, at_a_prompt)
    deadline = time.monotonic() + _SHOWING_SECONDS
    while "detaches" not in pane.text() and time.monotonic() < deadline:
        await meanwhile(lambda: time.sleep(_POLL))


def _group_and_leader(pid: int) -> tuple[int, int]:
    if sys.platform == "win32":
        raise NotImplementedError
    else:
        return os.getpgid(pid), os.getsid(pid)


def _command_of(claude: psutil.Process) -> tuple[str, Invocation]:
    program, (_, *words) = claude.exe(), claude.cmdline()
    if os.path.basename(program) in ("node", "bun") and words:
        program, *words = words
    parts = arguments.GRAMMAR.parse(words, cache(partial(help_of, program, claude.environ())))
    return program, arguments.interpret(parts)

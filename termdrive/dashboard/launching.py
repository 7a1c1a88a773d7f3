"""The forms that start and fork a session."""

import os
from collections.abc import Callable

from termdrive import LaunchOptions, Status, aio
from termdrive.agents import registry
from termdrive.dashboard.forms import Fields, Form

_NAME: Fields = {"name": ("Name", "", "After its folder")}
_THE_REST: Fields = {
    "worktree": ("Worktree", "", "None; or a new branch's name, or + for any"),
    "prompt": ("Prompt", "", "None"),
}


def start(on_started: Callable[[str], None]) -> Form:
    async def submit(given: dict[str, str]) -> None:
        options = _options(given) | {"cwd": given["cwd"], "profile": given["profile"] or None}
        await _begin(await aio.start(given["agent"], **options), given, on_started)

    fields: Fields = {
        **_NAME,
        "agent": ("Agent", registry.names(), ""),
        "cwd": ("Folder", os.getcwd(), ""),
        "profile": ("Profile", "", "None"),
    }
    return Form("New session", fields | _THE_REST, submit)


def fork(parent: Status, on_started: Callable[[str], None]) -> Form:
    async def submit(given: dict[str, str]) -> None:
        session = await aio.connect(parent.name)
        child = await session.fork(None, given["strategy"], agent=given["agent"], **_options(given))
        await _begin(child, given, on_started)

    fields: Fields = {
        **_NAME,
        "agent": ("Agent", list(dict.fromkeys([parent.agent, *registry.names()])), ""),
        "strategy": ("Strategy", ["auto", "native", "replay"], ""),
    }
    return Form(f"Fork {parent.name}", fields | _THE_REST, submit)


def _options(given: dict[str, str]) -> LaunchOptions:
    return {
        "name": given["name"] or None,
        "worktree": given["worktree"] == "+" or given["worktree"],
    }


async def _begin(
    session: aio.Session, given: dict[str, str], on_started: Callable[[str], None]
) -> None:
    on_started(session.name)
    if given["prompt"]:
        await session.send(given["prompt"], timeout=0)

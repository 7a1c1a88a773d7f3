"""The forms that start and fork a session."""

import os
from collections.abc import Callable

from termdrive import LaunchOptions, Status, TermdriveError, aio
from termdrive.agents import registry
from termdrive.dashboard.forms import Fields, Form
from termdrive.dashboard.unsent import Unsent

_NAME: Fields = {"name": ("Name", "", "After its folder")}
_THE_REST: Fields = {
    "worktree": ("Worktree", "", "None; or a new branch's name, or + for any"),
    "prompt": ("Prompt", "", "None"),
}


def start(unsent: Unsent, on_started: Callable[[str], None]) -> Form:
    async def submit(given: dict[str, str]) -> None:
        options = _options(given) | {"cwd": given["cwd"], "profile": given["profile"] or None}
        await _begin(await aio.start(given["agent"], **options), given, unsent, on_started)

    fields: Fields = {
        **_NAME,
        "agent": ("Agent", registry.names(), ""),
        "cwd": ("Folder", os.getcwd(), ""),
        "profile": ("Profile", "", "None"),
    }
    return Form("New session", fields | _THE_REST, submit, unsent)


def fork(parent: Status, unsent: Unsent, on_started: Callable[[str], None]) -> Form:
    async def submit(given: dict[str, str]) -> None:
        session = await aio.connect(parent.name)
        child = await session.fork(None, given["strategy"], agent=given["agent"], **_options(given))
        await _begin(child, given, unsent, on_started)

    fields: Fields = {
        **_NAME,
        "agent": ("Agent", list(dict.fromkeys([parent.agent, *registry.names()])), ""),
        "strategy": ("Strategy", ["auto", "native", "replay"], ""),
    }
    return Form(f"Fork {parent.name}", fields | _THE_REST, submit, unsent)


def _options(given: dict[str, str]) -> LaunchOptions:
    return {
        "name": given["name"] or None,
        "worktree": given["worktree"] == "+" or given["worktree"],
    }


async def _begin(
    session: aio.Session, given: dict[str, str], unsent: Unsent, on_started: Callable[[str], None]
) -> None:
    """It has started, so the form must close. A prompt that fails waits in its composer."""
    on_started(session.name)
    try:
        if given["prompt"]:
            await unsent.send(session.name, given["prompt"])
    except TermdriveError:
        unsent.words[session.name, ""] = given["prompt"]

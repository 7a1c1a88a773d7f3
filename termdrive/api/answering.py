"""Answering a dialog: which one, who may, and the policy that `--remember` records."""

import os
import shlex
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from termdrive import config
from termdrive.agents.choices import require_one, require_option
from termdrive.api.link import Link, status_without_runner
from termdrive.errors import SessionExited, TermdriveError, UsageError
from termdrive.sessions.requests import Answer, GetStatus
from termdrive.spec import POLICIES, check_prompt
from termdrive.values import Dialog, Status


def answer(
    link: Link, choices: list[str], text: str | None, id: str | None, remember: bool
) -> Status:
    if not choices and text is None:
        raise UsageError("Give an option or --text; `termdrive status` shows the dialog.")
    refuse_own_tools(link, "answer its dialogs")
    text, policy = None if text is None else check_prompt(text), None
    if id is None or remember:
        shown = link.call(GetStatus()).dialog
        policy = _policy_for(shown, choices) if remember else None
        id = id or _implied(link.name, shown, choices, text)
    try:
        status = link.call(Answer(id, choices, text))
    except SessionExited:
        if policy is None or policy[1] != "reject":  # Refusing trust makes Claude exit.
            raise
        with link.opened() as (store, stored):
            status = status_without_runner(store, stored)
    if policy:
        config.load(link.home.config)  # A file that we cannot read is not ours to rewrite.
        config.remember(link.home.config, *policy)
    return status


def answer_unless_closed(link: Link, dialog: Dialog, choice: Any) -> None:
    """`choice` is what an `on_dialog` returned. A person may have answered meanwhile."""
    given = choice if isinstance(choice, Mapping) else {"options": choice}
    options = given.get("options", [])
    options = [options] if isinstance(options, str | int) else options
    try:
        answer(link, list(map(str, options)), given.get("text"), dialog.id, remember=False)
    except TermdriveError:
        shown = link.call(GetStatus()).dialog
        if shown and shown.id == dialog.id:
            raise


def refuse_own_tools(link: Link, action: str) -> None:
    """This stops accidents. Code that runs as the user can get past it."""
    if mark := os.environ.get("TERMDRIVE_RUN"):
        stored = link.load()
        if mark in (stored.run and stored.run.id, f"shared:{stored.memory.server}"):
            raise TermdriveError(
                f"This runs inside the session {link.name!r}, whose own tools may not {action}; "
                "do it from another terminal."
            )


def _implied(name: str, shown: Dialog | None, choices: list[str], text: str | None) -> str:
    """Only a dialog that comes once, at the start, needs no id."""
    if shown is None:
        raise TermdriveError("No dialog is open, so nothing was answered; see `termdrive status`.")
    if shown.kind in POLICIES:
        return shown.id
    words = [*choices, *(["--text", text] if text is not None else [])]
    command = shlex.join(["termdrive", "answer", name, *words, "--dialog", shown.id])
    raise UsageError(
        f"An answer names its dialog, so nothing was answered. This one is open:\n"
        f"{shown.describe(None)}\nIf that is the one you mean, run: {command}",
        {"dialog": asdict(shown)},
    )


def _policy_for(dialog: Dialog | None, choices: list[str]) -> tuple[str, str]:
    if dialog is None or dialog.kind not in POLICIES:
        raise TermdriveError("Only an open trust or large-resume dialog has a policy to remember.")
    key, labels = POLICIES[dialog.kind]
    choice = require_one(choices)
    if choice.lower() in labels:
        return key, choice.lower()
    label = dialog.options[require_option(choice, dialog.options)]
    for value, starts in labels.items():
        if label.startswith(starts):
            return key, value
    raise TermdriveError(f"No policy stands for {label!r}; answer without --remember.")

"""What a session is launched with, and the check of it. It holds no secret, and is stored."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from termdrive.errors import TermdriveError, UsageError
from termdrive.values import Json

MODES = ("default", "acceptEdits", "plan", "auto", "dontAsk", "bypassPermissions")
LAXNESS = {"plan": 0, "default": 1, "dontAsk": 2, "acceptEdits": 3, "auto": 4}
"""Any other mode counts as laxer than all of these."""
CHOICES = {
    "host": ("auto", "tmux", "zellij", "pty", "conpty", "none"),
    "trust": ("ask", "accept", "reject"),
    "large_resume": ("ask", "summary", "full"),
    "permissions": ("ask", "allow", "reject"),
    "questions": ("ask", "decline"),
}
POLICIES: dict[str, tuple[str, dict[str, tuple[str, ...]]]] = {
    "trust": (
        "trust",
        {
            "accept": ("Yes", "Trust folder", "Use this MCP"),
            "reject": ("No", "Don't trust", "Continue without"),
        },
    ),
    "resume": ("large_resume", {"summary": ("Resume from summary",), "full": ("Resume full",)}),
}
"""For a kind of dialog: its policy's key, and how a label may start that each value chooses."""
LARGEST_PROMPT = 1024 * 1024

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")


@dataclass(frozen=True)
class Spec:
    agent: str
    runtime: str
    cwd: str
    host: str = "auto"
    title: str | None = None
    model: str | None = None
    effort: str | None = None
    mode: str | None = None
    profile: str | None = None
    args: list[str] = field(default_factory=list)
    trust: str = "ask"
    large_resume: str = "ask"
    permissions: str = "ask"
    questions: str = "ask"
    unattended: bool = False
    """Nobody will look at it, so it passes the first-run screens by itself."""
    server_url: str | None = None
    thinking_budget: int | None = None
    sdk_options: Json = field(default_factory=dict)
    pane: dict[str, str] | None = None
    """The user's tmux pane, for an adopted session."""


def one_of(what: str, value: str, choices: Iterable[str]) -> str:
    """The choice that `value` names, in any letter case."""
    choices = list(choices)
    if choice := find_choice(value, choices):
        return choice
    raise UsageError(f"{value!r} is not a known {what}; use one of: {', '.join(choices)}.")


def find_choice(value: str, choices: Iterable[str]) -> str | None:
    return next((choice for choice in choices if choice.lower() == value.lower()), None)


def is_a_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def check_name(name: str) -> str:
    if not is_a_name(name):
        raise UsageError(
            f"{name[:80]!r} is not a valid name; use up to 64 letters, digits, dots, dashes and "
            "underscores, starting with a letter or digit."
        )
    return name


def check_prompt(text: str) -> str:
    try:
        size = len(text.encode())
    except UnicodeEncodeError:
        raise TermdriveError("The prompt is not valid UTF-8; convert it and try again.") from None
    if size > LARGEST_PROMPT:
        raise TermdriveError("The prompt is over 1 MB; save it in a file, and send the path.")
    if not any(char.isprintable() and not char.isspace() for char in text):
        raise TermdriveError("The prompt is empty; give some text to send.")
    return text

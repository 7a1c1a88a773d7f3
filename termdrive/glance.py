"""A session at a glance, in the words that `ls` and the dashboard share."""

import os
import re
import time
from collections.abc import Iterable

from termdrive.values import State, Status, Usage

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_REORDERS_TEXT = re.compile("[\u202a-\u202e\u2066-\u2069]")
_ADVICE = re.compile(r";[^;`]*(?:`termdrive | --\w)")
_ID = re.compile(r"^(Message|Dialog) \S+")
_ORDER = (State.NEEDS_INPUT, State.BUSY, State.STARTING, State.IDLE, State.EXITED)
_COLOURS = {State.NEEDS_INPUT: "yellow", State.BUSY: "cyan", State.IDLE: "green"}


def inert(text: str) -> str:
    """An agent's or a person's text must not be able to drive the reader's terminal."""
    return _CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", text.replace("\r\n", "\n"))


def visible(text: str) -> str:
    """Inert, and no character in it can reorder another."""
    return _REORDERS_TEXT.sub(lambda found: f"\\u{ord(found[0]):04x}", inert(text))


def excerpt(text: str, length: int = 50) -> str:
    line = " ".join(text[: 4 * length].split())
    return line if len(line) <= length else f"{line[: length - 1]}…"


def trouble(status: Status) -> str | None:
    """Why it needs a person, if not for a dialog."""
    if status.blocked and status.blocked.reason != "retrying":
        return status.blocked.reason
    if status.error:
        return "error"
    return "failed" if status.last_outcome == "failed" and status.state is not State.BUSY else None


def note_on(status: Status) -> str | None:
    if status.dialog and not status.dialog.overlay:
        return status.dialog.kind
    return status.blocked.reason if status.blocked else trouble(status)


def by_need(statuses: Iterable[Status]) -> list[Status]:
    """Those that ask come first, and then the live ones that are in trouble."""

    def rank(status: Status) -> tuple[float, float]:
        is_stuck = trouble(status) and status.state not in (State.NEEDS_INPUT, State.EXITED)
        return 0.5 if is_stuck else _ORDER.index(status.state), status.created_at

    return sorted(statuses, key=rank)


def colour_of(status: Status) -> str:
    """By the name that rich and Textual know it by."""
    is_stuck = trouble(status) and status.state is not State.NEEDS_INPUT
    return "red" if is_stuck else _COLOURS.get(status.state, "dim")


def age(status: Status) -> str:
    seconds = max(time.time() - status.created_at, 0)
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= size:
            return f"{seconds // size:.0f}{unit}"
    return "<1m"


def tokens(usage: Usage) -> str:
    for unit, size in (("M", 10**6), ("k", 10**3)):
        if usage.tokens >= size:
            return f"{usage.tokens / size:.{int(usage.tokens < 10 * size)}f}{unit}"
    return str(usage.tokens)


def describe_usage(usage: Usage) -> str:
    parts = {
        "in": usage.input_tokens,
        "out": usage.output_tokens,
        "read from the cache": usage.cache_read_tokens,
        "written to it": usage.cache_write_tokens,
    }
    cost = "" if usage.cost_usd is None else f"; ${usage.cost_usd:.4f}"
    return ", ".join(f"{count:,} {kind}" for kind, count in parts.items() if count) + cost


def home_of(status: Status) -> str:
    """Its folder or, in a worktree of ours, the same folder of the repository."""
    if status.worktree and status.cwd.startswith(status.worktree):
        repository = os.path.dirname(os.path.dirname(os.path.dirname(status.worktree)))
        return repository + status.cwd.removeprefix(status.worktree)
    return status.cwd


def folder(status: Status, width: int) -> str:
    """Its end, where it is too long."""
    path, home = home_of(status), os.path.expanduser("~")
    path += " (worktree)" * (path != status.cwd)
    if f"{path}{os.sep}".startswith(f"{home}{os.sep}"):
        path = f"~{path.removeprefix(home)}"
    return path if len(path) <= width else f"…{path[1 - width :]}"


def without_commands(error: str) -> str:
    """For a face that has buttons: an error without its advice for the command line."""
    if error.startswith("A dialog needs an answer"):
        return "A dialog needs an answer first."
    cause = _ADVICE.split(_ID.sub(lambda found: f"The {found[1].lower()}", error))[0].strip()
    return cause if cause.endswith((".", "?")) or "\n" in cause else f"{cause}."

"""The table of `ls`."""

import os
import shutil
import sys

from wcwidth import wcswidth

from termdrive import Status, glance

_HEADINGS = "NAME|AGENT|STATE|PENDING|FOLDER|BRANCH|AGE|TOKENS|HOST|TITLE|LAST LINE"
_GIVEN_UP_IN_TURN = ("HOST", "TITLE", "FOLDER", "AGENT", "AGE", "BRANCH")
"""In a terminal that is too narrow."""
_LEAST_OF_A_LINE = 16
_SGR = {"red": "31", "green": "32", "yellow": "1;33", "cyan": "36", "dim": "2", "bold": "1"}


def table(statuses: list[Status]) -> str:
    """All of its text is inert. For a terminal it fits the width, and is in colour."""
    if not statuses:
        return "No sessions; start one with `termdrive claude`."
    statuses, headings = glance.by_need(statuses), _HEADINGS.split("|")
    rows = [[glance.inert(" ".join(cell.split())) for cell in _cells(s)] for s in statuses]
    columns = {heading: [heading, *cells] for heading, *cells in zip(headings, *rows, strict=True)}
    columns = {heading: cells for heading, cells in columns.items() if any(cells[1:])}
    if sys.stdout.isatty():
        _fit(columns, shutil.get_terminal_size().columns)
    padded = {
        heading: [cell + " " * (_width(cells) - wcswidth(cell)) for cell in cells]
        for heading, cells in columns.items()
    }
    is_in_colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
    if is_in_colour and os.environ.get("TERM") != "dumb":
        for cells in padded.values():
            cells[0] = _coloured(cells[0], "bold")
        for place, status in enumerate(statuses, 1):
            padded["STATE"][place] = _coloured(padded["STATE"][place], glance.colour_of(status))
    return "\n".join("  ".join(row).rstrip() for row in zip(*padded.values(), strict=True))


def _cells(status: Status) -> list[str]:
    note, first = glance.note_on(status), next(iter(status.pending), None)
    return [
        status.name,
        status.agent,
        f"{status.state} ({note})" if note else status.state,
        f"{len(status.pending)} ({first.reason or first.state})" if first else "",
        glance.folder(status, 28),
        glance.excerpt(status.branch or "", 28),
        glance.age(status),
        glance.tokens(status.usage),
        status.host,
        glance.excerpt(status.title or "", 30),
        glance.excerpt(status.last_line, 60),
    ]


def _fit(columns: dict[str, list[str]], width: int) -> None:
    def room() -> int:
        others = (cells for heading, cells in columns.items() if heading != "LAST LINE")
        return width - 1 - sum(_width(cells) + 2 for cells in others)

    for heading in _GIVEN_UP_IN_TURN:
        if room() < _LEAST_OF_A_LINE * ("LAST LINE" in columns):
            columns.pop(heading, None)
    if "LAST LINE" in columns:
        columns["LAST LINE"] = [_cut(cell, max(room(), 1)) for cell in columns["LAST LINE"]]


def _cut(text: str, width: int) -> str:
    if wcswidth(text) <= width:
        return text
    while wcswidth(text) >= width:
        text = text[:-1]
    return f"{text}…"


def _width(cells: list[str]) -> int:
    return max(map(wcswidth, cells))


def _coloured(text: str, colour: str) -> str:
    words = text.rstrip()
    return f"\x1b[{_SGR[colour]}m{words}\x1b[0m{text[len(words) :]}"

"""Numbered lists with a pointer, and the boxes around them, as most TUIs draw their dialogs."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

from termdrive.recognizers.patterns import Match, pattern
from termdrive.recognizers.reading import Option
from termdrive.recognizers.screen import PLAIN, Row

_ITEM = pattern(r"\s*(?:([●❯›]) *)?(\d{1,3})\.\s+(?:\[(.)\] +)?(?=\S)")
_GAP = pattern(r" {2,}")
_SCROLL_SIGNS = ("▲", "▼", "↑", "↓")


class Menu(NamedTuple):
    options: tuple[Option, ...]
    selected: int | None
    rows: range


def is_rule(row: Row, least: int) -> bool:
    return len(row.text) >= least and not row.text.strip("─")


def inside_last_box(rows: Sequence[Row], most_below: int = 0) -> tuple[list[Row], range] | None:
    """What a round box at the foot of the screen holds, and its place. Its top may be cut off."""
    written = [y for y, row in enumerate(rows) if row.text]
    ends = (
        y
        for y in reversed(written[-1 - most_below :])
        if pattern(r" ?╰─+╯").fullmatch(rows[y].text)
    )
    if (bottom := next(ends, None)) is None:
        return None
    left, right, top = rows[bottom].indent, len(rows[bottom].text) - 1, bottom
    while top and rows[top - 1][left].data == "│":
        top -= 1
    return [Row(row.cells[left + 2 : right]) for row in rows[top:bottom]], range(top, bottom)


def find_menu(rows: Sequence[Row], width: int, needs_pointer: bool = True) -> Menu | None:
    """The last list in `rows`, whose text wraps at `width`."""
    items = {y: item for y, row in enumerate(rows) if (item := _ITEM.match(row.text))}
    run: list[int] = []
    for y in reversed(items):
        if run and int(items[y][2]) != int(items[run[0]][2]) - 1:
            if any(items[n][1] for n in run) or not needs_pointer:
                break
            run = []
        run.insert(0, y)
    selected = next((n for n, y in enumerate(run) if items[y][1]), None)
    if not run or (needs_pointer and selected is None):
        return None
    stop = next((y for y in range(run[-1] + 1, len(rows)) if _ends_a_list(rows[y])), len(rows))
    spans = zip(run, [*run[1:], stop], strict=True)
    options = tuple(_option(items[y], rows[y:end], width) for y, end in spans)
    return Menu(options, selected, range(run[0], stop))


def _ends_a_list(row: Row) -> bool:
    return row.text.strip() in ("", *_SCROLL_SIGNS) or row.text.startswith(("●", "─"))


def _option(item: Match[str], rows: Sequence[Row], width: int) -> Option:
    label, *beside = _GAP.split(rows[0].text[item.end() :])
    checked = None if item[3] is None else item[3] != " "
    option, style = Option(label, " ".join(beside), checked), rows[0][item.end()].style
    for above, row in pairwise(rows):
        if not (text := row.text.strip()):
            continue
        had_no_room = len(above.text) + 1 + len(text.split()[0]) > width
        looks_alike = style == PLAIN or row.lead.faint == style.faint
        if had_no_room and looks_alike and not option.detail:
            option = replace(option, label=f"{option.label} {text}")
        else:
            option = replace(option, detail=f"{option.detail} {text}".lstrip())
    label = option.label.removesuffix(" ✓")
    return replace(option, label=label, current=label != option.label, number=int(item[2]))


def paragraphs(rows: Sequence[Row]) -> list[str]:
    """The text of each run of rows, without the lines of inner boxes."""
    lines = (row.text.strip(" │╭╮╰╯─▲▼") for row in rows)
    return [part.strip() for part in "\n".join(lines).split("\n\n") if part.strip()]

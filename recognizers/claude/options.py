"""Reads the list of choices in one of Claude's panels."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from termdrive.recognizers.patterns import Match, pattern
from termdrive.recognizers.reading import Option
from termdrive.recognizers.screen import BLANK, Row

# In a narrow window, a long label squeezes out the space on either side of its number.
_NUMBERED = pattern(r"\s*(?:([❯>↑↓]) *)?(\d{1,3})\.(?:\s+|$|(?=[A-Z][a-z]))")
_POINTER = pattern(r"(\s*)[❯>] +(?=\S)")
_CENTRED_POINTER = pattern(r"\s*❯ {3,}\S")
"""Old versions put it halfway down an option that wraps."""
_CHECKBOX = pattern(r"\[([ ✔✓x√])\] *")
_BUTTON = pattern(r"\s*([❯>] +)?(Next|Submit|Enable selected)$")
_PREVIEW_PANE = pattern(r"\s{2,}([│┌└╭╰].*|Notes: .*)")


@dataclass(frozen=True)
class Choices:
    options: tuple[Option, ...] = ()
    selected: int | None = None
    rows: range = range(0)
    on_button: bool = False


def read_choices(rows: Sequence[Row], columns: int, described: bool) -> Choices:
    """`described`: a label may be followed by a description, beside it or below."""
    numbered = _numbered(rows, columns, described)
    pointed = _pointed(rows)
    if numbered.options and (not pointed.options or pointed.rows.start < numbered.rows.stop):
        return numbered
    return pointed


def _numbered(rows: Sequence[Row], columns: int, described: bool) -> Choices:
    # The last run of numbers counts: a plan or a reply above it may be a numbered list too.
    found: list[tuple[int, Match[str]]] = []
    for y in reversed(range(len(rows))):
        match = _NUMBERED.match(rows[y].text)
        if not match:
            continue
        if found and match.end(2) < found[0][1].end(2) - 1:
            found = []  # What came before was a list inside an option's description.
        if not found or (
            int(match[2]) == int(found[0][1][2]) - 1 and match.end(2) <= found[0][1].end(2) + 1
        ):
            found.insert(0, (y, match))
            if match[2] == "1" and len(found) > 1:
                break
    if not found:
        return Choices()
    options, selected, on_button, stop = [], None, False, 0
    previewed = bool(_PREVIEW_PANE.search(rows[found[0][0]].text))
    for index, (y, match) in enumerate(found):
        limit = found[index + 1][0] if index + 1 < len(found) else len(rows)
        lines, stop = [rows[y]], y + 1
        while stop < limit and rows[stop].text:
            if button := _BUTTON.match(rows[stop].text):
                on_button = on_button or bool(button[1])
            elif _CENTRED_POINTER.match(rows[stop].text):
                lines.append(Row(tuple(BLANK if c.data == "❯" else c for c in rows[stop].cells)))
                selected = index
            elif rows[stop].indent >= match.start(2):
                lines.append(rows[stop])
            else:
                break
            stop += 1
        options.append(_option(lines, match, columns, described and not previewed))
        if match[1] in ("❯", ">"):
            selected = index
    if selected is None and previewed:  # A label that wraps squeezes the pointer out.
        bold = (index for index, (y, match) in enumerate(found) if rows[y][match.end()].style.bold)
        selected = next(bold, None)
    return Choices(tuple(options), selected, range(found[0][0], stop), on_button)


def _option(lines: list[Row], match: Match[str], columns: int, described: bool) -> Option:
    label = _PREVIEW_PANE.sub("", lines[0].text[match.end() :])
    detail, checked = "", None
    if box := _CHECKBOX.match(label):
        label, checked = label[box.end() :], box[1] != " "
    if described:
        label, _, detail = label.partition("  ")
    for above, row in pairwise(lines):
        text = _PREVIEW_PANE.sub("", row.text).strip()
        if not described or (text and not detail and _wraps(above, row, columns)):
            label += f" {text}"
        else:
            detail += f" {text}"
    label = label.strip()
    current = label.endswith(" ✔")
    return Option(label.removesuffix(" ✔"), detail.strip(), checked, current, int(match[2]))


def _wraps(above: Row, row: Row, columns: int) -> bool:
    """The row goes on where the one above ran out of room, in the same shade."""
    ran_out = len(above.text) + 1 + len(row.text.split()[0]) > columns - 4
    return ran_out and row.lead.faint == above[len(above.text) - 1].style.faint


def _ticked(rows: Sequence[Row], focused: int) -> Choices:
    """Unnumbered checkboxes, perhaps with a button below them."""
    boxes = {y: box for y, row in enumerate(rows) if (box := _CHECKBOX.search(row.text, 0, 12))}
    if not boxes:
        return Choices()
    options = tuple(Option(rows[y].text[b.end() :], checked=b[1] != " ") for y, b in boxes.items())
    selected = list(boxes).index(focused) if focused in boxes else None
    return Choices(options, selected, range(min(boxes), max(boxes) + 1), selected is None)


def _pointed(rows: Sequence[Row]) -> Choices:
    """An unnumbered list: the pointer's row, and its neighbours that line up with it."""
    for y in reversed(range(len(rows))):
        if (pointer := _POINTER.match(rows[y].text)) and not _NUMBERED.match(rows[y].text):
            break
    else:
        return Choices()

    def aligned(row: Row) -> bool:
        # In 256 colours, a theme's ordinary text may be grey too.
        is_a_label = not row.lead.faint or row.lead == rows[y][pointer.end()].style
        return row.indent >= pointer.end() and bool(row.text) and is_a_label

    if _BUTTON.match(rows[y].text) or _CHECKBOX.match(rows[y].text, pointer.end()):
        return _ticked(rows, y)
    start, stop = y, y + 1
    while start > 0 and aligned(rows[start - 1]):
        start -= 1
    while stop < len(rows) and aligned(rows[stop]):
        stop += 1
    labels = [row.text[len(pointer[1]) + 1 :].strip() for row in rows[start:stop]]
    options = (Option(label.removeprefix("✔ "), current=label.startswith("✔ ")) for label in labels)
    return Choices(tuple(options), y - start, range(start, stop))

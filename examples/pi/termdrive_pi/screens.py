"""Reads pi's screens. All that is said has an indent, so a rule in column 0 is pi's own."""

import re

from termdrive.recognizers.menus import is_rule
from termdrive.recognizers.reading import DialogKind, Draft, Empty, Panel, Reading
from termdrive.recognizers.screen import Row, Screen

_SCROLLED = re.compile(r"─── [↑↓] \d+ more")
_SPINNER = re.compile(r" [\u2800-\u28ff] (.*)")


def read(screen: Screen) -> Reading:
    rows = screen.rows
    edges = [
        y for y, row in enumerate(rows) if is_rule(row, screen.columns) or _SCROLLED.match(row.text)
    ]
    if not edges:
        return Reading()
    top, bottom = [-1, *edges][-2:]
    inside = rows[top + 1 : bottom]
    has_caret = any(cell.style.inverse for row in inside for cell in row.cells)
    listed = [row.text for row in inside if re.match(r"(→|›| ) \S", row.text)]
    pointer = next((n for n, text in enumerate(listed) if text[0] != " "), None)
    lists_completions = any(row.text.startswith("→ ") for row in rows[bottom:])
    if top < 0 or pointer is not None or not (has_caret or lists_completions):
        return Reading(dialog=Panel(DialogKind.PICKER, selected=pointer, is_a_view=True))
    text = "\n".join(row.text for row in inside)
    is_cut = any(_SCROLLED.match(rows[y].text) for y in (top, bottom))
    status = _status(rows[max(top - 3, 0) : top])
    above = rows[max(top - 6, 0) : top]
    return Reading(
        Draft(text, is_cut) if text or not inside[0][0].style.inverse else Empty(),
        generating=status is not None,
        queued=any(row.text.startswith(" ↳ ") and row.lead.faint for row in above),
        retrying=status if status and status.startswith("Retrying") else None,
    )


def _status(rows: tuple[Row, ...]) -> str | None:
    """A reply can show a spinner too, but not in a colour of its own."""
    for row in rows:
        if (found := _SPINNER.match(row.text)) and row.lead != row[3].style:
            return found[1]
    return None

"""Finds Gemini's composer, and tells a draft from a placeholder."""

from termdrive.recognizers.patterns import pattern
from termdrive.recognizers.reading import Draft, Empty
from termdrive.recognizers.screen import Row, Screen

_MARGIN = 3
_MOST_ROWS = 10
"""A longer draft scrolls, with no sign of that."""
_SIGN = pattern(r" [>!*](?: |$)")
_PLACEHOLDER = pattern(r"  (Type your (message|shell)|Press '\w+' for)")


def _is_edge(row: Row, columns: int, lines: str) -> bool:
    """Half blocks in true colour, a shaded blank row in fewer colours, and a rule in none."""
    if len(row.cells) < columns - 1:
        return False
    return (
        len(set(row.text)) == 1 and row.text[0] in lines
        if row.text
        else row[0].style.bg is not None
    )


def find_box(screen: Screen) -> range | None:
    """The last rows that look like it. An earlier prompt may look just the same."""
    rows, columns = screen.rows, screen.columns
    for first in reversed(range(1, len(rows))):
        if not (_SIGN.match(rows[first].text) and _is_edge(rows[first - 1], columns, "▄─")):
            continue
        if rows[first - 1].text:
            ends = (y for y in range(first, len(rows)) if rows[y].text[:1].strip())
        else:  # The draft's own blank rows are shaded too.
            ends = (y - 1 for y in range(first + 2, len(rows) + 1) if not _is_shaded(screen, y))
        stop = next(ends, None)
        is_closed = stop is not None and _is_edge(rows[stop], columns, "▀─")
        if stop is None or not is_closed or any(row.text[:1].strip() for row in rows[stop + 1 :]):
            return None  # Below a live one all is indented. A shell's prompt is not.
        return range(first, stop)
    return None


def _is_shaded(screen: Screen, y: int) -> bool:
    return y < len(screen.rows) and screen.rows[y][0].style.bg is not None


def read_composer(screen: Screen, box: range, is_surely_live: bool) -> Empty | Draft | None:
    """In a window that has lost the focus, no caret is drawn."""
    first = screen.rows[box.start]
    text = "\n".join(screen.rows[y].between(_MARGIN).rstrip() for y in box)
    carets = [(x, y) for y in box for x, c in enumerate(screen.rows[y].cells) if c.style.inverse]
    at_home = carets[:1] in ([], [(_MARGIN, box.start)])
    is_hint = _PLACEHOLDER.match(text) or (text.startswith("  ") and first[5].style.faint)
    in_shell = first[1].data == "!"
    if at_home and is_hint:
        return Draft.of_shell("") if in_shell else Empty()
    draft = Draft.of_shell if in_shell else Draft
    return draft(text, len(box) >= _MOST_ROWS) if is_surely_live else None

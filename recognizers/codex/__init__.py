"""Reads Codex's composer, which is all that termdrive needs of its screen: to keep a draft."""

from termdrive.recognizers.reading import Draft, Empty, Reading
from termdrive.recognizers.screen import Screen

_MARGIN = 2


def read(screen: Screen) -> Reading:
    """The cursor is in the composer, and is hidden while a dialog or a list has the keys."""
    x, y, visible = screen.cursor
    rows = screen.rows
    above = (n for n in reversed(range(min(y + 1, len(rows)))) if rows[n].text[:1].strip())
    first = next(above, None)
    if not visible or first is None or rows[first][0].data not in ("›", "»", "!"):
        return Reading()
    below = range(y + 1, len(rows))
    rule = (n for n in below if rows[n].text.startswith("─"))
    stop = next(rule, None) or next((n for n in below if not rows[n].text), len(rows))
    text = "\n".join(row.between(_MARGIN).rstrip() for row in rows[first:stop])
    placeholder = not text or rows[first][_MARGIN].style.faint
    empty = (x, y) == (_MARGIN, first) and placeholder
    if empty and [row.text.strip() for row in rows[stop + 1 :] if row.text] == ["? for shortcuts"]:
        return Reading()  # A stand-in, shown while the thread loads.
    evidence = tuple((n, "composer") for n in range(first, stop))
    return Reading(Empty() if empty else Draft(text), evidence=evidence)

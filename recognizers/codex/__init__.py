"""Reads Codex's screens. The cursor is in the composer, and is hidden while a list has the keys."""

from termdrive.recognizers.codex.panels import find_panel
from termdrive.recognizers.patterns import pattern
from termdrive.recognizers.reading import Draft, Empty, Reading
from termdrive.recognizers.screen import Screen

_MARGIN = 2
_WORKING = pattern(r"\S \S.*\(\d[\dhms ]*s • esc to")
_QUEUED = pattern(r"• (Queued follow-up|Messages to be submitted)")


def read(screen: Screen) -> Reading:
    if found := find_panel(screen):
        return Reading(dialog=found[0], evidence=tuple((y, "dialog") for y in found[1]))
    if (box := _find_box(screen)) is None:
        return Reading()
    rows = screen.rows
    footer = [row.text.strip() for row in rows[box.stop + 1 :] if row.text]
    composer = _read_composer(screen, box)
    if isinstance(composer, Empty) and footer == ["? for shortcuts"]:
        return Reading()  # A stand-in, shown while the thread loads.
    above = [y for y in reversed(range(box.start)) if rows[y].text[:1].strip("─ ")][:3]
    queue = next((y for y in above if _QUEUED.match(rows[y].text) and _lists(screen, y)), None)
    # The last row may be a conversation's title, which can say anything.
    hints = footer[-1] if len(footer) > 1 else ""
    generating = "esc to interrupt" in hints or "tab to queue" in hints or queue is not None
    generating |= any(_WORKING.match(rows[y].text) for y in above[:1])
    notes = [*((y, "composer") for y in box), *([] if queue is None else [(queue, "queued")])]
    return Reading(
        composer,
        generating=generating,
        queued=queue is not None,
        mode="plan" if "Plan mode" in hints else "default",
        evidence=tuple(notes),
    )


def _lists(screen: Screen, heading: int) -> bool:
    return any(row.text.startswith("  ↳ ") for row in screen.rows[heading + 1 : heading + 4])


def _find_box(screen: Screen) -> range | None:
    rows, (_, y, visible) = screen.rows, screen.cursor
    above = (n for n in reversed(range(min(y + 1, len(rows)))) if rows[n].text[:1].strip())
    first = next(above, None)
    if not visible or first is None or rows[first][0].data not in ("›", "»", "!"):
        return None
    below = range(y + 1, len(rows))
    rule = (n for n in below if rows[n].text.startswith("─"))
    return range(first, next(rule, None) or next((n for n in below if not rows[n].text), len(rows)))


def _read_composer(screen: Screen, box: range) -> Empty | Draft:
    first = screen.rows[box.start]
    text = "\n".join(screen.rows[y].between(_MARGIN).rstrip() for y in box)
    at_home = screen.cursor[:2] == (_MARGIN, box.start)
    is_blank = at_home and (not text or first[_MARGIN].style.faint)
    if first[0].data == "!":
        return Draft.of_shell("" if is_blank else text)
    return Empty() if is_blank else Draft(text)

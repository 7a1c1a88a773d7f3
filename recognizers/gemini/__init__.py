"""Reads Gemini CLI's screens.

A dialog takes the composer's place, as a round box with nothing below it. All that the model or a
tool wrote has a sign or an indent before it, so the readings rest on what starts in column 0 or 1.
"""

from termdrive.recognizers.gemini.composer import find_box, read_composer
from termdrive.recognizers.gemini.panels import find_panel
from termdrive.recognizers.menus import is_rule
from termdrive.recognizers.patterns import pattern
from termdrive.recognizers.reading import DialogKind, Panel, Reading
from termdrive.recognizers.screen import Screen

_AT_WORK = pattern(r" ?[\u2800-\u28ff](?: |$)| ?[^\s✦>│ℹ✕⚠].*\(esc to cancel, \d")
_RETRYING = pattern(
    r"[^\W\d].*(?:Retrying in|Attempt \d+/|Trying to reach|taking a bit longer).*?(?= \(esc|$)"
)
_MODES = {
    "auto-accept": "acceptEdits",
    "plan": "plan",
    "YOLO": "bypassPermissions",
}
_STATUS_ROWS = 3
_SHELL_VIEW = Panel(DialogKind.OTHER, "A running command has the keys", is_a_view=True)


def read(screen: Screen) -> Reading:
    if found := find_panel(screen):
        return Reading(dialog=found[0], evidence=tuple((y, "dialog") for y in found[1]))
    if (box := find_box(screen)) is None:
        return Reading()
    rows, edge = screen.rows, box.start - 1
    rules = (y for y in reversed(range(max(edge - 5, 0), edge)) if is_rule(rows[y], screen.columns))
    rule = next(rules, None)  # The plainest layout has neither it nor the mode's line below it.
    has_caret = screen.cursor.y in box or any(c.style.inverse for y in box for c in rows[y].cells)
    composer = read_composer(screen, box, is_surely_live=has_caret or rule is not None)
    if composer is None:
        return Reading()
    if not has_caret and any(
        pattern(r"│.*(\(Focused\)|to unfocus\))").match(row.text) for row in rows[:edge]
    ):
        return Reading(dialog=_SHELL_VIEW)
    top = edge if rule is None else rule
    status = range(max(top - _STATUS_ROWS, 0), top)
    working = next((y for y in status if _AT_WORK.match(rows[y].text)), None)
    queue = _find_queue(screen, top)
    retrying = None if working is None else _RETRYING.search(rows[working].text)
    mode = None if rule is None else _mode_in(rows[rule + 1].text)
    notes = [*((y, "composer") for y in box), (working, "generating"), (queue, "queued")]
    notes += [(rule + 1, "mode")] if mode and rule is not None else []
    return Reading(
        composer,
        generating=working is not None,
        queued=queue is not None,
        mode="bypassPermissions" if rows[box.start][1].data == "*" else mode,
        retrying=retrying[0].replace(" Retrying in", " · Retrying in") if retrying else None,
        evidence=tuple((y, note) for y, note in notes if y is not None),
    )


def _mode_in(line: str) -> str | None:
    first = next(iter(line.split()), "")
    return _MODES.get(first) or ("default" if pattern(r" \S+ to accept").match(line) else None)


def _find_queue(screen: Screen, top: int) -> int | None:
    """Its heading is in grey, over a few messages that are indented further."""
    rows = screen.rows
    for y in reversed(range(max(top - 12, 0), top - 1)):
        is_heading = rows[y].text.startswith("  Queued (press") and rows[y + 1].indent == 4
        if is_heading and (rows[y].lead.faint or rows[y].lead.fg is None):
            return y
    return None


def shows_a_past(screen: Screen) -> bool:
    """More than the screen that it starts with: a prompt, a reply, or the end of a long one."""
    if (box := find_box(screen)) is None:
        return False
    above = [row.text for row in screen.rows[: box.start]]
    is_full = box.stop >= len(screen.rows) - 5 and not any("Gemini CLI v" in x for x in above)
    return is_full or any(text.startswith(("✦ ", " > ", "> ")) for text in above)


def offers(screen: Screen, command: str) -> bool:
    """As a completion, which is listed below the composer or above it."""
    return any(pattern(rf" +{command}(  |$)").match(row.text) for row in screen.rows)

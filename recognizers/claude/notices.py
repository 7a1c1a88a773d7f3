"""Reads what Claude printed above the composer: the results of its local commands."""

from termdrive.recognizers.claude.composer import find_box
from termdrive.recognizers.patterns import pattern
from termdrive.recognizers.screen import Screen

_TURN_END = pattern(r"✻ \w+ for \d")
_BADGE_INDENT = 12
"""Badges and passing notices are set to the right."""
_SCREEN_READER = pattern(r"(?i)\[(accessible )?screen reader mode: on\b")


def is_for_a_screen_reader(screen: Screen) -> bool:
    return any(_SCREEN_READER.match(row.text) for row in screen.rows)


def shows_a_lone_reply(screen: Screen) -> bool:
    """The last prompt is in sight, and one block of text is all that came of it. Until the line
    that ends the turn is drawn, another block may yet be."""
    box, replies, has_ended = find_box(screen), 0, False
    for row in reversed(screen.rows[: max(box.top_rule, 0)] if box else ()):
        if row.text.startswith("❯"):
            return has_ended and replies == 1
        has_ended |= not replies and bool(_TURN_END.match(row.text))
        replies += row.text.startswith(("●", "⏺"))
    return False


def blocks(screen: Screen, between_rows: str = " ") -> list[str]:
    """Each paragraph that starts in column 0, with its indented rows."""
    box = find_box(screen)
    found: list[list[str]] = []
    open_block = False
    for row in screen.rows[: box.top_rule] if box else ():
        if row.text[:1].strip():
            found.append([])
            open_block = True
        open_block = open_block and bool(row.text) and row.indent < _BADGE_INDENT
        if open_block:
            found[-1].append(" ".join(row.text.split()))
    return [between_rows.join(rows) for rows in found]

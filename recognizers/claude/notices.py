"""Reads what Claude printed above the composer: the results of its local commands."""

from termdrive.recognizers.claude.composer import find_box
from termdrive.recognizers.screen import Screen

_BADGE_INDENT = 12
"""Badges and passing notices are set to the right."""


def blocks(screen: Screen) -> list[str]:
    """Each paragraph that starts in column 0, with its indented rows, on one line."""
    box = find_box(screen)
    found: list[str] = []
    open_block = False
    for row in screen.rows[: box.top_rule] if box else ():
        if row.text[:1].strip():
            found.append("")
            open_block = True
        open_block = open_block and bool(row.text) and row.indent < _BADGE_INDENT
        if open_block:
            found[-1] += f" {row.text}"
    return [" ".join(block.split()) for block in found]

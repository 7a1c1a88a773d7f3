"""Finds the lowest barred block, and its edges: a sidebar may share its rows."""

from dataclasses import dataclass

from termdrive.recognizers.screen import Row, Screen

BAR, FOOT = "┃", "╹"
_PADDING = 3
_SIDEBAR, _SIDEBAR_FROM = 42, 121


@dataclass(frozen=True)
class Block:
    screen: Screen
    rows: range
    bar: int
    right: int

    @property
    def left(self) -> int:
        """Where its text starts."""
        return self.bar + _PADDING

    def line(self, y: int) -> str:
        return self.screen.rows[y].between(self.left, self.right).rstrip()

    @property
    def is_closed(self) -> bool:
        """Only a composer has a foot, though a theme with no background draws none."""
        rows = self.screen.rows
        return self.rows.stop < len(rows) and rows[self.rows.stop][self.bar].data == FOOT

    @property
    def has_cursor(self) -> bool:
        """The cursor is in the block itself, and not in an overlay that covers it."""
        x, y, visible = self.screen.cursor
        if not (visible and y in self.rows and self.left <= x <= self.right):
            return False
        row = self.screen.rows[y]
        # Not the cell under the cursor, which may be part of a paste's coloured marker.
        inside = row[self.bar + 1].style.bg
        return inside in (row[x].style.bg, row[self.screen.columns // 2 + _PADDING].style.bg)


def lowest_block(screen: Screen) -> Block | None:
    rows = screen.rows
    bottom = next((y for y in reversed(range(len(rows))) if BAR in rows[y].text), None)
    if bottom is None:
        return None
    bar = next((x for x, cell in enumerate(rows[bottom].cells) if cell.data == BAR), None)
    if bar is None:
        return None
    right, top = _right_edge(screen, bottom, bar), bottom
    while top > 0 and rows[top - 1][bar].data == BAR and not _is_menu(rows[top - 1], bar):
        top -= 1
    return Block(screen, range(top, bottom + 1), bar, right)


def _is_menu(row: Row, bar: int) -> bool:
    """Completions sit on top of the composer, less indented, and with a bar on each side."""
    return row[bar + _PADDING - 1].data != " " and row.text.count(BAR) > 1


def _right_edge(screen: Screen, bottom: int, bar: int) -> int:
    below = screen.rows[min(bottom + 1, len(screen.rows) - 1)]
    row, x = screen.rows[bottom], bar + 1
    if below[x].data == "▀":
        while below[x].data == "▀":
            x += 1
        return x
    if (background := row[x].style.bg) is not None:
        while row[x].style.bg == background:
            x += 1
        return x
    beside = screen.columns >= _SIDEBAR_FROM and bar < _SIDEBAR
    return screen.columns - _SIDEBAR if beside else screen.columns

"""pyte's screen, with what it lacks: dim, graphemes, scrolling and the alternate buffer."""

from collections import deque
from functools import lru_cache
from typing import Any

import pyte
from pyte import modes
from pyte.screens import Margins
from wcwidth import wcwidth

from termdrive.hosts import sgr
from termdrive.recognizers.screen import BLANK, PLAIN, Cell, Row, Style

_JOINER, _EMOJI_STYLE = "\u200d", "\ufe0f"
_LONGEST_GRAPHEME = 32
_HISTORY_ROWS = 2000


class Grid(pyte.Screen):
    """Holds `Cell`s in place of pyte's `Char`s. `cursor.attrs` is what erasing leaves behind."""

    buffer: Any
    cursor: Any

    def __init__(self, columns: int, lines: int) -> None:
        self.history: deque[str] = deque(maxlen=_HISTORY_ROWS)
        super().__init__(columns, lines)

    @property
    def default_char(self) -> Any:
        return BLANK

    def reset(self) -> None:
        super().reset()
        self.main_buffer: dict[int, Any] | None = None
        """The normal screen's lines, while the alternate screen shows."""
        self._saved = self._saved_for_alternate = (0, 0, PLAIN)
        self._last_drawn = " "
        self.set_pen(PLAIN)

    def set_pen(self, style: Style) -> None:
        self.pen = style
        self.cursor.attrs = BLANK if style.bg is None else Cell(" ", Style(bg=style.bg))

    def row(self, y: int) -> Row:
        line = self.buffer[y]
        cells = [line[x] for x in range(min(max(line, default=-1) + 1, self.columns))]
        while cells and cells[-1] == BLANK:
            cells.pop()
        return Row(tuple(cells))

    def draw(self, data: str) -> None:
        cursor, pen = self.cursor, self.pen
        self._last_drawn = data[-1]
        if data.isascii() and cursor.x + len(data) <= self.columns:
            cells = map(_ascii_cells(pen).__getitem__, data)
            self._make_room(len(data)).update(enumerate(cells, cursor.x))
            cursor.x += len(data)
            return
        for char in data:
            width = 1 if char < "\x7f" else wcwidth(char)
            if width >= 0 and (char < "\x7f" or not self._extend(char, width)) and width:
                self._put(char, width)

    def repeat(self, count: int) -> None:
        self.draw(self._last_drawn * min(count or 1, self.columns))

    def _put(self, grapheme: str, width: int) -> None:
        cursor = self.cursor
        if cursor.x + width > self.columns:
            if modes.DECAWM in self.mode:
                self.next_line()
            else:
                cursor.x = max(self.columns - width, 0)
        line = self._make_room(width)
        line[cursor.x] = Cell(grapheme, self.pen)
        if width == 2:
            line[cursor.x + 1] = Cell("", self.pen)
        cursor.x = min(cursor.x + width, self.columns)

    def _make_room(self, width: int) -> Any:
        """The cursor's line, with no half of a wide character left beside the next cells."""
        x, line = self.cursor.x, self.buffer[self.cursor.y]
        if modes.IRM in self.mode:
            self.insert_characters(width)
        if x and not line[x].data:
            line[x - 1] = BLANK
        if not line[x + width].data:
            line[x + width] = BLANK
        self.dirty.add(self.cursor.y)
        return line

    def _extend(self, char: str, width: int) -> bool:
        """Join a character to the grapheme before the cursor, if it belongs there."""
        line, x = self.buffer[self.cursor.y], self.cursor.x - 1
        wide = x > 0 and not line[x].data
        x -= wide
        if x < 0:
            return False
        before = line[x].data
        flag = _is_regional(char) and len(before) == 1 and _is_regional(before)
        skin = wide and "\U0001f3fb" <= char <= "\U0001f3ff"
        if not (width == 0 or flag or skin or (wide and before.endswith(_JOINER))):
            return False
        line[x] = Cell((before + char)[:_LONGEST_GRAPHEME], line[x].style)
        self.dirty.add(self.cursor.y)
        if not wide and (flag or char == _EMOJI_STYLE) and self.cursor.x < self.columns:
            self._make_room(1)[x + 1] = Cell("", line[x].style)
            self.cursor.x += 1
        return True

    @property
    def _region(self) -> Margins:
        return self.margins or Margins(0, self.lines - 1)

    def index(self) -> None:
        if self.cursor.y == self._region.bottom:
            self.scroll_up(1)
        else:
            self.cursor.y = min(self.cursor.y + 1, self.lines - 1)

    def next_line(self) -> None:
        self.cursor.x = 0
        self.index()

    def scroll_up(self, count: int) -> None:
        top, bottom = self._region
        if top == 0 and self.main_buffer is None:
            self.history.extend(sgr.render(self.row(y)) for y in range(min(count or 1, bottom + 1)))
        self._shift(top, bottom, -(count or 1))

    def scroll_down(self, count: int) -> None:
        self._shift(*self._region, count or 1)

    def insert_lines(self, count: int | None = None) -> None:
        self._shift_below_cursor(count or 1)

    def delete_lines(self, count: int | None = None) -> None:
        self._shift_below_cursor(-(count or 1))

    def _shift_below_cursor(self, distance: int) -> None:
        if self._region.top <= self.cursor.y <= self._region.bottom:
            self._shift(self.cursor.y, self._region.bottom, distance)

    def _shift(self, top: int, bottom: int, distance: int) -> None:
        lines = {y + distance: self.buffer.pop(y, None) for y in range(top, bottom + 1)}
        self.buffer.update({y: line for y, line in lines.items() if line and top <= y <= bottom})
        self.dirty.update(range(top, bottom + 1))

    def erase_in_display(self, how: int = 0, *args: Any, **kwargs: Any) -> None:
        if how == 3:
            self.history.clear()
        elif how <= 2:
            super().erase_in_display(how)

    def erase_in_line(self, how: int = 0, private: bool = False) -> None:
        cursor = self.cursor
        if how == 0 and cursor.attrs is BLANK:  # It ends nearly every line that a TUI draws.
            line = self.buffer[cursor.y]
            for x in [x for x in line if x >= cursor.x]:
                del line[x]
            self.dirty.add(cursor.y)
        elif how <= 2:
            super().erase_in_line(how)

    def save_cursor(self) -> None:
        self._saved = (self.cursor.x, self.cursor.y, self.pen)

    def restore_cursor(self) -> None:
        self._move_to(*self._saved)

    def _move_to(self, x: int, y: int, pen: Style) -> None:
        self.cursor.x, self.cursor.y = min(x, self.columns - 1), min(y, self.lines - 1)
        self.set_pen(pen)

    def use_alternate(self, wanted: bool) -> None:
        if wanted and self.main_buffer is None:
            self._saved_for_alternate = (self.cursor.x, self.cursor.y, self.pen)
            self.main_buffer = dict(self.buffer)
            self.buffer.clear()
        elif not wanted and self.main_buffer is not None:
            self.buffer.clear()
            self.buffer.update(self.main_buffer)
            self.main_buffer = None
            self._move_to(*self._saved_for_alternate)
        self.dirty.update(range(self.lines))

    def set_size(self, columns: int, lines: int) -> None:
        """Like a terminal, and unlike pyte, keep the cursor's line when the screen shrinks."""
        self.margins = None
        if (excess := self.cursor.y - lines + 1) > 0:
            self.scroll_up(excess)
            self.cursor.y -= excess
        for y in range(lines, self.lines):
            self.buffer.pop(y, None)
        for line in self.buffer.values():
            for x in range(columns, self.columns):
                line.pop(x, None)
        self.columns, self.lines = columns, lines
        self.cursor.x = min(self.cursor.x, columns - 1)
        self.tabstops = set(range(8, columns, 8))
        self.dirty.update(range(lines))


class _Cells(dict[str, Cell]):
    def __init__(self, style: Style) -> None:
        self._style = style

    def __missing__(self, char: str) -> Cell:
        return self.setdefault(char, Cell(char, self._style))


_ascii_cells = lru_cache(maxsize=256)(_Cells)
"""A style's cells, made once each: making them is most of the cost of drawing."""


def _is_regional(char: str) -> bool:
    return "\U0001f1e6" <= char <= "\U0001f1ff"

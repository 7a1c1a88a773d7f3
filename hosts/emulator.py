"""Turns a program's output into `Screen`s, and back into bytes for a viewer who arrives late."""

import codecs
import re
from collections.abc import Callable

from pyte import modes

from termdrive.hosts import sgr
from termdrive.hosts.grid import Grid
from termdrive.hosts.keys import INPUT_MODES
from termdrive.recognizers.screen import Cursor, Row, Screen

# pyte's own parser prints string sequences and trips over private ones, so this stands in for it.
_TOKEN = re.compile(
    r"(?P<text>[^\x00-\x1f\x7f-\x9f]+)"
    r"|\x1b\[(?P<private>[<-?]?)(?P<numbers>[0-;]{0,256})(?P<between>[ -/]{0,4})(?P<csi>[@-~])"
    r"|\x1b(?P<string>[\]P_^X])"
    r"|(?P<unfinished>\x1b(?:\[[<-?]?[0-;]{0,256})?[ -/]{0,4}\Z)"
    r"|\x1b(?P<escape>[ -/]{0,4}[0-~])"
    r"|(?P<control>.)",
    re.S,
)
_STRING_END = re.compile(r"[\x07\x18\x1a]|(?=\x1b)")

_CONTROLS: dict[str, Callable[[Grid], None]] = {
    "\b": Grid.backspace,
    "\t": Grid.tab,
    "\r": Grid.carriage_return,
    **dict.fromkeys("\n\v\f", Grid.index),
}
_ESCAPES: dict[str, Callable[[Grid], None]] = {
    "7": Grid.save_cursor,
    "8": Grid.restore_cursor,
    "D": Grid.index,
    "E": Grid.next_line,
    "H": Grid.set_tab_stop,
    "M": Grid.reverse_index,
    "c": Grid.reset,
}
# Each final byte's handler, and how many numbers it takes.
_CSI: dict[str, tuple[Callable[..., None], int]] = {
    "@": (Grid.insert_characters, 1),
    "A": (Grid.cursor_up, 1),
    "B": (Grid.cursor_down, 1),
    "C": (Grid.cursor_forward, 1),
    "D": (Grid.cursor_back, 1),
    "E": (Grid.cursor_down1, 1),
    "F": (Grid.cursor_up1, 1),
    "G": (Grid.cursor_to_column, 1),
    "H": (Grid.cursor_position, 2),
    "J": (Grid.erase_in_display, 1),
    "K": (Grid.erase_in_line, 1),
    "L": (Grid.insert_lines, 1),
    "M": (Grid.delete_lines, 1),
    "P": (Grid.delete_characters, 1),
    "S": (Grid.scroll_up, 1),
    "T": (Grid.scroll_down, 1),
    "X": (Grid.erase_characters, 1),
    "`": (Grid.cursor_to_column, 1),
    "b": (Grid.repeat, 1),
    "d": (Grid.cursor_to_line, 1),
    "f": (Grid.cursor_position, 2),
    "g": (Grid.clear_tab_stop, 1),
    "s": (Grid.save_cursor, 0),
    "u": (Grid.restore_cursor, 0),
}

_AUTOWRAP, _CURSOR, _FRAME = 7, 25, 2026
_LONGEST_TITLE = 256
_ALTERNATE = (47, 1047, 1049)


class Emulator:
    def __init__(self, columns: int, lines: int) -> None:
        self._grid = Grid(columns, lines)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._carry = ""
        self._in_string = False
        self._string = ""
        self.title = ""
        self.titles_set = 0
        self.is_asked_what_it_is = False
        self._rows: dict[int, Row] = {}
        self._modes: set[int] = set()
        self._kitty_flags: list[int] = []
        self._modify_other_keys = 0
        self._is_parked = True

    @property
    def mid_frame(self) -> bool:
        """The program is between the two ends of a sequence or of a synchronized frame."""
        unfinished = self._carry or self._in_string or self._decoder.getstate()[0]
        return bool(unfinished) or _FRAME in self._modes

    @property
    def is_alternate(self) -> bool:
        return self._grid.main_buffer is not None

    def resize(self, columns: int, lines: int) -> None:
        self._grid.set_size(columns, lines)

    def feed(self, data: bytes) -> None:
        text, self._carry = self._carry + self._decoder.decode(data), ""
        grid, position = self._grid, 0
        while position < len(text):
            if self._in_string:
                end = _STRING_END.search(text, position)
                self._take_string(text[position : end.start() if end else None], bool(end))
                self._in_string, position = end is None, end.end() if end else len(text)
                continue
            token = _TOKEN.match(text, position)
            assert token
            position = token.end()
            match token.lastgroup:
                case "text":
                    grid.draw(token[0])
                    self._is_parked = False
                case "csi" if not token["between"]:
                    self._csi(token["private"], token["numbers"], token["csi"])
                case "control" if handler := _CONTROLS.get(token[0]):
                    handler(grid)
                    self._is_parked = False
                case "escape" if handler := _ESCAPES.get(token["escape"]):
                    handler(grid)
                case "string":
                    self._in_string, self._string = True, token["string"]
                case "unfinished":
                    self._carry = token[0]

    def _take_string(self, piece: str, is_last: bool) -> None:
        self._string = (self._string + piece)[:_LONGEST_TITLE]
        if is_last and self._string.startswith(("]0;", "]2;")):
            self.title = "".join(filter(str.isprintable, self._string[3:]))
            self.titles_set += 1

    def _csi(self, private: str, parameters: str, final: str) -> None:
        grid = self._grid
        if final == "m" and not private:
            return grid.set_pen(sgr.apply(grid.pen, parameters))
        numbers = [int(n.partition(":")[0][:5] or 0) for n in parameters.split(";")]
        match private + final:
            case known if known in _CSI:
                handler, count = _CSI[known]
                handler(grid, *numbers[:count])
                # Drawing goes down and along, and erasing goes up the left edge.
                self._is_parked = known in "AH" and grid.cursor.x > 0
            case "c":
                self.is_asked_what_it_is = True
            case "r":
                top, bottom = (*numbers, 0)[:2]
                grid.set_margins(top or 1, bottom or grid.lines)
            case "h" | "l" if 4 in numbers:
                (grid.mode.add if final == "h" else grid.mode.discard)(modes.IRM)
            case "?h" | "?l":
                for mode in numbers:
                    self._set_mode(mode, final == "h")
            case ">u":
                self._kitty_flags = [*self._kitty_flags[-7:], numbers[0]]
            case "<u":
                del self._kitty_flags[-(numbers[0] or 1) :]
            case "=u":
                self._kitty_flags[-1:] = numbers[:1]
            case ">m" if numbers[0] == 4:
                self._modify_other_keys = (*numbers, 0)[1]

    def _set_mode(self, mode: int, on: bool) -> None:
        grid = self._grid
        if mode in _ALTERNATE:
            grid.use_alternate(on)
        elif mode == _CURSOR:
            grid.cursor.hidden = not on
        elif mode == _AUTOWRAP:
            (grid.mode.add if on else grid.mode.discard)(modes.DECAWM)
        elif mode == _FRAME or mode in INPUT_MODES:
            (self._modes.add if on else self._modes.discard)(mode)
            self._is_parked |= mode == _FRAME and not on

    def snapshot(self) -> Screen:
        grid = self._grid
        self._rows.update({y: grid.row(y) for y in grid.dirty if y < grid.lines})
        grid.dirty.clear()
        cursor = Cursor(min(grid.cursor.x, grid.columns - 1), grid.cursor.y, not grid.cursor.hidden)
        rows = tuple(self._rows[y] for y in range(grid.lines))
        return Screen(rows, grid.columns, cursor, self._is_parked)

    def restore(self) -> bytes:
        """What brings a fresh terminal to this state: history, screen and modes."""
        grid = self._grid
        history = "".join(f"{line}\r\n" for line in grid.history)
        # Under the alternate screen, the viewer's own stays as it is.
        setup = ["\x1b[?1049h"] if self.is_alternate else [history, "\r\n" * (grid.lines - 1)]
        setup += [f"\x1b[?{mode}h" for mode in INPUT_MODES if mode in self._modes]
        setup += [f"\x1b[>{flags}u" for flags in self._kitty_flags[-1:]]
        if self.title:
            setup.append(f"\x1b]2;{self.title}\x07")
        if self._modify_other_keys:
            setup.append(f"\x1b[>4;{self._modify_other_keys}m")
        return "".join(setup).encode() + self.repaint()

    def repaint(self) -> bytes:
        rows = enumerate(self.snapshot().rows, 1)
        return self._drawing("".join(f"\x1b[{y};1H\x1b[2K{sgr.render(row)}" for y, row in rows))

    def overlay(self, banner: str) -> bytes:
        """What lays `banner` over the top right corner."""
        banner = banner[: self._grid.columns]
        return self._drawing(f"\x1b[1;{self._grid.columns - len(banner) + 1}H\x1b[7m{banner}")

    def _drawing(self, text: str) -> bytes:
        """`text`, and then the pen and cursor as the program left them."""
        x, y, visible = self.snapshot().cursor
        cursor = f"\x1b[{y + 1};{x + 1}H\x1b[?25{'h' if visible else 'l'}"
        return f"\x1b[0m{text}{sgr.sequence(self._grid.pen)}{cursor}".encode()


def screen_from_capture(capture: str, columns: int, lines: int, cursor: Cursor) -> Screen:
    """Read the output of `tmux capture-pane -p -e`."""
    # tmux and we may disagree on an emoji's width: room to spare keeps such a row from wrapping.
    emulator = Emulator(columns * 2, lines)
    rows = capture.removesuffix("\n").split("\n")[-lines:]
    emulator.feed("\r\n".join(rows).encode())
    return Screen(emulator.snapshot().rows, columns, cursor)


def to_capture(screen: Screen) -> str:
    return "".join(f"{sgr.render(row)}\n" for row in screen.rows)

"""Finds Claude's composer, and tells a draft from a placeholder."""

from dataclasses import dataclass
from itertools import dropwhile

from termdrive.recognizers.patterns import pattern
from termdrive.recognizers.reading import Composer, Draft, Empty
from termdrive.recognizers.screen import PLAIN, Cell, Row, Screen

_MARGIN = 2
_HOME = (0, 0)
# Echoed prompts and menu pointers have a plain space after the sign.
_SIGN = pattern("[❯>!#]\xa0")
# Some versions list completions in column 0, below a draft that has a command or a mention.
_COMPLETION = pattern(r"/\w|[+*◇] ")
_COMPLETED = pattern(r"\s[/@]")
_HIDDEN_ROWS = pattern(r"[↑↓] \d+ more")
# The footer shows these only while the composer is empty.
_EMPTY_HINT = pattern(r"(^\s+|· )(\? for short|esc to inter|← for agents)")


@dataclass(frozen=True)
class Box:
    """The composer's place: the rows between its two rules."""

    rows: range
    coloured: bool
    cut: bool
    """Some of its rows are out of sight."""

    @property
    def footer(self) -> int:
        return self.rows.stop + 1

    @property
    def top_rule(self) -> int:
        return self.rows.start - 1


def is_rule(row: Row, columns: int) -> bool:
    """A line from edge to edge, which may carry a label."""
    edges = "─▔"
    is_all_label = row.indent == 1 and row.text.endswith("… ─")
    starts = row[0].data in tuple(edges) or is_all_label
    return starts and len(row.cells) >= columns - 1 and row.text[-1] in edges


def find_box(screen: Screen) -> Box | None:
    rows = screen.rows
    # The footer is indented. Anything below it in column 0 is a shell: Claude has exited.
    outdented = [y for y in reversed(range(len(rows))) if rows[y].text[:1].strip()]
    edges = list(dropwhile(lambda y: _COMPLETION.match(rows[y].text), outdented))
    # Some versions wrap a name that is wider than the window, and the lower rule with it.
    wraps = len(edges) > 2 and not any(rows[y].text.strip("─") for y in (edges[0], edges[0] - 1))
    wraps = wraps and edges[0] == edges[1] + 1
    bottom, first, *_ = *edges[wraps:], None, None
    if bottom is None or not is_rule(rows[bottom], screen.columns):
        return None
    coloured = rows[bottom].lead != PLAIN
    if first is None:
        # The inline renderer lets a tall draft push its own top off the screen.
        has_caret = bottom > 0 and any(cell.style.inverse for cell in rows[bottom - 1].cells)
        return Box(range(bottom), coloured, cut=True) if has_caret else None
    if is_rule(rows[first], screen.columns) and _HIDDEN_ROWS.search(rows[first].text):
        first += 1  # The sign has scrolled away with the draft's first rows.
    elif not _SIGN.match(rows[first].text):
        return None
    if first == bottom:
        return None
    wrapped_name = wraps and rows[first - 1].text.endswith("──")
    if first > 0 and not (wrapped_name or is_rule(rows[first - 1], screen.columns)):
        return None
    if screen.cursor.visible and screen.cursor.y > bottom:
        return None
    if edges != outdented and not any(_COMPLETED.search(row.text) for row in rows[first:bottom]):
        return None
    rules = rows[first - 1].text + rows[bottom].text
    return Box(range(first, bottom), coloured, cut=bool(_HIDDEN_ROWS.search(rules)))


def read_composer(screen: Screen, box: Box) -> Composer:
    lines = [screen.rows[y].cells[_MARGIN:] for y in box.rows]
    caret = _find_caret(screen, box, lines)
    typed = _without_hint(lines, caret or _HOME)
    text = "\n".join("".join(cell.data for cell in line).rstrip() for line in typed)
    if (sign := screen.rows[box.rows.start][0].data) in ("!", "#"):
        return Draft(sign + text, box.cut, in_shell=sign == "!")
    at_home = caret in (None, _HOME) and not box.cut
    if at_home and not text:
        return Empty()
    if at_home and not box.coloured and text.strip():
        if any(_EMPTY_HINT.search(row.text) for row in screen.rows[box.footer :]):
            return Empty()
        return Draft(text, maybe_placeholder=True)
    return Draft(text, box.cut)


def _find_caret(screen: Screen, box: Box, lines: list[tuple[Cell, ...]]) -> tuple[int, int] | None:
    """The line and offset of the drawn caret or, where none is drawn, of the real cursor."""
    for y, line in enumerate(lines):
        for x, cell in enumerate(line):
            if cell.style.inverse:
                return y, x
    if screen.cursor.y in box.rows and screen.cursor.x >= _MARGIN:
        return screen.cursor.y - box.rows.start, screen.cursor.x - _MARGIN
    return None


def _without_hint(lines: list[tuple[Cell, ...]], caret: tuple[int, int]) -> list[tuple[Cell, ...]]:
    """Cut off a placeholder or completion: faint text that runs from the caret to the end."""
    y, x = caret
    following = [*lines[y][x + 1 :], *(cell for line in lines[y + 1 :] for cell in line)]
    glyphs = [cell for cell in following if cell.data.strip()]
    if glyphs and all(cell.style.faint for cell in glyphs):
        return [*lines[:y], lines[y][:x]]
    return lines

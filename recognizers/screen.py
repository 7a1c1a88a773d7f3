"""A terminal screen as a value: what every recognizer reads."""

from dataclasses import dataclass, field
from typing import NamedTuple

Colour = int | tuple[int, int, int] | None
"""A palette index, red-green-blue, or the terminal's default."""

_PALETTE_GREYS = frozenset({7, 8, 59, 102, 145, 188, *range(234, 254)})


class Style(NamedTuple):
    fg: Colour = None
    bg: Colour = None
    bold: bool = False
    dim: bool = False
    italic: bool = False
    underline: bool = False
    inverse: bool = False
    strike: bool = False

    @property
    def faint(self) -> bool:
        """Dim or grey: themes use either for text that is only a hint."""
        if isinstance(self.fg, tuple):
            return self.dim or (max(self.fg) - min(self.fg) <= 16 and 24 < self.fg[0] < 224)
        return self.dim or self.fg in _PALETTE_GREYS


PLAIN = Style()


class Cell(NamedTuple):
    data: str = " "
    """One grapheme. The cell to the right of a wide one holds an empty string."""
    style: Style = PLAIN


BLANK = Cell()


class Row:
    """One line of cells, without the unstyled blanks at its end."""

    __slots__ = ("cells", "text")

    def __init__(self, cells: tuple[Cell, ...] = ()) -> None:
        self.cells = cells
        self.text = "".join([cell.data for cell in cells]).rstrip(" ")

    def __getitem__(self, column: int) -> Cell:
        return self.cells[column] if 0 <= column < len(self.cells) else BLANK

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Row) and self.cells == other.cells

    def __hash__(self) -> int:
        return hash(self.cells)

    def __repr__(self) -> str:
        return f"Row({self.text!r})"

    @property
    def indent(self) -> int:
        return len(self.text) - len(self.text.lstrip(" "))

    @property
    def lead(self) -> Style:
        """The style of the first character that is not a space."""
        return self[self.indent].style

    def between(self, start: int, stop: int | None = None) -> str:
        return "".join([cell.data for cell in self.cells[start:stop]])


class Cursor(NamedTuple):
    x: int = 0
    y: int = 0
    visible: bool = False


@dataclass(frozen=True)
class Screen:
    rows: tuple[Row, ...]
    columns: int
    cursor: Cursor
    is_parked: bool = field(default=False, compare=False)
    """Since it last drew, the program has marked a frame's end or put the cursor in place.
    Otherwise the rest of a frame may be on the way: a terminal hands it over in pieces."""

    @property
    def text(self) -> str:
        return "\n".join(row.text for row in self.rows).rstrip("\n")

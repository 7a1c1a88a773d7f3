"""Styles to and from SGR, the escape sequence that sets them."""

from functools import lru_cache
from itertools import groupby
from typing import Any

from termdrive.recognizers.screen import PLAIN, Colour, Row, Style

_FLAGS = {1: "bold", 2: "dim", 3: "italic", 4: "underline", 7: "inverse", 9: "strike"}
_CHANGES: dict[int, dict[str, Any]] = {
    0: PLAIN._asdict(),
    **{code: {flag: True} for code, flag in _FLAGS.items()},
    **{code + 20: {flag: False} for code, flag in _FLAGS.items() if code > 2},
    21: {"underline": True},
    22: {"bold": False, "dim": False},
    39: {"fg": None},
    49: {"bg": None},
    **{30 + n: {"fg": n} for n in range(8)},
    **{40 + n: {"bg": n} for n in range(8)},
    **{90 + n: {"fg": 8 + n} for n in range(8)},
    **{100 + n: {"bg": 8 + n} for n in range(8)},
}
_EXTENDED = {38: "fg", 48: "bg", 58: None}  # 58 is the underline's colour.


@lru_cache(maxsize=2048)
def apply(style: Style, parameters: str) -> Style:
    """The style after `CSI parameters m`."""
    groups = iter([[int(n[:5] or 0) for n in group.split(":")] for group in parameters.split(";")])
    for code, *values in groups:
        if code in _EXTENDED:
            if not values:
                values = next(groups, [0])
                values += [next(groups, [0])[0] for _ in range(3 if values[0] == 2 else 1)]
            if layer := _EXTENDED[code]:
                change: dict[str, Any] = {layer: _colour(values)}
                style = style._replace(**change)
        elif code == 4 and values == [0]:
            style = style._replace(underline=False)
        else:
            style = style._replace(**_CHANGES.get(code, {}))
    return style


def _colour(values: list[int]) -> Colour:
    match values:
        case [5, index]:
            return index % 256
        case [2, *_, red, green, blue]:
            return red % 256, green % 256, blue % 256
    return None


def sequence(style: Style) -> str:
    codes = ["0", *(str(code) for code, flag in _FLAGS.items() if getattr(style, flag))]
    for base, colour in ((30, style.fg), (40, style.bg)):
        if isinstance(colour, tuple):
            codes.append(f"{base + 8};2;{colour[0]};{colour[1]};{colour[2]}")
        elif colour is not None and colour < 16:
            codes.append(str(base + colour if colour < 8 else base + 52 + colour))
        elif colour is not None:
            codes.append(f"{base + 8};5;{colour}")
    return f"\x1b[{';'.join(codes)}m"


def render(row: Row) -> str:
    """The row as text with its styles, which end with it."""
    runs = groupby(row.cells, key=lambda cell: cell.style)
    text = "".join(sequence(style) + "".join(cell.data for cell in cells) for style, cells in runs)
    return f"{text}\x1b[0m" if text else ""

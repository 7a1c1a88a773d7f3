"""Reads OpenCode's requests, which replace the composer, and its overlays, which cover it."""

from collections import Counter

from termdrive.recognizers.opencode.block import Block
from termdrive.recognizers.patterns import pattern
from termdrive.recognizers.reading import DialogKind, Option, Panel
from termdrive.recognizers.screen import Row, Screen, Style

_NUMBERED = pattern(r"(\d+)\. (?:\[(.)\] )?(.*)")
_BUTTON = pattern(r"Allow once|Allow always|Always allow|Reject|Confirm|Cancel")
_QUESTION_HINT = pattern(r"esc +dismiss")
_CLOSE_HINT = pattern(r"(?<=  )esc(/enter)?(?=  | ?$)")
_OFF_CENTRE = 2


def read_request(block: Block) -> Panel | None:
    lines = {y: line for y in block.rows if (line := block.line(y))}
    if not lines:
        return None
    first, *rest = lines.values()
    if first.startswith("△"):
        buttons = [y for y in lines if _BUTTON.match(lines[y].lstrip())]
        row = block.screen.rows[buttons[-1]] if buttons else Row()
        found = list(_BUTTON.finditer(row.text))
        body = [lines[y].strip() for y in lines if not buttons or y < buttons[-1]][1:]
        options = tuple(Option(button[0]) for button in found)
        selected = _odd_one([row[button.start()].style for button in found])
        return Panel(DialogKind.PERMISSION, first[1:].strip(), "\n".join(body), options, selected)
    numbered = {y: match for y in lines if (match := _NUMBERED.match(lines[y]))}
    hinted = _QUESTION_HINT.search(" ".join(rest[-2:]))
    if not (hinted or any("Type your own" in match[3] for match in numbered.values())):
        return None
    asked = [lines[y] for y in lines if y < min(numbered, default=0)] or [first]
    options = tuple(
        Option(match[3], checked=match[2] != " " if match[2] else None, number=int(match[1]))
        for match in numbered.values()
    )
    selected = _odd_one([block.screen.rows[y][block.left + 3].style for y in numbered])
    return Panel(DialogKind.QUESTION, asked[-1], options=options, selected=selected)


def read_overlay(screen: Screen) -> tuple[Panel, int] | None:
    """An overlay and its heading's row: a bold title, with `esc` across from it."""
    for y, row in enumerate(screen.rows):
        if "esc" not in row.text:
            continue
        # A character for each cell, so that places in the text are columns.
        cells = "".join(cell.data[:1] or " " for cell in row.cells)
        for hint in _CLOSE_HINT.finditer(cells):
            x = len(cells[: hint.start()].rstrip()) - 1
            while x > 0 and not row[x].style.bold and cells[x - 1 : x + 1] != "  ":
                x -= 1  # Past a remark that follows the title.
            if not row[x].style.bold or row[x].style.bg != row[hint.start()].style.bg:
                continue
            while x > 0 and row[x - 1].style.bold and cells[x - 2 : x] != "  ":
                x -= 1
            # A reply can have the same words, but an overlay is centred.
            if abs(x + hint.end() - screen.columns) <= _OFF_CENTRE:
                return _overlay(screen, y, x, hint.end()), y
    return None


def _overlay(screen: Screen, top: int, left: int, right: int) -> Panel:
    heading = screen.rows[top]
    title, background = (
        heading.between(left, right).rpartition("  ")[0].strip(),
        heading[left].style.bg,
    )
    rows = []
    for row in screen.rows[top + 1 :]:
        if row[right + 3].style.bg != background and row[right + 1].style.bg != background:
            break
        rows.append(row)
    lines = [row.between(left, right).strip() for row in rows]
    filled = [line for line in lines if line]
    if pattern(r"Cancel +Confirm|Confirm +Cancel").search(" ".join(filled[-1:])):
        buttons = tuple(map(Option, filled[-1].split()))
        return Panel(DialogKind.CONFIRM, title, "\n".join(filled[:-1]), buttons)
    takes_text = any(pattern(r"enter submit|submit enter").search(line) for line in filled[:4])
    if takes_text or not screen.cursor.visible or screen.cursor.y <= top:
        return Panel(DialogKind.OTHER, title, "\n".join(filled))
    # A group's name is bold, and so is the chosen row, on a background of its own.
    items = [
        (row, line.partition("  ")[0])
        for row, line in list(zip(rows, lines, strict=True))[screen.cursor.y - top :]
        if line and (not row[left].style.bold or row[left].style.bg != background)
    ]
    chosen = (n for n, (row, _) in enumerate(items) if row[left].style.bg != background)
    options = tuple(Option(label) for _, label in items)
    return Panel(DialogKind.PICKER, title, options=options, selected=next(chosen, None))


def _odd_one(styles: list[Style]) -> int | None:
    """The focus has a colour that no other option has."""
    counts = Counter(styles)
    return next((n for n, style in enumerate(styles) if counts[style] == 1), None)

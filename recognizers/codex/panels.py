"""Reads the dialog that stands in place of Codex's composer. It has no box, and ends in hints."""

from termdrive.recognizers.menus import find_menu, paragraphs
from termdrive.recognizers.patterns import pattern
from termdrive.recognizers.reading import DialogKind, Panel
from termdrive.recognizers.screen import Screen

_HINTS = pattern(r"(?i)\b(enter|esc)( to)? (confirm|cancel|select|submit|continue|back|close|go)")
_OF_THE_TIMELINE = pattern(r"[•■›✔✗⚠] (?!\d+\. )")


def find_panel(screen: Screen) -> tuple[Panel, range] | None:
    rows = screen.rows
    written = [y for y, row in enumerate(rows) if row.text]
    last = paragraphs(rows)[-1:]
    hints = " ".join("".join(last).split())
    has_rule = any(rows[y].text.startswith("──") for y in written[-4:])
    if has_rule or not _HINTS.search(hints):
        return None
    start = max((y for y in written if _OF_THE_TIMELINE.match(rows[y].text)), default=-1)
    start = next((y for y in range(start + 1, len(rows)) if start < 0 or not rows[y].text), start)
    place = range(start, written[-1] + 1)
    inside = rows[place.start : place.stop]
    menu = find_menu(inside, screen.columns - 2)
    if menu is None and screen.cursor.visible and not hints.endswith("interrupt"):
        return None
    parts = paragraphs(inside[: menu.rows.start] if menu else inside)
    lines = "\n".join(part for part in parts if not part.startswith("Worked for")).splitlines()
    options, selected = (menu.options, menu.selected) if menu else ((), None)
    title, *body = lines or [""]
    kind = _kind_of([option.label for option in options], hints)
    if kind is DialogKind.QUESTION and title.startswith("Question "):
        title, body = " ".join(body), []
    return Panel(kind, title, "\n".join(body), options, selected, hints), place


def _kind_of(labels: list[str], hints: str) -> DialogKind:
    if "submit answer" in hints or "submit all" in hints:
        return DialogKind.QUESTION
    if any(label.startswith("Trust ") for label in labels):
        return DialogKind.TRUST
    if any(label.startswith("Yes, implement") for label in labels):
        return DialogKind.PLAN
    if any(pattern(r"Yes, .*\(\w\)$|Allow\b").match(label) for label in labels):
        return DialogKind.PERMISSION
    return DialogKind.PICKER if labels else DialogKind.OTHER

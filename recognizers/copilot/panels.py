"""Reads the dialog that stands in place of Copilot's composer."""

from collections.abc import Sequence
from dataclasses import replace

from termdrive.recognizers.menus import find_menu, inside_last_box, is_rule, paragraphs
from termdrive.recognizers.patterns import pattern
from termdrive.recognizers.reading import DialogKind, Option, Panel
from termdrive.recognizers.screen import Row, Screen

_HINTS = pattern(r"(?i)\besc (to )?(cancel|close|back)")
_SEARCH = pattern(r" ❯  ")


def find_panel(screen: Screen) -> tuple[Panel, range] | None:
    if boxed := inside_last_box(screen.rows, most_below=1):
        panel = _with_menu(boxed[0], screen.columns - 4)
        if not any("╭" in row.text[:2] for row in screen.rows[: boxed[1].start][-1:]):  # It is cut.
            panel = replace(panel, title="", body=f"{panel.title}\n{panel.body}")
        is_for_access = not pattern(r"Do you want to (run|create|edit|update)").search(panel.body)
        return replace(panel, kind=_kind_of(panel), is_about_more=is_for_access), boxed[1]
    rows = [Row(row.cells[:-1]) if row.text.endswith("┃") else row for row in screen.rows]
    written = [y for y, row in enumerate(rows) if row.text]
    if not _HINTS.search(" ".join(" ".join(rows[y].text for y in written[-4:]).split())):
        return None
    rules = [y for y in written if is_rule(rows[y], screen.columns - 1)]
    if len(rules) > 1 and rules[-1] == written[-1]:
        place, kind = range(rules[-2] + 1, rules[-1]), DialogKind.QUESTION
    else:
        outdented = (y for y in written if not rows[y].indent)
        place, kind = range(next(outdented, 0), written[-1] + 1), DialogKind.PICKER
    panel = _with_menu(rows[place.start : place.stop], screen.columns)
    if not panel.options:
        panel = _with_plain_list(panel, rows[place.start : place.stop])
    return replace(panel, kind=kind), place


def _with_menu(rows: Sequence[Row], width: int) -> Panel:
    menu = find_menu(rows, width)
    title, _, body = "\n".join(paragraphs(rows[: menu.rows.start] if menu else rows)).partition(
        "\n"
    )
    if menu is None:
        return Panel(DialogKind.OTHER, title, body)
    hints = " ".join(" ".join(paragraphs(rows[menu.rows.stop :])).split())
    return Panel(DialogKind.OTHER, title, body, menu.options, menu.selected, hints)


def _with_plain_list(panel: Panel, rows: Sequence[Row]) -> Panel:
    """One without numbers."""
    pointers = [y for y, row in enumerate(rows) if row.text.startswith(" ❯ ")]
    pointer = next((y for y in pointers if not _SEARCH.match(rows[y].text)), None)
    if pointer is None:
        return panel
    first, stop = pointer, pointer + 1
    while first and rows[first - 1].indent == 3 and not rows[first - 1].lead.bold:
        first -= 1
    while stop < len(rows) and rows[stop].indent == 3:
        stop += 1
    labels = [row.text[3:].split("  ")[0] for row in rows[first:stop]]
    options = tuple(Option(x.removesuffix(" ✓"), current=x.endswith(" ✓")) for x in labels)
    lines = "\n".join(paragraphs(rows[:first])).splitlines() or [""]
    return replace(
        panel, title=lines[0], body="\n".join(lines[1:]), options=options, selected=pointer - first
    )


def _kind_of(panel: Panel) -> DialogKind:
    labels, last_line = panel.labels, panel.body.rpartition("\n")[2]
    if panel.title.startswith("Confirm folder trust") or "you trust the files" in last_line:
        return DialogKind.TRUST
    if any(label.startswith("Accept plan") for label in labels):
        return DialogKind.PLAN
    if labels[:1] == ["Yes"] and any(label.startswith("No") or "(Esc" in label for label in labels):
        return DialogKind.PERMISSION
    if any(label.startswith("Other (type") for label in labels):
        return DialogKind.QUESTION
    return DialogKind.CONFIRM if labels else DialogKind.OTHER

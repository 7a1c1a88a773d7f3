"""Reads the dialog that stands in place of Gemini's composer."""

from dataclasses import replace

from termdrive.recognizers.menus import find_menu, inside_last_box, paragraphs
from termdrive.recognizers.patterns import pattern
from termdrive.recognizers.reading import DialogKind, Option, Panel
from termdrive.recognizers.screen import Row, Screen

SUBMIT = "Submit answers"
"""Our name for Enter on the last page of several questions, which lists no option."""
_TABS = pattern(r"(?s)← .* →")
_OF_A_TOOL = pattern(r"[✓✗x!≡⊷o\u2800-\u28ff-] ")
_COUNT = pattern(r"\s*(\d{1,4}) of (\d{1,4})$")
_BUTTON = pattern(r"● +Done$")
_ANY_NUMBER = "(Select all that apply)"


def find_panel(screen: Screen) -> tuple[Panel, range] | None:
    if (found := inside_last_box(screen.rows)) is None:
        return _session_browser(screen)
    rows, place = found
    on_button = any(_BUTTON.match(row.text) for row in rows)
    width = len(screen.rows[place.stop].text.strip()) - 4
    menu = find_menu(rows, width, needs_pointer=not on_button)
    above = paragraphs(rows[: menu.rows.start] if menu else rows) or [""]
    hints = " ".join(" ".join(paragraphs(rows[menu.rows.stop :] if menu else rows)[-1:]).split())
    heading, _, rest = above[0].partition("\n")
    panel = Panel(DialogKind.OTHER, heading, "\n".join([rest, *above[1:]]).strip(), hints=hints)
    if menu:
        panel = replace(panel, options=menu.options, selected=menu.selected, on_button=on_button)
        panel = replace(panel, scrolls=any(row.text == "▼" for row in rows))
    elif _OF_A_TOOL.match(heading):
        return None  # A tool's own box, in a frame that has yet to get its composer.
    is_question = heading.startswith("Answer Questions") or "switch questions" in hints
    is_question |= any(label.startswith("Enter a custom") for label in panel.labels)
    return (_question(panel, above) if is_question else _classified(panel, rows)), place


def _question(panel: Panel, above: list[str]) -> Panel:
    parts = [p for p in above if not (p.startswith("Answer Questions") or _TABS.fullmatch(p))]
    title = " ".join("".join(parts[:1]).replace(_ANY_NUMBER, "").split())
    panel = replace(panel, kind=DialogKind.QUESTION, title=title, body="")
    if title.startswith("Review your answers"):
        return replace(panel, options=(Option(SUBMIT),), selected=0)
    typed = next((part[2:] for part in parts[1:] if part.startswith("> ")), None)
    if typed is not None and not panel.options:  # It takes only words.
        return replace(panel, options=(Option(" ".join(typed.split())),), selected=0)
    return panel


def _classified(panel: Panel, rows: list[Row]) -> Panel:
    labels = panel.labels
    if any(label.startswith("Trust folder") for label in labels):
        return replace(panel, kind=DialogKind.TRUST)
    if "Trust this folder" in " ".join(labels):  # A person has opened it, with /permissions.
        return replace(panel, kind=DialogKind.PICKER)
    if any(label.startswith(("Allow once", "No, suggest")) for label in labels):
        # Both numbers fall as finished calls leave the screen.
        title = _COUNT.sub(lambda n: f" ({int(n[2]) - int(n[1])} more)", panel.title)
        title = " ".join(title.removeprefix("? ").removesuffix(" (0 more)").split())
        return replace(panel, kind=DialogKind.PERMISSION, title=title)
    if any(pattern(r"Yes, (automatically|manually) accept").match(label) for label in labels):
        return replace(panel, kind=DialogKind.PLAN, is_about_more=True)
    if pattern(r"(?i)esc\S* (to )?(close|exit|cancel)").search(
        " ".join(" ".join(paragraphs(rows)).split())
    ):
        return replace(panel, kind=DialogKind.PICKER)
    asks_to_go_on = any(pattern(r"Yes\b|Keep |Stop$|Switch to").match(label) for label in labels)
    return replace(panel, kind=DialogKind.CONFIRM) if asks_to_go_on else panel


def _session_browser(screen: Screen) -> tuple[Panel, range] | None:
    rows = screen.rows
    for y in reversed(range(len(rows))):
        if rows[y].text.startswith(" Chat Sessions ("):
            return Panel(DialogKind.PICKER, "Chat Sessions", is_a_view=True), range(y, y + 1)
        if rows[y].text[:1].strip() or rows[y][0].style.bg is not None:
            break
    return None

"""Reads what surrounds Claude's composer: whose it is, a running turn, its queue and the mode.

Each function returns the row that shows the thing, or None.
"""

from termdrive.recognizers.claude.composer import Box
from termdrive.recognizers.patterns import Pattern, pattern
from termdrive.recognizers.screen import Row, Screen

_SPINNER = pattern(r"[·✢✳✶✻✽*] (\S[^·]*…|.* · [Rr]etrying in )")
_RETRY = pattern(r" · [Rr]etrying in ")
_INTERRUPT_HINT = pattern(r"(^\s+|· )esc to inter")
_QUEUE_NOTE = pattern(r"\s+(⎿\s+Queued\b|(⎿\s+)?\S+( \S+)? to send now$)")
_MARKER = pattern(r"\s+(?:-- [A-Z ]+ --\s+)?(?:⏵⏵|⏸)\ufe0e? ([a-z' ]+)")
_MARKER_REPLACED = pattern(r"\s+(❯ )?[/!+]|.*\bagain to\b|\s+Pasting")
_AWAY_FROM_MAIN = pattern(r"\s*(❯ )?◯ main(\s|$)|.*(^\s+|· )esc to stop")
_TAKES_KEYS = pattern(r"\s+(search prompts|no matching)\b|.*· [Ee]nter to view tasks")
_WILL_CONTINUE = pattern(r".*\b[Cc]ontinuing (automatically|shortly)")
_MODES = {
    "manual": "default",
    "accept": "acceptEdits",
    "plan": "plan",
    "auto": "auto",
    "don't": "dontAsk",
    "bypass": "bypassPermissions",
}


def find_subagent_view(screen: Screen, box: Box) -> int | None:
    """Its label looks like a session's name, and a small window leaves only one of its signs."""
    first = screen.rows[box.rows.start]
    if first.text[2:].startswith("Message @") and (first[3].style.faint or not box.coloured):
        return box.rows.start
    labelled = box.top_rule < 0 or screen.rows[box.top_rule].text.strip("─")
    return _in_footer(screen, box, _AWAY_FROM_MAIN) if labelled else None


def find_footer_focus(screen: Screen, box: Box) -> int | None:
    """The keys go to the history search or to a selected badge, below a composer with no caret."""
    if (y := _in_footer(screen, box, _TAKES_KEYS)) is not None:
        return y
    has_caret = [y for y, row in enumerate(screen.rows) if y >= box.rows.start and _is_marked(row)]
    is_below = has_caret and has_caret[0] >= box.footer and screen.cursor.y not in box.rows
    return has_caret[0] if is_below else None


def _is_marked(row: Row) -> bool:
    return any(cell.style.inverse for cell in row.cells)


def find_continuation(screen: Screen, box: Box) -> int | None:
    return _in_footer(screen, box, _WILL_CONTINUE)


def _in_footer(screen: Screen, box: Box, wanted: Pattern) -> int | None:
    footer = range(box.footer, len(screen.rows))
    return next((y for y in footer if wanted.match(screen.rows[y].text)), None)


def find_turn(screen: Screen, box: Box) -> int | None:
    sign = screen.rows[box.rows.start][0]
    if box.coloured and sign.data in ("❯", ">"):
        # While text streams below a draft, the greyed sign is all that there is to see.
        return box.rows.start if sign.style.faint else None
    for y in range(box.footer, len(screen.rows)):
        if _INTERRUPT_HINT.search(screen.rows[y].text):
            return y
    return find_spinner(screen, box)


def read_retry(screen: Screen, box: Box) -> str | None:
    y = find_spinner(screen, box)
    return screen.rows[y].text[2:] if y is not None and _RETRY.search(screen.rows[y].text) else None


def find_spinner(screen: Screen, box: Box) -> int | None:
    for y in reversed(range(box.top_rule)):
        text = screen.rows[y].text
        if text[:1].strip() and not text.startswith("❯"):
            return y if _SPINNER.match(text) else None
    return None


def find_queue(screen: Screen, box: Box) -> int | None:
    first = screen.rows[box.rows.start]
    if first.text[2:].startswith("Press up to edit q") and (
        first[3].style.faint or not box.coloured
    ):
        return box.rows.start
    note, spinner = None, find_spinner(screen, box)
    for y in reversed(range(box.top_rule)):
        row = screen.rows[y]
        if _QUEUE_NOTE.match(row.text) and (row.lead.faint or not box.coloured):
            note = y
        elif row.text.startswith("  ❯ ") and (row.lead.bg is not None or y > (spinner or y)):
            return y  # Indented like the model's text, which has no background and is higher up.
        elif row.text.startswith("❯"):
            return note
        elif row.text.startswith(("●", "⏺")):
            break
    return None


def find_mode(screen: Screen, box: Box) -> tuple[str | None, int | None]:
    footer = range(box.footer, len(screen.rows))
    # From the bottom, because a custom status line sits above the marker.
    for y in reversed(footer):
        if marker := _MARKER.match(screen.rows[y].text):
            words = marker[1].split()
            return (_MODES.get(words[0]) if words else None), y
    if not footer or any(_MARKER_REPLACED.match(screen.rows[y].text) for y in footer):
        return None, None
    return "default", None

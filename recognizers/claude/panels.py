"""Finds Claude's dialogs and pickers, and names their kind.

Each finder returns the panel and its rows, or None and no rows.
"""

from collections.abc import Sequence
from itertools import pairwise

from termdrive.recognizers.claude.activity import find_spinner
from termdrive.recognizers.claude.composer import Box, is_rule
from termdrive.recognizers.claude.options import Choices, read_choices
from termdrive.recognizers.patterns import pattern
from termdrive.recognizers.reading import DialogKind, Option, Panel
from termdrive.recognizers.screen import Row, Screen

_Found = tuple[Panel | None, range]
_NOTHING: _Found = (None, range(0))

_KEY_HINT = pattern(r"(?i)\b(enter|esc|tab|space|ctrl[+-]\w|s) to \w|[↑←]")
_WAITS_FOR_COMPOSER = pattern(r"\s+(Send or clear your|You can answer in)")
_BELOW_A_DIVIDER = pattern(r"\s*(❯ )?(\d+\. |Chat about this)")
_QUESTION_TABS = pattern(r"\s*(Ask( ·|  )|(←\s+)?[☐☒] )")
_PICKER_TITLE = pattern(r"(?i)(select|choose|search|resume session|rewind|effort|theme)\b")
_PICKER_KEYS = pattern(r"to set as default|s to use this")
_PLAN_TITLE = pattern(r"Ready to code\?|Exit plan mode\?")
_ASKS_PERMISSION = pattern(r"Do you want to|Would you like to|Allow |Enter plan mode\?")
_FOCUSED_TASK = pattern(r"\s*❯ [●◯⏺]")
_TRANSCRIPT_VIEW = pattern(r"\s*(.* · )?Showing detailed transcript")
_AGENTS_VIEW = pattern(r"  (enter to (create|return|open)|space to reply)\b")
_FORM_TITLE = pattern(r"MCP server .* (requests|wants)")
_TRUST_TITLE = pattern(r"Do you trust|Adding (a )?new director|Allow external|.*MCP servers? found")
_KEY_AS_OPTION = pattern(r"(?i)(?:enter|shift\+tab) to ((?:stay|leave)\b.*)")
_SLIDER_MARK = "▲"
_FEWEST_ROWS = 10


def panel_alone(screen: Screen) -> _Found:
    """A panel that has taken the composer's place."""
    rows = screen.rows
    filled = [y for y, row in enumerate(rows) if row.text]
    if not filled:
        return _NOTHING
    stop = filled[-1] + 1
    if screen.cursor.visible and screen.cursor.y >= stop - 1 and not rows[stop - 1].indent:
        return _NOTHING  # A shell's prompt, below whatever Claude left behind.
    if is_rule(rows[stop - 1], screen.columns) and rows[stop - 1].text.strip("─▔"):
        stop -= 1  # A named session keeps the top rule of its composer below a dialog.
    top = _top_rule(screen, stop)
    if top is not None and top > 0 and rows[top - 1].text[1:2] == "\xa0":
        return _NOTHING  # The lower rule of a dead composer.
    if top is not None and top + 1 < stop and _AGENTS_VIEW.match(rows[top + 1].text):
        return Panel(DialogKind.OTHER, "The agents view", is_a_view=True), range(top + 1, stop)
    place = range(0 if top is None else top + 1, stop)
    panel = _read(rows[place.start : stop], screen.columns, framed=top is not None)
    if len(rows) < _FEWEST_ROWS and not (panel.hints or len(panel.options) > 1):
        return _NOTHING  # A composer that does not fit.
    # With its rule out of sight, only a focus or a line of keys makes it a panel.
    if top is None and not panel.hints and panel.selected is None:
        return _NOTHING
    return panel, place


def panel_above(screen: Screen, box: Box) -> _Found:
    """A panel above the composer, which keeps the keys until it is empty."""
    # Some versions leave the spinner and the composer in place below a live dialog.
    rows, stop = screen.rows, find_spinner(screen, box) or max(box.top_rule, 0)
    top = _top_rule(screen, stop)
    place = range(0 if top is None else top + 1, stop)
    inside = [rows[y] for y in place]
    outdented = (row for row in inside if row.text[:1].strip() and row.text[0] not in "╌─")
    if next(outdented, None):
        return _NOTHING  # The transcript goes on below that rule.
    waits = any(_WAITS_FOR_COMPOSER.match(row.text) and row.lead.faint for row in inside)
    if top is None and not waits:
        return _NOTHING
    panel = _read(inside, screen.columns, framed=top is not None)
    return (panel, place) if waits or panel.options or panel.hints else _NOTHING


def panel_below(screen: Screen, box: Box) -> _Found:
    """The list of background tasks, which is passive until it has a pointer."""
    for y in range(box.footer, len(screen.rows)):
        if _FOCUSED_TASK.match(screen.rows[y].text):
            return Panel(DialogKind.PICKER, "Background tasks", is_a_view=True), range(y, y + 1)
    return _NOTHING


def _top_rule(screen: Screen, stop: int) -> int | None:
    rows = screen.rows
    for y in reversed(range(stop)):
        divides_a_list = y + 1 < stop and _BELOW_A_DIVIDER.match(rows[y + 1].text)
        if is_rule(rows[y], screen.columns) and not divides_a_list:
            return y
    return None


def _read(rows: Sequence[Row], columns: int, framed: bool) -> Panel:
    heading = _heading(rows, framed)
    if heading is not None and rows[heading].text.lstrip().startswith("Planning:"):
        # In plan mode, the plan's path stands above a question.
        heading = next((y for y, r in enumerate(rows) if _QUESTION_TABS.match(r.text)), heading)
    title = "" if heading is None else rows[heading].text.strip()
    asks = bool(_QUESTION_TABS.match(title))
    described = asks or bool(_PICKER_TITLE.match(title) or _PLAN_TITLE.match(title))
    choices = _slider(rows) or read_choices(rows, columns, described)
    start = 0 if heading is None else heading + 1
    above = rows[start : choices.rows.start] if choices.options else rows[start:]
    body = "\n".join(row.text.strip() for row in above if row.text.strip(" ╌─"))
    below = rows[choices.rows.stop :] if choices.options else [r for r in rows if r.text][-3:]
    first_hint = next((y for y, row in enumerate(below) if _KEY_HINT.search(row.text)), len(below))
    hints = " ".join(" ".join(row.text for row in below[first_hint:]).split())
    if hints.startswith("Press Enter to continue") and choices.selected is None:
        return Panel(DialogKind.CONFIRM, title, body, (Option("Continue"),), 0, hints)
    if any(_TRANSCRIPT_VIEW.match(row.text) for row in rows[-3:]):
        return Panel(DialogKind.OTHER, "The detailed transcript", hints=hints, is_a_view=True)
    if _FORM_TITLE.match(title):  # Its rows are fields, and no choices.
        return Panel(DialogKind.QUESTION, title, body, hints=hints)
    if not choices.options and (keyed := _keys_as_options(hints)):
        return Panel(
            DialogKind.CONFIRM, title, body.rpartition("\nenter to")[0], keyed, None, hints
        )
    kind = DialogKind.QUESTION if asks else _kind(title, body, hints, choices)
    if kind in (DialogKind.QUESTION, DialogKind.PLAN) and not described:
        choices = read_choices(rows, columns, described=True)
    if asks:
        title, body = " ".join(body.split()), title
    return Panel(kind, title, body, choices.options, choices.selected, hints, choices.on_button)


def _keys_as_options(hints: str) -> tuple[Option, ...]:
    """A notice whose only choices are in its line of keys."""
    found = filter(None, (_KEY_AS_OPTION.match(hint.strip()) for hint in hints.split("·")))
    return tuple(Option(key[1].capitalize()) for key in found)


def _heading(rows: Sequence[Row], framed: bool) -> int | None:
    filled = [y for y, row in enumerate(rows) if row.text]
    if not framed:  # The first-run screens have a drawing above their heading.
        worded = [y for y in filled if rows[y].text.strip()[:1].isalpha()]
        titled = (y for y in worded if _PICKER_TITLE.match(rows[y].text.strip()))
        filled = [*titled, *(y for y in worded if rows[y].lead.bold), *worded]
    return filled[0] if filled else None


def _kind(title: str, body: str, hints: str, choices: Choices) -> DialogKind:
    labels = [option.label for option in choices.options]

    def offers(*starts: str) -> bool:
        return any(label.startswith(starts) for label in labels)

    if _PICKER_TITLE.match(title):
        return DialogKind.PICKER
    if offers("Type something", "Chat about this", "Submit answers"):
        return DialogKind.QUESTION
    if _PLAN_TITLE.match(title) or offers("Yes, manually approve"):
        return DialogKind.PLAN
    if offers("Yes, I trust this", "Use this MCP server") or _TRUST_TITLE.match(title):
        return DialogKind.TRUST
    if offers("Resume from summary"):
        return DialogKind.RESUME
    if offers("Stop and wait for limit"):
        return DialogKind.LIMIT
    if not offers("Yes"):  # A picker's title may be out of sight.
        picks = any(option.current for option in choices.options) or _PICKER_KEYS.search(hints)
        return DialogKind.PICKER if picks else DialogKind.OTHER
    # Where auto mode could not judge a tool, No comes first.
    as_for_a_tool = labels[0].startswith("Yes") or "to amend" in hints or labels == ["No", "Yes"]
    if as_for_a_tool and _ASKS_PERMISSION.search(f"{title} {body}") and "API key" not in title:
        return DialogKind.PERMISSION
    return DialogKind.CONFIRM if offers("No") else DialogKind.OTHER


def _slider(rows: Sequence[Row]) -> Choices | None:
    """The effort scale: a mark on a line, with the levels written below it."""
    for y, (scale, levels) in enumerate(pairwise(rows)):
        line = pattern(f"─*{_SLIDER_MARK}[─┆]*").search(scale.text)
        if not line or len(line[0]) < 8:
            continue
        words = [w for w in pattern(r"[a-z]+").finditer(levels.text) if w.start() <= line.end()]
        mark = scale.text.index(_SLIDER_MARK)
        distances = [abs((word.start() + word.end()) / 2 - mark) for word in words]
        if distances:
            options = tuple(Option(word[0]) for word in words)
            return Choices(options, distances.index(min(distances)), range(y, y + 2))
    return None

"""Reads Copilot CLI's screens.

Its timeline is indented, so a rule, a box or a prompt sign in column 0 is its own.
"""

from termdrive.recognizers.copilot.panels import find_panel
from termdrive.recognizers.menus import is_rule
from termdrive.recognizers.patterns import pattern
from termdrive.recognizers.reading import DialogKind, Draft, Empty, Panel, Reading
from termdrive.recognizers.screen import Row, Screen

_MARGIN = 2
_FOOTER_ROWS = 5
_MOST_COMPLETIONS = 12
_COMPLETION = pattern(r"[┃ ] +❯ [/@#]")
_OFFERED = pattern(r"/\S*( +[\[<].*)?")
_SIDEBAR = pattern(r"│─{10,}$")
_AT_WORK = pattern(
    r"esc (interrupt|edit prompt|cancel)|[●◉◎○] (?!Waiting for background|Loading)\w"
)
_MODE = pattern(r"(?:^|· )(Interactive|Plan|Autopilot) · (\w+)")
_QUEUED = pattern(r"Queued \(\d+\)| {3}└ \[pending\b")


def read(screen: Screen) -> Reading:
    whole, screen = screen, _without_sidebar(screen)
    rows = screen.rows
    if (box := _find_box(screen)) is None:
        panel, place = find_panel(screen) or (None, ())
        return Reading(dialog=panel, evidence=tuple((y, "dialog") for y in place))
    if box.start > 1 and is_rule(rows[box.start - 2], screen.columns - 1):
        # The same field takes the words of an answer, below the rule that closes its question.
        above = Screen(rows[: box.start - 1], screen.columns, screen.cursor)
        panel, place = find_panel(above) or (Panel(DialogKind.OTHER), ())
        return Reading(dialog=panel, evidence=tuple((y, "dialog") for y in (*place, *box)))
    footer = " ".join(" ".join(row.text for row in rows[box.stop + 1 :]).split())
    if screen is not whole and not (screen.cursor.visible or "use sidebar" in footer):
        return Reading()  # The sidebar has the keys.
    generating = bool(_AT_WORK.search(footer))
    queue = next((y for y in range(box.start) if _QUEUED.match(rows[y].text)), None)
    queue = queue if generating else None
    notes = [*((y, "composer") for y in box), *([] if queue is None else [(queue, "queued")])]
    notes += [(box.stop + 1, "generating")] * generating
    return Reading(
        _read_composer(screen, box),
        generating=generating,
        queued=queue is not None,
        mode=_mode_in(footer),
        evidence=tuple(notes),
    )


def _without_sidebar(screen: Screen) -> Screen:
    edge = next((row for row in reversed(screen.rows) if _SIDEBAR.search(row.text)), None)
    if edge is None or len(edge.cells) < screen.columns:
        return screen
    left = max(x for x, cell in enumerate(edge.cells) if cell.data == "│") + 1
    rows = tuple(Row(row.cells[left:]) for row in screen.rows)
    return Screen(rows, screen.columns - left, screen.cursor._replace(x=screen.cursor.x - left))


def _find_box(screen: Screen) -> range | None:
    rows, full = screen.rows, screen.columns - 1
    edges = [y for y in reversed(range(len(rows))) if rows[y].text[:1].strip()]
    if edges and edges[0] == len(rows) - 1 - (not rows[-1].text) and rows[edges[0]].text[0] == "❯":
        return None  # Its help has pushed the lower rule off the screen.
    bottom = next(iter(edges), 0)
    if not rows or not is_rule(rows[bottom], full) or len(rows) - bottom > _FOOTER_ROWS + 1:
        return None
    top = next((y for y in edges[1:] if is_rule(rows[y], full)), None)
    if top is None or top + 1 == bottom:
        return None
    has_sign = rows[top + 1][0].data in ("❯", "!") and rows[top + 1][1].data == " "
    has_scrolled = rows[top + 1].indent >= _MARGIN and screen.cursor.visible
    is_elsewhere = screen.cursor.visible and not top < screen.cursor.y < bottom
    return range(top + 1, bottom) if (has_sign or has_scrolled) and not is_elsewhere else None


def _read_composer(screen: Screen, box: range) -> Empty | Draft:
    first, (x, y, visible) = screen.rows[box.start], screen.cursor
    text = "\n".join(screen.rows[n].between(_MARGIN).rstrip(" ┃") for n in box)
    at_home = (x, y) == (_MARGIN, box.start) or not visible
    is_blank = at_home and len(box) == 1 and (not text or first[_MARGIN].style.faint)
    if first[0].data == "!":
        is_blank |= at_home and text == "Execute shell command"
        return Draft.of_shell("" if is_blank else text)
    above = screen.rows[max(box.start - _MOST_COMPLETIONS, 0) : box.start]
    is_completing = any(_COMPLETION.match(row.text) for row in above)
    # The rest of a command, or its parameters, follow the cursor with no style of their own.
    if visible and len(box) == 1 and _OFFERED.fullmatch(text):
        return Draft(first.between(_MARGIN, x).rstrip() or text, is_completing=is_completing)
    if is_completing and not is_blank:
        return Draft(text, is_completing=True)
    may_scroll = len(box) >= len(screen.rows) // 3 or first[0].data == " "
    return Empty() if is_blank else Draft(text, may_scroll)


def _mode_in(footer: str) -> str | None:
    if (shown := _MODE.search(footer)) is None:
        return None
    if shown[1] != "Interactive":
        return shown[1].lower()
    return {"Manual": "default", "Allow": "bypassPermissions", "Assisted": "auto"}.get(shown[2])

"""Values as styled text. Whatever an agent or a person wrote is inert, and never read as markup."""

import os
import time

from rich.color import Color
from rich.style import Style
from rich.text import Text

from termdrive import Dialog, Entry, Frame, Receipt, State, Status, glance
from termdrive.values import Json

# The signs tell the states apart where there is no colour.
_SIGNS = {
    State.NEEDS_INPUT: "?",
    State.BUSY: "●",
    State.STARTING: "…",
    State.IDLE: "✓",
    State.EXITED: "·",
}
_ROLES = {"user": ("❯", "bold"), "assistant": ("●", ""), "tool": ("⚙", "cyan")}
_OF_A_PATCH = {"+": "green", "-": "red", "@": "cyan"}
_OUTPUT_LINES = 4
_MOST_DIFF_LINES = 3000


def plain(text: str, style: str = "") -> Text:
    return Text(glance.visible(text).expandtabs(4), style)


def _line(text: str, style: str = "") -> Text:
    return plain(" ".join(text.split()), style)


def _spread(left: Text, right: Text, width: int) -> Text:
    left.truncate(max(width - right.cell_len - bool(right), 1), overflow="ellipsis", pad=True)
    return Text.assemble(left, " " * bool(right), right)


def state_of(status: Status) -> Text:
    words = glance.note_on(status) or status.state
    return Text(words.replace("_", " "), glance.colour_of(status))


def row(status: Status, width: int, is_selected: bool) -> Text:
    is_stuck = glance.colour_of(status) == "red"
    sign = Text("!" if is_stuck else _SIGNS[status.state], glance.colour_of(status))
    held = f" +{len(status.pending)}" if status.pending else ""
    name = Text.assemble(sign, " ", (status.name, "bold"), (f" {status.agent}", "dim"))
    place = " · ".join(filter(None, [os.path.basename(glance.home_of(status)), status.branch]))
    asked = status.dialog and ((status.dialog.input or {}).get("command") or status.dialog.title)
    last = str(asked or status.error or status.last_line or status.title or "")[:400]
    lines = [
        (name, Text.assemble(state_of(status), (held, "yellow"))),
        (Text("  ") + _line(place, "dim"), Text(glance.age(status), "dim")),
        (Text("  ") + _line(last), Text(f" {glance.tokens(status.usage)} tok", "dim")),
    ]
    gutter = Text("▌" if is_selected else " ", "blue")
    return Text("\n").join(Text.assemble(gutter, _spread(*line, width - 1)) for line in lines)


def facts(status: Status) -> Text:
    """What stands above a session's screen."""
    settings = [status.title, glance.folder(status, 40), status.model, status.effort, status.mode]
    lines = [_line(" · ".join(filter(None, settings)), "dim")]
    if status.dialog and not status.dialog.overlay:
        lines.append(_line(f"? {glance.excerpt(status.dialog.title, 200)}", "bold yellow"))
    if blocked := status.blocked:
        until = time.strftime(" until %H:%M", time.localtime(blocked.until)) * bool(blocked.until)
        lines.append(_line(f"! {blocked.reason.replace('_', ' ')}{until}: {blocked.detail}", "red"))
    if status.error:
        lines.append(_line(f"! {glance.without_commands(status.error)}"[:400], "red"))
    if status.background:
        titles = ", ".join(work.title for work in status.background)
        lines.append(_line(f"In the background: {titles}"[:200], "cyan"))
    if status.pending:
        first = why_pending(status.pending[0])
        lines.append(_line(f"{len(status.pending)} pending: {first}", "yellow"))
    return Text("\n").join(line for line in lines if line)


def why_pending(message: Receipt) -> str:
    return message.reason.in_plain_words if message.reason else f"{message.state} in the agent"


def screen(frame: Frame) -> Text:
    rows = (
        Text.assemble(*((glance.inert(text), _style(style)) for text, style in runs))
        for runs in frame.rows
    )
    return Text("\n", no_wrap=True).join(rows)


def _style(style: Json) -> Style:
    def colour(value: int | list[int] | None) -> Color | None:
        if isinstance(value, int):
            return Color.from_ansi(value)
        return Color.from_rgb(*value) if value else None

    flags = {key: style.get(key) for key in ("bold", "dim", "italic", "underline", "strike")}
    return Style(
        color=colour(style.get("fg")),
        bgcolor=colour(style.get("bg")),
        reverse=style.get("inverse"),
        **flags,
    )


def entry(entry: Entry) -> Text:
    if entry.role not in _ROLES:
        return plain(f"— {entry.text}", "dim")
    sign, style = _ROLES[entry.role]
    text = plain(f"{sign} {entry.text}", "red" if entry.failed else style)
    output = (entry.output or "").splitlines()
    more = [f"… {len(output) - _OUTPUT_LINES} more lines"] if output[_OUTPUT_LINES:] else []
    for line in output[:_OUTPUT_LINES] + more:
        text.append(plain(f"\n  │ {line[:300]}", "not bold default dim"))
    if entry.historical:
        text.stylize("dim strike")
    return text


def diff(changes: list[Json]) -> Text:
    lines = [
        Text.assemble(
            _line(change["file"], "bold"),
            (f" +{change['additions']}", "green"),
            (f" -{change['deletions']}", "red"),
        )
        for change in changes[:_MOST_DIFF_LINES]
    ]
    for change in changes:
        if (room := _MOST_DIFF_LINES - len(lines)) < 0:
            break
        lines += [Text(), _line(f"{change['file']} ({change['status']})", "bold underline")]
        _, start, hunks = change["patch"].partition("\n@@")
        shown = f"@@{hunks}".split("\n", room + 1)[:-1] if start else ["No lines to show."]
        lines += [patch_line(line[:1000]) for line in shown]
    if len(lines) > _MOST_DIFF_LINES:
        lines.append(Text("… `termdrive diff` prints the rest.", "dim"))
    return Text("\n", no_wrap=True).join(lines or [Text("Nothing has changed.", "dim")])


def patch_line(line: str) -> Text:
    return plain(line.removesuffix("\r"), _OF_A_PATCH.get(line[:1], ""))


def body(dialog: Dialog) -> Text:
    if "old_string" in (dialog.input or {}):
        return Text("\n").join(map(patch_line, dialog.body.split("\n")))
    return plain(dialog.body)

"""Commands that show a session."""

import textwrap
import time
from typing import Annotated

import typer

import termdrive
from termdrive import Entry, State, Status
from termdrive.cli.attaching import take_leave
from termdrive.cli.options import AsJson, Here
from termdrive.cli.output import excerpt, inert, print_json, report, report_status

_WATCH_SECONDS = 0.5
_OUTPUT_LINES = 5
_SIGNS = {"user": "❯", "assistant": "●", "tool": "⚙", "notice": "—"}


def status_(name: Here = None, as_json: AsJson = False) -> None:
    """Show a session's state, draft, dialog and pending messages.

    Example: termdrive status api --json"""
    report_status(termdrive.connect(name).status(), as_json)


def ls_(
    watch: Annotated[bool, typer.Option("--watch", help="Keep the table up to date.")] = False,
    all: Annotated[bool, typer.Option("--all", "-a", help="Finished unnamed ones too.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the sessions, with those that need input first.

    Example: termdrive ls --watch"""

    def listed() -> list[Status]:
        return [status for status in termdrive.ls() if all or not status.finished]

    if not watch:
        statuses = listed()
        return report(statuses, as_json, _table(statuses))
    from rich.live import Live
    from rich.text import Text

    last = None
    with Live(auto_refresh=False, redirect_stdout=False) as live:
        while True:
            if (statuses := listed()) != last and as_json:
                print_json(statuses)
            elif statuses != last:
                live.update(Text(inert(_table(statuses)), no_wrap=True), refresh=True)
            last = statuses
            time.sleep(_WATCH_SECONDS)


def _table(statuses: list[Status]) -> str:
    if not statuses:
        return "No sessions; start one with `termdrive claude`."
    rows = [("NAME", "AGENT", "HOST", "STATE", "PENDING", "TITLE")]
    for s in sorted(statuses, key=lambda status: status.state is not State.NEEDS_INPUT):
        state = f"{s.state} ({note})" if (note := _note_on(s)) else s.state
        first = s.pending[0] if s.pending else None
        pending = f"{len(s.pending)} ({first.reason or first.state})" if first else ""
        rows.append((s.name, s.agent, s.host, state, pending, excerpt(s.title or "")))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _note_on(status: Status) -> str | None:
    if status.dialog and not status.dialog.overlay:
        return status.dialog.kind
    if status.blocked:
        return status.blocked.reason
    if status.error:
        return "error"
    return "failed" if status.last_outcome == "failed" and status.state is not State.BUSY else None


def screen_(name: Here = None, as_json: AsJson = False) -> None:
    """Print the agent's screen as it is now.

    Example: termdrive screen api"""
    screen = termdrive.connect(name).screen()
    report({"screen": screen}, as_json, screen)


def transcript_(
    name: Here = None,
    limit: Annotated[int | None, typer.Option(help="Only the last so many entries.")] = None,
    before: Annotated[str | None, typer.Option(help="Only those before this id.")] = None,
    as_json: AsJson = False,
) -> None:
    """Print the conversation: every prompt, reply and tool call.

    Example: termdrive transcript api --limit 20"""
    entries = termdrive.connect(name).transcript(limit, before)
    report(entries, as_json, "" if as_json else "\n\n".join(map(_describe, entries)))


def _describe(entry: Entry) -> str:
    marks = [mark for mark in ("inherited", "historical", "failed") if getattr(entry, mark)]
    heading = " ".join([f"{_SIGNS[entry.role]} {entry.role}", *marks, f"[{entry.id}]"])
    output = (entry.output or "").splitlines()
    more = [f"… {len(output) - _OUTPUT_LINES} more lines"] if output[_OUTPUT_LINES:] else []
    lines = [entry.text, *(f"│ {line}" for line in output[:_OUTPUT_LINES] + more)]
    if entry.role == "notice":
        return f"— {entry.text}"
    return f"{heading}\n" + textwrap.indent("\n".join(lines), "  ")


def events_(
    name: Here = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on until it exits.")] = False,
    after: Annotated[int, typer.Option(min=0, help="Only those with a higher seq.")] = 0,
    as_json: AsJson = True,
) -> None:
    """Print what happened, as numbered JSON lines.

    Example: termdrive events api --follow --after 120"""
    for event in termdrive.connect(name).events(after, follow):
        print_json(event)


def diff_(name: Here = None, as_json: AsJson = False) -> None:
    """Print the changes that the agent made to files.

    Example: termdrive diff api"""
    changes = termdrive.connect(name).diff()
    report(changes, as_json, "\n".join(change["patch"] for change in changes))


def attach_(name: Here = None) -> None:
    """Work in the agent's own terminal UI, which reopens if it has exited. Ctrl+\\ leaves it.

    Example: termdrive attach api"""
    session = termdrive.connect(name)
    raise typer.Exit(take_leave(session.attach(), session.status()))


def detach_(name: Here = None, as_json: AsJson = False) -> None:
    """Detach the viewers, and close the TUI where the agent lives on without it.

    Example: termdrive detach api"""
    report_status(termdrive.connect(name).detach(), as_json)

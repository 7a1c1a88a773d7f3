"""Commands that show a session."""

import sys
import textwrap
from collections.abc import Iterable
from typing import Annotated

import typer

import termdrive
from termdrive import Entry, Status
from termdrive.cli.attaching import take_leave
from termdrive.cli.options import AsJson, Here
from termdrive.cli.output import print_json, report, report_status, say

_AGEING_SECONDS = 20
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
    from termdrive.cli.listing import table

    def listed(statuses: Iterable[Status]) -> list[Status]:
        return [status for status in statuses if all or not status.finished]

    if not watch:
        statuses = listed(termdrive.ls())
        return print_json(statuses) if as_json else print(table(statuses))
    from rich.live import Live
    from rich.text import Text

    with termdrive.watch() as watching, Live(auto_refresh=False, redirect_stdout=False) as live:
        last = None
        while True:
            watching.changes(_AGEING_SECONDS)
            statuses = sorted(listed(watching.statuses.values()), key=lambda s: s.created_at)
            if not as_json:
                live.update(Text.from_ansi(table(statuses), no_wrap=True), refresh=True)
            elif statuses != last:
                print_json(last := statuses)


def ui_() -> None:
    """Watch and steer all sessions in a full-screen dashboard. q leaves it.

    Example: termdrive ui"""
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise termdrive.TermdriveError("ui needs a terminal; `termdrive ls` does not.")
    from termdrive.dashboard.app import Dashboard

    dashboard = Dashboard()
    dashboard.run()
    raise typer.Exit(dashboard.return_code or 0)


def screen_(name: Here = None, as_json: AsJson = False) -> None:
    """Print the agent's screen as it is now.

    Example: termdrive screen api"""
    screen = termdrive.connect(name).screen()
    report({"screen": screen}, as_json, screen)


def transcript_(
    name: Here = None,
    limit: Annotated[int | None, typer.Option(help="Only the last so many entries.")] = None,
    before: Annotated[str | None, typer.Option(help="Only those before this id.")] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on until it exits.")] = False,
    as_json: AsJson = False,
) -> None:
    """Print the conversation: every prompt, reply and tool call.

    Example: termdrive transcript api --limit 20"""
    if follow and before:
        raise termdrive.UsageError("--follow goes on from the end; leave out --before.")
    if follow:
        return _follow(termdrive.connect(name).follow(limit), as_json)
    entries = termdrive.connect(name).transcript(limit, before)
    report(entries, as_json, "" if as_json else "\n\n".join(map(_describe, entries)))


def _follow(entries: Iterable[Entry], as_json: bool) -> None:
    """In words, an entry that has only grown is not told again from its start."""
    last, told = "", ""
    for entry in entries:
        if as_json:
            print_json(entry)
            continue
        words = _describe(entry)
        if entry.id == last and words.startswith(told):
            say(words.removeprefix(told).removeprefix("\n"))
        else:
            say(f"\n{words}" if last else words)
        last, told = entry.id, words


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
    all: Annotated[bool, typer.Option("--all", help="Of every session, new ones too.")] = False,
    after: Annotated[int, typer.Option(min=0, help="Only those with a higher seq.")] = 0,
    as_json: AsJson = True,
) -> None:
    """Print what happened, as numbered JSON lines.

    Example: termdrive events api --follow --after 120"""
    if all and (name or after):
        raise termdrive.UsageError("--all takes no name and no --after; each session has its own.")
    for event in termdrive.events(follow) if all else termdrive.connect(name).events(after, follow):
        print_json(event)


def diff_(name: Here = None, as_json: AsJson = False) -> None:
    """Print what has changed in its repository since the session began, new files too.

    Example: termdrive diff api"""
    changes = termdrive.connect(name).diff()
    patch = "".join(change["patch"] for change in changes)
    if as_json or sys.stdout.isatty():
        return report(changes, as_json, patch.removesuffix("\n"))
    sys.stdout.buffer.write(patch.encode())  # As it is, so that `git apply` can take it.


def attach_(name: Here = None) -> None:
    """Work in the agent's own terminal UI, which reopens if it has exited. Ctrl+\\ leaves it.

    Example: termdrive attach api"""
    session = termdrive.connect(name)
    raise typer.Exit(take_leave(session.attach(), session.status()))


def detach_(name: Here = None, as_json: AsJson = False) -> None:
    """Detach the viewers, and close the TUI where the agent lives on without it.

    Example: termdrive detach api"""
    report_status(termdrive.connect(name).detach(), as_json)

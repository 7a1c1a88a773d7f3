"""Arguments that several commands share."""

import sys
from typing import Annotated

import typer

import termdrive


def _session_names(incomplete: str) -> list[str]:
    return [status.name for status in termdrive.ls() if status.name.startswith(incomplete)]


Name = Annotated[str, typer.Argument(help="The session.", autocompletion=_session_names)]
Here = Annotated[
    str | None,
    typer.Argument(help="The session; this folder's by default.", autocompletion=_session_names),
]
Names = Annotated[
    list[str] | None, typer.Argument(help="The sessions.", autocompletion=_session_names)
]
AsJson = Annotated[bool, typer.Option("--json", help="Print only JSON.")]
Timeout = Annotated[float | None, typer.Option(min=0, help="Give up after this many seconds.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask for confirmation.")]


def connect_each(names: list[str]) -> list[termdrive.Session]:
    """Each once, however often it is named."""
    return list({session.name: session for session in map(termdrive.connect, names)}.values())


def confirm(question: str, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise termdrive.TermdriveError("Nothing was done; confirm with --yes.")
    if not typer.confirm(question, err=True):
        raise termdrive.TermdriveError("Nothing was done.")

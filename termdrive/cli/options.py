"""Arguments that several commands share."""

import sys
from typing import Annotated

import typer

import termdrive
from termdrive.spec import LARGEST_PROMPT


def _session_names(incomplete: str) -> list[str]:
    return [status.name for status in termdrive.ls() if status.name.startswith(incomplete)]


Name = Annotated[str, typer.Argument(help="The session.", autocompletion=_session_names)]
AsJson = Annotated[bool, typer.Option("--json", help="Print only JSON.")]
Text = Annotated[str, typer.Argument(help="The prompt, or - to read it from standard input.")]
Timeout = Annotated[float | None, typer.Option(min=0, help="Give up after this many seconds.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask for confirmation.")]


def prompt_text(text: str) -> str:
    if text != "-":
        return text
    data = sys.stdin.buffer.read(2 * LARGEST_PROMPT)
    # Bytes that are not UTF-8 survive as surrogates, which `send` refuses by name.
    decoded = data.decode(
        "utf-8-sig", "surrogateescape" if len(data) <= LARGEST_PROMPT else "replace"
    )
    return decoded.removesuffix("\n").removesuffix("\r")


def confirm(question: str, yes: bool) -> None:
    if yes:
        return
    if not sys.stdin.isatty():
        raise termdrive.TermdriveError("Nothing was done; confirm with --yes.")
    if not typer.confirm(question, err=True):
        raise termdrive.TermdriveError("Nothing was done.")

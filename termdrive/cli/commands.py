"""The table of commands, and the typer application that is built from it."""

import os
from importlib import import_module

import typer

from termdrive.cli import table
from termdrive.cli.help import Command, Group
from termdrive.errors import UsageError

_AFTER_DASHES = {
    "send": "a prompt that starts with a dash",
    "run": "the agent's own flags, or a prompt that starts with a dash",
    **dict.fromkeys(("start", "fork"), "the agent's own flags"),
}
_HELP = """Drive a coding agent's terminal UI while a person is typing in it.

Put `--ssh HOST` before a command to run it on another machine.

Example: termdrive run claude "Why does the build fail?" --trust accept"""


def build(only: str | None = None) -> typer.Typer:
    app = typer.Typer(
        cls=Group,
        help=_HELP,
        rich_markup_mode=None,
        add_completion=only is None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["--help", "-h"]},
    )
    app.callback()(lambda: None)
    # Only the command that was asked for is imported and built, which halves the start-up time.
    for module, names in table.COMMANDS.items():
        for name in names.split():
            if only in (None, name):
                function = getattr(import_module(f"termdrive.cli.{module}"), f"{name}_")
                app.command(name, cls=Command, hidden=name == "import")(function)
    for agent in table.agents() if only is None else ():
        app.command(agent, cls=Command)(import_module("termdrive.cli.launching").standing_in(agent))
    return app


def run(arguments: list[str]) -> int:
    first = arguments[0]
    known = table.is_a_command(first)
    app = build(first if known and "_TERMDRIVE_COMPLETE" not in os.environ else None)
    arguments = _with_a_branch(arguments) if first in ("start", "run", "fork") else arguments
    try:
        return int(app(arguments, prog_name="termdrive", standalone_mode=False) or 0)
    except typer.Abort:
        raise KeyboardInterrupt from None
    except Exception as error:
        if not hasattr(error, "format_message"):  # typer does not export its usage error.
            raise
        command = f"termdrive {first}" if known else "termdrive"
        mistake = error.format_message().rstrip(". ")
        if mistake.startswith("No such option") and first in _AFTER_DASHES:
            mistake += f"; put -- before {_AFTER_DASHES[first]}"
        raise UsageError(f"{mistake}; see `{command} --help`.") from None


def _with_a_branch(words: list[str]) -> list[str]:
    """typer has no option whose value may be left out, so a lone `--worktree` gets an empty one.
    A flag, a prompt of several words and the agent that is yet to be named are no branches."""
    ours = words[: words.index("--")] if "--" in words else words
    if "--worktree" not in ours:
        return words
    place = ours.index("--worktree")
    following = "".join(ours[place + 1 : place + 2])
    has_agent = (
        words[0] == "fork"
        or not table.is_an_agent(following)
        or any(map(table.is_an_agent, ours[1:place]))
    )
    if has_agent and len(following.split()) == 1 and not following.startswith("-"):
        return words
    return [*words[:place], "--worktree=", *words[place + 1 :]]

"""The `termdrive` command: a thin face over the Python API."""

import os
import signal
import sys
from importlib import import_module

import typer

from termdrive.cli.output import complain, print_json
from termdrive.errors import TermdriveError, UsageError

# Only the command that was asked for is imported and built, which halves the start-up time.
_COMMANDS = {
    "launching": "run start claude opencode codex adopt fork resume stop rm handoff import",
    "messages": "send wait cancel retry interrupt clear answer",
    "looking": "status ls screen transcript events diff attach detach",
    "controls": "set command compact models rollback",
    "tools": "demo doctor classify record install auth serve mcp",
}
_HELP = """Drive a coding agent's terminal UI while a person is typing in it.

Put `--ssh HOST` before a command to run it on another machine.

Example: termdrive run claude "Why does the build fail?" --trust accept"""
_INTERRUPTED = 130


def build(only: str | None = None) -> typer.Typer:
    app = typer.Typer(
        help=_HELP,
        rich_markup_mode=None,
        add_completion=only is None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["--help", "-h"]},
    )
    app.callback()(lambda: None)
    for module, names in _COMMANDS.items():
        for name in names.split():
            if only in (None, name):
                function = getattr(import_module(f"{__name__}.{module}"), f"{name}_")
                app.command(name, hidden=name == "import")(function)
    return app


def main() -> None:
    arguments = sys.argv[1:] or ["--help"]
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    # So that `run` cleans up after a CI job is cancelled, as it does after Ctrl+C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(_dispatch(arguments))
    except TermdriveError as error:
        if error.data and "--json" in arguments:
            print_json(error.data)
        complain(str(error))
        sys.exit(error.exit_code)
    except (KeyboardInterrupt, typer.Abort):
        sys.exit(_INTERRUPTED)
    except OSError as error:
        complain(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}.")
        sys.exit(1)


def _dispatch(arguments: list[str]) -> int:
    first = arguments[0]
    if first == "--version":
        from importlib.metadata import version

        print(f"termdrive {version('termdrive')}")
        return 0
    if first.partition("=")[0] == "--ssh":
        from termdrive.ssh import run_there

        host, *rest = [*first.split("=", 1)[1:], *arguments[1:]] or [""]
        return run_there(host, rest)
    known = first in " ".join(_COMMANDS.values()).split()
    app = build(first if known and "_TERMDRIVE_COMPLETE" not in os.environ else None)
    try:
        return int(app(arguments, prog_name="termdrive", standalone_mode=False) or 0)
    except Exception as error:
        if not hasattr(error, "format_message"):  # typer does not export its usage error.
            raise
        command = f"termdrive {first}" if known else "termdrive"
        raise UsageError(f"{error.format_message().rstrip('.')}; see `{command} --help`.") from None

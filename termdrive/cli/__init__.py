"""The `termdrive` command: a thin face over the Python API."""

import gc
import signal
import sys

from termdrive.cli import quick, table
from termdrive.cli.output import Signalled, complain, exit_code_of, print_json, words_for
from termdrive.errors import TermdriveError


def main() -> None:
    arguments = sys.argv[1:] or ["--help"]
    gc.freeze()  # Collecting our own modules at exit would be a tenth of a short command's time.
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    # So that `run` cleans up after a CI job is cancelled, as it does after Ctrl+C.
    signal.signal(signal.SIGTERM, _interrupt)
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
        signal.signal(signal.SIGHUP, _interrupt)
    try:
        sys.exit(_dispatch(arguments))
    except (TermdriveError, KeyboardInterrupt, OSError) as error:
        data = getattr(error, "data", None)
        if "--json" in arguments and arguments[0] == "run":
            from termdrive.cli.running import failed_result

            print_json(failed_result(data, error))
        elif "--json" in arguments and data:
            print_json(data)
        notes = getattr(error, "__notes__", [])
        for line in notes if isinstance(error, KeyboardInterrupt) else [words_for(error), *notes]:
            complain(line)
        sys.exit(exit_code_of(error))


def _interrupt(number: int, _: object) -> None:
    signal.signal(number, lambda *_: None)  # A second one must not break off the cleaning up.
    raise Signalled(number)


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
    if table.is_an_agent(first):
        from termdrive.cli.attaching import stand_in

        return stand_in(first, arguments[1:])
    if quick.attempt(arguments):
        return 0
    from termdrive.cli import commands

    return commands.run(arguments)

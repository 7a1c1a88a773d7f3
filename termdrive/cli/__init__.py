"""The `termdrive` command: a thin face over the Python API."""

import gc
import signal
import sys

from termdrive.cli import quick
from termdrive.cli.output import complain, print_json
from termdrive.errors import TermdriveError

_INTERRUPTED = 130


def main() -> None:
    arguments = sys.argv[1:] or ["--help"]
    gc.freeze()  # Collecting our own modules at exit would be a tenth of a short command's time.
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    # So that `run` cleans up after a CI job is cancelled, as it does after Ctrl+C.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    try:
        sys.exit(_dispatch(arguments))
    except TermdriveError as error:
        if error.data and "--json" in arguments:
            print_json(error.data)
        complain(str(error))
        sys.exit(error.exit_code)
    except KeyboardInterrupt:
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
    if quick.attempt(arguments):
        return 0
    from termdrive.cli import commands

    return commands.run(arguments)

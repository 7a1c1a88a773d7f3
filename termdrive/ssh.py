"""Runs termdrive on another machine, through the user's own ssh and its config."""

import os
import shlex
import subprocess
import sys

from termdrive.agents import registry
from termdrive.errors import TermdriveError, UsageError
from termdrive.hosts.shims import which

_SSH_FAILED, _NOT_FOUND = 255, 127


def command(host: str, arguments: list[str], terminal: bool = False) -> list[str]:
    if not host or host.startswith("-"):
        raise UsageError("Give a host that ssh can reach, as in `termdrive --ssh devbox ls`.")
    if not (ssh := which("ssh", os.environ)):
        raise TermdriveError("ssh is not on PATH; install OpenSSH's client.")
    # ssh hands its arguments to a shell, and would take a typed `~.` for its own.
    remote = f"{os.environ.get('TERMDRIVE_REMOTE') or 'termdrive'} {shlex.join(arguments)}"
    return [ssh, "-t" if terminal else "-T", "-e", "none", "--", host, remote]


def failure(host: str, code: int) -> TermdriveError:
    if code == _NOT_FOUND:
        return TermdriveError(
            f"termdrive is not on the PATH of {host}; set TERMDRIVE_REMOTE to its path there."
        )
    return TermdriveError(f"The connection to {host} failed; check that `ssh {host}` works.")


def run_there(host: str, arguments: list[str]) -> int:
    reads_input = "-" in arguments or arguments[:1] == ["mcp"]
    takes_a_prompt = any(first == "run" or registry.knows(first) for first in arguments[:1])
    reads_input |= takes_a_prompt and not sys.stdin.isatty()
    terminal = sys.stdin.isatty() and sys.stdout.isatty() and not reads_input
    # Or ssh would swallow the input of a shell loop around us.
    stdin = None if terminal or reads_input else subprocess.DEVNULL
    code = subprocess.call(command(host, arguments, terminal), stdin=stdin)
    if code in (_SSH_FAILED, _NOT_FOUND):
        raise failure(host, code)
    return code

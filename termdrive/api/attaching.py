"""Shows a session in the caller's terminal."""

import os
import subprocess
import sys
from contextlib import suppress

from termdrive.agents import registry
from termdrive.api import life
from termdrive.api.link import Link
from termdrive.errors import SessionExited, TermdriveError
from termdrive.hosts import viewer
from termdrive.hosts.choose import recall
from termdrive.hosts.keys import Input
from termdrive.hosts.pty import DEFAULT_SIZE, Size
from termdrive.sessions import lifecycle
from termdrive.sessions.channel import Channel
from termdrive.sessions.requests import Attach, View
from termdrive.spec import Spec
from termdrive.values import State

_BY_A_SIGNAL = 128


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def window_for(spec: Spec) -> Size | None:
    """This terminal's size, if the session is to have a screen that can be shown in it."""
    columns, lines = os.get_terminal_size()
    size = (columns, lines) if columns and lines else DEFAULT_SIZE
    return None if spec.host == "none" or spec.pane else size


def attach(link: Link) -> int | None:
    if not has_terminal():
        raise TermdriveError(f"attach needs a terminal; `termdrive screen {link.name}` does not.")
    stored = link.load()
    if life.status(link).state is not State.EXITED:
        return show(link)
    if "tui" not in registry.runtime(stored.spec).capabilities:
        raise SessionExited(
            f"{link.name!r} has no UI to reopen; use `termdrive resume {link.name}`."
        )
    window = window_for(stored.spec)
    life.resume(link, window=window)
    return show(link, is_starting=bool(window))


def show(link: Link, is_starting: bool = False, suspends: bool = False) -> int | None:
    """The exit status as a shell would give it, or None if the session lives on.

    With `suspends`, Ctrl+Z does what it does to any other program.
    """
    with suppress(SessionExited):
        left_with = _view(link, is_starting)
        while left_with is Input.SUSPEND and suspends and viewer.suspend():
            left_with = _view(link, is_starting=False, is_back=True)
    if life.status(link).state is not State.EXITED:
        return None
    with link.opened() as (store, stored):
        lifecycle.await_exit(store, stored)
    stored = link.load()
    if (status := stored.memory.exit_status) is None:
        return int(bool(stored.memory.error or stored.run))
    return status if status >= 0 else _BY_A_SIGNAL - status


def _view(link: Link, is_starting: bool, is_back: bool = False) -> Input | None:
    if not is_starting and (apart := link.call(Attach())):
        subprocess.run(apart["argv"], env=os.environ | apart["env"], cwd=apart["cwd"])
        if apart["draft"]:  # Nobody but the person can type into a TUI of their own.
            print(f"Its stored draft is in `termdrive status {link.name}`.", file=sys.stderr)
        return None
    stored = link.load()
    env = {name: value for name, value in os.environ.items() if name not in ("TMUX", "TMUX_PANE")}
    with Channel(stored) as channel:
        client = None
        if run := stored.run:
            client = recall(run.host, run.address or {}).client(run.address or {}, env)
        channel.call(View(client is None, knows_the_keys=is_back))
        return viewer.view(channel.socket, client)

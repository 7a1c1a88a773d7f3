"""The ways to a session, and to all of them at once."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from termdrive.api.link import Deadline, Link
from termdrive.api.message import Message
from termdrive.api.options import LaunchOptions, specify
from termdrive.api.session import Session
from termdrive.home import Home
from termdrive.sessions.store import Store
from termdrive.values import Json

if TYPE_CHECKING:
    from termdrive.api.watching import Watch


def start(agent: str, **options: Unpack[LaunchOptions]) -> Session:
    """Start an agent. Returns once it is ready or shows a dialog."""
    from termdrive.api.launching import first_memory, first_prompt, launch

    order = specify(agent, options)
    memory = first_memory(order, options)
    return Session(launch(order.spec, options, memory=memory, prepare=first_prompt(order)))


def run(
    agent: str,
    text: str,
    timeout: float | None = None,
    *,
    command: bool = False,
    artifacts: str | Path | None = None,
    on_event: Callable[[Json], object] | None = None,
    **options: Unpack[LaunchOptions],
) -> Message:
    """Start, send, wait for the reply and stop. The reply is the message's `receipt.reply`.

    With `command`, the text is a slash command. `on_event` is called on a thread of its own.
    """
    from termdrive.api.running import Run

    return Run(options, Deadline(timeout), artifacts, on_event).perform(agent, text, command)


def adopt(
    pane: str,
    socket: str | None = None,
    name: str | None = None,
    take_over: bool = False,
    timeout: float | None = None,
) -> Session:
    """Take on a Claude that is running in a pane of the user's own tmux.

    With `take_over`, wait up to `timeout` until it is idle, and reopen it there behind the relay.
    """
    from termdrive.api import adopting

    if take_over:
        return Session(adopting.take_over(pane, socket, name, timeout))
    return Session(adopting.adopt(pane, socket, name))


def connect(name: str | None = None) -> Session:
    """A session that exists, running or not. With no name, the one of this folder."""
    from termdrive.api.folders import session_here

    with Store(Home.find()) as store:
        stored = session_here(store) if name is None else store.named(name)
    return Session(Link(store.home, stored.key, stored.name))


def watch() -> "Watch":
    """Hears of each change to any session's status, with no polling. Use it in a `with` block."""
    from termdrive.api.watching import Watch

    return Watch()


def events(follow: bool = False, timeout: float | None = None) -> Iterator[Json]:
    """Those of every session, each with its `name`. Following takes in sessions that start
    later, and ends only after `timeout` s of quiet."""
    from termdrive.api import watching

    return watching.events(follow, timeout)

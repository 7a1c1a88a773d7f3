"""The ways to a session: `start`, `run`, `adopt` and `connect`."""

from typing import Unpack

from termdrive.api import launching
from termdrive.api.launching import LaunchOptions
from termdrive.api.link import Link
from termdrive.api.message import Message
from termdrive.api.session import Session
from termdrive.home import Home
from termdrive.sessions.store import Store


def start(agent: str, **options: Unpack[LaunchOptions]) -> Session:
    """Start an agent. Returns once it is ready or shows a dialog."""
    return Session(launching.launch(launching.specify(agent, options), options))


def run(
    agent: str, text: str, timeout: float | None = None, **options: Unpack[LaunchOptions]
) -> Message:
    """Start, send, wait for the reply and stop. The reply is the message's `receipt.reply`."""
    return launching.run(agent, text, timeout, options)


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


def connect(name: str) -> Session:
    """A session that exists, running or not."""
    with Store(Home.find()) as store:
        stored = store.named(name)
    return Session(Link(store.home, stored.key, stored.name))

"""Waits for one session to be done or to need input, or for the first of several."""

import selectors
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict

from termdrive.api.link import Deadline, Link, with_terminal
from termdrive.errors import NoSuchSession, SessionExited, TimedOut, TurnFailed, UsageError
from termdrive.sessions.channel import SLICE_SECONDS, Channel, Waits
from termdrive.sessions.requests import AwaitIdle
from termdrive.sessions.status import needs_input
from termdrive.values import PENDING, Outcome, Status

_ANSWER_SECONDS = 0.2


def wait(link: Link, timeout: float | None) -> Status:
    result = link.call(AwaitIdle(timeout))
    status = with_terminal(result.status, link.load())
    waiting = [message for message in status.pending if message.state in PENDING]
    if result.done and status.last_outcome is Outcome.FAILED:
        held = f" {len(waiting)} more are held; see `termdrive status`." if waiting else ""
        raise TurnFailed(f"The last turn failed: {result.last_reply}{held}", asdict(status))
    if result.done:
        return status
    if status.dialog and not status.dialog.overlay:
        raise needs_input(link.name, status.dialog, asdict(status))
    why = f" ({waiting[0].reason})" if waiting and waiting[0].reason else ""
    raise TimedOut(
        f"After {timeout:g} s it is {status.state}, with {len(waiting)} pending{why}.",
        asdict(status),
    )


def first_ready(links: Sequence[Link], timeout: float | None) -> int:
    """The place of one that is done, needs input or has exited. A stalled one holds up no other."""
    if not links:
        raise UsageError("Give at least one session to wait for.")
    request, greeted = AwaitIdle(None), set[int]()
    # Even with no time at all, each runner is asked how it stands.
    deadline = Deadline(timeout if timeout is None else max(timeout, _ANSWER_SECONDS))
    with ExitStack() as stack:
        selector = stack.enter_context(selectors.DefaultSelector())
        check = stack.enter_context(Waits.on(selector))
        for place, link in enumerate(links):
            try:
                channel = stack.enter_context(Channel(link.load()))
            except NoSuchSession:
                return place
            if not channel.is_connected:
                return place
            selector.register(channel.socket, selectors.EVENT_READ, (place, channel))
        while deadline.left != 0:
            ready = selector.select(min(deadline.left or SLICE_SECONDS, SLICE_SECONDS))
            check()
            for place, channel in sorted(key.data for key, _ in ready if key.data):
                try:
                    if place not in greeted:
                        greeted.add(place)
                        channel.ask(request)
                    elif channel.has_answered():
                        return int(place)
                except SessionExited:
                    return int(place)
    names = ", ".join(link.name for link in links)
    raise TimedOut(f"After {timeout:g} s, none of these is done or needs input: {names}.")

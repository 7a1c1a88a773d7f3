"""A session's life from outside its runner: its status and transcript, stopping and resuming."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace

from termdrive.api.link import Link, status_without_runner, with_terminal
from termdrive.errors import NoSuchSession, SessionExited, TermdriveError
from termdrive.home import Home
from termdrive.sessions.channel import Channel
from termdrive.sessions.requests import AwaitEvent, GetStatus, Sync
from termdrive.sessions.store import Store
from termdrive.values import Json, State, Status

START_SECONDS = 60.0
_EVENTS_AT_ONCE = 500


def status(link: Link) -> Status:
    try:
        return link.call(GetStatus())
    except SessionExited:
        with link.opened() as (store, stored):
            return status_without_runner(store, stored)


def ls() -> list[Status]:
    request = GetStatus()
    with Store(Home.find()) as store, ExitStack() as stack:
        # Every runner is asked before any is read, so that they all work at once.
        sessions = store.sessions()
        channels = {s.key: stack.enter_context(Channel(s)) for s in sessions if s.run}
        trouble: dict[int, TermdriveError] = {}
        for key, channel in channels.items():
            try:
                channel.ask(request)
            except TermdriveError as error:
                trouble[key] = error
        found = []
        for stored in sessions:
            told = None
            if stored.key in channels.keys() - trouble.keys():
                try:
                    told = with_terminal(channels[stored.key].answer_to(request), stored)
                except TermdriveError as error:
                    trouble[stored.key] = error
            with suppress(NoSuchSession):  # It was removed meanwhile.
                told = told or status_without_runner(store, stored)
                if not isinstance(hung := trouble.get(stored.key), SessionExited | None):
                    told = replace(told, state=State.BUSY, error=str(hung))
                found.append(told)
        return found


def sync(link: Link) -> None:
    """Bring the stored transcript up to date."""
    try:
        link.call(Sync())
    except SessionExited:
        catch_up(link)


def catch_up(link: Link) -> None:
    from termdrive.sessions import stopped

    with link.opened() as (store, stored):
        stopped.catch_up(store, stored)


def events(link: Link, after: int, follow: bool, timeout: float | None = None) -> Iterator[Json]:
    waited, after = False, min(max(after, 0), sys.maxsize)
    while True:
        with link.opened() as (store, stored):
            events = store.events(stored.key, after, _EVENTS_AT_ONCE)
        yield from events
        if events:
            after, waited = events[-1]["seq"], False
        elif not follow or waited:
            return
        else:
            waited = True
            try:
                link.call(AwaitEvent(after, timeout))
            except SessionExited:
                from termdrive.sessions.lifecycle import await_exit

                with link.opened() as (store, stored):
                    await_exit(store, stored)


def stop(link: Link, patience: float | None = None) -> Status:
    from termdrive.sessions import lifecycle

    with link.opened() as (store, stored):
        lifecycle.stop(store, stored.key, patience=patience or lifecycle.STOP_SECONDS)
        return status_without_runner(store, stored)


def resume(
    link: Link,
    env: Mapping[str, str] | None = None,
    timeout: float = START_SECONDS,
    window: tuple[int, int] | None = None,
) -> Status:
    from termdrive.sessions.lifecycle import Launch

    with link.opened() as (store, stored):
        if stored.damaged:
            raise TermdriveError(stored.memory.error or "")
        store.open_messages(stored.key)  # A damaged one is refused here, before anything starts.
        if stored.memory.arriving:
            raise TermdriveError(
                f"{link.name!r} is only half handed off; run the handoff again where it was."
            )
        env = os.environ if env is None else env
        Launch(store, stored.spec, env, warn, stored.memory.program, window).start(stored, timeout)
    return status(link)


def warn(text: str) -> None:
    print(text, file=sys.stderr)

"""The Python API for asyncio.

Each call runs the blocking one in a thread. Cancelling ends a wait at once, and changes nothing in
the session; any other request runs to its end, so that it is never half made.
"""

import asyncio
import contextvars
import functools
import inspect
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from itertools import islice
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

import termdrive
from termdrive import Delivery, Dialog, Entry, Reason, Receipt, Reply, Status
from termdrive.api.link import Deadline
from termdrive.sessions.channel import Abandoned, Waits
from termdrive.values import Json

__all__ = [
    "Message",
    "Session",
    "adopt",
    "connect",
    "events",
    "ls",
    "run",
    "start",
    "wait_any",
    "watch",
]

P = ParamSpec("P")
T = TypeVar("T")
R = TypeVar("R")

OnDialog = Callable[[Dialog], Any]

_EVENTS_AT_ONCE = 500


async def _in_thread(work: Callable[[], T], undo: Callable[[T], object] | None = None) -> T:
    """With `undo`, a cancelled call returns only once nothing of it is left running."""
    waits, result = Waits(), Future[T]()
    result.set_running_or_notify_cancel()

    def run() -> None:
        Waits.current.set(waits)
        try:
            result.set_result(work())
        except (Exception, Abandoned) as error:
            result.set_exception(error)

    # Not the loop's executor, whose few threads would all be taken by long waits.
    threading.Thread(target=contextvars.copy_context().run, args=[run], daemon=True).start()
    try:
        return await asyncio.wrap_future(result)
    except asyncio.CancelledError:
        waits.abandon()
        if undo:
            with suppress(Exception, Abandoned):
                await _in_thread(lambda: undo(result.result()))
        raise


def _function(
    blocking: Callable[P, T], wrap: Callable[[T], R], undo: Callable[[T], object] | None = None
) -> Callable[P, Coroutine[Any, Any, R]]:
    @functools.wraps(blocking)
    async def mirrored(*args: P.args, **kwargs: P.kwargs) -> R:
        return wrap(await _in_thread(lambda: blocking(*args, **kwargs), undo))

    return mirrored


def _giving(
    method: Callable[Concatenate[Any, P], T],
    wrap: Callable[[T], R],
    undo: Callable[[T], object] | None = None,
) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, R]]:
    @functools.wraps(method)
    async def mirrored(self: Any, /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await _function(method, wrap, undo)(self.blocking, *args, **kwargs)

    return mirrored


def _method(
    method: Callable[Concatenate[Any, P], T],
) -> Callable[Concatenate[Any, P], Coroutine[Any, Any, T]]:
    return _giving(method, lambda value: value)


async def _iterated(blocking: Iterator[T]) -> AsyncIterator[T]:
    """Each step on a thread. A generator is closed only once none is running."""
    end, stepping = object(), threading.Lock()

    def step() -> Any:
        with stepping:
            return next(blocking, end)

    def close() -> None:
        with stepping:
            getattr(blocking, "close", lambda: None)()

    try:
        while (item := await _in_thread(step)) is not end:
            yield item
    finally:
        threading.Thread(target=close, daemon=True).start()


def _discard(session: termdrive.Session) -> None:
    session.remove(force=True)


def _from_a_thread(on_dialog: OnDialog | None) -> Callable[[Dialog], Any] | None:
    """It runs on the caller's loop, and may be a coroutine function."""
    if on_dialog is None:
        return None
    loop, caller = asyncio.get_running_loop(), asyncio.current_task()

    async def call(dialog: Dialog) -> Any:
        choice = on_dialog(dialog)
        choice = await choice if inspect.isawaitable(choice) else choice
        return None if caller and (caller.done() or caller.cancelling()) else choice

    return lambda dialog: asyncio.run_coroutine_threadsafe(call(dialog), loop).result()


class Message:
    def __init__(self, blocking: termdrive.Message) -> None:
        self.blocking, self.id = blocking, blocking.id

    @property
    def receipt(self) -> Receipt:
        return self.blocking.receipt

    @property
    def state(self) -> Delivery:
        return self.blocking.state

    @property
    def reason(self) -> Reason | None:
        return self.blocking.reason

    @property
    def altered(self) -> list[str]:
        return self.blocking.altered

    @property
    def explanation(self) -> str | None:
        return self.blocking.explanation

    def check(self) -> Self:
        self.blocking.check()
        return self

    async def wait(
        self,
        timeout: float | Deadline | None = None,
        keep: bool = False,
        on_dialog: OnDialog | None = None,
    ) -> Reply:
        answer = _from_a_thread(on_dialog)
        return await _in_thread(lambda: self.blocking.wait(timeout, keep, answer))

    def reply(self) -> Reply:
        return self.blocking.reply()

    edit = _giving(termdrive.Message.edit, lambda message: Message(message))
    refresh = _giving(termdrive.Message.refresh, lambda message: Message(message))
    tally = _giving(termdrive.Message.tally, lambda message: Message(message))
    cancel = _giving(termdrive.Message.cancel, lambda message: Message(message))
    retry = _giving(termdrive.Message.retry, lambda message: Message(message))


class Session:
    def __init__(self, blocking: termdrive.Session) -> None:
        self.blocking, self.name = blocking, blocking.name

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    async def events(
        self, after: int = 0, follow: bool = False, timeout: float | None = None
    ) -> AsyncIterator[Json]:
        def next_events() -> list[Json]:
            ready = list(islice(self.blocking.events(after), _EVENTS_AT_ONCE))
            return ready or list(islice(self.blocking.events(after, follow, timeout), 1))

        while events := await _in_thread(next_events):
            for event in events:
                yield event
            after = events[-1]["seq"]

    def follow(
        self, limit: int | None = None, timeout: float | None = None
    ) -> AsyncIterator[Entry]:
        return _iterated(self.blocking.follow(limit, timeout))

    async def ask(
        self,
        text: str,
        when: str = "queue",
        timeout: float | None = None,
        *,
        on_dialog: OnDialog | None = None,
    ) -> Reply:
        answer = _from_a_thread(on_dialog)
        return await _in_thread(lambda: self.blocking.ask(text, when, timeout, on_dialog=answer))

    send = _giving(termdrive.Session.send, Message)
    message = _giving(termdrive.Session.message, Message)
    fork = _giving(termdrive.Session.fork, lambda child: Session(child), _discard)
    reply = _method(termdrive.Session.reply)
    frame = _method(termdrive.Session.frame)
    wait = _method(termdrive.Session.wait)
    status = _method(termdrive.Session.status)
    screen = _method(termdrive.Session.screen)
    record = _method(termdrive.Session.record)
    transcript = _method(termdrive.Session.transcript)
    diff = _method(termdrive.Session.diff)
    draft = _method(termdrive.Session.draft)
    models = _method(termdrive.Session.models)
    answer = _method(termdrive.Session.answer)
    interrupt = _method(termdrive.Session.interrupt)
    set = _method(termdrive.Session.set)
    command = _method(termdrive.Session.command)
    compact = _method(termdrive.Session.compact)
    clear = _method(termdrive.Session.clear)
    rollback = _method(termdrive.Session.rollback)
    detach = _method(termdrive.Session.detach)
    stop = _method(termdrive.Session.stop)
    resume = _method(termdrive.Session.resume)
    remove = _method(termdrive.Session.remove)
    fork_strategies = _method(termdrive.Session.fork_strategies)
    handoff = _method(termdrive.Session.handoff)


start = _function(termdrive.start, Session, _discard)
adopt = _function(termdrive.adopt, Session, _discard)
run = _function(termdrive.run, Message, lambda _: None)
connect = _function(termdrive.connect, Session)
ls = _function(termdrive.ls, lambda statuses: statuses)


async def wait_any(sessions: Iterable[Session], timeout: float | None = None) -> Session:
    ours = {session.blocking: session for session in sessions}
    return ours[await _in_thread(lambda: termdrive.wait_any(ours, timeout))]


def events(follow: bool = False, timeout: float | None = None) -> AsyncIterator[Json]:
    return _iterated(termdrive.events(follow, timeout))


def watch() -> AsyncIterator[dict[str, Status | None]]:
    """The changes of `termdrive.watch`, as they come."""

    def changes() -> Iterator[dict[str, Status | None]]:
        with termdrive.watch() as watching:
            yield from watching

    return _iterated(changes())

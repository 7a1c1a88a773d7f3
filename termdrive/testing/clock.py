"""An event loop whose clock jumps over every wait, so that an hour of timeouts takes no time."""

import asyncio
import selectors
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar
from unittest.mock import patch

T = TypeVar("T")

_EPOCH = 1_800_000_000.0
_TICK = 1e-5
"""Every pass of the loop takes this long, so that a loop that spins still meets its deadline."""


class _Selector(selectors.SelectSelector):
    now = 0.0

    def select(self, timeout: float | None = None) -> list[Any]:
        if timeout is None:
            raise RuntimeError("Every task is waiting, and no timer is set.")
        self.now += max(timeout, _TICK)
        return []


class _Loop(asyncio.SelectorEventLoop):
    def run_in_executor(  # type: ignore[override]
        self, executor: object, func: Callable[..., T], *args: Any
    ) -> asyncio.Future[T]:
        """On this thread, so that every run takes the same course."""

        async def call() -> T:
            return func(*args)

        return self.create_task(call())


def run_with_jumping_clock(main: Coroutine[Any, Any, T]) -> T:
    """`time.time` and `time.monotonic` follow the loop. It does no I/O on sockets or pipes."""
    selector = _Selector()
    with (
        patch("time.monotonic", lambda: selector.now),
        patch("time.time", lambda: _EPOCH + selector.now),
        asyncio.Runner(loop_factory=lambda: _Loop(selector)) as runner,
    ):
        return runner.run(main)

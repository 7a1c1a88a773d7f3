"""Hands input to the screens one event at a time.

Textual routes each key as it arrives, and acts on most only once they have bubbled up. Keys that
arrive together, as over a slow line, would go to the field or sheet that the one before has left.
"""

import asyncio
from collections import deque

from textual import events
from textual.app import App
from textual.message_pump import MessagePump

Input = events.InputEvent | events.Paste


def now() -> float:
    """On the clock by which an event tells when it arrived."""
    return events.Event().time


def is_key(event: Input, *keys: str) -> bool:
    return isinstance(event, events.Key) and event.key in keys


class OrderlyApp(App[None]):
    def __init__(self, ansi_color: bool | None) -> None:
        super().__init__(ansi_color=ansi_color)
        self._unrouted: deque[Input] = deque()
        self._has_input = asyncio.Event()

    def withholds(self, event: Input) -> bool:
        """Whether a key, paste or click is kept from the screen."""
        return False

    def put_back(self, withheld: list[Input]) -> None:
        self._unrouted.extendleft(reversed(withheld))
        self._has_input.set()

    def drop_typed_ahead(self) -> None:
        self._unrouted.clear()

    def on_mount(self) -> None:
        self.run_worker(self._route_all())

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, Input) and not event.is_forwarded:
            self._unrouted.append(event)
            self._has_input.set()
        else:
            await super().on_event(event)

    async def _route_all(self) -> None:
        while await self._has_input.wait():
            self._has_input.clear()
            while self._unrouted:
                await self._route(self._unrouted.popleft())

    async def _route(self, event: Input) -> None:
        is_typed = isinstance(event, events.Key | events.Paste)
        if (is_typed or isinstance(event, events.MouseDown)) and self.withholds(event):
            return
        path = (self.focused or self.screen).ancestors_with_self
        await super().on_event(event)
        if is_typed or isinstance(event, events.MouseUp):
            for node in path * 2:  # For the event to bubble up, and then what its action tells.
                await self._caught_up(node)

    async def _caught_up(self, node: MessagePump) -> None:
        """Until it has handled all that it was sent, or has closed."""
        done: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        if node.call_later(done.set_result, None):
            closed = [] if node is self else [node.task]
            await asyncio.wait([done, *closed], return_when=asyncio.FIRST_COMPLETED)

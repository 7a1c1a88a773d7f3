"""Stands between people and a program: passes bytes both ways, and keeps a copy of the screen."""

import asyncio
import logging
import re
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Protocol

from termdrive.hosts import processes, pty
from termdrive.hosts.keys import Input, KeyStream
from termdrive.hosts.terminal import Person
from termdrive.recognizers.screen import Screen

if TYPE_CHECKING:
    from termdrive.hosts.emulator import Emulator

log = logging.getLogger(__name__)

_QUIET = 0.25
"""How long a key may take to show on the screen."""
_SLICE = 512
"""Bytes emulated between two looks at the keyboard."""
_MOST_UNREAD = 1 << 20
_PTY_BUFFER = 1 << 15
"""A program that we make wait has written up to this much ahead of a key's echo."""
_REPLAY_GAP = 0.01
"""Keys that arrive together read as a paste, or as Alt and a letter."""
_BANNER_SECONDS = 4
_A_PLAIN_TERMINAL = b"\x1b[?1;2c"
_SMALLEST = (20, 10)
_NOTIFICATION = re.compile(
    rb"\x1bPtmux;\x1b\x1b\](?:9|99|777);(?:[^\x1b]|\x1b\x1b){0,4096}\x1b\\"
    rb"|\x1b\](?:9|99|777);[^\x07\x1b]{0,4096}(?:\x07|\x1b\\)"
)


class Viewer(Protocol):
    @property
    def backlog(self) -> int: ...

    def write(self, data: bytes) -> None: ...


class Relay:
    def __init__(self, size: pty.Size = pty.DEFAULT_SIZE) -> None:
        self.person = Person()
        self.on_screen: Callable[[], None] = lambda: None
        self.takes_typing: Callable[[], bool] = lambda: True
        self.dismiss_viewers: Callable[[], None] = lambda: None
        self.behind_a_multiplexer: set[Viewer] = set()
        """These see the screen through one of ours, which would swallow a notification."""
        self.has_shown = False
        self.gap_before_enter = 0.0
        """A program may take a quicker Enter for a part of a paste."""
        self._enter_due_at = 0.0
        self.first_viewer = asyncio.Event()
        self._loop = asyncio.get_running_loop()
        self._size = size
        self._screen: Screen | None = None
        self._pty: pty.Pty | None = None
        self._unread = bytearray()
        self._owed_to_a_key = 0
        self._paused = False
        self._viewers: dict[Viewer, KeyStream] = {}
        self._out_of_step: set[Viewer] = set()
        self._holding = False
        self._held: deque[bytes] = deque()
        self._replaying = False
        self._banner = ""
        self._banner_showing = False
        self._banner_timer: asyncio.TimerHandle | None = None
        self._sign = ""
        self._signed: tuple[str, int] | None = None
        """The sign that viewers have, and the title that it went before."""

    @cached_property
    def _emulator(self) -> "Emulator":
        """Its imports are slow, so they are made while the program starts."""
        from termdrive.hosts.emulator import Emulator

        return Emulator(*self._size)

    def spawn(
        self,
        command: pty.Command,
        on_exit: Callable[[int], None],
        running: pty.Running | None = None,
    ) -> None:
        def exited(code: int) -> None:
            self._pty, self._paused = None, False
            while self._unread:  # Its last words may be the cause.
                self._emulate()
            self.announce("")
            on_exit(code)

        self._pty = pty.spawn(command, self._size, self.show, exited, running)
        self._loop.call_soon(lambda: self._emulator)

    @property
    def pid(self) -> int | None:
        return self._pty.pid if self._pty else None

    def write(self, data: bytes) -> None:
        if self._pty:
            self._pty.write(data)

    async def end_program(self) -> None:
        """It may save its work first. psutil's `terminate` would not let it on Windows, where
        that is TerminateProcess."""
        if program := self._pty:
            below = await asyncio.to_thread(processes.children, program.pid, True)
            await asyncio.to_thread(processes.end_tree, program.pid, program.ask_to_end())
            await asyncio.to_thread(processes.end, below)

    def resize(self, size: pty.Size) -> None:
        if size != self._size:
            self._size = size
            self._emulator.resize(*size)
            self._screen = None
            if self._pty:
                self._pty.resize(size)

    # The program's output

    @property
    def screen(self) -> Screen:
        self._screen = self._screen or self._emulator.snapshot()
        return self._screen

    @property
    def settled(self) -> bool:
        return not self._unread and not self._emulator.mid_frame

    def refresh(self) -> None:
        """Every byte passes through here, so there is nothing to fetch."""

    def show(self, data: bytes) -> None:
        """Forward first and emulate later: nothing of ours may delay what a person sees."""
        self.has_shown = True
        for viewer in self.behind_a_multiplexer:
            viewer.write(b"".join(_NOTIFICATION.findall(data)))
        for viewer in self._viewers:
            if viewer.backlog > _MOST_UNREAD:
                self._out_of_step.add(viewer)
            elif viewer not in self._out_of_step:
                viewer.write(data)
        if not self._unread:
            self._loop.call_soon(self._emulate)
        self._unread += data
        self._owed_to_a_key -= len(data)
        self._throttle()

    def _throttle(self) -> None:
        """A program waits when we are far behind it, but a person's key should not."""
        most = _MOST_UNREAD * (4 if self._owed_to_a_key > 0 else 1)
        if self._pty and self._paused != (len(self._unread) > most):
            self._paused = not self._paused
            self._pty.pause(self._paused)

    def _emulate(self) -> None:
        data, self._screen = bytes(self._unread[:_SLICE]), None
        del self._unread[:_SLICE]
        if self._unread:
            self._loop.call_soon(self._emulate)
        self._throttle()
        try:
            was_alternate = self._emulator.is_alternate
            self._emulator.feed(data)
            if was_alternate and not self._emulator.is_alternate:  # The banner has gone with it.
                self._banner, self._banner_showing = "", False
            # A program may wait for this answer, as Claude does for a quarter second at its exit.
            if self._emulator.is_asked_what_it_is and not self._viewers:
                self.write(_A_PLAIN_TERMINAL)
            self._emulator.is_asked_what_it_is = False
            if self.settled:
                self._catch_up_viewers()
                self.on_screen()
        except Exception:
            log.exception("Reading the screen failed")
        self._replay()

    def _catch_up_viewers(self) -> None:
        if not self.settled:
            return
        for viewer in [viewer for viewer in self._out_of_step if not viewer.backlog]:
            self._out_of_step.remove(viewer)
            viewer.write(self._emulator.restore())
            self._signed = self._signed and ("", -1)
        sign = (self._sign, self._emulator.titles_set) if self._sign else None
        if sign != self._signed:
            self._signed, title = sign, " · ".join(filter(None, (self._sign, self._emulator.title)))
            for viewer in self._viewers.keys() - self._out_of_step:
                viewer.write(f"\x1b]2;{title}\x07".encode())
        if self._banner or self._banner_showing:
            emulator = self._emulator
            drawing = emulator.overlay(self._banner) if self._banner else emulator.repaint()
            self._banner_showing = bool(self._banner)
            for viewer in self._viewers.keys() - self._out_of_step:
                viewer.write(drawing)

    # Viewers

    def join(self, viewer: Viewer, restore: bool) -> Callable[[bytes], None]:
        """Add a viewer, and return the function that takes its input."""
        self._viewers[viewer] = keys = KeyStream(self._take)
        self.first_viewer.set()
        if restore:
            self._out_of_step.add(viewer)
            self._catch_up_viewers()
        return keys.feed

    def leave(self, viewer: Viewer) -> None:
        self._viewers.pop(viewer).flush()
        self._out_of_step.discard(viewer)

    def leave_no_sliver(self) -> None:
        """A window too small for a composer must not go on blocking once its viewer has left."""
        if any(side < least for side, least in zip(self._size, _SMALLEST, strict=True)):
            self.resize(pty.DEFAULT_SIZE)

    def announce(self, banner: str) -> None:
        """Lay a line over the corner of every viewer's screen for a few seconds."""
        self._banner = banner
        self._catch_up_viewers()
        if self._banner_timer:
            self._banner_timer.cancel()
        if banner:
            self._banner_timer = self._loop.call_later(_BANNER_SECONDS, self.announce, "")

    def sign(self, text: str) -> None:
        """Put `text` before the window's title, where it covers nothing. Empty takes it away."""
        if text != self._sign:
            self._sign = text
            self._catch_up_viewers()

    # A person's keys

    @property
    def in_use(self) -> bool:
        return (
            time.monotonic() - self.person.last_key_at < _QUIET
            or bool(self._held and self._composer_is_there())
            or any(keys.unfinished for keys in self._viewers.values())
        )

    @asynccontextmanager
    async def keys_held(self) -> AsyncIterator[None]:
        self._holding = True
        try:
            yield
        finally:
            self._holding = False
            self._replay()
            while self._replaying:  # Whoever keeps dialogs away must go on until the last key.
                await asyncio.sleep(_REPLAY_GAP)

    def _take(self, kind: Input, data: bytes) -> None:
        # Detach keys are for `attach`. Ctrl+Z would stop the agent with no shell to wake it.
        if kind is Input.PASSIVE:
            self.write(data)
        elif kind is Input.TYPED:
            is_behind = (self._held and self._composer_is_there()) or self._is_early(data)
            if self._holding or not self.has_shown or is_behind:
                self._held.append(data)
                self._replay()
            else:
                self._forward(data)

    def _forward(self, data: bytes) -> None:
        self.write(data)
        self._owed_to_a_key = _PTY_BUFFER
        self._throttle()
        self.person.keys += 1
        self.person.note_pastes(data)
        self.person.last_key, self.person.last_key_at = data[-16:], time.monotonic()

    def _replay(self, due: bool = False) -> None:
        """Held keys go only to a composer. While a dialog shows they wait, and new ones pass."""
        if self._replaying and not due:
            return
        may_go = self.has_shown and not self._holding
        self._replaying = bool(self._held) and may_go and self._composer_is_there()
        if self._replaying and not self._is_early(self._held[0]):
            self._forward(self._held.popleft())
            self._enter_due_at = time.monotonic() + self.gap_before_enter
            self._replaying = bool(self._held)
        if self._replaying:
            self._loop.call_later(_REPLAY_GAP, self._replay, True)

    def _is_early(self, keys: bytes) -> bool:
        """For an Enter that would follow replayed keys more closely than the person typed it."""
        return keys.startswith(b"\r") and time.monotonic() < self._enter_due_at

    def _composer_is_there(self) -> bool:
        try:
            return self.takes_typing()
        except Exception:
            log.exception("Reading the screen failed")
            return True

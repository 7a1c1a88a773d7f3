"""Eyes and hands on one terminal: its current reading, waiting for another, and keys."""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from termdrive.driver.guard import Hold, Verdict, judge
from termdrive.driver.keymap import ENTER, Keymap
from termdrive.driver.ui import Pace
from termdrive.errors import SessionExited, TermdriveError, TimedOut
from termdrive.hosts.signal import Signal
from termdrive.hosts.terminal import Terminal
from termdrive.recognizers.reading import Draft, Empty, Reading
from termdrive.recognizers.screen import Screen
from termdrive.values import Reason

log = logging.getLogger(__name__)

T = TypeVar("T")

STEP_SECONDS = 10.0
_CUT_SECONDS = 0.3
"""By when the rest of a frame has come, where nothing shows its end."""
_RETYPING_SECONDS = 2.0
_CLAIMS = 8


class Driver:
    def __init__(
        self,
        terminal: Terminal,
        read: Callable[[Screen], Reading],
        changed: Signal,
        on_reading: Callable[[], None] = lambda: None,
        keymap: Callable[[], Keymap] = Keymap,
        pace: Pace = Pace(),  # noqa: B008
    ) -> None:
        self.terminal, self.changed, self.keymap = terminal, changed, keymap
        self.reading = Reading()
        self._read, self._on_reading = read, on_reading
        self.pace = pace
        self._half_drawn: asyncio.TimerHandle | None = None
        self._cut: asyncio.TimerHandle | None = None
        self._was_parked = False
        self._own: list[str] = []
        self._keys_when_claimed = 0
        self._keys_when_empty: int | None = 0
        self._emptied_at = float("-inf")
        self.keys_at_submit: int | None = None
        self.loses_early_enter = False
        terminal.on_screen = self._look
        terminal.takes_typing = self._takes_typing

    def _look(self, is_final: bool = False) -> None:
        before, person = self.reading, self.terminal.person
        try:
            reading = self._read(self.terminal.screen)
        except Exception:
            log.exception("The recognizer failed")
            reading = Reading()
        if self._half_drawn:
            self._half_drawn.cancel()
            self._half_drawn = None
        if self.pace.frame and reading == Reading() != before and not is_final:
            later = asyncio.get_running_loop().call_later
            self._half_drawn = later(self.pace.frame, self._look, True)
            return
        composer = reading.composer
        looks_typed = isinstance(composer, Draft) and composer.maybe_placeholder
        if looks_typed and self._keys_when_empty == person.keys:
            reading = replace(reading, composer=Empty())  # Nobody typed it.
        if isinstance(reading.composer, Empty):
            if isinstance(before.composer, Draft) and self._erased_by_hand():
                self._emptied_at = time.monotonic()
            self._keys_when_empty = person.keys
        elif isinstance(reading.composer, Draft):
            self._keys_when_empty = None
        self.reading = reading
        self._await_the_rest(opens_a_panel=_heading(reading) not in (None, _heading(before)))
        self._on_reading()
        self.changed.notify()

    def _await_the_rest(self, opens_a_panel: bool) -> None:
        """A program that never parks the cursor is waited for only at a new panel."""
        was_parked, self._was_parked = self._was_parked, self.terminal.screen.is_parked
        if self._cut and (self._was_parked or opens_a_panel):
            self._cut.cancel()
            self._cut = None
        if not self._was_parked and (was_parked or opens_a_panel):
            self._cut = asyncio.get_running_loop().call_later(_CUT_SECONDS, self._take_as_whole)

    def _take_as_whole(self) -> None:
        self._cut = None
        if self.terminal.settled:
            self._look()

    @property
    def may_be_cut(self) -> bool:
        """The reading is good for holding back, but too early to report or to act on."""
        return self._cut is not None

    def _erased_by_hand(self) -> bool:
        person = self.terminal.person
        just_now = time.monotonic() - person.last_key_at < 1
        submitted = person.last_key.endswith((ENTER, b"\x1b[13u"))
        return just_now and not submitted and self.own_text is None

    def _takes_typing(self) -> bool:
        return self.reading.dialog is None or isinstance(self.reading.composer, Draft)

    @property
    def own_text(self) -> str | None:
        """What we wrote last, or an earlier text of ours that the agent has put back."""
        if not self._own or self._keys_when_claimed != self.terminal.person.keys:
            return None
        draft = self.reading.composer
        shown = (
            text for text in self._own[::-1] if isinstance(draft, Draft) and draft.matches(text)
        )
        return next(shown, self._own[-1])

    def claim(self, text: str | None) -> None:
        """`text` in the composer is ours, until a person presses a key."""
        earlier = self._own[-_CLAIMS:] if self.own_text else []
        self._own = [] if text is None else [*earlier, text]
        self._keys_when_claimed = self.terminal.person.keys

    @property
    def left_alone(self) -> bool:
        """The composer took our last text, and nobody has pressed a key since."""
        keys = self.terminal.person.keys
        return self.keys_at_submit == keys and not self.loses_early_enter

    @property
    def composer_state(self) -> str:
        composer = self.reading.composer
        if isinstance(composer, Draft):
            return "own_draft" if composer.matches(self.own_text) else "foreign_draft"
        return "empty" if isinstance(composer, Empty) else "absent"

    def verdict(self, steering: bool = False) -> Verdict:
        verdict = judge(self.reading, self.own_text, steering)
        if isinstance(verdict, Hold):
            return verdict
        if time.monotonic() - self._emptied_at < _RETYPING_SECONDS:
            return Hold(Reason.TYPING)
        if self.keymap().submit is None:
            return Hold(Reason.UNBOUND_KEY)
        return Hold(reason) if (reason := self.unsteady()) else verdict

    @property
    def settled(self) -> bool:
        return self.terminal.settled and not self._half_drawn

    def unsteady(self) -> Reason | None:
        """Why the reading may already be out of date."""
        if self.terminal.pid is None:
            return Reason.EXITED
        if self.terminal.in_use:
            return Reason.TYPING
        return None if self.settled else Reason.NO_COMPOSER

    def press(self, keys: bytes | None) -> None:
        if keys is None:
            raise TermdriveError("No key is bound to that in the agent's keybindings; bind one.")
        self.terminal.write(keys)

    async def let_paste_end(self) -> None:
        """Call it once a paste shows. The agent goes by the clock here, and gives no sign."""
        await asyncio.sleep(self.pace.after_paste)

    async def watch(self, condition: Callable[[Reading], T], timeout: float | None) -> T | None:
        """The condition's first true value on a whole screen, or None when the time is up."""

        def check(is_last: bool = False) -> T | None:
            if self.terminal.pid is None:
                raise SessionExited("The agent exited meanwhile.")
            is_whole = self.settled and (is_last or not self.may_be_cut)
            return condition(self.reading) if is_whole else None

        return await self.changed.until(check, timeout) or check(is_last=True) or None

    async def expect(
        self, what: str, condition: Callable[[Reading], T | None], timeout: float = STEP_SECONDS
    ) -> T:
        if value := await self.watch(condition, timeout):
            return value
        dialog = self.reading.dialog
        seen = f"a {dialog.kind} dialog" if dialog else f"the composer {self.composer_state}"
        screen = self.terminal.screen.text
        raise TimedOut(f"Waited {timeout:g} s for {what}, and saw {seen}.\n{screen}")


def _heading(reading: Reading) -> tuple[str, str] | None:
    return (reading.dialog.kind, reading.dialog.title) if reading.dialog else None

"""Chooses in a dialog by label, reading the screen before every key."""

import asyncio
from collections.abc import Callable

from termdrive.driver.driver import Driver
from termdrive.errors import TermdriveError
from termdrive.recognizers.reading import Panel, Reading, squash

_KEY_SECONDS = 0.6
_COMMIT_SECONDS = (1.0, 2.0, 5.0)
_MOST_LOST_KEYS = 4
_OF_A_PLAN = 200
"""Characters that tell a plan. Where its end is cut off may change from frame to frame."""

Arrows = tuple[bytes | None, bytes | None]
"""The keys that move the focus back and forth."""


def identity(panel: Panel) -> tuple[str, str]:
    """The same while the focus moves, a box is ticked or the window is resized."""
    whole = squash(panel.title if panel.kind == "question" else panel.title + panel.body)
    return panel.kind, whole[:_OF_A_PLAN] if panel.kind == "plan" else whole


def focus_of(panel: Panel) -> int | None:
    """The focused row's place in the whole list, of which only a part may show."""
    if panel.on_button:
        boxes = [n for n, option in enumerate(panel.options) if option.checked is not None]
        return place_of(panel, boxes[-1]) + 1 if boxes else 0
    return None if panel.selected is None else place_of(panel, panel.selected)


def place_of(panel: Panel, index: int) -> int:
    number = panel.options[index].number
    return index if number is None else number - 1


class Chooser:
    """Acts on one panel, and presses nothing once another has taken its place."""

    def __init__(
        self,
        driver: Driver,
        panel: Panel,
        arrows: Arrows | None = None,
        is_over: Callable[[], bool] = bool,
    ) -> None:
        """`is_over` is other evidence that it has closed: the next may look just the same."""
        self._is_over = is_over
        self._driver, self._identity = driver, identity(panel)
        self._arrows = arrows or (driver.keymap().previous, driver.keymap().next)

    def _ours(self, reading: Reading) -> Panel | None:
        panel = reading.dialog
        is_the_same = panel and identity(panel) == self._identity and not self._is_over()
        return panel if is_the_same else None

    @property
    def panel(self) -> Panel:
        if panel := self._ours(self._driver.reading):
            return panel
        raise TermdriveError("The dialog closed before it was answered; see `termdrive status`.")

    async def step(self, forward: bool) -> bool:
        """Press one arrow. False if the focus did not move in time."""
        before = focus_of(self.panel)
        self._driver.press(self._arrows[forward])
        moved = await self._driver.watch(
            lambda reading: not (panel := self._ours(reading)) or focus_of(panel) != before,
            _KEY_SECONDS,
        )
        return bool(moved)

    async def focus(self, place: int) -> None:
        lost = 0
        while lost <= _MOST_LOST_KEYS:
            if (now := focus_of(self.panel)) != place:
                lost += not await self.step(now is None or now < place)
            # A key that seemed lost may only be late, and would move the focus under our Enter.
            elif not lost or not await self._driver.watch(self._left(place), _KEY_SECONDS):
                return
        await self._driver.expect("the focus to move", lambda _: None, 0)

    def _left(self, place: int) -> Callable[[Reading], bool]:
        return lambda reading: not (panel := self._ours(reading)) or focus_of(panel) != place

    async def commit(self, place: int, key: bytes | None = None, once: bool = False) -> None:
        """Accept that row, or press `key` on it, until the panel has gone, or only `once`."""

        def gone(reading: Reading) -> bool:
            return not self._ours(reading)

        for seconds in _COMMIT_SECONDS:
            await self.focus(place)
            if self._driver.pace.after_paste:  # It takes an Enter behind any key for a paste's.
                await self._driver.let_paste_end()
                await self.focus(place)
            self._driver.press(key or self._driver.keymap().accept)
            if await self._driver.watch(gone, seconds):
                return
            if once:
                break
            # An arrow that works proves that our key was read and ignored, and is not still on
            # its way to whatever opens next. Down, if it can: in a composer, Up recalls a prompt.
            panel = self.panel
            forward = panel.selected not in (None, len(panel.options) - 1)
            unanswered = len(panel.options) > 1 and not await self.step(forward)
            if unanswered or gone(self._driver.reading):
                break
        await self._driver.expect("the dialog to take the answer", gone)
        # The key was late, so the arrow is just behind it. It may move the focus of the next
        # dialog, or nothing at all, and must be spent before anyone reads that.
        await asyncio.sleep(_KEY_SECONDS)

"""Changes the permission mode with the key that goes through them, reading back each step."""

import asyncio

from termdrive.driver.driver import Driver
from termdrive.recognizers.reading import Reading
from termdrive.values import Control, Effect

_FRAME_SECONDS = 0.1


async def cycle_to(driver: Driver, mode: str) -> Control:
    assert driver.reading.mode
    seen = [driver.reading.mode]
    while seen[-1] != mode:
        driver.press(driver.keymap().next_mode)
        now = await _mode_after(driver, seen[-1])
        await asyncio.sleep(driver.pace.between_modes)
        if now in seen:
            detail = f"{mode} cannot be reached in this session; these can: {', '.join(seen)}."
            return Control("mode", mode, Effect.UNSUPPORTED, detail, seen)
        seen.append(now)
    return Control("mode", mode, Effect.APPLIED)


async def _mode_after(driver: Driver, before: str) -> str:
    """A half-drawn frame can look like an unknown dialog, or like default with no marker."""

    def changed(reading: Reading) -> str | None:
        return None if reading.dialog or reading.mode == before else reading.mode

    while True:
        mode = await driver.expect("the mode marker to change", changed)
        if mode != "default" or not await driver.watch(
            lambda reading: reading.mode != "default", _FRAME_SECONDS
        ):
            return mode

"""Puts text in a composer, submits it, and takes it out again. The person's keys are held."""

from collections.abc import Callable, Iterator

from termdrive.driver.driver import STEP_SECONDS, Driver
from termdrive.driver.editor import STALL_SECONDS
from termdrive.driver.guard import NotNow
from termdrive.driver.keymap import BACKSPACE
from termdrive.errors import TimedOut
from termdrive.hosts.keys import PASTE_END, PASTE_START
from termdrive.recognizers.reading import Draft, Empty, Reading, squash
from termdrive.values import Reason

_PIECE = 500
"""A longer paste, or one of several lines, collapses to a marker that cannot be checked."""
_ENTER_SECONDS = (1.0, 3.0, STEP_SECONDS)
_KILL_BACK, _KILL_FORWARD, _DELETE, _END = b"\x15", b"\x0b", b"\x1b[3~", b"\x1b[F"


async def paste(driver: Driver, text: str) -> None:
    """Return once the composer shows exactly `text`, or take it back out and raise `NotNow`."""
    driver.claim(text)
    written = ""
    for piece in _pieces(text):
        written += piece
        driver.press(as_pasted(piece))
        if not piece.strip():
            continue
        draft = await driver.expect("our text to show", _ending_with(written))
        if not draft.matches(written):
            # A key that was on its way when we looked got there first.
            await _take_back(driver, written, draft)
            raise NotNow(Reason.FOREIGN_DRAFT)


async def paste_whole(driver: Driver, text: str) -> None:
    """For an agent that shows a long paste as a marker, and sends all of it."""
    driver.claim(text)
    driver.press(as_pasted(text))
    draft = await driver.expect("our text to show", lambda reading: reading.draft, STALL_SECONDS)
    driver.claim(draft)
    await driver.let_paste_end()


def _pieces(text: str) -> Iterator[str]:
    for line in text.splitlines(keepends=True):
        yield from (line[start : start + _PIECE] for start in range(0, len(line), _PIECE))


def _ending_with(written: str) -> Callable[[Reading], Draft | None]:
    ours = squash(written)

    def shown(reading: Reading) -> Draft | None:
        draft = reading.composer
        if not isinstance(draft, Draft):
            return None
        seen = squash(draft.text)
        return draft if ours in seen or (draft.partial and seen and ours.endswith(seen)) else None

    return shown


async def _take_back(driver: Driver, written: str, mixed: Draft) -> None:
    if not (written.isascii() and squash(mixed.text).endswith(squash(written))):
        raise TimedOut("A person's keys and our text mixed in the composer; nothing was sent.")
    theirs = squash(mixed.text).removesuffix(squash(written))
    driver.press(BACKSPACE * len(written.expandtabs(4)))
    await driver.expect("our text to go", lambda reading: squash(reading.draft or "") == theirs)
    driver.claim(None)


async def submit(driver: Driver, taken: Callable[[], object] = lambda: False) -> None:
    """Press Enter on the staged text, and return once it has left the composer.

    A key that arrives before then would still join the prompt. `taken` is other evidence that
    Enter has worked, and forbids a second one.
    """
    staged = driver.reading.composer
    assert isinstance(staged, Draft)

    def gone(reading: Reading) -> bool:
        return not isinstance(reading.composer, Draft) or not reading.composer.matches(staged.text)

    for seconds in _ENTER_SECONDS:
        if driver.reading.dialog:
            break
        if not taken():
            driver.press(driver.keymap().submit)
        if await driver.watch(gone, seconds):
            driver.keys_at_submit = driver.terminal.person.keys
            return
    await driver.expect("the composer to take our text", gone, 0)


def as_pasted(text: str) -> bytes:
    return PASTE_START + text.encode() + PASTE_END


def as_typed(text: str) -> bytes:
    """End moves nothing here, but without it an Enter would be a part of the same burst."""
    return text.encode() + _END


async def enter_at_once(driver: Driver, text: str, keys: bytes, taken: Callable[[], bool]) -> None:
    """The `keys` of the text and Enter in one write, for a composer that was `left_alone`: the
    wait for the echo is there to catch a person's keys, and there are none."""

    def staged(reading: Reading) -> bool:
        return isinstance(reading.composer, Draft) and reading.composer.matches(text)

    def gone(reading: Reading) -> bool:
        return taken() and not staged(reading)

    driver.claim(text)
    driver.press(keys + (driver.keymap().submit or b""))
    if await driver.watch(gone, _ENTER_SECONDS[0]):
        return
    driver.loses_early_enter = True
    await driver.expect("our text to show", lambda reading: staged(reading) or gone(reading))
    if staged(driver.reading):
        await submit(driver, taken)


async def erase(driver: Driver) -> bool:
    """Empty the composer with editing keys. Ctrl+C would interrupt a turn, or quit."""
    while isinstance(before := driver.reading.composer, Draft) and not driver.reading.dialog:
        sign = [driver.keymap().leave_shell] if before.in_shell and before.text == "!" else []
        for keys in (*sign, _KILL_BACK, BACKSPACE, _KILL_FORWARD, _DELETE):
            driver.press(keys)
            if await driver.watch(lambda reading: reading.composer != before, 0.15):
                break
        else:
            break
    return isinstance(driver.reading.composer, Empty)

"""Model, effort, mode and slash commands at Claude's keyboard, each with its result read back."""

import re
from collections.abc import Awaitable, Callable

from termdrive.driver.chooser import Chooser, focus_of, place_of
from termdrive.driver.driver import STEP_SECONDS, Driver
from termdrive.driver.keymap import ENTER, LEFT, RIGHT
from termdrive.driver.modes import cycle_to
from termdrive.errors import TermdriveError
from termdrive.recognizers.claude.notices import blocks
from termdrive.recognizers.reading import Absent, DialogKind, Option, Panel, Reading
from termdrive.spec import MODES, find_choice
from termdrive.values import Control, Effect, Model

_SESSION_ONLY = re.compile(r"(?i)(\S+) (?:to use this session only|for this session)")
_ALWAYS_REACHABLE = ("default", "acceptEdits", "plan")
_SILENT_COMMAND_SECONDS = 1.5


class Controls:
    def __init__(self, driver: Driver, enter: Callable[[str], Awaitable[None]]) -> None:
        """`enter` submits a line. The caller has passed the guard, and holds the keys."""
        self._driver, self._enter = driver, enter

    # Mode

    async def set_mode(self, wanted: str) -> Control:
        driver, start = self._driver, self._driver.reading.mode
        assert start
        if (mode := find_choice(wanted, MODES)) is None:
            detail = f"Claude's modes are {', '.join(MODES)}."
            return Control("mode", wanted, Effect.UNSUPPORTED, detail, list(MODES))
        if start == "dontAsk" and mode not in (start, *_ALWAYS_REACHABLE):
            detail = "Leaving dontAsk cannot be undone, and that mode may be out of reach."
            return Control("mode", mode, Effect.NEEDS_RESTART, detail)
        return await cycle_to(driver, mode)

    # Model and effort

    async def models(self) -> list[Model]:
        chooser = Chooser(self._driver, await self._open("model"))
        try:
            options = await self._survey(chooser)
        finally:
            await self._close()
        return [Model(_model_id(o), o.detail or o.label, o.current) for o in options]

    async def choose(self, name: str, value: str, force: bool) -> Control:
        panel = await self._open(name)
        chooser = Chooser(self._driver, panel, (LEFT, RIGHT) if name == "effort" else None)
        try:
            options = list(panel.options)
            if name == "model" and _find(value, options) is None:
                options = await self._survey(chooser)
            labels = [_model_id(option) for option in options]
            if (index := _find(value, options)) is None:
                listed = f"The picker has only: {', '.join(labels)}."
                effect = Effect.NEEDS_RESTART if force and name == "model" else Effect.UNSUPPORTED
                return Control(name, value, effect, listed, labels)
            place = place_of(Panel(panel.kind, options=tuple(options)), index)
            await chooser.focus(place)  # The key depends on the row.
            offered, key = _SESSION_ONLY.search(chooser.panel.hints), None
            if offered and offered[1].lower() in ("enter", "s"):
                key = b"s" if offered[1] == "s" else ENTER
            elif offered and name == "model":
                key = self._driver.keymap().for_this_session
            if key is None:
                detail = "This Claude would save the choice in your settings."
                return Control(name, value, Effect.NEEDS_RESTART, detail)
            await chooser.commit(place, key)
            result = await self._confirmed(name, options[index].current)
        finally:
            await self._close()
        return Control(name, labels[index], Effect.APPLIED, result)

    async def _open(self, name: str) -> Panel:
        await self._enter(f"/{name}")

        def picker(reading: Reading) -> Panel | None:
            panel = reading.dialog
            is_open = panel and panel.kind is DialogKind.PICKER and panel.selected is not None
            return panel if is_open else None

        return await self._driver.expect(f"the {name} picker", picker, STEP_SECONDS / 2)

    async def _survey(self, chooser: Chooser) -> list[Option]:
        """Every option of a list that may be longer than its window."""
        found: dict[int | None, Option] = {}
        visited: set[int | None] = set()
        while (here := focus_of(chooser.panel)) not in visited:
            visited.add(here)
            found |= {option.number: option for option in chooser.panel.options}
            await chooser.step(forward=True)
        return sorted(found.values(), key=lambda option: option.number or 0)

    async def _confirmed(self, name: str, unchanged: bool) -> str:
        """Answer "Switch model?" if it comes, and return what Claude says that it did."""

        def result(reading: Reading) -> str | Panel | None:
            if reading.dialog:
                return reading.dialog if reading.dialog.kind is DialogKind.CONFIRM else None
            last = "".join(blocks(self._driver.terminal.screen)[-1:])
            return last.partition("⎿")[2].strip() if last.startswith(f"❯ /{name} ⎿") else None

        outcome = await self._driver.expect(f"the new {name}", result)
        while isinstance(outcome, Panel):
            yes = next(n for n, label in enumerate(outcome.labels) if label.startswith("Yes"))
            await Chooser(self._driver, outcome).commit(place_of(outcome, yes))
            outcome = await self._driver.expect(f"the new {name}", result)
        if not ("this session" in outcome or (unchanged and outcome.startswith("Kept"))):
            raise TermdriveError(f"Claude answered: {outcome}")
        return outcome

    async def _close(self) -> None:
        # With a pause between them, for two quick Escapes open Rewind.
        for _ in range(3):
            panel = self._driver.reading.dialog
            if panel is None or panel.kind in (DialogKind.PERMISSION, DialogKind.QUESTION):
                return
            self._driver.press(self._driver.keymap().dismiss)
            await self._driver.watch(lambda reading: not reading.dialog, 1.5)

    # Other commands

    async def start_command(self, line: str) -> None:
        """Submit it, and wait for the first sign of what it does."""
        driver = self._driver
        before = blocks(driver.terminal.screen)
        await self._enter(line)

        def answered(reading: Reading) -> object:
            now = blocks(driver.terminal.screen)
            echo_only = now and now[-1].startswith("❯") and "⎿" not in now[-1]
            # With neither composer nor panel, the frame is only on its way to one.
            printed = now != before and not echo_only and not isinstance(reading.composer, Absent)
            return reading.dialog or reading.generating or printed

        await driver.watch(answered, _SILENT_COMMAND_SECONDS)

    async def close_report(self) -> str | None:
        """The text of a panel that only informs. One that offers a choice is left open."""
        panel = self._driver.reading.dialog
        if panel is None or panel.options:
            return None
        await self._driver.watch(lambda r: r.dialog and "Loading" not in r.dialog.body, 2)
        panel = self._driver.reading.dialog or panel
        await self._close()
        return f"{panel.title}\n{panel.body}"

    def command_result(self, name: str) -> str:
        *_, earlier, last = ["", "", *blocks(self._driver.terminal.screen, "\n")]
        if "Args from unknown" in last:
            last = earlier
        if re.match(rf"(\S|❯ /\S+\s⎿) Unknown (command|skill): /?{re.escape(name)}\b", last):
            raise TermdriveError(f"Claude has no command /{name}; its `/help` lists them.")
        return last.partition("⎿")[2].strip() if last.startswith("❯ /") else ""


def _model_id(option: Option) -> str:
    """The picker's row as `--model` names it."""
    return option.label.split()[0].lower() + ("[1m]" if "1M" in option.label else "")


def _find(value: str, options: list[Option]) -> int | None:
    """By the row's name or label, else by the full name of the model in its description."""
    wanted = value.lower()
    for index, option in enumerate(options):
        if wanted in (_model_id(option), option.label.lower()):
            return index
    for index, option in enumerate(options):
        named = re.sub(r"[ .]", "-", option.detail.partition(" · ")[0].lower())
        if re.sub(r"[ .]", "-", wanted) in (named, f"claude-{named}"):
            return index
    return None

"""Claude's dialogs as data: gives each an id, and answers it by label."""

import asyncio
import re
import time
import uuid
from dataclasses import dataclass, field

from termdrive.agents.choices import ALWAYS, ONCE, REJECT, find_option, require_one, require_option
from termdrive.agents.claude.gate import Tool, ToolGate
from termdrive.agents.claude.prose import prepare
from termdrive.agents.requests import Page, Pick, deal, page_of
from termdrive.driver.dialogs import Chooser, identity, place_of
from termdrive.driver.driver import ESCAPE, SPACE, Driver
from termdrive.errors import TermdriveError
from termdrive.hosts.keys import PASTE_END, PASTE_START
from termdrive.recognizers.reading import DialogKind, Draft, Panel, squash
from termdrive.spec import POLICIES, Spec
from termdrive.values import Dialog

_DEAF_SECONDS = 0.35
"""Claude ignores Enter for this long after a dialog appears."""
_HALF_DRAWN_SECONDS = 0.6
"""A frame that is cut short, or a resize, looks like an unknown dialog until the next one."""
_CHANGES_MODE = re.compile(r"switch to|\bmode\b|all edits|accept edits|shift\+tab|bypass")
_FREE_TEXT = ("Type something", "Tell Claude what", "Type here to")
_SUBMIT = "Submit answers"
_CANCEL = "cancel"


@dataclass
class Shown:
    panel: Panel
    tool: Tool | None
    id: str = field(default_factory=lambda: f"d-{uuid.uuid4().hex[:8]}")
    since: float = field(default_factory=time.monotonic)
    policy_failed: bool = False

    @property
    def may_pass(self) -> bool:
        fresh = time.monotonic() - self.since < _HALF_DRAWN_SECONDS
        return fresh and self.panel.kind is DialogKind.OTHER

    def as_dialog(self) -> Dialog:
        panel, tool, page = self.panel, self.tool, _page(self.panel)
        return Dialog(
            self.id,
            panel.kind,
            panel.title,
            panel.labels,
            panel.body,
            tool=tool.name if tool else None,
            input=tool.input if tool else None,
            multiple=page.multiple,
            free_text=page.free_text,
        )


class Dialogs:
    def __init__(self, driver: Driver, gate: ToolGate) -> None:
        self._driver, self._gate = driver, gate
        self.shown: Shown | None = None

    def observe(self) -> None:
        panel, shown = self._driver.reading.dialog, self.shown
        if shown:
            tool_ended = shown.tool and shown.tool.id not in self._gate.tools
            next_tool = tool_ended and any(not t.decided for t in self._gate.tools.values())
            if panel and identity(panel) == identity(shown.panel) and not next_tool:
                shown.panel = panel
                return
            if shown.tool and shown.panel.kind is DialogKind.PERMISSION and panel is None:
                shown.tool.decided = shown.tool.asked
        about_a_tool = (DialogKind.PERMISSION, DialogKind.QUESTION, DialogKind.PLAN)
        tool = self._gate.behind(panel) if panel and panel.kind in about_a_tool else None
        self.shown = Shown(panel, tool) if panel else None
        if self.shown and self.shown.may_pass:
            asyncio.get_running_loop().call_later(_HALF_DRAWN_SECONDS, self._driver.changed.notify)

    def policy_choice(self, spec: Spec, first_run: bool) -> str | None:
        """The option that the session's policies choose in the open dialog."""
        if self.shown is None or self.shown.policy_failed:
            return None
        panel = self.shown.panel
        if panel.kind in POLICIES:
            key, starts = POLICIES[panel.kind]
            start = starts.get(getattr(spec, key))
            return next(
                (label for label in panel.labels if start and label.startswith(start)), None
            )
        if not (spec.unattended and first_run) or panel.selected is None:
            return None
        if panel.title.startswith("Choose the text style") or panel.labels == ["Continue"]:
            return panel.labels[panel.selected]
        return "Yes" if "API key" in panel.title and "Yes" in panel.labels else None

    async def until_it_listens(self, id: str) -> None:
        """Call it before the keys are held: until then, a person's answer comes first."""
        if self.shown:
            await asyncio.sleep(self.shown.since + _DEAF_SECONDS - time.monotonic())
        if self.shown is None or self.shown.id != id:
            raise TermdriveError("The dialog closed first, so nothing was answered.")

    async def answer(self, choices: list[str], text: str | None) -> None:
        shown = self.shown
        assert shown
        panel = shown.panel
        if panel.kind is DialogKind.OTHER or not panel.options:
            raise TermdriveError("termdrive does not know this dialog; answer it after `attach`.")
        if isinstance(self._driver.reading.composer, Draft):
            raise TermdriveError(
                "A draft has the keyboard, so nothing was answered; see `termdrive clear`."
            )
        if panel.kind is DialogKind.QUESTION:
            return await self._answer_pages(_picks(shown, choices, text))
        if text is not None:
            return await self._write_in(panel, text)
        choice = require_one(choices)
        if panel.kind is DialogKind.PICKER and choice.lower() == _CANCEL:
            self._driver.press(ESCAPE)
            await self._driver.expect("the picker to close", lambda _: self.shown is not shown)
            return
        place = place_of(panel, _option(panel, choice, shown.tool))
        await Chooser(self._driver, panel).commit(place, once=self._gate.has_twin(panel))

    async def _answer_pages(self, picks: list[Pick]) -> None:
        for pick in picks:
            panel = self._driver.reading.dialog
            if panel is None or panel.kind is not DialogKind.QUESTION:
                raise TermdriveError("The questions closed midway; see `termdrive status`.")
            if _page(panel).multiple:
                await self._tick(Chooser(self._driver, panel), pick.indexes, pick.text)
            elif pick.text is not None:
                await self._write_in(panel, pick.text)
            else:
                await Chooser(self._driver, panel).commit(pick.indexes[0])
        if (review := self._driver.reading.dialog) and review.labels[:1] == [_SUBMIT]:
            await Chooser(self._driver, review).commit(0)

    async def _tick(self, chooser: Chooser, wanted: list[int], text: str | None) -> None:
        panel = chooser.panel
        boxes = [n for n, option in enumerate(panel.options) if option.checked is not None]
        for index in boxes[:-1]:  # The last box is the row for free text.
            if panel.options[index].checked != (index in wanted):
                await chooser.focus(index)
                self._driver.press(SPACE)
                await self._driver.expect(
                    "the box to change",
                    lambda _, n=index: chooser.panel.options[n].checked == (n in wanted),  # type: ignore[misc]
                )
        if text is not None:
            await self._type(chooser, boxes[-1], text)
        await chooser.commit(len(boxes))

    async def _write_in(self, panel: Panel, text: str) -> None:
        if (row := _text_row(panel)) is None:
            raise TermdriveError("This dialog has no empty row for text; see `termdrive status`.")
        chooser = Chooser(self._driver, panel)
        await self._type(chooser, row, text)
        await chooser.commit(row)

    async def _type(self, chooser: Chooser, row: int, text: str) -> None:
        if _text_row(chooser.panel) != row:
            raise TermdriveError("The dialog already holds a person's text; see `attach`.")
        text = prepare(f"x{text}").text[1:]
        await chooser.focus(row)
        self._driver.press(PASTE_START + text.encode() + PASTE_END)
        await self._driver.expect(
            "our text to show", lambda _: not chooser.panel.labels[row].startswith(_FREE_TEXT)
        )


def _page(panel: Panel) -> Page:
    multiple = any(option.checked is not None for option in panel.options)
    return Page(panel.title, panel.labels, multiple, _text_row(panel) is not None)


def _picks(shown: Shown, choices: list[str], text: str | None) -> list[Pick]:
    """All of an answer is checked before a key is pressed. The tool tells of the later pages."""
    panel, row = shown.panel, _text_row(shown.panel)
    if choices and text is not None and row is not None:
        choices = choices[:-1] if find_option(choices[-1], panel.labels) == row else choices
    asked = [page_of(q) for q in shown.tool.input.get("questions", [])] if shown.tool else []
    here = (n for n, page in enumerate(asked) if squash(page.title) == squash(panel.title))
    picks = deal([_page(panel), *asked[next(here, len(asked)) + 1 :]], choices, text)
    if row in picks[0].indexes:
        raise TermdriveError("That option takes your own words; give them with --text.")
    return picks


def _text_row(panel: Panel) -> int | None:
    return next((n for n, label in enumerate(panel.labels) if label.startswith(_FREE_TEXT)), None)


def _option(panel: Panel, choice: str, tool: Tool | None = None) -> int:
    labels, word = panel.labels, choice.lower()
    if panel.kind in POLICIES and (start := POLICIES[panel.kind][1].get(word)):
        return require_option(start, labels)
    if panel.kind is not DialogKind.PERMISSION or word not in (ONCE, ALWAYS, REJECT):
        return require_option(choice, labels)
    # Where no label owns up to the change of mode, "always allow access to" makes it unsaid.
    unsaid = (tool is None or tool.suggests_mode) and not any(map(_CHANGES_MODE.search, labels))
    for index, label in enumerate(labels):
        changes_mode = _CHANGES_MODE.search(label) or (unsaid and "allow access" in label)
        lasting = label.startswith("Yes, ") and not changes_mode
        if {ONCE: label == "Yes", ALWAYS: lasting, REJECT: label.startswith("No")}[word]:
            return index
    why = " that leaves the mode as it is" if word == ALWAYS else ""
    raise TermdriveError(f"This dialog has no {word!r} option{why}; they are: {'; '.join(labels)}.")

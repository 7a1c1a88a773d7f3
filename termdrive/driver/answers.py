"""Answers the open dialog at the keyboard, by label. The caller holds the person's keys."""

import itertools
import re

from termdrive.agents.choices import ALWAYS, ONCE, REJECT, find_option, require_one, require_option
from termdrive.agents.requests import ONLY_A_REJECTION, Pick, deal
from termdrive.driver.chooser import Chooser, focus_of, identity, place_of
from termdrive.driver.delivery import as_pasted
from termdrive.driver.dialogs import is_keyed
from termdrive.driver.driver import Driver
from termdrive.driver.keymap import ENTER, SHIFT_TAB, SPACE, TAB
from termdrive.driver.prose import Prose
from termdrive.driver.shown import Shown, text_row
from termdrive.driver.ui import Labels
from termdrive.errors import TermdriveError, Unsupported
from termdrive.recognizers.reading import DialogKind, Draft, Panel
from termdrive.spec import POLICIES

_CHANGES_MODE = re.compile(r"switch to|\bmode\b|all edits|accept edits|shift\+tab|bypass")
_DISMISSES = {DialogKind.PICKER: "cancel", DialogKind.PLAN: REJECT}


async def answer(
    driver: Driver, shown: Shown, choices: list[str], text: str | None, has_twin: bool = False
) -> None:
    """`has_twin`: the next dialog may look just like this one, so no key is pressed twice."""
    panel, labels = shown.panel, shown.labels
    if panel.kind is DialogKind.OTHER or not panel.options:
        raise TermdriveError("termdrive does not know this dialog; answer it after `attach`.")
    require_no_draft(driver)
    if panel.kind is DialogKind.QUESTION:
        return await _answer_pages(driver, labels, _picks(shown, choices, text))
    if panel.kind is DialogKind.TRUST and panel.options[0].checked is not None:
        return await _enable(driver, panel, choices)
    if text is not None and panel.kind is not DialogKind.PERMISSION:
        return await _write_in(driver, labels, panel, text)
    choice = require_one(choices)
    if _DISMISSES.get(panel.kind) == choice.lower():
        return await press_once(driver, panel, driver.keymap().dismiss)
    index = _option(shown, choice)
    if is_keyed(panel):
        return await press_once(driver, panel, SHIFT_TAB if index else ENTER)
    chooser = Chooser(driver, panel, is_over=lambda: has_twin and shown.is_decided)
    if text is not None:
        await _give_reason(driver, labels, chooser, index, text)
    elif labels.needs_why and panel.labels[index].startswith(labels.asks_why or ()):
        return await press_once(driver, panel, driver.keymap().dismiss)
    await chooser.commit(place_of(panel, index), once=has_twin)


def require_valid(shown: Shown, choices: list[str], text: str | None) -> None:
    """For a permission or a plan, with no key pressed."""
    kind, words = shown.panel.kind, [choice.lower() for choice in choices]
    by_option = kind is DialogKind.PERMISSION or (kind is DialogKind.PLAN and text is None)
    if by_option and words != [_DISMISSES.get(kind)]:
        _option(shown, require_one(choices))


def require_no_draft(driver: Driver) -> None:
    if isinstance(driver.reading.composer, Draft):
        raise TermdriveError(
            "A draft has the keyboard, so nothing was answered; see `termdrive clear`."
        )


async def press_once(driver: Driver, panel: Panel, key: bytes | None) -> None:
    driver.press(key)
    await driver.expect(
        "the dialog to close", lambda r: not r.dialog or identity(r.dialog) != identity(panel)
    )


async def _give_reason(
    driver: Driver, labels: Labels, chooser: Chooser, row: int, text: str
) -> None:
    def label() -> str:
        return chooser.panel.labels[row]

    if not label().startswith(labels.reject):
        raise TermdriveError(ONLY_A_REJECTION)
    if (asks_why := labels.asks_why) is None:
        raise Unsupported("This dialog has no room for a reason; reject, and then send that.")
    await chooser.focus(place_of(chooser.panel, row))
    if label() == labels.reject:
        driver.press(TAB)
        await driver.expect("the row to take a reason", lambda _: label() != labels.reject, 3)
    if not label().startswith(asks_why):
        raise TermdriveError("The dialog already holds a person's text; see `attach`.")
    _paste(driver, text)
    await driver.expect("our text to show", lambda _: not label().startswith(asks_why))


async def _enable(driver: Driver, panel: Panel, choices: list[str]) -> None:
    """A list of a project's MCP servers."""
    words, boxes = [choice.lower() for choice in choices], range(len(panel.options))
    if words == ["reject"]:
        return await press_once(driver, panel, driver.keymap().dismiss)
    wanted = boxes if words == ["accept"] else [require_option(c, panel.labels) for c in choices]
    chooser = Chooser(driver, panel)
    for index in boxes:
        await _set_box(driver, chooser, index, index in wanted)
    has_button = "enter to confirm" not in panel.hints.lower()
    await chooser.commit(len(boxes) if has_button else 0)


async def _answer_pages(driver: Driver, labels: Labels, picks: list[Pick]) -> None:
    for pick in picks:
        panel = driver.reading.dialog
        if panel is None or panel.kind is not DialogKind.QUESTION:
            raise TermdriveError("The questions closed midway; see `termdrive status`.")
        if any(option.checked is not None for option in panel.options):
            await _tick(driver, labels, Chooser(driver, panel), pick)
        elif pick.text is not None:
            await _write_in(driver, labels, panel, pick.text)
        else:
            await Chooser(driver, panel).commit(pick.indexes[0])
    if (review := driver.reading.dialog) and review.labels[:1] == [labels.submit]:
        await Chooser(driver, review).commit(0)


async def _tick(driver: Driver, labels: Labels, chooser: Chooser, pick: Pick) -> None:
    """Go down the boxes, of which only some may show, to the button below them."""
    for place in itertools.count():
        await chooser.focus(place)
        panel, is_picked = chooser.panel, place in pick.indexes
        if panel.on_button or panel.selected is None:
            return await chooser.commit(place)
        if panel.selected == text_row(panel, labels):
            if pick.text is not None:
                await _type(driver, labels, chooser, pick.text)
        elif is_picked or panel.labels[panel.selected] != labels.every_box:
            await _set_box(driver, chooser, panel.selected, is_picked)


async def _set_box(driver: Driver, chooser: Chooser, index: int, checked: bool) -> None:
    if chooser.panel.options[index].checked != checked:
        await chooser.focus(place_of(chooser.panel, index))
        driver.press(SPACE)
        await driver.expect(
            "the box to change", lambda _: chooser.panel.options[index].checked == checked
        )


async def _write_in(driver: Driver, labels: Labels, panel: Panel, text: str) -> None:
    chooser, visited = Chooser(driver, panel), set[int | None]()
    while (row := text_row(chooser.panel, labels)) is None:
        if not panel.scrolls or focus_of(chooser.panel) in visited:
            raise TermdriveError("This dialog has no empty row for text; see `termdrive status`.")
        visited.add(focus_of(chooser.panel))
        await chooser.step(forward=True)
    await chooser.focus(place := place_of(chooser.panel, row))
    await _type(driver, labels, chooser, text)
    await chooser.commit(place)


async def _type(driver: Driver, labels: Labels, chooser: Chooser, text: str) -> None:
    """Into the row that has the focus."""
    _paste(driver, text)
    await driver.expect("our text to show", lambda _: text_row(chooser.panel, labels) is None)
    await driver.let_paste_end()


def _paste(driver: Driver, text: str) -> None:
    driver.press(as_pasted(Prose(text).for_a_composer().text))


def _picks(shown: Shown, choices: list[str], text: str | None) -> list[Pick]:
    """All of an answer is checked before a key is pressed. The tool tells of the later pages."""
    pages, row = shown.pages(), text_row(shown.panel, shown.labels)
    row = None if row is None else place_of(shown.panel, row)
    if choices and text is not None and row is not None:
        choices = choices[:-1] if find_option(choices[-1], pages[0].options) == row else choices
    if text is not None and len(pages) == 1 and not pages[0].free_text:
        raise TermdriveError(
            "This dialog has no empty row for text; a person may have typed in it."
        )
    picks = deal(pages, choices, text)
    if row in picks[0].indexes:
        raise TermdriveError("That option takes your own words; give them with --text.")
    return picks


def _option(shown: Shown, choice: str) -> int:
    panel, tool, usual = shown.panel, shown.tool, shown.labels
    labels, word = panel.labels, choice.lower()
    if panel.kind in POLICIES and (starts := POLICIES[panel.kind][1].get(word)):
        choice = next((label for label in labels if label.startswith(starts)), choice)
        return require_option(choice, labels)
    if panel.kind is not DialogKind.PERMISSION or word not in (ONCE, ALWAYS, REJECT):
        return require_option(choice, labels)
    # Where no label owns up to the change of mode, "always allow access to" makes it unsaid.
    unsaid = (tool is None or tool.suggests_mode) and not any(map(_CHANGES_MODE.search, labels))
    for index, label in enumerate(labels):
        changes_mode = _CHANGES_MODE.search(label) or (unsaid and "allow access" in label)
        lasting = label.startswith(usual.always) and label != usual.once and not changes_mode
        if {ONCE: label == usual.once, ALWAYS: lasting, REJECT: label.startswith(usual.reject)}[
            word
        ]:
            return index
    why = " that leaves the mode as it is" if word == ALWAYS else ""
    raise TermdriveError(f"This dialog has no {word!r} option{why}; they are: {'; '.join(labels)}.")

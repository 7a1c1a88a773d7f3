"""Keeps track of the open dialog: since when it shows, whose it is, and of which tool."""

import asyncio
import time

from termdrive.core.tools import ASKING, RUN
from termdrive.driver.chooser import identity
from termdrive.driver.driver import Driver
from termdrive.driver.gate import Gate
from termdrive.driver.shown import HALF_DRAWN_SECONDS, Shown
from termdrive.driver.ui import Ui
from termdrive.errors import TermdriveError
from termdrive.recognizers.reading import OF_A_TURN, Absent, DialogKind, Panel

_OPENS_WITHIN = 1.5
"""How long after a person's key a panel can be of their opening."""
HOOK_SECONDS = 1.0
"""By when a hook has answered a dialog, if it is going to."""
EVIDENCE_SECONDS = 3.0
"""By when a policy has answered one, and the transcript has its tool."""
OF_ONE_ANSWER = (DialogKind.PERMISSION, DialogKind.PLAN)
_A_PERSON_CAN_OPEN = (DialogKind.PICKER, DialogKind.CONFIRM, DialogKind.OTHER)


class Dialogs:
    def __init__(self, driver: Driver, gate: Gate, ui: Ui) -> None:
        self._driver, self._gate, self._ui = driver, gate, ui
        self.shown: Shown | None = None
        self._keys_when_seen = 0

    def observe(self, ready: bool, limited: bool) -> None:
        self._follow(ready)
        if self.shown and not self._driver.may_be_cut:
            self.shown.may_be_cut = False
        if limited and self.shown and self.shown.panel.kind is DialogKind.LIMIT:
            self.shown.overlay = True  # Time alone will settle it.

    def _follow(self, ready: bool) -> None:
        panel, shown, tools = self._driver.reading.dialog, self.shown, self._gate.tools
        if shown:
            next_tool = shown.is_decided and tools.may_ask
            if self._is_only_redrawn(shown):
                shown.panel = panel if panel and panel.kind is shown.panel.kind else shown.panel
                return
            if panel and identity(panel) == identity(shown.panel) and not next_tool:
                shown.panel, self._keys_when_seen = panel, self._driver.terminal.person.keys
                if shown.tool is None and panel.kind in OF_A_TURN:
                    shown.tool = self._gate.behind(panel)
                return
            was_answered = panel is None and shown.panel.kind is DialogKind.PERMISSION
            if was_answered and not shown.may_be_cut and shown.tool and shown.tool.stage is ASKING:
                tools.apply(shown.tool.id, RUN)
        self.shown = None
        if panel:
            tool = self._gate.behind(panel) if panel.kind in OF_A_TURN else None
            overlay = ready and self._is_a_persons(panel, shown)
            self._keys_when_seen = self._driver.terminal.person.keys
            self.shown = Shown(panel, tool, overlay, self._ui.labels)
            for seconds in (HALF_DRAWN_SECONDS, HOOK_SECONDS, EVIDENCE_SECONDS):
                asyncio.get_running_loop().call_later(seconds, self._driver.changed.notify)

    def _is_only_redrawn(self, shown: Shown) -> bool:
        """As after a resize, which shows another part of a long one. Nobody has answered it."""
        reading, tool = self._driver.reading, shown.tool
        is_open = self._gate.hears_of_our_answers and tool is not None and tool.stage is ASKING
        is_untouched = self._keys_when_seen == self._driver.terminal.person.keys
        is_covered = shown.panel.kind in OF_ONE_ANSWER and isinstance(reading.composer, Absent)
        return is_open and is_untouched and is_covered and not shown.may_be_cut

    def _is_a_persons(self, panel: Panel, before: Shown | None) -> bool:
        if panel.kind not in _A_PERSON_CAN_OPEN or is_keyed(panel):
            return False
        just_typed = time.monotonic() - self._driver.terminal.person.last_key_at < _OPENS_WITHIN
        return just_typed or bool(before and before.overlay) or panel.is_a_view

    async def let_settle(self) -> None:
        if self.shown:
            await asyncio.sleep(self._ui.pace.deaf - self.shown.age)

    async def until_it_listens(self, id: str) -> Shown:
        """Call it before the keys are held: until then, a person's answer comes first."""
        await self.let_settle()
        if self.shown is None or self.shown.id != id:
            raise TermdriveError("The dialog closed first, so nothing was answered.")
        return self.shown


def is_keyed(panel: Panel) -> bool:
    """Its options are keys, and no list."""
    return panel.kind is DialogKind.CONFIRM and bool(panel.options) and panel.selected is None

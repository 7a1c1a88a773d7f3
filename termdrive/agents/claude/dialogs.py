"""Keeps track of Claude's open dialog, and knows what the session's policies make of it."""

import asyncio
import time

from termdrive.agents import policy
from termdrive.agents.claude.gate import ToolGate
from termdrive.agents.claude.shown import HALF_DRAWN_SECONDS, Shown
from termdrive.core.tools import ADMITTED, ASKING, ENDED, RUN
from termdrive.driver.dialogs import identity
from termdrive.driver.driver import Driver
from termdrive.errors import TermdriveError
from termdrive.recognizers.reading import OF_A_TURN, DialogKind, Panel
from termdrive.spec import POLICIES, Spec

_DEAF_SECONDS = 0.35
"""Claude may ignore a key for this long after a dialog appears."""
_OPENS_WITHIN = 1.5
"""How long after a person's key a panel can be of their opening."""
_HOOK_SECONDS = 1.0
_A_PERSON_CAN_OPEN = (DialogKind.PICKER, DialogKind.CONFIRM, DialogKind.OTHER)


class Dialogs:
    def __init__(self, driver: Driver, gate: ToolGate) -> None:
        self._driver, self._gate = driver, gate
        self.shown: Shown | None = None

    def observe(self, ready: bool, limited: bool) -> None:
        self._follow(ready)
        if limited and self.shown and self.shown.panel.kind is DialogKind.LIMIT:
            self.shown.overlay = True  # Time alone will settle it.

    def _follow(self, ready: bool) -> None:
        panel, shown, tools = self._driver.reading.dialog, self.shown, self._gate.tools
        if shown:
            next_tool = shown.tool and shown.tool.stage is ENDED and tools.may_ask
            if panel and identity(panel) == identity(shown.panel) and not next_tool:
                shown.panel = panel
                if shown.tool is None and panel.kind in OF_A_TURN:
                    shown.tool = self._gate.behind(panel)
                return
            was_answered = panel is None and shown.panel.kind is DialogKind.PERMISSION
            if was_answered and shown.tool and shown.tool.stage is ASKING:
                tools.apply(shown.tool.id, RUN)
        self.shown = None
        if panel:
            tool = self._gate.behind(panel) if panel.kind in OF_A_TURN else None
            self.shown = Shown(panel, tool, overlay=ready and self._is_a_persons(panel, shown))
            for seconds in (HALF_DRAWN_SECONDS, _HOOK_SECONDS):
                asyncio.get_running_loop().call_later(seconds, self._driver.changed.notify)

    def _is_a_persons(self, panel: Panel, before: Shown | None) -> bool:
        if panel.kind not in _A_PERSON_CAN_OPEN or is_keyed(panel):
            return False
        just_typed = time.monotonic() - self._driver.terminal.person.last_key_at < _OPENS_WITHIN
        return just_typed or bool(before and before.overlay) or panel.is_a_view

    def policy_choice(self, spec: Spec, mode: str | None, first_run: bool) -> str | None:
        """The option that the session's policies choose in the open dialog."""
        shown = self.shown
        if shown is None or shown.policy_failed or shown.overlay:
            return None
        panel, tool = shown.panel, shown.tool
        if panel.kind in POLICIES:
            key, starts = POLICIES[panel.kind]
            return word if (word := getattr(spec, key)) in starts and panel.options else None
        if is_keyed(panel):  # Staying changes nothing.
            return panel.labels[0] if spec.unattended or spec.permissions != "ask" else None
        # Where auto mode could not judge a tool, Claude asks without calling our hook.
        if panel.kind is DialogKind.PERMISSION and tool and tool.stage is ADMITTED:
            return policy.permission(spec, mode, tool.name) if shown.age >= _HOOK_SECONDS else None
        if not (spec.unattended and first_run) or panel.selected is None:
            return None
        if panel.title.startswith("Choose the text style") or panel.labels == ["Continue"]:
            return panel.labels[panel.selected]
        return "Yes" if "API key" in panel.title and "Yes" in panel.labels else None

    async def let_settle(self) -> None:
        if self.shown:
            await asyncio.sleep(_DEAF_SECONDS - self.shown.age)

    async def until_it_listens(self, id: str) -> Shown:
        """Call it before the keys are held: until then, a person's answer comes first."""
        await self.let_settle()
        if self.shown is None or self.shown.id != id:
            raise TermdriveError("The dialog closed first, so nothing was answered.")
        return self.shown


def is_keyed(panel: Panel) -> bool:
    """Its options are keys, and no list."""
    return panel.kind is DialogKind.CONFIRM and bool(panel.options) and panel.selected is None

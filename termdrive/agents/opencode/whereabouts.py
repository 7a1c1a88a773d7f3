"""Works out which conversation the person's TUI is in. The server is shared, and does not say."""

import time

from termdrive.agents.opencode.client import NotFound
from termdrive.agents.opencode.dialect import Dialect
from termdrive.agents.tui import Tui
from termdrive.recognizers.reading import Absent, squash

_PROMPT_SECONDS = 5.0
"""How long after a person's Enter its prompt shows on the server."""


class Whereabouts:
    def __init__(self, tui: Tui) -> None:
        self._tui = tui
        self._stirred: dict[str, float] = {}
        self._has_shown_ours = False

    def reset(self) -> None:
        """A TUI that is opening shows its home screen for a moment."""
        self._has_shown_ours = False

    def stir(self, session: str) -> None:
        """Something has happened in another conversation."""
        if (
            time.time() - self._tui.drafts.submitted[1] < _PROMPT_SECONDS
            or self._tui.driver.reading.draft
        ):
            self._stirred[session] = time.time()

    @property
    def is_home(self) -> bool | None:
        """None while the screen cannot tell."""
        reading = self._tui.driver.reading
        if not self._tui.is_open or isinstance(reading.composer, Absent):
            self._has_shown_ours &= self._tui.is_open
            return None
        self._has_shown_ours |= not reading.is_home
        return reading.is_home and self._has_shown_ours

    @property
    def has_just_prompted(self) -> bool:
        text, at = self._tui.drafts.submitted
        return time.time() - at < _PROMPT_SECONDS and not text.startswith("/")

    async def prompted_in(self, api: Dialect) -> str | None:
        """Another conversation, if the prompt that the person has just sent went there."""
        text, at = self._tui.drafts.submitted
        if not self.has_just_prompted:
            return None
        stirred, self._stirred = self._stirred, {}
        for session in [session for session, when in stirred.items() if when > at - 1]:
            other = type(api)(api.client, session)
            try:
                _, prompt = await other.history(lambda said: said.role == "user")
                is_a_subagent = (await api.info(session)).get("parentID")
            except NotFound:
                continue
            typed = squash(text.partition("[")[0])[:40]  # A paste shows only as a marker.
            is_fresh = prompt and prompt.created / 1000 > at - 1 and not is_a_subagent
            if prompt and is_fresh and squash(prompt.entries[0].text).startswith(typed):
                return session
        return None

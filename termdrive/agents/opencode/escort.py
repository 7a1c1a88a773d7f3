"""Takes the session to each conversation that the person's TUI goes to."""

import asyncio
from contextlib import suppress
from typing import TYPE_CHECKING

from termdrive.agents.opencode.mirror import Mirror
from termdrive.agents.opencode.settings import Settings
from termdrive.agents.opencode.whereabouts import Whereabouts
from termdrive.agents.protocol import Chore
from termdrive.agents.tui import Tui
from termdrive.driver.guard import NotNow
from termdrive.errors import TermdriveError
from termdrive.values import Reason

if TYPE_CHECKING:
    from termdrive.agents.opencode.agent import OpenCode

_AT_HOME_POLL = 1.0


class Escort:
    def __init__(self, agent: "OpenCode", tui: Tui, mirror: Mirror, settings: Settings) -> None:
        self._agent, self._tui, self._mirror, self._settings = agent, tui, mirror, settings
        self.whereabouts = Whereabouts(tui)
        self._before_home: str | None = None
        """While the TUI is at its home screen: the conversation that it left."""
        self._switching = asyncio.Lock()

    @property
    def is_leaving(self) -> bool:
        """A message would go to a conversation that the person has left."""
        return self._switching.locked() or bool(self.whereabouts.is_home and not self._before_home)

    async def follow(self) -> None:
        """`/new` shows the home screen, and begins a conversation only with the first prompt."""
        agent, where = self._agent, self.whereabouts
        while True:
            await agent.changed.wait(_AT_HOME_POLL if self._before_home else None)
            with suppress(TermdriveError):  # The server is away. The screen will still say so.
                if not agent.connected:
                    continue
                if session := await where.prompted_in(agent.api):
                    await self._switch(session)
                elif where.is_home and not self._before_home:
                    left = agent.api.session
                    await self._switch(None)
                    self._before_home = left
                elif where.is_home is False and self._before_home and not where.has_just_prompted:
                    await self._switch(self._before_home)

    async def _switch(self, session: str | None) -> None:
        """To that conversation or a new one, once the turns of our messages are over."""
        agent = self._agent
        async with self._switching:
            await agent.changed.until(lambda: not agent.busy, None)
            await agent.read()
            left, api, was_unused = agent.api.session, agent.api, bool(self._before_home)
            session = session or await api.create(agent.spec.title)
            async with self._mirror.reading:
                api.session, self._before_home = session, None
                agent.report.switch(left, session)
                agent.report.remember(conversation=session, inherited=None, settled=None)
                self._mirror.start_over()
            await self._settings.enter(api)
            await agent.read()
            if was_unused:
                await type(api)(api.client, left).delete()
        agent.changed.notify()

    def chore(self) -> Chore | None:
        """The home screen would not show a message of ours."""
        is_due = self._before_home and self._agent.queue.next() and not self._switching.locked()
        return self._show_conversation if is_due else None

    async def _show_conversation(self) -> None:
        if self._agent.context.relay.in_use or self.whereabouts.has_just_prompted:
            raise NotNow(Reason.TYPING)
        self._before_home = None
        if self._tui.is_open:
            self.whereabouts.reset()
            await self._tui.close()
            await self._agent.open_tui()

"""The selected session: its live screen, its transcript or its diff."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import ScrollableContainer, Vertical
from textual.content import Content
from textual.widgets import Static, Tab, Tabs

from termdrive import State, Status, TermdriveError, Unsupported, aio, glance
from termdrive.dashboard import drawing

VIEWS = ("screen", "transcript", "diff")
_PAGE = 50
_FRAME_SECONDS, _READING_SECONDS, _DIFFING_SECONDS = 0.1, 0.2, 1.0
"""The least time between two looks, however quickly it changes."""


class Detail(Vertical):
    def __init__(self) -> None:
        super().__init__()
        self._status: Status | None = None
        self._view, self._entries = VIEWS[0], _PAGE
        self._showing: object = None
        self._has_news = asyncio.Event()
        self._facts, self._body = Static(id="facts"), Static(id="body")
        self.scroller = ScrollableContainer(self._body, can_focus=False)
        self._tabs = Tabs(*(Tab(f"{n} {view.title()}", id=view) for n, view in enumerate(VIEWS, 1)))
        self._tabs.can_focus = False

    def compose(self) -> ComposeResult:
        yield from (self._tabs, self._facts, self.scroller)

    def show(self, status: Status | None) -> None:
        before, self._status = self._status, status
        if status and status == before:
            return
        facts = drawing.facts(status) if status else Text()
        self.border_title = Content(status.name if status else "")
        self._facts.update(facts)
        self._facts.display = bool(facts)
        self._has_news.set()
        self._begin()

    def choose(self, view: str) -> None:
        self._tabs.active = view

    def turn(self) -> None:
        self._tabs.action_next_tab()

    def page_up(self) -> None:
        if self._view == "transcript" and self.scroller.scroll_y == 0:
            self._entries += _PAGE
            self._has_news.set()
        self.scroller.scroll_page_up(animate=False)

    def on_tabs_tab_activated(self, event: Tabs.TabActivated) -> None:
        self._view = event.tab.id or self._view
        self._begin()

    def _begin(self) -> None:
        status, view = self._status, self._view
        is_live = status and status.state is not State.EXITED
        showing = status and (status.name, status.created_at, status.runner_pid, is_live, view)
        if showing == self._showing and status:
            return
        self._showing, self._entries = showing, _PAGE
        self._body.update("")
        self._body.set_class(view == "transcript" or not status, "wrapped")
        self.scroller.anchor(view != "diff")
        if view == "diff":
            self.scroller.scroll_home(animate=False)
        follow: Callable[[], Any] = self._follow
        self.run_worker(follow, group="detail", exclusive=True)

    async def _follow(self) -> None:
        if self._status is None:
            return self._body.update(Text("No session. n starts one.", "dim"))
        try:
            session = await aio.connect(self._status.name)
            if self._view == "diff":
                await self._on_news(session, self._diff, _DIFFING_SECONDS)
            if self._view == "screen" and self._status.state is not State.EXITED:
                await self._screens(session)
            self._body.add_class("wrapped")  # It has no screen, so this is the next best.
            await self._on_news(session, self._transcript, _READING_SECONDS)
        except TermdriveError as error:
            self._showing = None  # Its next change tries again.
            self._body.add_class("wrapped")
            self._body.update(drawing.plain(glance.without_commands(str(error)), "dim"))

    async def _screens(self, session: aio.Session) -> None:
        frame = None
        try:
            while True:
                frame = await session.frame(frame)
                self._body.update(drawing.screen(frame))
                await asyncio.sleep(_FRAME_SECONDS)
        except Unsupported:
            return

    async def _on_news(
        self, session: aio.Session, draw: Callable[[aio.Session], Awaitable[Text]], pause: float
    ) -> None:
        while True:
            self._has_news.clear()
            self._body.update(await draw(session))
            await asyncio.sleep(pause)
            await self._has_news.wait()

    async def _transcript(self, session: aio.Session) -> Text:
        entries = await session.transcript(self._entries)
        parts = [drawing.entry(entry) for entry in entries] or [Text("Nothing is said yet.", "dim")]
        more = [Text("PgUp here shows earlier ones.", "dim")] * (len(entries) == self._entries)
        return Text("\n\n").join(more + parts)

    async def _diff(self, session: aio.Session) -> Text:
        return drawing.diff(await session.diff())

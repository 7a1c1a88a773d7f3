"""The main screen: the list beside the selected session, and the keys that act on that."""

import subprocess
import sys
from collections.abc import Awaitable, Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.screen import Screen
from textual.widgets import Footer

from termdrive import State, Status, TermdriveError, aio, glance
from termdrive.dashboard import launching
from termdrive.dashboard.answering import Answering
from termdrive.dashboard.detail import Detail
from termdrive.dashboard.fields import Line
from termdrive.dashboard.forms import Composer, Confirm, Keys
from termdrive.dashboard.listing import Listing
from termdrive.dashboard.pending import Pending
from termdrive.dashboard.unsent import Unsent

_AGEING_SECONDS = 20


def _key(key: str, action: str, label: str, does: str = "", shown_as: str | None = None) -> Binding:
    """One with no label is only in the list of keys. Priority puts it before the list's own."""
    return Binding(key, action, label, bool(label), shown_as, priority=True, tooltip=does)


_KEYS = [
    _key("enter", "answer", "Answer", "Answer its dialog or, if it has none, attach", "⏎"),
    _key("enter", "open", "Attach", shown_as="⏎"),
    _key("a", "attach", "", "Attach; Ctrl+\\ comes back"),
    _key("s", "send", "Send", "Send, steer, or interrupt with a message"),
    _key("i", "interrupt", "Interrupt", "End the running turn"),
    _key("h", "pending", "Held", "Edit, cancel or retry a pending message"),
    _key("n", "start", "New", "Start a session"),
    _key("f", "fork", "Fork", "Fork it"),
    _key("x", "stop", "Stop", "Stop it"),
    _key("r", "resume", "Resume", "Resume it"),
    _key("d", "remove", "Remove", "Remove one that has exited"),
    _key("slash", "filter", "Filter", "Filter the list; Esc clears that", "/"),
    _key("escape", "unfilter", ""),
    _key("tab", "turn", "", "The next of screen, transcript and diff; or 1, 2, 3"),
    *(_key(str(n), f"view({view!r})", "") for n, view in enumerate(("screen", "transcript"), 1)),
    _key("3", "view('diff')", ""),
    _key("pageup", "page_up", "", "Scroll it, as do PgDn, ← and →", "PgUp"),
    _key("pagedown", "page_down", ""),
    _key("left", "sideways(-20)", ""),
    _key("right", "sideways(20)", ""),
    _key("z", "zoom", "", "Give it the whole window, or the list back"),
    _key("question_mark", "keys", "Keys", shown_as="?"),
    _key("q", "app.quit", "Quit", "Leave; the sessions go on"),
]


class Overview(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = list(_KEYS)
    AUTO_FOCUS = "Listing"

    def __init__(self) -> None:
        super().__init__()
        self._statuses: dict[str, Status] = {}
        self._unsent = Unsent()
        self._wanted: str | None = None
        """One that was started here, to select when it shows."""
        self._offered: object = None
        self._listing, self._detail = Listing(), Detail()
        self._filter = Line(hint="Filter")
        self._side = Vertical(self._filter, self._listing, id="side")
        self._filter.display = False

    def compose(self) -> ComposeResult:
        yield from (Horizontal(self._side, self._detail), Footer(compact=True))

    def on_mount(self) -> None:
        self.set_interval(_AGEING_SECONDS, self._show)

    def hear(self, statuses: dict[str, Status]) -> None:
        self._statuses = statuses
        self._show()

    def _show(self) -> None:
        words = self._filter.value.casefold().split()
        listed = [status for status in self._statuses.values() if not status.finished]
        found = [status for status in listed if all(w in _about(status) for w in words)]
        self._listing.show(glance.by_need(found))
        if self._wanted in self._statuses and self._wanted:
            self._listing.select(self._wanted)
            self._wanted = None
        asking = sum(status.state is State.NEEDS_INPUT for status in listed)
        count = f"{len(found)} of {len(listed)}" if words else len(listed)
        self._side.border_title = f"Sessions: {count}" + f" · {asking} asking" * bool(asking)
        self._detail.show(self._selected)
        if (offered := _offered_for(self._selected)) != self._offered:
            self._offered = offered
            self.refresh_bindings()

    @property
    def _selected(self) -> Status | None:
        return self._statuses.get(self._listing.selected or "")

    def on_option_list_option_highlighted(self) -> None:
        self._show()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if self.focused is self._filter:
            return action == "unfilter"
        return _offered_for(self._selected).get(action, True)

    # Looking

    def action_filter(self) -> None:
        self._filter.display = self._side.display = True
        self.set_focus(self._filter)

    def action_unfilter(self) -> None:
        self._filter.value, self._filter.display = "", False
        self.set_focus(self._listing)

    def on_input_changed(self) -> None:
        self._show()

    def on_input_submitted(self) -> None:
        self.set_focus(self._listing)

    def action_view(self, view: str) -> None:
        self._detail.choose(view)

    def action_turn(self) -> None:
        self._detail.turn()

    def action_page_up(self) -> None:
        self._detail.page_up()

    def action_page_down(self) -> None:
        self._detail.scroller.scroll_page_down(animate=False)

    def action_sideways(self, columns: int) -> None:
        self._detail.scroller.scroll_relative(x=columns, animate=False)

    def action_zoom(self) -> None:
        self._side.display = not self._side.display
        self._listing.focus()

    async def action_keys(self) -> None:
        keys = [(key.key_display or key.key, key.tooltip) for key in _KEYS if key.tooltip]
        await self.app.push_screen(Keys([("↑ ↓ j k", "Select a session"), *keys]))

    # Acting. `check_action` has made sure that a session is selected.

    @property
    def _status(self) -> Status:
        assert self._selected
        return self._selected

    def _later(
        self, act: Callable[[aio.Session], Awaitable[object]]
    ) -> Callable[[], Awaitable[None]]:
        """For the session that is selected now. What it returns as text is told."""
        name = self._status.name

        async def later() -> None:
            if isinstance(told := await act(await aio.connect(name)), str):
                self.notify(glance.inert(told), timeout=20, markup=False)

        return later

    def _at_once(self, act: Callable[[aio.Session], Awaitable[object]]) -> None:
        async def reporting(action: Callable[[], Awaitable[None]]) -> None:
            try:
                await action()
            except TermdriveError as error:
                self._complain(str(error))

        self.run_worker(reporting(self._later(act)))

    def _complain(self, error: str) -> None:
        self.notify(glance.inert(glance.without_commands(error)), severity="error", markup=False)

    async def action_answer(self) -> None:
        await self.app.push_screen(Answering(self._status, self._unsent))

    def action_open(self) -> None:
        self.action_attach()

    def action_attach(self) -> None:
        argv = [sys.executable, "-P", "-m", "termdrive", "attach", self._status.name]
        with self.app.suspend():
            done = subprocess.run(argv, stderr=subprocess.PIPE, text=True, errors="replace")
        if done.returncode and done.stderr:
            self._complain(done.stderr)

    async def action_send(self) -> None:
        status, unsent = self._status, self._unsent
        unsent.rescue(status)

        async def send(text: str, when: str) -> None:
            message = await unsent.send(status.name, text, when)
            for note in message.altered:
                self.notify(glance.inert(f"Altered: {note}"), markup=False)

        ways = ("queue", "interrupt", *["steer"] * ("steer" in status.capabilities))
        await self.app.push_screen(
            Composer(f"To {status.name}", unsent, (status.name, ""), send, ways)
        )

    def action_interrupt(self) -> None:
        self._at_once(lambda session: session.interrupt())

    async def action_pending(self) -> None:
        await self.app.push_screen(Pending(self._status, self._unsent))

    async def action_start(self) -> None:
        await self.app.push_screen(launching.start(self._unsent, self._want))

    async def action_fork(self) -> None:
        await self.app.push_screen(launching.fork(self._status, self._unsent, self._want))

    def _want(self, name: str) -> None:
        self._wanted = name
        self._show()

    async def action_stop(self) -> None:
        words = "This ends it and all that it started. Its queue and draft are kept for a resume."
        stop = self._later(lambda session: session.stop())
        await self.app.push_screen(Confirm(f"Stop {self._status.name}?", words, stop))

    def action_resume(self) -> None:
        self._at_once(lambda session: session.resume())

    async def action_remove(self) -> None:
        draft = self._status.draft
        words = "Its transcript goes too. A worktree goes only if nothing in it would be lost."
        words += f"\nIts draft goes with it: {glance.excerpt(draft, 300)}" if draft else ""
        remove = self._later(lambda session: session.remove())
        await self.app.push_screen(Confirm(f"Remove {self._status.name}?", words, remove))


def _about(status: Status) -> str:
    facts = (status.name, status.agent, status.state, status.cwd, status.branch, status.title)
    return " ".join(filter(None, (*facts, glance.note_on(status)))).casefold()


def _offered_for(status: Status | None) -> dict[str, bool]:
    state = status and status.state
    is_live, asks = state not in (None, State.EXITED), bool(status and status.dialog)
    has_ui = bool(status and ("tui" in status.capabilities or not is_live))
    return {
        "answer": asks,
        "open": has_ui and not asks,
        "attach": has_ui,
        "send": is_live,
        "interrupt": state in (State.BUSY, State.NEEDS_INPUT),
        "pending": bool(status and status.pending),
        "fork": bool(status),
        "stop": is_live,
        "resume": state is State.EXITED,
        "remove": state is State.EXITED,
    }

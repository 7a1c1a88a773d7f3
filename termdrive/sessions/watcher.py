"""Keeps a running session's status, and turns its changes into events."""

import logging
import os
import time
from dataclasses import asdict, replace
from enum import Enum, auto
from pathlib import Path

from termdrive.agents.protocol import Agent, View
from termdrive.core.dialog import DialogState
from termdrive.core.message import UNKNOWN
from termdrive.core.turn import Phase
from termdrive.errors import TermdriveError
from termdrive.hosts import processes
from termdrive.sessions import run_folder
from termdrive.sessions.courier import Courier
from termdrive.sessions.journal import Journal
from termdrive.sessions.notices import Notices
from termdrive.sessions.status import git_folder, stored_status
from termdrive.sessions.store import StoredSession
from termdrive.values import Dialog, Json, Reason, State, Status

log = logging.getLogger(__name__)

_HELD_BY_A_DRAFT = "✉ A message waits behind your draft"
_HEARTBEAT = 1.0
_UNKNOWN_FOR = 1.0
"""How long a screen must block a message before it is worth keeping."""


class Life(Enum):
    STARTING = auto()
    RUNNING = auto()
    ENDED = auto()


class Watcher:
    def __init__(
        self, stored: StoredSession, agent: Agent, courier: Courier, journal: Journal
    ) -> None:
        self._stored, self._agent, self._courier, self._journal = stored, agent, courier, journal
        self._queue, self._turn = agent.queue, agent.turn
        self._life = Life.STARTING
        self._dialogs = DialogState(journal.event)
        self._last = View()
        self.notices = Notices(journal.home, agent.turn)
        self._told: dict[str, Json] = {
            "settings": dict.fromkeys(("model", "effort", "mode")),
            "background": {"background": []},
            "blocked": {"blocked": None},
        }
        self._unknown_since: float | None = None
        self._unknown_screen: Path | None = None

    @property
    def life(self) -> Life:
        return self._life

    def enter(self, life: Life) -> None:
        self._life = life
        self._notify()
        if life is Life.ENDED and self._journal.memory.error:
            self.notices.send("failed", self.status())
        self._agent.changed.notify()

    def _notify(self) -> None:
        self.compare()
        request = self._dialogs.request
        has_more = self._queue.next() and self._queue.obstacle is not Reason.FOREIGN_DRAFT
        has_more = has_more or any(m.state is not UNKNOWN for m in self._queue.written())
        at_rest = self.state() in (State.IDLE, State.EXITED) and not has_more
        if type := self.notices.due(request.id if request else None, at_rest):
            self.notices.send(type, self.status())

    @property
    def stored(self) -> StoredSession:
        return replace(self._stored, spec=self._journal.spec, memory=self._journal.memory)

    def _view(self) -> View:
        return self._agent.view() if self._life is Life.RUNNING else View()

    def dialogs(self) -> DialogState:
        self._dialogs.observe(self._view().dialog)
        return self._dialogs

    def request(self) -> Dialog | None:
        return self.dialogs().request

    def state(self) -> State:
        view = self._view()
        if self._life is Life.ENDED:
            return State.EXITED
        if view.dialog and not view.dialog.overlay:
            return State.NEEDS_INPUT
        if not view.ready:
            return State.STARTING
        return State.BUSY if view.busy or self._turn.phase is Phase.WAITING else State.IDLE

    def status(self) -> Status:
        self.compare()
        view, turn = self._view(), self._turn
        in_git = ["diff"] if git_folder(self.stored.folder) else []
        return replace(
            stored_status(self.stored, self._queue.pending(), self._journal.summary),
            state=self.state(),
            composer=view.composer,
            draft=view.draft,
            model=view.model or self._agent.spec.model,
            effort=view.effort or self._agent.spec.effort,
            mode=view.mode or self._last.mode,
            dialog=view.dialog,
            background=turn.background,
            blocked=turn.blocked or turn.retry,
            capabilities=sorted([*self._agent.capabilities, *in_git]),
            pid=view.pid,
            last_event=self._journal.last_event,
            runner_pid=os.getpid(),
            unknown_screen=str(self._unknown_screen) if self._unknown_screen else None,
        )

    async def run(self) -> None:
        beat = time.monotonic()
        while True:
            self._notify()
            await self._agent.changed.wait(_HEARTBEAT)
            run_folder.keep(self._agent.context.sockets, self._agent.context.folder)
            if time.monotonic() - beat >= _HEARTBEAT / 2:
                beat = time.monotonic()
                self._pass_time()
                self._check_owner()
                self._keep_draft()
                self._keep_unknown_screen()

    def compare(self) -> None:
        last, view, journal, turn = self._last, self._view(), self._journal, self._turn
        # While we cycle through modes, those on the way are not the session's.
        if view.mode is None or self._courier.attention.locked():
            view = replace(view, mode=last.mode)
        self._last = view
        if view.composer == "empty" or journal.memory.draft:
            journal.remember(shown_draft=None)  # At once, or a crash would bring it back.
        journal.remember(last_outcome=turn.last_outcome, blocked=turn.blocked)
        if last.mode and view.mode != last.mode:  # `resume` must not undo a person's choice.
            journal.respecify(mode=view.mode)
        self._dialogs.observe(view.dialog)
        if self._life is Life.RUNNING:
            blocked = turn.blocked or turn.retry
            self._tell("settings", model=view.model, effort=view.effort, mode=view.mode)
            self._tell("background", background=[asdict(work) for work in turn.background])
            self._tell("blocked", blocked=blocked and asdict(blocked))
        self._tell("state", state=self.state())
        held = self._queue.obstacle is Reason.FOREIGN_DRAFT and self._queue.next()
        self._agent.context.relay.sign(_HELD_BY_A_DRAFT if held and view.draft else "")

    def _tell(self, type: str, **data: object) -> None:
        if data != self._told.get(type):
            self._told[type] = data
            self._journal.event(type, data)

    def _pass_time(self) -> None:
        turn = self._turn
        before = turn.phase, turn.blocked
        turn.pass_time(time.time())
        if before != (turn.phase, turn.blocked):
            self._agent.changed.notify()

    def _check_owner(self) -> None:
        """A session of `run` goes when its command does, however that ends."""
        owner = self._journal.memory.owner
        if owner and not processes.find(*owner):
            self._agent.report.end("The command that ran it has gone.")

    def _keep_draft(self) -> None:
        """In case this process is killed. While we write, our own text can look like a draft."""
        theirs = self._last.composer == "foreign_draft" and not self._courier.attention.locked()
        if theirs and not (self._stored.spec.pane or self._journal.memory.draft):
            self._journal.remember(shown_draft=self._last.draft)

    def _keep_unknown_screen(self) -> None:
        dialog = self._last.dialog
        unknown = self._queue.obstacle is Reason.NO_COMPOSER or (dialog and dialog.kind == "other")
        if not (unknown and self._queue.next()):
            self._unknown_since = self._unknown_screen = None
            return
        self._unknown_since = self._unknown_since or time.monotonic()
        if not self._unknown_screen and time.monotonic() - self._unknown_since >= _UNKNOWN_FOR:
            from termdrive import recordings

            path = self._agent.context.folder / "unknown-screen.ansi"
            try:
                recordings.save(
                    path, recordings.serialise(self._stored.spec.agent, self._agent.screen())
                )
                self._unknown_screen = path
            except (OSError, TermdriveError) as error:
                log.warning("The unknown screen was not saved: %s", error)

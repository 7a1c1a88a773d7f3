"""Keeps a running session's status, and turns its changes into events."""

import logging
import os
import time
from dataclasses import asdict, replace
from pathlib import Path

from termdrive.agents.protocol import Agent, View
from termdrive.errors import TermdriveError
from termdrive.hosts import processes
from termdrive.sessions.courier import Courier
from termdrive.sessions.journal import Journal
from termdrive.sessions.outbox import Outbox
from termdrive.sessions.status import stored_status
from termdrive.sessions.store import Record
from termdrive.values import Dialog, Reason, State, Status

log = logging.getLogger(__name__)

_HEARTBEAT = 1.0
_UNKNOWN_FOR = 1.0
"""How long a screen must block a message before it is worth keeping."""


class Watcher:
    def __init__(
        self, record: Record, agent: Agent, courier: Courier, outbox: Outbox, journal: Journal
    ) -> None:
        self.record, self._agent, self._courier = record, agent, courier
        self._outbox, self._journal = outbox, journal
        self.started = self.ended = False
        self.answered: str | None = None
        """The dialog that a client is answering, or answered last."""
        self.shown: str | None = None
        """The last dialog that any client was told of."""
        self.overtaken = False
        """The last dialog to close was answered at the keyboard."""
        self._last = View(State.STARTING)
        self._unknown_since: float | None = None
        self._unknown_screen: Path | None = None

    def view(self) -> View:
        if self.ended:
            return View(State.EXITED)
        return self._agent.view() if self.started else View(State.STARTING)

    def tell(self, dialog: Dialog | None, onlooker: bool = False) -> Dialog | None:
        """That an onlooker knows of the next dialog does not make a late answer timely."""
        if dialog and not (onlooker and self.overtaken and self.shown):
            self.shown = dialog.id
        return dialog

    def status(self, onlooker: bool = False) -> Status:
        view, spec = self.view(), self._courier.spec
        return replace(
            stored_status(replace(self.record, spec=spec), pending=self._outbox.pending()),
            state=view.state,
            composer=view.composer,
            draft=view.draft,
            model=view.model or self._agent.spec.model,
            effort=view.effort or self._agent.spec.effort,
            mode=view.mode or self._last.mode,
            dialog=self.tell(view.dialog, onlooker),
            scheduled=dict(self._courier.scheduled),
            capabilities=sorted(self._agent.capabilities),
            pid=view.pid,
            last_event=self._journal.store.last_event(self.record.key),
            runner_pid=os.getpid(),
            unknown_screen=str(self._unknown_screen) if self._unknown_screen else None,
        )

    async def run(self) -> None:
        self._journal.event("state", {"state": State.STARTING})
        beat = time.monotonic()
        while True:
            await self._agent.changed.wait(_HEARTBEAT)
            self._compare()
            if time.monotonic() - beat >= _HEARTBEAT / 2:
                beat = time.monotonic()
                self._journal.catch_up()
                self._check_owner()
                self._keep_draft()
                self._keep_unknown_screen()

    def _compare(self) -> None:
        last, view = self._last, self.view()
        # While we cycle through modes, those on the way are not the session's.
        if view.mode is None or self._courier.attention.locked():
            view = replace(view, mode=last.mode)
        self._last = view
        if view.composer == "empty" or self._journal.memory.get("draft"):
            self._journal.remember(shown_draft=None)  # At once, or a crash would bring it back.
        if (last.dialog and last.dialog.id) != (view.dialog and view.dialog.id):
            if last.dialog:
                self.overtaken = last.dialog.id != self.answered
                self._journal.event("dialog_closed", {"id": last.dialog.id})
            if view.dialog:
                self._journal.event("dialog", {"dialog": asdict(view.dialog)})
        if view.state is not last.state:
            self._journal.event("state", {"state": view.state})
        if (view.model, view.effort, view.mode) != (last.model, last.effort, last.mode):
            settings = {"model": view.model, "effort": view.effort, "mode": view.mode}
            self._journal.event("settings", settings)
        if last.mode and view.mode != last.mode:  # `resume` must not undo a person's choice.
            self._courier.keep(mode=view.mode)

    def _check_owner(self) -> None:
        """A session of `run` goes when its command does, however that ends."""
        owner = self._journal.memory.get("owner")
        if owner and not processes.find(*owner):
            self._agent.report.end("The command that ran it has gone.")

    def _keep_draft(self) -> None:
        """In case this process is killed. While we write, our own text can look like a draft."""
        theirs = self._last.composer == "foreign_draft" and not self._courier.attention.locked()
        if theirs and not (self.record.spec.pane or self._journal.memory.get("draft")):
            self._journal.remember(shown_draft=self._last.draft)

    def _keep_unknown_screen(self) -> None:
        dialog = self._last.dialog
        unknown = self._outbox.obstacle is Reason.NO_COMPOSER or (dialog and dialog.kind == "other")
        if not (unknown and self._outbox.next(busy=False)):
            self._unknown_since = self._unknown_screen = None
            return
        self._unknown_since = self._unknown_since or time.monotonic()
        if not self._unknown_screen and time.monotonic() - self._unknown_since >= _UNKNOWN_FOR:
            from termdrive import recordings

            path = self._agent.context.folder / "unknown-screen.ansi"
            try:
                recordings.save(
                    path, recordings.serialise(self.record.spec.agent, self._agent.screen())
                )
                self._unknown_screen = path
            except (OSError, TermdriveError) as error:
                log.warning("The unknown screen was not saved: %s", error)

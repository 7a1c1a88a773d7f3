"""Follows one conversation on the server, and tells each message of ours how far it has come.

Events are neither replayed nor filtered, so they only say when to look. Every conclusion comes
from reading the server, and the same reading serves a live turn, a reconnect and a resume.
"""

import asyncio
import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass

from termdrive.agents.opencode.client import NotFound
from termdrive.agents.opencode.dialect import Dialect, Selection
from termdrive.agents.opencode.messages import Said, ending_after, error_text
from termdrive.agents.protocol import Context
from termdrive.agents.requests import Request
from termdrive.values import Delivery, Entry, Json, Outcome, Reason, Receipt

_GRACE = 3.0
"""V1 has a prompt in its history a little before it calls itself busy."""
_INCOMPLETE = "OpenCode's history no longer matches ours, so this transcript may be incomplete."
_TURN_ENDED = ("session.idle", "session.execution.interrupted", "session.execution.failed")


@dataclass
class Sent:
    receipt: Receipt
    state: Delivery
    since: float
    posted: bool
    behind_a_turn: bool
    error: str | None = None
    end_seen: bool = False
    nudged: bool = False


def native_id(conversation: str, message: Receipt) -> str:
    """The same after a crash, and in OpenCode's own order: V1 sorts messages by their ids."""
    moment = int((message.written_at or 0) * 1000) * 0x1000 % (1 << 48)
    digest = hashlib.sha256(f"{conversation} {message.id}".encode()).hexdigest()
    return f"msg_{moment:012x}{digest[:14]}"


class Mirror:
    def __init__(self, context: Context, chosen: Callable[[], Selection]) -> None:
        self._chosen = chosen
        self._report, self._memory = context.report, context.memory
        self.stale = asyncio.Event()
        self.running = False
        self.requests: list[Request] = []
        self.sent: dict[str, Sent] = {}
        self._settled: str | None = self._memory.get("settled")
        """The last message that can change no more, nor can any before it."""
        self._calls: dict[str, Entry] = {}
        self._ours: dict[str, bool] = {}
        self._dead_requests: set[str] = set()
        self._reading = asyncio.Lock()
        self._prompted_at = 0.0

    @property
    def expecting(self) -> bool:
        """A turn is due: for a message of ours, or for a prompt that a person has just typed."""
        ours = any(sent.state is not Delivery.UNKNOWN for sent in self.sent.values())
        return ours or time.time() - self._prompted_at < _GRACE

    def expect(self, api: Dialect, message: Receipt, posted: bool) -> tuple[str, Sent]:
        id = native_id(api.session, message)
        self.sent[id] = Sent(message, message.state, time.monotonic(), posted, self.running)
        return id, self.sent[id]

    async def notice(self, api: Dialect, type: str, data: Json) -> None:
        session = data.get("sessionID") or data.get("form", {}).get("sessionID")
        if not session or type.endswith(".delta") or not await self._is_ours(api, session):
            return
        for sent in self.sent.values() if session == api.session else ():
            if type == "session.error" and data.get("error"):
                aborted = data["error"].get("name") == "MessageAbortedError"
                sent.error = None if aborted else error_text(data["error"])
            sent.end_seen |= type in _TURN_ENDED and sent.state is Delivery.ACCEPTED
        self.stale.set()

    async def _is_ours(self, api: Dialect, session: str) -> bool:
        """This conversation, or a subagent's below it."""
        if session != api.session and session not in self._ours:
            try:
                parent = (await api.info(session)).get("parentID")
            except NotFound:
                return False
            self._ours[session] = bool(parent) and await self._is_ours(api, str(parent))
        return session == api.session or self._ours[session]

    async def read(self, api: Dialect) -> None:
        """Raises if the server does not answer, and then concludes nothing."""
        async with self._reading:
            self.stale.clear()
            posted = {id for id, sent in self.sent.items() if sent.posted}
            # In this order: a request that was listed before an idle moment is a dead one, and
            # a prompt that has left the inbox is already in the history.
            requests = await api.requests(lambda id: self._is_ours(api, id), self._calls)
            running = api.session in await api.active()
            unheard = any(self.sent[id].state is not Delivery.ACCEPTED for id in posted)
            waiting = await api.waiting() if unheard else []
            messages = await self._unsettled(api)
            if running and messages and messages[-1].role == "idle":  # It ended as we read.
                running = api.session in await api.active()
            self.running = running
            if messages:
                last = messages[-1]
                self._prompted_at = last.created / 1000 if last.role == "user" else 0
            if not running:
                self._dead_requests |= {request.id for request in requests}
            heard = self._record(messages)
            live = {request.id for request in requests} - self._dead_requests
            if live - {request.id for request in self.requests}:  # Now with their tools' input.
                requests = await api.requests(lambda id: self._is_ours(api, id), self._calls)
            self.requests = [request for request in requests if request.id in live]
            for id in posted:
                # V1 keeps a steer that an interrupt overtook, but starts no turn for it.
                overtaken = heard[-1:] == [id] and self.sent[id].state is Delivery.QUEUED
                if id in heard and not (overtaken and not running):
                    self._follow_turn(id, messages[heard.index(id) + 1 :])
                else:
                    in_history = any(said.id == id for said in messages)
                    await self._follow_unheard(api, id, in_history or id in waiting)
            self._advance(messages[: len(heard)])

    async def _unsettled(self, api: Dialect) -> list[Said]:
        inherited = self._memory.get("inherited") or 0
        messages, reached = await api.history(
            lambda said: said.id == self._settled or said.created <= inherited
        )
        if self._settled and not (reached and reached.id == self._settled):
            self._report.notice(_INCOMPLETE)
            self._settled = None
        return messages

    def _record(self, messages: list[Said]) -> list[str]:
        """The ids that the model has come to. A steer waits behind the step that is running."""
        heard = []
        self._calls.clear()
        for index, said in enumerate(messages):
            heard.append(said.id)
            self._calls |= said.calls
            for entry in said.entries:
                self._report.record(entry)
            # One that a crash cut short is never done, but later ones are.
            superseded = any(later.role == "assistant" for later in messages[index + 1 : index + 9])
            if self.running and not said.done and not superseded:
                break
        return heard

    def _follow_turn(self, id: str, later: list[Said]) -> None:
        sent = self.sent[id]
        if sent.state is not Delivery.ACCEPTED or sent.receipt.entry:
            self._move(sent, Delivery.ACCEPTED, entry=id)
        ending = ending_after(later, idle=not self.running)
        if not ending and (sent.end_seen or self._overdue(sent)) and self._quiet:
            ending = (Outcome.FAILED, sent.error) if sent.error else (Outcome.INTERRUPTED, "")
        if ending:
            del self.sent[id]
            self._report.finish(sent.receipt.id, *ending)

    async def _follow_unheard(self, api: Dialect, id: str, on_server: bool) -> None:
        sent = self.sent[id]
        due = sent.state is Delivery.QUEUED and not sent.nudged
        if on_server and self.running and (sent.behind_a_turn or self._overdue(sent)):
            self._move(sent, Delivery.QUEUED)
        elif on_server and self._quiet and (due or self._overdue(sent)):
            # After an interrupt or a restart, it would wait there until another prompt came.
            sent.since, sent.nudged = time.monotonic(), True
            await api.prompt(id, sent.receipt.text, True, self._chosen())
        elif not on_server and sent.error:
            del self.sent[id]
            self._move(sent, Delivery.FAILED, reason=Reason.REFUSED, detail=sent.error)
        elif not on_server and sent.state is Delivery.QUEUED:
            self._move(sent, Delivery.UNKNOWN, reason=Reason.DROPPED)

    @property
    def _quiet(self) -> bool:
        """Idle, and nothing happened while we were reading."""
        return not self.running and not self.stale.is_set()

    def _overdue(self, sent: Sent) -> bool:
        return time.monotonic() - sent.since > _GRACE

    def _move(self, sent: Sent, state: Delivery, **changes: object) -> None:
        if state is not sent.state:
            sent.state, sent.since = state, time.monotonic()
        self._report.progress(sent.receipt.id, state, **changes)

    def _advance(self, heard: list[Said]) -> None:
        for said in heard:
            if said.id in self.sent or (not said.done and not self._quiet):
                break
            self._settled = said.id
        if not self.running:
            self._report.remember(settled=self._settled)

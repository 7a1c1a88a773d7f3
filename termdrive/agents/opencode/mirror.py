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
from termdrive.agents.opencode.messages import Said, ending_after, error_text, written_ms
from termdrive.agents.opencode.turns import Turns, start_of_last_turn
from termdrive.agents.protocol import Context
from termdrive.agents.requests import Request
from termdrive.core.message import (
    ACCEPT,
    ACCEPTED,
    DOUBT,
    ENQUEUE,
    QUEUED,
    REFUSE,
    UNKNOWN,
    WRITING,
    Event,
)
from termdrive.core.turn import OUTPUT
from termdrive.values import Delivery, Entry, Json, Outcome, Reason, Receipt

_GRACE = 3.0
"""V1 has a prompt in its history a little before it calls itself busy."""
_INCOMPLETE = "OpenCode's history no longer matches ours, so this transcript may be incomplete."
_IN_FLIGHT = (WRITING, QUEUED, ACCEPTED)
_TURN_ENDED = ("session.idle", "session.execution.interrupted", "session.execution.failed")


@dataclass
class Sent:
    """One attempt at a message."""

    id: str
    text: str
    written_at: float | None
    since: float
    posted: bool
    behind_a_turn: bool
    of_last_run: bool
    error: str | None = None
    end_seen: bool = False
    nudged: bool = False


def native_id(conversation: str, message: Receipt) -> str:
    """The same after a crash, and in OpenCode's own order: V1 sorts messages by their ids."""
    moment = written_ms(message) * 0x1000 % (1 << 48)
    digest = hashlib.sha256(f"{conversation} {message.id}".encode()).hexdigest()
    return f"msg_{moment:012x}{digest[:14]}"


class Mirror:
    def __init__(self, context: Context, chosen: Callable[[], Selection]) -> None:
        self._chosen = chosen
        self._report, self._queue, self._turn = context.report, context.queue, context.turn
        self.stale = asyncio.Event()
        self.requests: list[Request] = []
        self.sent: dict[str, Sent] = {}
        self._settled: str | None = context.memory.settled
        """The last message that can change no more, nor can any before it."""
        self._calls: dict[str, Entry] = {}
        self._ours: dict[str, bool] = {}
        self._dead_requests: set[str] = set()
        self.reading = asyncio.Lock()
        self._prompted_at = 0.0
        self._turns = Turns(context.turn)

    @property
    def running(self) -> bool:
        return self._turn.active

    def state_of(self, sent: Sent) -> Delivery:
        """An attempt that `retry` has overtaken stays in doubt."""
        message = self._queue.get(sent.id)
        return message.state if message and message.written_at == sent.written_at else UNKNOWN

    @property
    def expecting(self) -> bool:
        """A turn is due: for a message of ours, or for a prompt that a person has just typed."""
        ours = any(self.state_of(sent) in _IN_FLIGHT for sent in self.sent.values())
        return ours or time.time() - self._prompted_at < _GRACE

    def start_over(self) -> None:
        """In another conversation."""
        self._settled, self._prompted_at = None, 0.0
        self._ours.clear()
        self.sent.clear()

    def expect(self, api: Dialect, message: Receipt, of_last_run: bool = False) -> tuple[str, Sent]:
        id = native_id(api.session, message)
        self.sent[id] = Sent(
            message.id,
            message.text,
            message.written_at,
            time.monotonic(),
            posted=of_last_run,
            behind_a_turn=self.running or of_last_run,
            of_last_run=of_last_run,
        )
        return id, self.sent[id]

    async def notice(self, api: Dialect, type: str, data: Json) -> None:
        session = data.get("sessionID") or data.get("form", {}).get("sessionID")
        if not session or type.endswith(".delta") or not await self.is_ours(api, session):
            return
        for sent in self.sent.values() if session == api.session else ():
            if type == "session.error" and data.get("error"):
                aborted = data["error"].get("name") == "MessageAbortedError"
                sent.error = None if aborted else error_text(data["error"])
            sent.end_seen |= type in _TURN_ENDED and self.state_of(sent) is ACCEPTED
        self.stale.set()

    async def is_ours(self, api: Dialect, session: str) -> bool:
        """This conversation, or a subagent's below it."""
        if session != api.session and session not in self._ours:
            try:
                parent = (await api.info(session)).get("parentID")
            except NotFound:
                return False
            self._ours[session] = bool(parent) and await self.is_ours(api, str(parent))
        return session == api.session or self._ours[session]

    async def read(self, api: Dialect) -> None:
        """Raises if the server does not answer, and then concludes nothing."""
        async with self.reading:
            self.stale.clear()
            posted = {id for id, sent in self.sent.items() if sent.posted}
            # In this order: a request that was listed before an idle moment is a dead one, and
            # a prompt that has left the inbox is already in the history.
            requests = await api.requests(lambda id: self.is_ours(api, id), self._calls)
            running = api.session in (active := await api.active())
            unheard = any(self.state_of(self.sent[id]) is not ACCEPTED for id in posted)
            waiting = await api.waiting() if unheard else []
            messages = await self._unsettled(api)
            if running and messages and messages[-1].role == "idle":  # It ended as we read.
                running = api.session in await api.active()
            if running:
                self._turn.apply(OUTPUT)
                self._turn.retry = await api.retrying(messages)
            elif self.running:
                self._turn.rest(time.time())
            if messages:
                last = messages[-1]
                self._prompted_at = last.created / 1000 if last.role == "user" else 0
            # A subagent in the background may ask between turns.
            if not (running or any([await self.is_ours(api, session) for session in active])):
                self._dead_requests |= {request.id for request in requests}
            heard = self._record(messages)
            live = {request.id for request in requests} - self._dead_requests
            if live - {request.id for request in self.requests}:  # Now with their tools' input.
                requests = await api.requests(lambda id: self.is_ours(api, id), self._calls)
            self.requests = [request for request in requests if request.id in live]
            for id in posted & self.sent.keys():
                # V1 keeps a steer that an interrupt overtook, but starts no turn for it.
                overtaken = heard[-1:] == [id] and self.state_of(self.sent[id]) is QUEUED
                if id in heard and not (overtaken and not running):
                    self._follow_turn(id, messages[heard.index(id) + 1 :])
                else:
                    in_history = any(said.id == id for said in messages)
                    await self._follow_unheard(api, id, in_history or id in waiting)
            if not running:
                self._turns.rest(messages)
            self._advance(messages[: len(heard)])

    async def _unsettled(self, api: Dialect) -> list[Said]:
        inherited = int(self._report.memory.inherited or 0)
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
                self._report.add_entry(entry)
            # One that a crash cut short is never done, but later ones are.
            superseded = any(later.role == "assistant" for later in messages[index + 1 : index + 9])
            if self.running and not said.done and not superseded:
                break
        return heard

    def _follow_turn(self, id: str, later: list[Said]) -> None:
        sent = self.sent[id]
        self._move(sent, ACCEPT, entry=id)
        ending = ending_after(later, idle=not self.running)
        if not ending and (sent.end_seen or self._overdue(sent)) and self._quiet:
            ending = (Outcome.FAILED, sent.error) if sent.error else (Outcome.INTERRUPTED, "")
        if ending:
            del self.sent[id]
            self._turns.answer(sent.id, later, ending)

    async def _follow_unheard(self, api: Dialect, id: str, on_server: bool) -> None:
        sent = self.sent[id]
        state, of_last_run, sent.of_last_run = self.state_of(sent), sent.of_last_run, False
        due = state is QUEUED and not sent.nudged
        if of_last_run and not on_server and state is not UNKNOWN:
            del self.sent[id]  # It never arrived, so it is sent again.
        elif on_server and self.running and (sent.behind_a_turn or self._overdue(sent)):
            self._move(sent, ENQUEUE)
        elif on_server and self._quiet and (due or self._overdue(sent)):
            # After an interrupt or a restart, it would wait there until another prompt came.
            sent.since, sent.nudged = time.monotonic(), True
            await api.prompt(id, sent.text, True, self._chosen())
        elif not on_server and sent.error:
            del self.sent[id]
            self._move(sent, REFUSE, reason=Reason.REFUSED, detail=sent.error)
        elif not on_server and state is QUEUED:
            self._move(sent, DOUBT, reason=Reason.DROPPED)

    @property
    def _quiet(self) -> bool:
        """Idle, and nothing happened while we were reading."""
        return not self.running and not self.stale.is_set()

    def _overdue(self, sent: Sent) -> bool:
        return time.monotonic() - sent.since > _GRACE

    def _move(self, sent: Sent, event: Event, **changes: object) -> None:
        before = self._queue.state_of(sent.id)
        self._queue.apply(sent.id, event, **changes)
        if (message := self._queue.get(sent.id)) and message.state is not before:
            sent.written_at, sent.since = message.written_at, time.monotonic()

    def _advance(self, heard: list[Said]) -> None:
        if self.running:  # How this turn ends is read from all of it, whoever began it.
            heard = heard[: start_of_last_turn(heard) or 0]
        for said in heard:
            if said.id in self.sent or (not said.done and not self._quiet):
                break
            self._settled = said.id
        if not self.running:
            self._report.remember(settled=self._settled)

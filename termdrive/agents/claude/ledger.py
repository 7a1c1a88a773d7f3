"""Matches what Claude reports to the messages that we wrote, and each to the end of its turn.

Hooks are prompt. The transcript is about 100 ms behind, but only it says what the conversation
holds. So the two are put in order by their times, not by their arrival. No I/O, and no clock.
"""

from collections import deque
from dataclasses import dataclass, replace

from termdrive.agents.claude.prose import Prose, fingerprint
from termdrive.agents.claude.transcript import Kind, Line
from termdrive.agents.protocol import Reporter
from termdrive.values import Delivery, Outcome, Reason

_CLOCK_GRAIN = 0.002
_SAME_BATCH = 0.25
"""Prompts that leave Claude's queue together share one turn."""
_DROPPED_AFTER = 2.0


@dataclass
class Sent:
    id: str
    prose: Prose
    written_at: float
    steer: bool = False
    state: Delivery = Delivery.WRITING
    enqueued: bool = False
    saved: bool = False
    taken_at: float | None = None
    finished: bool = False

    def __post_init__(self) -> None:
        self.fingerprint = fingerprint(self.prose.text)


@dataclass(frozen=True)
class _Ending:
    at: float
    outcome: Outcome
    reply: str
    final: bool
    """A Stop hook is not final: one of the user's own may make Claude go on."""


_SILENCE = _Ending(0, Outcome.INTERRUPTED, "", True)


class Ledger:
    def __init__(self, report: Reporter) -> None:
        self._report = report
        self._sent: dict[str, Sent] = {}
        self._endings: deque[_Ending] = deque(maxlen=64)
        self._last_word = _SILENCE
        self.began_at = 0.0
        self.running = self.drawn = False
        self.turns_ended = 0
        self.last_prompt = ""
        self.unsaved_reply: str | None = None
        self._reply_after = 0.0

    @property
    def stopping(self) -> bool:
        """Claude has said that the turn is over, and only the screen has yet to agree."""
        return bool(self._endings) and self._endings[-1].at > self.began_at

    @property
    def shown(self) -> bool:
        """The screen or the transcript has shown the turn, and not only a hook."""
        return self.drawn or self._last_word.at >= self.began_at

    @property
    def unsaved_prompt(self) -> bool:
        return any(s.state is Delivery.ACCEPTED and not s.saved for s in self._sent.values())

    @property
    def expecting(self) -> bool:
        return any(sent.state is not Delivery.UNKNOWN for sent in self._sent.values())

    def expect(self, sent: Sent) -> Sent:
        self._sent[sent.id] = sent
        return sent

    def forget(self, id: str) -> None:
        self._sent.pop(id, None)

    def mark(self, sent: Sent, state: Delivery, reason: Reason | None = None) -> None:
        sent.state = state
        self._report.progress(sent.id, state, reason=reason)

    # Hooks

    def prompted(self, text: str, at: float) -> None:
        # During a turn this hook may only mean that Claude has queued the prompt.
        if (sent := self._match(text, at)) and not sent.steer and sent.taken_at is None:
            self._accept(sent, text, at)
        if not self.running:
            self.begin(at)
        self.last_prompt = self.last_prompt or text

    def stopped(self, outcome: Outcome, reply: str, at: float, continued: bool) -> None:
        if continued:
            self.went_on()
        self._confirm_endings(at)
        self._endings.append(_Ending(at, outcome, reply, final=False))
        self.unsaved_reply, self._reply_after = reply or None, self.began_at
        self._note_saved(self._last_word.reply, self._last_word.at)

    def went_on(self) -> None:
        if self._endings and not self._endings[-1].final:
            self._endings.pop()

    # The screen

    def begin(self, at: float) -> None:
        self.running, self.drawn, self.began_at, self.last_prompt = True, False, at, ""
        self._last_word = _SILENCE

    def conclude(self, at: float) -> None:
        """Claude is idle. With no word of an ending, the transcript's last line tells how."""
        if not self.stopping:
            self._endings.append(replace(self._last_word, at=at))
        self._confirm_endings(at)
        self.running = False
        self.turns_ended += 1

    def idle_since(self, since: float, now: float) -> None:
        """Give up on what an idle Claude would have taken or saved by now."""
        for sent in list(self._sent.values()):
            if now - max(since, sent.written_at) < _DROPPED_AFTER:
                continue
            if sent.state is Delivery.QUEUED:
                self.mark(sent, Delivery.UNKNOWN, Reason.DROPPED)
            elif sent.finished:
                self.forget(sent.id)
            elif sent.taken_at is not None:
                self._finish(sent, self._ending_of(sent) or self._last_word)
        if now - since >= _DROPPED_AFTER:
            self.unsaved_reply = None

    # The transcript

    def read(self, line: Line) -> None:
        text, sent = line.entry.text, None
        if line.kind in (Kind.PROMPT, Kind.STEER, Kind.ENQUEUED):
            sent = self._match(text, line.at)
        if sent and sent.taken_at and line.kind is not Kind.ENQUEUED:
            # Its hook fired while it waited behind a turn that Claude had begun by itself.
            sent.taken_at = max(sent.taken_at, line.at)
        match line.kind:
            case Kind.ENQUEUED if sent:
                sent.enqueued = True
            case Kind.PROMPT | Kind.WAKE:
                self._new_turn(line.at, sent)
                if self.running and line.at >= self.began_at:
                    self.last_prompt = text
            case Kind.REPLY | Kind.ERROR if line.at >= self.began_at - _SAME_BATCH:
                outcome = Outcome.COMPLETED if line.kind is Kind.REPLY else Outcome.FAILED
                self._last_word = _Ending(line.at, outcome, text, True)
            case Kind.TOOL_CALL:
                self._last_word = _Ending(line.at, Outcome.INTERRUPTED, "", True)
            case Kind.INTERRUPT:
                self._interrupted(line.at)
        if line.kind in (Kind.REPLY, Kind.ERROR):
            self._note_saved(text, line.at)
        if sent and line.kind is not Kind.ENQUEUED:
            sent.saved = True
            self._accept(sent, text, line.at, line.entry.id)
        self._settle()

    def _note_saved(self, text: str, at: float) -> None:
        """The turn before may have had the very same reply."""
        if text and at >= self._reply_after and (self.unsaved_reply or "").endswith(text.strip()):
            self.unsaved_reply = None

    def _new_turn(self, at: float, own: Sent | None) -> None:
        """A new turn shows that the last one is over, even if Claude was never idle between."""
        self._confirm_endings(at)
        for sent in list(self._sent.values()):
            if sent is not own and sent.taken_at and sent.taken_at < at - _SAME_BATCH:
                spoke = self._last_word.at > sent.taken_at
                self._finish(
                    sent, self._last_word if spoke else _Ending(at, Outcome.INTERRUPTED, "", True)
                )
        self._last_word = _SILENCE
        if self.running and at > self.began_at + _SAME_BATCH:
            self.turns_ended += 1
        if self.running:
            self.began_at = max(self.began_at, at)

    def _interrupted(self, at: float) -> None:
        partial = self._last_word.reply if self._last_word.at <= at else ""
        self._last_word = _Ending(at, Outcome.INTERRUPTED, partial, True)
        self._endings = deque(
            sorted([*self._endings, self._last_word], key=lambda ending: ending.at), maxlen=64
        )

    def _match(self, text: str, at: float) -> Sent | None:
        """The last message with these words that was written before them, and is not yet saved."""
        fresh = [
            s for s in self._sent.values() if not s.saved and s.written_at <= at + _CLOCK_GRAIN
        ]
        words = fingerprint(text) if fresh else ""
        same = [sent for sent in fresh if sent.fingerprint == words]
        return min(same, key=lambda s: (s.state is Delivery.UNKNOWN, -s.written_at), default=None)

    def _accept(self, sent: Sent, arrived: str, at: float, entry: str | None = None) -> None:
        sent.state, sent.taken_at = Delivery.ACCEPTED, sent.taken_at or at
        altered = sent.prose.differences(arrived)
        self._report.progress(sent.id, Delivery.ACCEPTED, altered=altered, entry=entry)

    def _confirm_endings(self, until: float) -> None:
        for index, ending in enumerate(self._endings):
            if not ending.final and ending.at <= until:
                self._endings[index] = replace(ending, final=True)
        self._settle()

    def _settle(self) -> None:
        for sent in list(self._sent.values()):
            ending = self._ending_of(sent)
            # A turn can be over before Claude has saved its prompt, which a crash would then lose.
            if ending and (sent.saved or ending.outcome is not Outcome.COMPLETED):
                self._finish(sent, ending)

    def _ending_of(self, sent: Sent) -> _Ending | None:
        if sent.taken_at is None:
            return None
        ending = next((e for e in self._endings if e.at >= sent.taken_at), None)
        return ending if ending and ending.final else None

    def _finish(self, sent: Sent, ending: _Ending) -> None:
        if not sent.finished:
            sent.finished = True
            self._report.finish(sent.id, ending.outcome, ending.reply)
        if sent.saved:
            self.forget(sent.id)

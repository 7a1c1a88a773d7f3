"""Tells the queue and the turn what an agent's evidence shows. No I/O, and no clock.

The transcript decides which turn took a message, and what came of it. The screen, or the agent's
own word, only tells that it is at work or idle.
"""

from dataclasses import dataclass, field

from termdrive.agents.failures import blocked_by
from termdrive.core import message
from termdrive.core.queue import Queue
from termdrive.core.turn import OUTPUT, PROMPT, Turn
from termdrive.driver.evidence import Ending, Evidence, Finished, Launched, Prompt, Said
from termdrive.driver.prose import Prose, fingerprint
from termdrive.values import Delivery, Entry, Outcome, Reason

_CLOCK_GRAIN = 0.002
_TAKEN_WITHIN = 2.0
_DRAWN_WITHIN = 0.3
"""A quick turn can be in the transcript before the screen shows that it has begun."""
_STALL_SECONDS = 600.0
"""An agent that was never seen at work may not be idle, but laying out a long prompt."""


@dataclass
class _Sent:
    id: str
    prose: Prose
    written_at: float

    def __post_init__(self) -> None:
        self.fingerprint = fingerprint(self.prose.text)


@dataclass
class _Story:
    """One turn, as far as the transcript has it."""

    replies: dict[str, str] = field(default_factory=dict)
    """Since its last call of a tool."""
    ending: Ending | None = None


class Ledger:
    def __init__(self, queue: Queue, turn: Turn, agent: str) -> None:
        """`agent` is its name in a receipt."""
        self._queue, self._turn, self._agent = queue, turn, agent
        self._sent: dict[str, _Sent] = {}
        self._story: _Story | None = None
        self._was_seen = self._was_drawn = False
        self.last_prompt = ""

    @property
    def is_expecting(self) -> bool:
        return bool(self._sent_at(Delivery.WRITING, Delivery.QUEUED, Delivery.ACCEPTED))

    @property
    def is_told(self) -> bool:
        """The transcript has the end of the turn, or none has begun in it."""
        is_whole = self._story is None or self._story.ending is not None
        return is_whole and not self._sent_at(Delivery.ACCEPTED)

    @property
    def failure(self) -> str:
        """Of the last request, which the agent may be about to repeat."""
        ending = self._story and self._story.ending
        return ending.detail if ending and ending.outcome is Outcome.FAILED else ""

    def expect(self, id: str, prose: Prose, written_at: float) -> None:
        self._sent[id] = _Sent(id, prose, written_at)

    def forget_all(self) -> None:
        self._sent.clear()

    def expects(self, prompt: Prompt) -> bool:
        return self._match(prompt.text, prompt.at) is not None

    def took(self, text: str, at: float) -> None:
        """The agent says so, and has yet to save it."""
        if sent := self._match(text, at):
            self._accept(sent, text)
            self._turn.apply(PROMPT)

    def at_work(self, is_drawn: bool) -> None:
        """If only its own word says so, a frame that shows this work may be yet to come."""
        self._turn.apply(OUTPUT)
        self._was_seen = True
        self._was_drawn |= is_drawn

    def recognise(self, prompt: Prompt) -> str | None:
        """Accept the message of ours that it is, if any, and return its id."""
        if sent := self._match(prompt.text, prompt.at):
            self._accept(self._sent.pop(sent.id), prompt.text, prompt.id)
        return sent.id if sent else None

    def read(self, evidence: Evidence, now: float) -> None:
        turn = self._turn
        match evidence:
            case Prompt():
                self._go_on(now).replies.clear()
                turn.apply(PROMPT)
                self.last_prompt = evidence.text
                if id := self.recognise(evidence):
                    turn.take(id)
            case Said(Entry(id, "assistant", text)):
                self._story = self._story or _Story()
                self._story.replies[id], self._story.ending = text, None
                turn.apply(OUTPUT)
            case Said(Entry(role="tool", output=None)):
                self._story = self._story or _Story()
                self._story.replies, self._story.ending = {}, None
                turn.apply(OUTPUT)
            case Ending() if self._story:
                self._story.ending = evidence
                turn.apply(OUTPUT)
            case Launched(task, work):
                turn.launch(task, work, now)
            case Finished(task, is_reported=False):
                turn.end_task(task, now)
            case Finished(task):
                self._go_on(now)
                turn.apply(PROMPT)
                turn.hear(task)

    def _go_on(self, now: float) -> _Story:
        """A prompt joins the running turn. After one that has ended, it begins the next."""
        if self._story and self._story.ending:
            self._close(now)
        self._story = self._story or _Story()
        return self._story

    def quiet(self, seconds: float, patience: float, now: float) -> bool:
        """It has been idle for that long. True if that ends its turn.

        `patience` is how long the transcript has to tell of the end.
        """
        if not self._turn.active:
            for sent in self._sent_at(Delivery.QUEUED):
                if min(seconds, now - sent.written_at) >= _TAKEN_WITHIN:
                    self._queue.apply(sent.id, message.DOUBT, reason=Reason.DROPPED)
            return False
        if self.is_told:
            patience = _DRAWN_WITHIN if self._story and not self._was_drawn else 0
        if seconds < (patience if self.is_told or self._was_seen else _STALL_SECONDS):
            return False
        self.end_turn(now)
        return True

    def end_turn(self, now: float) -> None:
        for sent in self._sent_at(Delivery.ACCEPTED):
            self._turn.take(self._sent.pop(sent.id).id)
            self._story = self._story or _Story()
        if self._story:
            self._close(now)
        self._was_seen = self._was_drawn = False
        self._turn.rest(now)

    def _close(self, now: float) -> None:
        story, self._story = self._story or _Story(), None
        ending = story.ending or Ending(Outcome.INTERRUPTED)
        self._turn.close(ending.outcome, ending.detail or "\n\n".join(story.replies.values()))
        if blocked := blocked_by(ending.status, ending.detail):
            self._turn.block(blocked, now)

    def _sent_at(self, *states: Delivery) -> list[_Sent]:
        return [sent for sent in self._sent.values() if self._queue.state_of(sent.id) in states]

    def _match(self, text: str, at: float) -> _Sent | None:
        """The first message with these words that was written before them."""
        fresh = [sent for sent in self._sent.values() if sent.written_at <= at + _CLOCK_GRAIN]
        words = fingerprint(text) if fresh else ""
        same = (sent for sent in fresh if sent.fingerprint == words)
        return min(same, key=lambda s: self._queue.state_of(s.id) is Delivery.UNKNOWN, default=None)

    def _accept(self, sent: _Sent, arrived: str, entry: str | None = None) -> None:
        altered = sent.prose.differences(arrived, self._agent)
        self._queue.apply(sent.id, message.ACCEPT, altered=altered, entry=entry)

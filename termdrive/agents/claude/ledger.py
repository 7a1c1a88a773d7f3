"""Puts Claude's evidence in order, and tells the queue and the turn what it shows.

Hooks are prompt. The transcript is about 100 ms behind, but only it says what the conversation
holds. So the transcript decides which turn took a message and what that turn said, while hooks
and the screen only tell that a turn is over. No I/O, and no clock.
"""

from collections.abc import Callable
from dataclasses import dataclass

from termdrive.agents.claude.prose import Prose, fingerprint
from termdrive.agents.claude.story import CLOCK_GRAIN, SAVED_WITHIN, Stop, Story
from termdrive.agents.claude.transcript import Kind, Line
from termdrive.core import message
from termdrive.core.queue import Queue
from termdrive.core.turn import ENDING, GO_ON, OUTPUT, PROMPT, PROMPTED, STOP, Phase, Turn
from termdrive.values import Delivery, Outcome, Reason

_SAME_BATCH = 0.25
"""Prompts that leave Claude's queue together share one turn."""
_STALLED_SAVE = 10.0
_QUIET_SECONDS = {
    # A long prompt can keep Claude from drawing the start of its turn.
    Phase.PROMPTED: 10.0,
    # No hook fires on Escape.
    Phase.RUNNING: 0.3,
    Phase.ENDING: 0.0,
}
_OF_THE_MODEL = (Kind.REPLY, Kind.TOOL_CALL, Kind.ERROR, Kind.INTERRUPT)


@dataclass
class Sent:
    """How to know a message of ours, until the transcript has it."""

    id: str
    prose: Prose
    written_at: float
    steer: bool = False
    row: str | None = None
    """The id that its row will have, where we can choose that."""

    def __post_init__(self) -> None:
        self.fingerprint = fingerprint(self.prose.text)


class Ledger:
    def __init__(self, queue: Queue, turn: Turn) -> None:
        self._queue, self._turn = queue, turn
        self._sent: dict[str, Sent] = {}
        self._enqueued: set[str] = set()
        self._story: Story | None = None
        self._stops: list[Stop] = []
        self._began_at = 0.0
        self._is_saving = True
        self._unsaved_reply = ""
        self.last_prompt = ""
        self.last_reply_row: str | None = None
        """The SDK names each block's row before the transcript has it."""
        self.structured_reply: str | None = None
        """It stands for the words of the turn that is ending."""

    @property
    def unsaved_prompt(self) -> bool:
        return bool(self._sent_at(Delivery.ACCEPTED))

    @property
    def is_behind(self) -> bool:
        """The transcript is about to say more."""
        return self.unsaved_prompt or bool(self._unsaved_reply) or self._turn.phase is ENDING

    @property
    def expecting(self) -> bool:
        return bool(self._sent_at(Delivery.WRITING)) or self.has_prompts_waiting

    @property
    def has_prompts_waiting(self) -> bool:
        return bool(self._sent_at(Delivery.QUEUED, Delivery.ACCEPTED))

    @property
    def is_over(self) -> bool:
        """The transcript itself says so, whatever may cover the screen."""
        return bool(self._story and self._story.ended) and self._turn.phase is not PROMPTED

    @property
    def unanswered_prompt(self) -> str | None:
        """The entry that began this turn, while nothing has come of it."""
        return self._story.prompt if self._story and self._story.is_silent else None

    def expect(self, sent: Sent) -> None:
        self._sent[sent.id] = sent
        self._enqueued.discard(sent.id)

    def forget_all(self) -> None:
        self._sent.clear()

    def is_enqueued(self, id: str) -> bool:
        return id in self._enqueued

    # Hooks and the screen

    def prompted(self, text: str, at: float) -> None:
        # During a turn this hook may only mean that Claude has queued the prompt.
        if (sent := self._match(text, at)) and not sent.steer:
            self._accept(sent, text)
        self._begin(at)
        self.last_prompt = self.last_prompt or text

    def shown(self, at: float) -> None:
        """Claude is seen at work."""
        if not self._turn.active:
            self._begin(at)
        self._turn.apply(OUTPUT)

    def stopped(self, stop: Stop, continued: bool = False) -> None:
        if continued:
            self.went_on()
        self._stops.append(stop)
        self._turn.apply(STOP)

    def went_on(self) -> None:
        if self._turn.phase is ENDING:
            del self._stops[-1:]
            self._turn.apply(GO_ON)

    def handed_back(self, id: str) -> bool:
        """The text of a steer has come back in the composer. True if that means a refusal."""
        sent, state = self._sent.get(id), self._queue.state_of(id)
        if not (sent and sent.steer and state in (Delivery.WRITING, Delivery.QUEUED)):
            return False
        self._refuse(sent, "It was blocked by hook UserPromptSubmit.")
        return True

    def quiet(self, since: float, now: float, lone_reply: Callable[[], bool] = bool) -> bool:
        """Claude has looked idle for that long. True if that ends its turn.

        `lone_reply` tells that the turn said only one block, so that the hook has all of it.
        """
        if not self._turn.active:
            self._give_up(since, now)
            return False
        stop = self._stops[-1] if self._turn.phase is ENDING and self._stops else None
        seconds = now - max(since, self._began_at, stop.at if stop else 0)
        if seconds < _QUIET_SECONDS[self._turn.phase]:
            return False
        patience = _STALLED_SAVE if stop and self._is_saving else SAVED_WITHIN
        if seconds >= patience and self._story is None:
            self._is_saving = False  # A setting turns the transcript off.
        if seconds < patience and not self._is_told(stop, seconds):
            if not (stop and self._is_all_in(stop) and lone_reply()):
                return False
            if not (self._story and self._story.has_reply_of(stop)):
                self._unsaved_reply = stop.reply.strip()
        for sent in self._sent_at(Delivery.ACCEPTED):
            self._take(sent)
            self._story = self._story or Story(now)
        if self._story or stop:
            self._close(next(iter(self._stops), None), now)
        self._stops.clear()
        self._turn.rest(now)
        return True

    def _is_told(self, stop: Stop | None, waited: float) -> bool:
        # A turn can be over before Claude has saved its prompt, which a crash would then lose.
        if self.unsaved_prompt or len(self._stops) > 1:
            return False
        if self._story is None:
            return not (stop or self.last_prompt)
        return self._story.is_whole(stop, waited, self.last_reply_row)

    def _is_all_in(self, stop: Stop) -> bool:
        plain = stop.outcome is Outcome.COMPLETED and not (stop.tasks or self._turn.background)
        is_this_turns = bool(self._story) and len(self._stops) == 1
        return plain and is_this_turns and not self.has_prompts_waiting

    def _give_up(self, since: float, now: float) -> None:
        """On what an idle Claude would have taken or saved by now."""
        for sent in self._sent_at(Delivery.QUEUED):
            if now - max(since, sent.written_at) >= SAVED_WITHIN:
                self._queue.apply(sent.id, message.DOUBT, reason=Reason.DROPPED)
        if now - since >= SAVED_WITHIN:
            self._unsaved_reply = ""

    # The transcript

    def recognise(self, line: Line) -> Sent | None:
        """Accept the message of ours that this line is, if any."""
        if line.kind not in (Kind.PROMPT, Kind.STEER) or line.entry is None:
            return None
        by_row = next((sent for sent in self._sent.values() if sent.row == line.entry.id), None)
        if sent := by_row or self._match(line.text, line.at):
            self._accept(sent, line.text, entry=line.entry.id)
            del self._sent[sent.id]
        return sent

    def taken_as(self, row: str) -> None:
        """Claude says that this turn took it, though its row may be one with another's."""
        for sent in [sent for sent in self._sent.values() if sent.row == row]:
            self._accept(sent, sent.prose.text, entry=row)
            self._take(sent)

    def read(self, line: Line) -> None:
        turn, self._is_saving = self._turn, True
        if line.kind in (Kind.PROMPT, Kind.WAKE):
            self._open_story(line)
        elif line.kind is Kind.REFUSED:
            return self._refused(line)
        if sent := self.recognise(line):
            self._take(sent)
        if line.kind is Kind.ENQUEUED and (sent := self._match(line.text, line.at)):
            self._enqueued.add(sent.id)
        for task in line.ids:
            if line.work:
                turn.launch(task, line.work, line.at)
            elif line.kind is Kind.TASK_OVER:
                turn.end_task(task, line.at)
            elif line.kind in (Kind.WAKE, Kind.REPORT):
                turn.hear(task)
        if line.kind is Kind.REPLY and self._unsaved_reply.endswith(line.text.strip()):
            self._unsaved_reply = ""
        if (
            line.kind in _OF_THE_MODEL
            and turn.active
            and (self._story or line.at >= self._began_at)
        ):
            self._story = self._story or Story(line.at)  # A command's turn has no prompt.
            turn.retry = None
            if line.at >= self._began_at:
                turn.apply(OUTPUT)
        if self._story:
            self._story.add(line)

    def _open_story(self, line: Line) -> None:
        """A new turn shows that the last one is over, even if Claude was never idle between."""
        story = self._story
        if story and story.is_silent and abs(line.at - story.at) < _SAME_BATCH:
            return
        earlier = [stop for stop in self._stops if stop.at <= line.at + CLOCK_GRAIN]
        del self._stops[: len(earlier)]
        if story:
            self._close(next(reversed(earlier), None), line.at)
        self._story, self._unsaved_reply = Story(line.at, line.entry.id if line.entry else None), ""
        if not self._stops:
            self._begin(line.at)
        self.last_prompt = line.text

    def _refused(self, line: Line) -> None:
        quoted = line.text.partition("Original prompt: ")[2]
        unsaved = self._sent_at(Delivery.ACCEPTED)
        if sent := self._match(quoted, line.at) or next(reversed(unsaved), None):
            self._refuse(sent, line.text)
        if self._turn.active:
            self._turn.apply(OUTPUT)
        if self._story is None and self._turn.active:
            self._story = Story(line.at)
            self._story.add(line)

    def _begin(self, at: float) -> None:
        if not self._turn.active or self._turn.phase is ENDING:
            self._began_at, self.last_prompt = at, ""
            self._turn.apply(PROMPT)

    def _close(self, stop: Stop | None, at: float) -> None:
        story, self._story = self._story or Story(at), None
        if stop and stop.tasks is not None:
            self._turn.list_tasks(stop.tasks, at)
        ending, structured, self.structured_reply = story.ending(stop), self.structured_reply, None
        self._turn.close(*(Outcome.COMPLETED, structured) if structured else ending)
        if story.blocked:
            self._turn.block(story.blocked, at)

    # Our messages

    def _sent_at(self, *states: Delivery) -> list[Sent]:
        return [sent for sent in self._sent.values() if self._queue.state_of(sent.id) in states]

    def _match(self, text: str, at: float) -> Sent | None:
        """The last message with these words that was written before them."""
        fresh = [sent for sent in self._sent.values() if sent.written_at <= at + CLOCK_GRAIN]
        words = fingerprint(text) if fresh else ""
        return min(
            (sent for sent in fresh if sent.fingerprint == words),
            key=lambda s: (self._queue.state_of(s.id) is Delivery.UNKNOWN, -s.written_at),
            default=None,
        )

    def _accept(self, sent: Sent, arrived: str, entry: str | None = None) -> None:
        altered = [] if sent.row else sent.prose.differences(arrived, "Claude")
        self._queue.apply(sent.id, message.ACCEPT, altered=altered, entry=entry)

    def _refuse(self, sent: Sent, why: str) -> None:
        self._accept(sent, sent.prose.text)
        self._queue.answer(sent.id, Outcome.FAILED, why)
        del self._sent[sent.id]

    def _take(self, sent: Sent) -> None:
        self._sent.pop(sent.id, None)
        self._enqueued.discard(sent.id)
        self._turn.take(sent.id)

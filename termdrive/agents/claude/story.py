"""One turn as the transcript tells it, and how it ended."""

from dataclasses import dataclass, field

from termdrive.agents.claude.transcript import Kind, Line
from termdrive.core.turn import COMMAND
from termdrive.values import Background, Blocked, Json, Outcome

_FAILURES = (Kind.ERROR, Kind.REFUSED)
CLOCK_GRAIN = 0.002
SAVED_WITHIN = 2.0


@dataclass(frozen=True)
class Stop:
    """Claude's own word that a turn is over. Its `reply` is only the last block of text."""

    at: float
    outcome: Outcome
    reply: str
    tasks: dict[str, Background] | None = None

    @classmethod
    def of_hook(cls, hook: Json, at: float) -> "Stop":
        failed = hook["hook_event_name"] == "StopFailure"
        reply = hook.get("last_assistant_message") or str(hook.get("error", ""))
        listed = hook.get("background_tasks")
        tasks = None if listed is None else {task["id"]: _work(task) for task in listed}
        return cls(at, Outcome.FAILED if failed else Outcome.COMPLETED, reply, tasks)


@dataclass
class Story:
    at: float
    prompt: str | None = None
    """The id of the entry that began it."""
    last: Kind = Kind.PROMPT
    text: str = ""
    """All that the model has said since its last tool, or else the error."""
    blocked: Blocked | None = None
    ended: bool = False
    _reply_row: str | None = field(default=None, init=False)
    _stop_heard_at: float = field(default=0.0, init=False)
    _joint: str | None = field(default=None, init=False)
    """What goes between `text` and the next block. None if that begins a new answer."""

    @property
    def is_silent(self) -> bool:
        return self.last is Kind.PROMPT

    def add(self, line: Line) -> None:
        match line.kind:
            case Kind.REPLY:
                self.text = (
                    line.text if self._joint is None else self.text + self._joint + line.text
                )
                self.last, self._joint, self.ended = line.kind, "\n\n", False
                self._reply_row = line.entry.id if line.entry else None
            case Kind.GO_ON if self._joint is not None:
                self._joint = ""
            case Kind.NUDGE:
                self._joint = None
            case Kind.TOOL_CALL | Kind.TOOL_RESULT | Kind.ERROR | Kind.REFUSED:
                self.last, self.text, self._joint = line.kind, line.text, None
                self.blocked = line.blocked
            case Kind.INTERRUPT:
                self.last = line.kind
            case Kind.STOP_HEARD:
                self._stop_heard_at = line.at
            case Kind.END:
                self.ended = True

    def is_whole(self, stop: Stop | None, waited: float, last_row: str | None) -> bool:
        """The transcript has caught up with the end of the turn.

        `last_row` is that of the last block, where Claude has named it.
        """
        if self.ended or self.last in (*_FAILURES, Kind.INTERRUPT):
            return True
        if stop is None:  # After a reply, the row of an interrupt may yet come.
            return self.last is not Kind.REPLY
        # An earlier block may end in the same words as the last, and be saved without it. Its
        # `stop_reason` proves nothing: Claude gives one to every block of a response.
        is_last = (
            self._stop_heard_at + CLOCK_GRAIN >= stop.at
            or (last_row is not None and last_row == self._reply_row)
            or waited >= SAVED_WITHIN
        )
        return stop.outcome is Outcome.COMPLETED and self.has_reply_of(stop) and is_last

    def ending(self, stop: Stop | None) -> tuple[Outcome, str]:
        if self.last in _FAILURES:
            return Outcome.FAILED, self.text
        if stop and self.last is not Kind.INTERRUPT:
            return stop.outcome, self.text if self.has_reply_of(stop) else stop.reply
        return Outcome.COMPLETED if self.last is Kind.REPLY else Outcome.INTERRUPTED, self.text

    def has_reply_of(self, stop: Stop) -> bool:
        return self.text.rstrip().endswith(stop.reply.strip())


def _work(task: Json) -> Background:
    kind = COMMAND if task["type"] == "shell" else task["type"]
    return Background(kind, task.get("description") or task.get("command") or "")

"""One turn as the transcript tells it, and how it ended."""

from dataclasses import dataclass, field

from termdrive.agents.claude.transcript import Kind, Line
from termdrive.core.turn import COMMAND
from termdrive.values import Background, Blocked, Json, Outcome

_FAILURES = (Kind.ERROR, Kind.REFUSED)
_FLUSHED_WITHIN = 0.5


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
    _is_complete: bool = field(default=False, init=False)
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
                self._is_complete = line.is_complete
            case Kind.GO_ON if self._joint is not None:
                self._joint = ""
            case Kind.NUDGE:
                self._joint = None
            case Kind.TOOL_CALL | Kind.TOOL_RESULT | Kind.ERROR | Kind.REFUSED:
                self.last, self.text, self._joint = line.kind, line.text, None
                self.blocked = line.blocked
            case Kind.INTERRUPT:
                self.last = line.kind
            case Kind.END:
                self.ended = True

    def is_whole(self, stop: Stop | None, waited: float) -> bool:
        """The transcript has caught up with the end of the turn."""
        if self.ended or self.last in (*_FAILURES, Kind.INTERRUPT):
            return True
        if stop is None:  # After a reply, the row of an interrupt may yet come.
            return self.last is not Kind.REPLY
        # An earlier block may end in the same words as the last.
        is_last = self._is_complete or waited >= _FLUSHED_WITHIN
        return stop.outcome is Outcome.COMPLETED and self._has_reply_of(stop) and is_last

    def ending(self, stop: Stop | None) -> tuple[Outcome, str]:
        if self.last in _FAILURES:
            return Outcome.FAILED, self.text
        if stop and self.last is not Kind.INTERRUPT:
            return stop.outcome, self.text if self._has_reply_of(stop) else stop.reply
        return Outcome.COMPLETED if self.last is Kind.REPLY else Outcome.INTERRUPTED, self.text

    def _has_reply_of(self, stop: Stop) -> bool:
        return self.text.rstrip().endswith(stop.reply.strip())


def _work(task: Json) -> Background:
    kind = COMMAND if task["type"] == "shell" else task["type"]
    return Background(kind, task.get("description") or task.get("command") or "")

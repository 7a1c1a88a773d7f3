"""The agent's turn: its phase, the work that outlasts it, and which messages it answers.

A message is answered when the turn that took it ends, unless that turn left work going whose
report the model has yet to hear. Then the turn that hears the last such report answers it.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto

from termdrive.values import Background, Blocked, Outcome, Reason

SUBAGENT, WORKFLOW, COMMAND = "subagent", "workflow", "command"
RETRYING = "retrying"

REPORT_SECONDS = 2.0
"""How long an idle agent may take to wake for work that is over."""
UNDATED_LIMIT_SECONDS = 60.0
"""How long a limit is taken to last if it names no end, or one that has passed."""


class Phase(StrEnum):
    IDLE = auto()
    PROMPTED = auto()
    """A prompt was taken, and nothing has come of it yet."""
    RUNNING = auto()
    ENDING = auto()
    """The agent has said that it is over, but a hook of the user's may still make it go on."""
    WAITING = auto()
    """Between turns, with work going that the model will hear of."""
    BLOCKED = auto()


class Event(StrEnum):
    PROMPT = auto()
    OUTPUT = auto()
    STOP = auto()
    GO_ON = auto()
    REST = auto()
    WAIT = auto()
    BLOCK = auto()
    CLEAR = auto()


IDLE, PROMPTED, RUNNING, ENDING, WAITING, BLOCKED = Phase
PROMPT, OUTPUT, STOP, GO_ON, REST, WAIT, BLOCK, CLEAR = Event

MOVES: dict[Phase, dict[Event, Phase]] = {
    IDLE: {PROMPT: PROMPTED, OUTPUT: RUNNING, STOP: ENDING, WAIT: WAITING, BLOCK: BLOCKED},
    PROMPTED: {OUTPUT: RUNNING, STOP: ENDING, REST: IDLE},
    RUNNING: {STOP: ENDING, REST: IDLE},
    ENDING: {PROMPT: PROMPTED, GO_ON: RUNNING, REST: IDLE},
    WAITING: {PROMPT: PROMPTED, OUTPUT: RUNNING, STOP: ENDING, BLOCK: BLOCKED, CLEAR: IDLE},
    BLOCKED: {PROMPT: PROMPTED, OUTPUT: RUNNING, STOP: ENDING, WAIT: WAITING, CLEAR: IDLE},
}


@dataclass
class _Task:
    work: Background
    awaited_until: float | None
    owners: set[str]
    over_at: float | None = None


@dataclass
class Turn:
    answer: Callable[[str, Outcome, str], None]
    """Gets each message's id, outcome and reply."""
    patience: Mapping[str, float] = field(
        default_factory=lambda: {SUBAGENT: math.inf, WORKFLOW: math.inf}
    )
    """How long a reply waits for each kind of work. A command may be a server that never ends."""
    last_outcome: Outcome | None = None
    last_reply: str = ""
    blocked: Blocked | None = None
    retry: Blocked | None = None
    """Why the running turn is stuck, while the agent itself tries again."""
    phase: Phase = field(default=IDLE, init=False)
    count: int = field(default=0, init=False)
    """How many turns have ended."""
    _taken: dict[str, None] = field(default_factory=dict, init=False)
    _parked: dict[str, str] = field(default_factory=dict, init=False)
    """Messages that wait for a report, each with the reply that it has so far."""
    _tasks: dict[str, _Task] = field(default_factory=dict, init=False)
    _rested_at: float = field(default=0.0, init=False)

    @property
    def active(self) -> bool:
        return self.phase in (PROMPTED, RUNNING, ENDING)

    @property
    def background(self) -> list[Background]:
        return [task.work for task in self._tasks.values() if task.over_at is None]

    @property
    def obstacle(self) -> Reason | None:
        """Why the next message would only fail as the last one did."""
        return Reason(self.blocked.reason) if self.blocked else None

    def is_subagent(self, task: str | None) -> bool:
        """One that works in the background."""
        return task in self._tasks and self._tasks[task].work.kind == SUBAGENT

    def apply(self, event: Event) -> None:
        self.phase = MOVES[self.phase].get(event, self.phase)

    # Messages

    def take(self, id: str) -> None:
        self._taken[id] = None

    def release(self, id: str) -> None:
        """No turn has come of it after all."""
        self._taken.pop(id, None)

    def close(self, outcome: Outcome, reply: str) -> None:
        """The turn has ended so. Another may follow with no rest between."""
        self.last_outcome, self.last_reply, self.retry = outcome, reply, None
        self.count += 1
        if outcome is Outcome.COMPLETED:
            self.blocked = None
        taken, self._taken = self._taken, {}
        for id in taken:
            self._parked.pop(id, None)
            if outcome is Outcome.COMPLETED and self._awaits(id):
                self._parked[id] = reply
            else:
                self.answer(id, outcome, reply)

    def rest(self, now: float) -> None:
        self.apply(REST)
        self._rested_at, self.retry = now, None
        self.pass_time(now)

    # Work in the background

    def launch(self, task: str, work: Background, now: float) -> None:
        until = now + self.patience[work.kind] if work.kind in self.patience else None
        self._tasks.setdefault(task, _Task(work, until, set(self._taken)))

    def end_task(self, task: str, now: float) -> None:
        """It is over, and the model has yet to be told."""
        if (known := self._tasks.get(task)) and known.over_at is None:
            known.over_at = now

    def list_tasks(self, going: Mapping[str, Background], now: float) -> None:
        """`going` is all that the agent says is still at work."""
        for task in self._tasks.keys() - going.keys():
            self.end_task(task, now)
        for task, work in going.items():
            self.launch(task, work, now)

    def hear(self, task: str) -> None:
        """The model has its report, so this turn answers whoever was waiting for that."""
        if known := self._tasks.pop(task, None):
            self._taken |= dict.fromkeys(id for id in self._parked if id in known.owners)

    def _awaits(self, id: str) -> bool:
        return any(task.awaited_until and id in task.owners for task in self._tasks.values())

    # The account

    def block(self, blocked: Blocked, now: float) -> None:
        if blocked.reason == Reason.USAGE_LIMIT and (blocked.until or 0) <= now:
            blocked = Blocked(
                blocked.reason, math.ceil(now + UNDATED_LIMIT_SECONDS), blocked.detail
            )
        self.blocked = blocked
        self.pass_time(now)

    def unblock(self, now: float) -> None:
        self.blocked = None
        self.pass_time(now)

    def pass_time(self, now: float) -> None:
        """Let go of what has been waited for long enough, and settle the phase between turns."""
        if self.blocked and self.blocked.until and self.blocked.until <= now:
            self.blocked = None
        if self.active:
            return
        for id, task in list(self._tasks.items()):
            if (
                task.over_at is not None
                and now - max(task.over_at, self._rested_at) >= REPORT_SECONDS
            ):
                del self._tasks[id]
            elif task.awaited_until and task.awaited_until <= now:
                task.awaited_until = None
        for id in [id for id in self._parked if not self._awaits(id) and id not in self._taken]:
            self.answer(id, Outcome.COMPLETED, self._parked.pop(id))
        waiting = any(task.awaited_until for task in self._tasks.values())
        self.apply(BLOCK if self.blocked else WAIT if waiting else CLEAR)

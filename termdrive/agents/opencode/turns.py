"""Tells the turn how OpenCode's messages end, from its server or its database alike."""

import time

from termdrive.agents.failures import blocked_by
from termdrive.agents.opencode.messages import Said, ending_after
from termdrive.core.turn import Turn
from termdrive.values import Outcome


def start_of_last_turn(messages: list[Said]) -> int | None:
    starts = (n for n, said in enumerate(messages) if said.role == "user" or said.reports)
    return max(starts, default=None)


class Turns:
    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._closed_until = time.time() * 1000
        """The time of the last message whose turn we have seen end."""

    def answer(self, id: str, later: list[Said], ending: tuple[Outcome, str]) -> None:
        """Our message, which `later` follow, has had its turn."""
        own = later[: next((n for n, said in enumerate(later) if said.role == "idle"), len(later))]
        self._turn.take(id)
        self._note_work(own)
        self._turn.close(*ending)

    def rest(self, messages: list[Said]) -> None:
        """The last turn may be a person's, a wake-up, or too short to have been seen running."""
        start = start_of_last_turn(messages)
        later = messages if start is None else messages[start + 1 :]
        is_new = later and later[-1].created > self._closed_until
        if is_new and (ending := ending_after(later, idle=True)):
            self._note_work([said for said in messages if said.created > self._closed_until])
            self._closed_until = later[-1].created
            self._turn.close(*ending)
            status = next((said.status for said in reversed(later) if said.status), None)
            if ending[0] is Outcome.FAILED and (blocked := blocked_by(status, ending[1])):
                self._turn.block(blocked, time.time())
        self._turn.pass_time(time.time())

    def _note_work(self, messages: list[Said]) -> None:
        for said in messages:
            for task, work in said.launches.items():
                self._turn.launch(task, work, time.time())
            if said.reports:
                self._turn.hear(said.reports)

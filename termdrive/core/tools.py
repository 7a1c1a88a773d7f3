"""The tools that an agent has called, and whether any of them could still open a dialog."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum, auto

from termdrive.values import Json


class Stage(StrEnum):
    WAITING = auto()
    """For us to finish writing."""
    ADMITTED = auto()
    """It may open a dialog at any moment."""
    TETHERED = auto()
    """It may ask, but its dialog would wait for us once more."""
    ASKING = auto()
    RUNNING = auto()
    ENDED = auto()


class Event(StrEnum):
    ADMIT = auto()
    TETHER = auto()
    ASK = auto()
    RUN = auto()
    END = auto()


WAITING, ADMITTED, TETHERED, ASKING, RUNNING, ENDED = Stage
ADMIT, TETHER, ASK, RUN, END = Event

MOVES: dict[Stage, dict[Event, Stage]] = {
    WAITING: {ADMIT: ADMITTED, END: ENDED},
    ADMITTED: {TETHER: TETHERED, ASK: ASKING, RUN: RUNNING, END: ENDED},
    TETHERED: {ASK: ASKING, RUN: RUNNING, END: ENDED},
    ASKING: {RUN: RUNNING, END: ENDED},
    RUNNING: {END: ENDED},
    ENDED: {},
}


@dataclass(eq=False)
class Tool:
    id: str
    name: str
    input: Json
    agent: str | None = None
    """The subagent that called it."""
    stage: Stage = WAITING
    suggests_mode: bool = False
    """One of its dialog's options changes the permission mode."""
    subagents: set[str] = field(default_factory=set)
    """Those that end when it does."""


class Tools:
    def __init__(self) -> None:
        self._tools: dict[str, Tool] = {}

    def add(self, tool: Tool) -> None:
        self._tools[tool.id] = tool

    def at(self, *stages: Stage) -> list[Tool]:
        return [tool for tool in self._tools.values() if tool.stage in stages]

    @property
    def may_ask(self) -> bool:
        return bool(self.at(ADMITTED, ASKING))

    def apply(self, id: str, event: Event) -> None:
        if tool := self._tools.get(id):
            tool.stage = MOVES[tool.stage].get(event, tool.stage)
            if tool.stage is ENDED:
                del self._tools[id]

    def ask(self, id: str, input: Json, suggests_mode: bool) -> None:
        if tool := self._tools.get(id):
            tool.input, tool.suggests_mode = input, suggests_mode
        self.apply(id, ASK)

    def abort(self, id: str) -> None:
        """End a tool that was refused or interrupted, and with it the subagents that it ran."""
        tool = self._tools.get(id)
        self.apply(id, END)
        for agent in tool.subagents if tool else ():
            self.end_agent(agent)

    def end_agent(self, agent: str | None) -> None:
        """None is the main agent."""
        for tool in list(self.of_agent(agent)):
            self.abort(tool.id)

    def of_agent(self, agent: str | None) -> Iterator[Tool]:
        return (tool for tool in self._tools.values() if tool.agent == agent)

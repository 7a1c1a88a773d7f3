"""Which conversation is current and where, and which of its entries the model still sees.

A conversation is a tree of turns. The model sees those on the path to the newest, so a prompt
that goes on from an earlier turn makes those after that one historical.
"""

from dataclasses import dataclass, field
from enum import StrEnum, auto
from typing import NamedTuple


@dataclass(frozen=True)
class Place:
    id: str
    file: str


class Move(StrEnum):
    STAY = auto()
    RELOCATE = auto()
    """The same conversation goes on in another file."""
    SWITCH = auto()


MOVES: dict[tuple[bool, bool], Move] = {
    # The same id, the same file
    (True, True): Move.STAY,
    (True, False): Move.RELOCATE,
    (False, True): Move.SWITCH,
    (False, False): Move.SWITCH,
}


class Change(NamedTuple):
    """The ids of the entries that the model has lost sight of, and of those that it sees again."""

    dropped: list[str]
    restored: list[str]


@dataclass(eq=False)
class _Node:
    prompt: str
    parent: "_Node | None"
    depth: int
    entries: list[str] = field(default_factory=list)


class Conversation:
    def __init__(self) -> None:
        self.place: Place | None = None
        self._forget()

    def _forget(self) -> None:
        self._root = self._tip = _Node("", None, 0)
        self._turn_of: dict[str, _Node] = {}

    def go_to(self, place: Place) -> Move:
        before, self.place = self.place, place
        move = MOVES[before.id == place.id, before.file == place.file] if before else Move.SWITCH
        if move is Move.SWITCH:
            self._forget()
        return move

    def add_row(self, row: str, after: str | None) -> None:
        """`after` is the row that it follows: None for no row, and "" if that is not known."""
        self._turn_of[row] = self._turn_before(after)

    def add_prompt(self, row: str, after: str | None) -> Change:
        parent = self._turn_before(after)
        self._turn_of[row] = turn = _Node(row, parent, parent.depth + 1)
        return self._move_tip(turn)

    def add_entry(self, id: str) -> None:
        self._tip.entries.append(id)

    def cut_before(self, prompt: str) -> Change:
        """The agent has gone back to before this prompt, and has not yet saved that."""
        turn = self._turn_of.get(prompt)
        return self._move_tip(turn.parent if turn and turn.parent else self._tip)

    def prompts(self) -> list[str]:
        """Those that the model sees, newest first."""
        return [turn.prompt for turn in self._path() if turn.prompt]

    def entries(self) -> list[str]:
        return [id for turn in self._path() for id in turn.entries]

    def _path(self) -> list[_Node]:
        path = [self._tip]
        while parent := path[-1].parent:
            path.append(parent)
        return path

    def _turn_before(self, after: str | None) -> _Node:
        return self._root if after is None else self._turn_of.get(after, self._tip)

    def _move_tip(self, tip: _Node) -> Change:
        change, old, new = Change([], []), self._tip, tip
        while old is not new:
            if old.depth >= new.depth and old.parent:
                change.dropped.extend(old.entries)
                old = old.parent
            elif new.parent:
                change.restored.extend(new.entries)
                new = new.parent
        self._tip = tip
        return change

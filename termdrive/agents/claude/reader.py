"""Takes a transcript's entries into a session's, and marks those that the model has lost."""

from bisect import bisect
from collections.abc import Iterator
from pathlib import Path

from termdrive.agents.claude.prose import fingerprint
from termdrive.agents.claude.transcript import Kind, Line, Row, Transcript
from termdrive.agents.protocol import Recorder
from termdrive.core.conversation import Change, Conversation, Move, Place

_OPENING = 300


class Reader:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._conversation = Conversation()
        self.transcript: Transcript | None = None
        self._inherited = 0
        self._openings: dict[str, str] = {}
        self._causes: list[tuple[float, str]] = []
        """Each prompt or command, after its time."""
        self._subagents: dict[str, Transcript] = {}
        self._cause_of: dict[str, str | None] = {}

    @property
    def place(self) -> Place | None:
        return self._conversation.place

    @property
    def has_prompt(self) -> bool:
        return bool(self._conversation.prompts())

    def go_to(self, id: str, path: Path, inherited: int = 0) -> Move:
        """The first `inherited` bytes were copied from a parent, whose entries they are."""
        left = self.place if self.has_prompt else None  # Else a seed may still come.
        move = self._conversation.go_to(Place(id, str(path)))
        if move is Move.SWITCH or self.transcript is None:
            self.transcript, self._inherited, self._openings = Transcript(path), inherited, {}
            self._causes = []
            if left:
                self._recorder.switch(left.id, id)
        self.transcript.path = path
        return move

    def leave(self) -> None:
        """The next conversation begins from nothing."""
        self._conversation, self.transcript = Conversation(), None

    def read(self) -> list[Line] | None:
        """The next lines, a bounded amount. None at the end."""
        if self.transcript is None or (rows := self.transcript.read()) is None:
            return None
        conversation, own = self._conversation, list[Line]()
        for row in rows:
            is_own = row.offset >= self._inherited
            if prompt := next((x for x in row.lines if x.kind in (Kind.PROMPT, Kind.WAKE)), None):
                self._openings[row.id] = fingerprint(prompt.text[: 4 * _OPENING])[:_OPENING]
                change = conversation.add_prompt(row.id, row.after)
                if is_own:
                    self._apply(change)
            elif row.id:
                conversation.add_row(row.id, row.after)
            for entry in (line.entry for line in row.lines if line.entry):
                conversation.add_entry(entry.id)
                if is_own:
                    self._recorder.add_entry(entry)
            if is_own:
                own += row.lines
                self._tally(row)
        return own

    def _tally(self, row: Row) -> None:
        for line in row.lines:
            is_command = line.kind is Kind.NOTICE and line.text.startswith("/")
            if line.entry and (line.entry.role == "user" or is_command):
                self._causes.append((line.at, line.entry.id))
        for id, tally in row.tallies:  # A cost is of a whole run, and so of no one prompt.
            self._recorder.tally(
                id, self._causes[-1][1] if row.id and self._causes else None, tally
            )

    def read_subagents(self) -> Iterator[None]:
        """Tally them, a bounded amount at each step. Each counts for the prompt that began it."""
        folder = self.transcript.path.with_suffix("") if self.transcript else None
        for path in folder.glob("subagents/**/agent-*.jsonl") if folder else ():
            transcript = self._subagents.setdefault(path.name, Transcript(path, of_subagent=True))
            transcript.path = path
            while rows := transcript.read():
                for row in rows:
                    if row.lines and path.name not in self._cause_of:
                        before = bisect(self._causes, row.lines[0].at, key=lambda cause: cause[0])
                        self._cause_of[path.name] = self._causes[before - 1][1] if before else None
                    for id, tally in row.tallies:
                        self._recorder.tally(id, self._cause_of.get(path.name), tally)
                yield

    def vouch(self) -> None:
        """Claude has just loaded this file, so the model sees all that is current in it."""
        self._recorder.mark(self._conversation.entries(), historical=False)

    def cut_before(self, prompt: str) -> None:
        self._apply(self._conversation.cut_before(prompt))

    def newest_prompt(self, start: str) -> str | None:
        """The id of the last prompt that the model sees and that begins with these words."""
        words = fingerprint(start)[:_OPENING]
        prompts = [(id, self._openings[id]) for id in self._conversation.prompts() if words]
        same = (id for id, opening in prompts if opening == words)
        return next(same, None) or next((id for id, o in prompts if o.startswith(words)), None)

    def _apply(self, change: Change) -> None:
        self._recorder.mark(change.dropped, historical=True)
        self._recorder.mark(change.restored, historical=False)

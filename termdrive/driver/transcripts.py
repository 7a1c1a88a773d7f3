"""An agent's saved conversations, as files of JSON lines, and their way into a session's own."""

import json
import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

from termdrive.agents.protocol import Archive, Recorder
from termdrive.driver.evidence import Asking, Counted, Decided, Dropped, Evidence, Prompt, Said
from termdrive.driver.tail import Tail
from termdrive.memory import Memory
from termdrive.values import Entry, Json

log = logging.getLogger(__name__)

Reader = Callable[[Json], Iterable[Evidence]]
"""Takes the rows of one file, in order."""


class Transcripts(Archive, ABC):
    @abstractmethod
    def reader(self) -> Reader: ...

    @abstractmethod
    def locate(self, conversation: str, env: Mapping[str, str]) -> Path | None: ...

    def of_subagents(self, conversation: str, path: Path) -> Iterable[Path]:
        """Where they have files of their own."""
        return ()

    def read_into(self, recorder: Recorder, memory: Memory) -> None:
        if memory.conversation and memory.transcript:
            transcript = Transcript(self, memory.conversation, Path(memory.transcript), recorder)
            while transcript.read() is not None:
                pass
            transcript.read_subagents()


class Transcript:
    """One conversation. Whatever is read of it is recorded."""

    def __init__(self, kind: Transcripts, id: str, path: Path, recorder: Recorder) -> None:
        self.id, self.path, self._kind, self._recorder = id, path, kind, recorder
        self._tail, self._reader = Tail(path), kind.reader()
        self._subagents: dict[Path, tuple[Tail, Reader]] = {}
        self._current: dict[str, bool] = {}
        """Each entry that the model sees, and whether it is a prompt."""
        self._prompt: str | None = None
        self.rewrites = 0
        """How often the file was written anew, so that old rows came again."""

    @property
    def has_prompt(self) -> bool:
        return any(self._current.values())

    def read(self) -> list[Evidence] | None:
        """A bounded amount. None at the end."""
        was_begun = self._tail.offset > 0
        if not (lines := self._tail.lines()):
            return None
        if was_begun and lines[0][0] == 0:
            self._record(Dropped(tuple(self._current)))
            self._reader, self.rewrites = self._kind.reader(), self.rewrites + 1
        found = list(_evidence_in(lines, self._reader))
        for evidence in found:
            self._record(evidence)
        return found

    def read_subagents(self) -> list[Evidence]:
        """Their dialogs and their costs. What they say is not of this conversation."""
        found: list[Evidence] = []
        for path in self._kind.of_subagents(self.id, self.path):
            tail, reader = self._subagents.setdefault(path, (Tail(path), self._kind.reader()))
            while lines := tail.lines():
                new = _evidence_in(lines, reader)
                found += (e for e in new if isinstance(e, Asking | Decided | Counted))
        for evidence in found:
            self._record(evidence)
        return found

    def _record(self, evidence: Evidence) -> None:
        match evidence:
            case Prompt(id, text):
                self._prompt = id
                self._add(Entry(id, "user", text))
            case Said(entry):
                self._add(entry)
            case Counted(id, tally):
                self._recorder.tally(id, self._prompt, tally)
            case Dropped(ids, undone):
                self._recorder.mark(ids, historical=not undone)
                for id in () if undone else ids:
                    self._current.pop(id, None)

    def _add(self, entry: Entry) -> None:
        self._current[entry.id] = entry.role == "user"
        self._recorder.add_entry(entry)
        if self.rewrites:
            self._recorder.mark([entry.id], historical=False)


def _evidence_in(lines: list[tuple[int, bytes]], reader: Reader) -> Iterator[Evidence]:
    for _, data in lines:
        try:
            yield from reader(json.loads(data)) if data.strip() else ()
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            log.warning("A row of the transcript was not understood: %r", error)


def first_row(path: Path) -> Json:
    """Empty for a file that has none, or has gone."""
    try:
        with path.open("rb") as file:
            return dict(json.loads(file.readline()))
    except (OSError, ValueError, TypeError):
        return {}


def write_rows(path: Path, rows: Iterable[Json]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    path.touch(mode=0o600)
    path.write_bytes("".join(f"{json.dumps(row)}\n" for row in rows).encode())

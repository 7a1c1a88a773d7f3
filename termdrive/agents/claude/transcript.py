"""Follows Claude's transcript file, and picks out the records that say what was said."""

import json
import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, auto
from pathlib import Path
from typing import Any

from termdrive.values import Entry, Json

log = logging.getLogger(__name__)

_READ_AT_ONCE = 1 << 18
_TAGGED = re.compile(r"<(command-name|command-message|local-command-\w+|bash-\w+)>")
_INSIDE = r"<{0}>(.*?)</{0}>"
_SGR = re.compile(r"\x1b\[[\d;]*m")


class Kind(Enum):
    PROMPT = auto()
    """It began a turn."""
    STEER = auto()
    """It joined the running turn."""
    ENQUEUED = auto()
    WAKE = auto()
    """Claude began a turn by itself, for a background task."""
    REPLY = auto()
    ERROR = auto()
    INTERRUPT = auto()
    TOOL_CALL = auto()
    TOOL_RESULT = auto()
    NOTICE = auto()


@dataclass(frozen=True)
class Line:
    kind: Kind
    entry: Entry
    at: float
    model: str | None = None


class Transcript:
    def __init__(self, path: Path, offset: int = 0) -> None:
        self.path = path
        self._offset = offset
        self._calls: dict[str, Entry] = {}

    @property
    def behind(self) -> bool:
        try:
            return self.path.stat().st_size > self._offset
        except OSError:  # It appears with the first prompt.
            return False

    def has_prompt(self) -> bool:
        """Claude refuses to resume a conversation in which nothing was said."""
        if not self.path.exists():
            return False
        with self.path.open("rb") as file:
            return any(re.search(rb'"type": ?"user"', row) for row in file)

    def read(self) -> list[Line] | None:
        """The next lines, a bounded amount. None if no whole line is new."""
        if not self.behind:
            return None
        with self.path.open("rb") as file:
            file.seek(self._offset)
            rows = [row for row in file.readlines(_READ_AT_ONCE) if row.endswith(b"\n")]
        self._offset += sum(map(len, rows))
        return [line for row in rows for line in self.parse(row)] if rows else None

    def parse(self, row: bytes) -> list[Line]:
        try:
            return list(self.lines(json.loads(row)))
        except (ValueError, KeyError, TypeError, AttributeError):  # A crash can cut a row short.
            log.warning("A row of %s is not understood", self.path)
            return []

    def lines(self, record: Json) -> Iterator[Line]:
        if record.get("isSidechain") or record.get("isMeta") or "timestamp" not in record:
            return
        at = datetime.fromisoformat(record["timestamp"]).timestamp()
        model = record.get("message", {}).get("model")
        for kind, entry in self._entries(record):
            yield Line(kind, entry, at, None if model == "<synthetic>" else model)

    def _entries(self, record: Json) -> Iterator[tuple[Kind, Entry]]:
        id = record.get("uuid", "")
        match record:
            case {"type": "queue-operation", "operation": "enqueue", "content": content}:
                yield Kind.ENQUEUED, Entry(id, "user", text_of(content))
            case {"attachment": {"type": "queued_command", "prompt": prompt} as attachment}:
                if attachment.get("commandMode", "prompt") == "prompt":
                    yield (
                        Kind.STEER,
                        Entry(attachment.get("source_uuid", id), "user", text_of(prompt)),
                    )
            case {"type": "system", "content": str(text)}:
                refused = "blocked by hook" in text.partition("\n")[0]
                if text := _command_text(text):
                    yield Kind.ERROR if refused else Kind.NOTICE, Entry(id, "notice", text)
            case {"type": "user", "message": {"content": content}}:
                yield from self._results(content)
                if (text := text_of(content)) and not record.get("isCompactSummary"):
                    yield from _said_by_user(record, text)
            case {"type": "assistant", "message": {"content": content} as message}:
                text = text_of(content)
                if record.get("isApiErrorMessage"):
                    yield Kind.ERROR, Entry(id, "notice", text)
                elif text and message.get("model") != "<synthetic>":
                    yield Kind.REPLY, Entry(id, "assistant", text)
                for block in _blocks(content, "tool_use"):
                    call = Entry.of_tool(block["id"], block["name"], block["input"])
                    self._calls[call.id] = call
                    yield Kind.TOOL_CALL, call

    def _results(self, content: Any) -> Iterator[tuple[Kind, Entry]]:
        for block in _blocks(content, "tool_result"):
            if call := self._calls.pop(block["tool_use_id"], None):
                output, failed = text_of(block.get("content")), bool(block.get("is_error"))
                done = Entry.of_tool(call.id, call.tool or "", call.input or {}, output, failed)
                yield Kind.TOOL_RESULT, done


def _said_by_user(record: Json, text: str) -> Iterator[tuple[Kind, Entry]]:
    id = record["uuid"]
    origin = record.get("origin", {}).get("kind")
    typed = origin == "human" and not text.startswith("<command-message>")
    if not typed and text.startswith("[Request interrupted by user"):
        yield Kind.INTERRUPT, Entry(id, "notice", "Interrupted.")
    elif not typed and _TAGGED.match(text):
        if text := _command_text(text):
            yield Kind.NOTICE, Entry(id, "notice", text)
    elif not typed and (origin or text.startswith("<task-notification>")):
        yield Kind.WAKE, Entry(id, "notice", _inside("summary", text) or text)
    else:
        yield Kind.PROMPT, Entry(id, "user", text)


def _command_text(text: str) -> str:
    if name := _inside("command-name", text):
        return f"{name} {_inside('command-args', text)}".strip()
    return _SGR.sub("", re.sub(r"</?(local-command|bash)-\w+>", "", text)).strip()


def _inside(tag: str, text: str) -> str:
    found = re.search(_INSIDE.format(tag), text, re.S)
    return found[1] if found else ""


def _blocks(content: Any, type: str) -> list[Json]:
    return [b for b in content if b.get("type") == type] if isinstance(content, list) else []


def text_of(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(block["text"] for block in _blocks(content, "text"))


def remembered(memory: Json) -> Transcript | None:
    """A session's transcript, from past the part that a fork copied from its parent."""
    path = memory.get("transcript")
    return Transcript(Path(path), memory.get("inherited") or 0) if path else None


def saved_entries(memory: Json) -> Iterator[Entry]:
    transcript = remembered(memory)
    while transcript and (lines := transcript.read()) is not None:
        yield from (line.entry for line in lines if line.kind is not Kind.ENQUEUED)

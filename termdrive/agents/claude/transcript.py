"""Reads Claude's transcript file, and picks out the rows that say what happened."""

import json
import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple

from termdrive.agents.claude.failures import blocked_by
from termdrive.agents.policy import DECLINED, NOT_ALLOWED
from termdrive.core.turn import COMMAND, SUBAGENT
from termdrive.driver.tail import Tail
from termdrive.values import Background, Blocked, DeniedTool, Entry, Json, Usage

log = logging.getLogger(__name__)

_MOST_EARLY_ROWS = 50
_TAGGED = re.compile(r"<(command-name|command-message|local-command-\w+|bash-\w+)>")
_SGR = re.compile(r"\x1b\[[\d;]*m")
_NOTIFICATION = "<task-notification>"
_TOKENS = {
    "input_tokens": "input_tokens",
    "output_tokens": "output_tokens",
    "cache_read_tokens": "cache_read_input_tokens",
    "cache_write_tokens": "cache_creation_input_tokens",
}
_DENIED = re.compile(
    r"The user doesn't want to proceed|Permission (to use|for this) .* denied|PreToolUse:\S+ hook"
)


class Kind(Enum):
    PROMPT = auto()
    """It began a turn."""
    STEER = auto()
    """It joined the running turn."""
    ENQUEUED = auto()
    REFUSED = auto()
    """A hook of the user's blocked a prompt."""
    WAKE = auto()
    """Claude began a turn by itself: for a task's report, or after a usage limit."""
    REPORT = auto()
    """A task's report joined the running turn."""
    TASK_OVER = auto()
    REPLY = auto()
    GO_ON = auto()
    """The reply was cut at `max_tokens`, and the next one is its rest."""
    NUDGE = auto()
    """Claude has told the model something of its own."""
    ERROR = auto()
    INTERRUPT = auto()
    TOOL_CALL = auto()
    TOOL_STARTED = auto()
    TOOL_RESULT = auto()
    STOP_HEARD = auto()
    """The Stop hooks have run. Every block that was said before them has been saved."""
    END = auto()
    NOTICE = auto()


@dataclass(frozen=True)
class Line:
    kind: Kind
    text: str = ""
    entry: Entry | None = None
    ids: tuple[str, ...] = ()
    """Of the tool, or the background tasks, that it is about."""
    work: Background | None = None
    blocked: Blocked | None = None
    model: str | None = None
    at: float = 0.0


class Row(NamedTuple):
    id: str
    after: str | None
    """The row that it follows: None for no row, and "" if that is not known."""
    lines: list[Line]
    offset: int = 0
    tallies: tuple[tuple[str, Usage | DeniedTool], ...] = ()


class Transcript(Tail):
    def __init__(self, path: Path, of_subagent: bool = False) -> None:
        super().__init__(path)
        self._of_subagent = of_subagent
        self._calls: dict[str, Entry] = {}
        self._early: list[Row] | None = None if of_subagent else []
        self._at = self._cost = 0.0

    def read(self) -> list[Row] | None:
        """The next rows, a bounded amount. None if no whole row is new."""
        rows = [self.parse(data)._replace(offset=offset) for offset, data in self.lines()]
        return self._in_order(rows) if rows else None

    def _in_order(self, rows: list[Row]) -> list[Row]:
        """After a quick reply, 2.1.200 may begin its file with rows that follow later ones."""
        if self._early is None:
            return rows
        rows = [*self._early, *rows]
        first = next((n for n, row in enumerate(rows) if _may_be_first(row)), None)
        if first is None and len(rows) < _MOST_EARLY_ROWS:
            self._early = rows
            return []
        self._early, ordered, front = None, rows[first or 0 :], 0
        for row in rows[: first or 0]:
            before = (
                n + 1 for n, other in enumerate(ordered) if other.id and other.id == row.after
            )
            place = next(before, front)
            front += place == front
            ordered.insert(place, row)
        return ordered

    def parse(self, data: bytes) -> Row:
        try:
            row = json.loads(data)
            if row.get("isSidechain") and not self._of_subagent:
                return Row("", "", [])
            if "timestamp" in row:
                self._at = datetime.fromisoformat(row["timestamp"]).timestamp()
            after = "" if row.get("subtype") == "compact_boundary" else row.get("parentUuid", "")
            lines = [replace(line, at=self._at) for line in self._lines(row)]
            return Row(row.get("uuid", ""), after, lines, tallies=(*self._tallies(row, lines),))
        except (ValueError, KeyError, TypeError, AttributeError):  # A crash can cut a row short.
            log.warning("A row of %s is not understood", self.path)
            return Row("", "", [])

    def _tallies(self, row: Json, lines: list[Line]) -> Iterator[tuple[str, Usage | DeniedTool]]:
        match row:
            case {"type": "assistant", "message": {"id": str(id), "usage": dict(used)}}:
                yield id, Usage(**{ours: used.get(its) or 0 for ours, its in _TOKENS.items()})
            case {"type": "cost-state", "totalCostUSD": total} if total != self._cost:
                # Claude writes its running total as it exits, and goes on from it at a resume.
                spent, self._cost = total - self._cost if total > self._cost else total, total
                yield f"{self.path.stem}-{self.offset}", Usage(cost_usd=spent)
        for call in (line.entry for line in lines if line.kind is Kind.TOOL_RESULT):
            if call and call.failed and _was_denied(row, call.output or ""):
                yield call.id, DeniedTool(call.tool or "", call.input or {})

    def _lines(self, row: Json) -> Iterator[Line]:
        id = row.get("uuid", "")
        match row:
            case {"type": "queue-operation", "operation": "enqueue", "content": content}:
                text = text_of(content)
                over = _tasks(text) if "<status>" in text else ()
                yield Line(Kind.TASK_OVER, ids=over) if over else Line(Kind.ENQUEUED, text)
            case {"attachment": {"type": "queued_command", "prompt": prompt} as attachment}:
                text = text_of(prompt)
                if attachment.get("commandMode", "prompt") == "prompt":
                    yield _said(Kind.STEER, attachment.get("source_uuid", id), "user", text)
                elif tasks := _tasks(text):
                    yield replace(_said(Kind.REPORT, id, "notice", _summary(text)), ids=tasks)
            case {"type": "call-started", "toolUseId": tool}:
                yield Line(Kind.TOOL_STARTED, ids=(tool,))
            case {"type": "system"}:
                yield from _said_by_claude(row)
            case {"type": "user", "message": {"content": content}}:
                yield from self._results(content, row.get("toolUseResult"))
                if (text := text_of(content)) and not row.get("isCompactSummary"):
                    yield from _said_by_user(row, text)
            case {"type": "assistant", "message": {"content": content} as message}:
                text, model = text_of(content), message.get("model")
                if row.get("isApiErrorMessage"):
                    blocked = blocked_by(row, text, self._at)
                    yield replace(_said(Kind.ERROR, id, "notice", text), blocked=blocked)
                elif text and model != "<synthetic>":
                    yield replace(_said(Kind.REPLY, id, "assistant", text), model=model)
                for block in _blocks(content, "tool_use"):
                    call = Entry.of_tool(block["id"], block["name"], block["input"])
                    self._calls[call.id] = call
                    yield Line(Kind.TOOL_CALL, entry=call, model=model)

    def _results(self, content: Any, details: Any) -> Iterator[Line]:
        for block in _blocks(content, "tool_result"):
            if call := self._calls.pop(block["tool_use_id"], None):
                output, failed = text_of(block.get("content")), bool(block.get("is_error"))
                input = call.input or {}
                done = Entry.of_tool(call.id, call.tool or "", input, output, failed)
                line = Line(Kind.TOOL_RESULT, entry=done)
                title = str(input.get("description") or input.get("command") or call.tool)
                match details:
                    case {"isAsync": True, "agentId": str(task)}:
                        line = replace(line, ids=(task,), work=Background(SUBAGENT, title))
                    case {"backgroundTaskId": str(task)}:
                        line = replace(line, ids=(task,), work=Background(COMMAND, title))
                yield line


def _may_be_first(row: Row) -> bool:
    is_said = any(line.kind in (Kind.PROMPT, Kind.WAKE, Kind.NOTICE) for line in row.lines)
    return is_said or bool(row.id and not row.after)


def has_prompt(path: Path) -> bool:
    """Claude refuses to resume a conversation in which nothing was said."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return any(re.search(rb'"type": ?"user"', row) for row in file)


def _was_denied(row: Json, output: str) -> bool:
    """Older versions tell it only by their words, or ours."""
    if kind := row.get("toolDenialKind"):
        return kind not in ("interrupted", "cancelled")
    return bool(_DENIED.match(output)) or output.startswith((DECLINED, NOT_ALLOWED))


def _said(kind: Kind, id: str, role: str, text: str) -> Line:
    return Line(kind, text, Entry(id, role, text))


def _said_by_claude(row: Json) -> Iterator[Line]:
    match row:
        case {"subtype": "stop_hook_summary"}:
            yield Line(Kind.STOP_HEARD)
        case {"subtype": "turn_duration"}:
            yield Line(Kind.END)
        case {"content": str(raw), "uuid": id} if text := _command_text(raw):
            kind = Kind.ERROR if row.get("preventContinuation") else Kind.NOTICE
            refused = "blocked by hook" in raw.partition("\n")[0]
            yield _said(Kind.REFUSED if refused else kind, id, "notice", text)


def _said_by_user(row: Json, text: str) -> Iterator[Line]:
    id = row["uuid"]
    origin = row.get("origin", {}).get("kind")
    typed = origin == "human" and not text.startswith("<command-message>")
    if row.get("isMeta") and origin != "auto-continuation":
        yield Line(Kind.GO_ON if text.startswith("Output token limit hit") else Kind.NUDGE)
    elif not typed and text.startswith("[Request interrupted by user"):
        yield _said(Kind.INTERRUPT, id, "notice", "Interrupted.")
    elif not typed and _TAGGED.match(text):
        if text := _command_text(text):
            yield _said(Kind.NOTICE, id, "notice", text)
    elif not typed and (origin or text.startswith(_NOTIFICATION)):
        yield replace(_said(Kind.WAKE, id, "notice", _summary(text)), ids=_tasks(text))
    elif any(_blocks(row["message"]["content"], "tool_result")):
        yield _said(Kind.NOTICE, id, "notice", text)  # The reason that came with a refusal.
    else:
        yield _said(Kind.PROMPT, id, "user", text)


def _tasks(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"<task-id>(.*?)</task-id>", text)) if _NOTIFICATION in text else ()


def _summary(text: str) -> str:
    return _inside("summary", text) or text


def _command_text(text: str) -> str:
    if name := _inside("command-name", text):
        return f"{name} {_inside('command-args', text)}".strip()
    return _SGR.sub("", re.sub(r"</?(local-command|bash)-\w+>", "", text)).strip()


def _inside(tag: str, text: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0]


def _blocks(content: Any, type: str) -> list[Json]:
    return [b for b in content if b.get("type") == type] if isinstance(content, list) else []


def text_of(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(block["text"] for block in _blocks(content, "text"))

"""pi's conversations: a file of rows for each, which form a tree."""

import os
import re
import uuid
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from termdrive.agents.command_line import LATEST
from termdrive.driver.evidence import Counted, Dropped, Ending, Evidence, Prompt, Said
from termdrive.driver.transcripts import Reader, Transcripts, first_row, write_rows
from termdrive.values import Entry, Json, Outcome, Usage
from termdrive_pi.vendor import config_folder

_SEED = "termdrive-seed"


class Sessions(Transcripts):
    def reader(self) -> Reader:
        return _Rows()

    def locate(self, conversation: str, env: Mapping[str, str]) -> Path | None:
        return next(config_folder(env).glob(f"sessions/*/*_{conversation}.jsonl"), None)

    def find(self, wanted: str, cwd: str, env: Mapping[str, str]) -> Iterator[str]:
        files = sorted(_folder_of(cwd, env).glob("*.jsonl"), key=os.path.getmtime, reverse=True)
        ids = filter(None, (first_row(path).get("id") for path in files))
        return (id for id in ids if wanted == LATEST or id.startswith(wanted))


def _folder_of(cwd: str, env: Mapping[str, str]) -> Path:
    name = re.sub(r"[/\\:]", "-", os.path.realpath(cwd).lstrip("/"))
    return config_folder(env) / "sessions" / f"--{name}--"


def write_seed(seed: str, cwd: str, env: Mapping[str, str]) -> Path:
    """Begin a conversation whose model has been told `seed`."""
    id, now = str(uuid.uuid4()), datetime.now(UTC)
    used = dict.fromkeys(("input", "output", "cacheRead", "cacheWrite", "totalTokens"), 0)
    told = {"type": "custom_message", "customType": _SEED, "content": seed, "display": False}
    # With no reply in the file, pi would write all of it a second time.
    reply = {"role": "assistant", "content": [{"type": "text", "text": "Understood."}]}
    rows: list[Json] = [
        {"type": "session", "version": 3, "id": id, "cwd": cwd},
        {"id": _SEED, "parentId": None, **told},
        {
            "type": "message",
            "id": f"{_SEED}-reply",
            "parentId": _SEED,
            "message": {**reply, "stopReason": "stop", "usage": {**used, "cost": {"total": 0}}},
        },
    ]
    path = _folder_of(cwd, env) / f"{now:%Y-%m-%dT%H-%M-%S}_{id}.jsonl"
    write_rows(path, (row | {"timestamp": now.isoformat()} for row in rows))
    return path


class _Rows:
    def __init__(self) -> None:
        self._parents: dict[str, str | None] = {}
        self._tip: str | None = None
        self._calls: dict[str, Entry] = {}
        self._entries: dict[str, list[str]] = {}

    def __call__(self, row: Json) -> Iterator[Evidence]:
        if row["type"] == "session":
            return
        id, parent = row["id"], row["parentId"]
        if parent != self._tip:  # The person has gone to another branch.
            before, now = self._seen_from(self._tip), self._seen_from(parent)
            yield Dropped(tuple(before - now))
            yield Dropped(tuple(now - before), undone=True)
        self._parents[id], self._tip, self._entries[id] = parent, id, [id]
        if row["type"] == "message" and not id.startswith(_SEED):
            yield from self._message(id, row["message"])

    def _seen_from(self, row: str | None) -> set[str]:
        entries: set[str] = set()
        while row in self._parents:
            entries.update(self._entries[row])
            row = self._parents[row]
        return entries

    def _message(self, id: str, message: Json) -> Iterator[Evidence]:
        text = _text(message.get("content", ""))
        if message["role"] == "user":
            yield Prompt(id, text, message["timestamp"] / 1000)
        elif message["role"] == "toolResult":
            call = self._calls.pop(message["toolCallId"])
            yield Said(
                Entry.of_tool(call.id, call.tool or "", call.input or {}, text, message["isError"])
            )
        elif message["role"] == "assistant":
            if text:
                yield Said(Entry(id, "assistant", text))
            for part in (part for part in message["content"] if part["type"] == "toolCall"):
                call = Entry.of_tool(part["id"], part["name"].title(), part["arguments"])
                self._calls[call.id] = call
                self._entries[id].append(call.id)
                yield Said(call)
            used = message["usage"]
            tokens = used["input"], used["output"], used["cacheRead"], used["cacheWrite"]
            yield Counted(id, Usage(*tokens, cost_usd=used["cost"]["total"] or None))
            if message["stopReason"] != "toolUse":
                yield _ending(message)


def _ending(message: Json) -> Ending:
    if message["stopReason"] != "error":
        was_aborted = message["stopReason"] == "aborted"
        return Ending(Outcome.INTERRUPTED if was_aborted else Outcome.COMPLETED)
    status = re.match(r"[45]\d\d\b", detail := message.get("errorMessage", ""))
    return Ending(Outcome.FAILED, detail, int(status[0]) if status else None)


def _text(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "\n\n".join(part["text"] for part in content if part["type"] == "text")

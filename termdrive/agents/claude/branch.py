"""Gives a fork, or a session that was handed here, its own copy of a conversation."""

import json
import os
import re
import uuid
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from termdrive.agents.claude import launch
from termdrive.agents.claude.transcript import Kind, Transcript, saved_entries
from termdrive.agents.protocol import Agent, Context
from termdrive.errors import TermdriveError
from termdrive.values import Entry, Json


class KeptInTranscripts(Agent):
    """Claude in any runtime: they all keep the same files."""

    @classmethod
    def saved_entries(cls, memory: Json) -> Iterator[Entry]:
        return saved_entries(memory)

    @classmethod
    def can_fork(cls, last: Entry, following: Entry | None) -> bool:
        return True

    @classmethod
    def export(cls, memory: Json, program: str, env: Mapping[str, str]) -> Json | None:
        path = Path(memory.get("transcript") or "")
        if not path.is_file():
            return None
        rows = path.read_bytes().decode(errors="surrogateescape")
        kept = {key: memory.get(key) for key in ("inherited", "resume_at")}
        return {"id": memory["conversation"], "rows": rows, "memory": kept}


def open_own_copy(context: Context) -> None:
    if fork := context.memory.get("fork"):
        id, source = str(uuid.uuid4()), Path(fork["source"].get("transcript") or "")
        rows = rows_through(source, fork["last"], fork["exact"])
        _install(context, id, (_renamed(row, id) for row in rows))
    elif arrived := context.memory.get("arrived"):
        rows = [arrived["rows"].encode(errors="surrogateescape")]
        _install(context, str(uuid.UUID(arrived["id"])), rows)
        context.report.remember(**arrived["memory"])


def rows_through(path: Path, last: str, exact: bool) -> list[bytes]:
    """The conversation up to the entry `last` and, unless `exact`, until more is said."""
    transcript, rows = Transcript(path), list[bytes]()
    reached = awaits_result = False
    with path.open("rb") if path.is_file() else open(os.devnull, "rb") as file:
        for row in (row for row in file if row.endswith(b"\n")):
            lines = transcript.parse(row)
            said = [line for line in lines if line.kind not in (Kind.NOTICE, Kind.ENQUEUED)]
            if ours := [line for line in said if line.entry.id == last]:
                reached, awaits_result = True, ours[0].kind is Kind.TOOL_CALL
            elif reached and said and awaits_result and said[0].entry.role == "tool":
                raise TermdriveError("Claude cannot branch between tools that ran together.")
            elif reached and (said or (exact and not awaits_result)):
                break
            rows.append(row)
    if not reached:
        raise TermdriveError("Claude's present conversation does not hold that message.")
    return rows


def _renamed(row: bytes, id: str) -> bytes:
    """Rows with no uuid are bookkeeping, and may quote what comes after the cut."""
    try:
        record = json.loads(row)
    except ValueError:  # A crash can cut a row short.
        return b""
    return json.dumps(record | {"sessionId": id}).encode() + b"\n" if "uuid" in record else b""


def _install(context: Context, id: str, rows: Iterable[bytes]) -> None:
    project = re.sub(r"[^a-zA-Z0-9]", "-", os.path.realpath(context.spec.cwd))[:200]
    path = launch.config_folder(context.env) / "projects" / project / f"{id}.jsonl"
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600)
    with path.open("wb") as file:
        file.writelines(rows)
    copy = {"conversation": id, "transcript": str(path), "inherited": path.stat().st_size}
    context.report.remember(fork=None, arrived=None, **copy)

"""Claude's conversations as files: finding them, and giving a fork or a handoff its own copy."""

import json
import os
import re
import uuid
from collections.abc import Iterable, Mapping
from pathlib import Path

from termdrive.agents.claude import launch
from termdrive.agents.claude.reader import Reader
from termdrive.agents.claude.transcript import Kind, Transcript, has_prompt
from termdrive.agents.command_line import LATEST
from termdrive.agents.protocol import Archive, Recorder
from termdrive.errors import TermdriveError
from termdrive.memory import Memory
from termdrive.values import Entry, Json

_SAID = (Kind.PROMPT, Kind.STEER, Kind.WAKE, Kind.REPLY, Kind.ERROR, Kind.INTERRUPT)


class Transcripts(Archive):
    """Claude keeps the same files in every runtime."""

    def read_into(self, recorder: Recorder, memory: Memory) -> None:
        if memory.conversation and (path := locate(memory)):
            reader = Reader(recorder)
            reader.go_to(memory.conversation, path, int(memory.inherited or 0))
            while reader.read() is not None:
                pass
            for _ in reader.read_subagents():
                pass

    def find(self, wanted: str, cwd: str, env: Mapping[str, str]) -> Iterable[str]:
        if wanted != LATEST:
            return [wanted]
        project = launch.config_folder(env) / "projects" / (launch.project_name(cwd) or "")
        newest_first = sorted(project.glob("*.jsonl"), key=os.path.getmtime, reverse=True)
        return (path.stem for path in newest_first if _is_interactive(path))

    def can_fork(self, last: Entry, following: Entry | None) -> bool:
        return True

    def export(self, memory: Memory, program: str, env: Mapping[str, str]) -> Json | None:
        if not ((path := locate(memory)) and path.is_file()):
            return None
        rows = path.read_bytes().decode(errors="surrogateescape")
        kept = {"inherited": memory.inherited, "resume_at": memory.resume_at}
        return {"id": memory.conversation, "rows": rows, "memory": kept}


def locate(memory: Memory, config_folder: Path | None = None) -> Path | None:
    """Claude may have moved the file since we last heard of it."""
    if not (memory.transcript and memory.conversation):
        return None
    path = Path(memory.transcript)
    if path.exists():
        return path
    folders = filter(None, (path.parent.parent.parent, config_folder))
    found = (launch.find_transcript(folder, memory.conversation) for folder in folders)
    return next(filter(None, found), path)


def _is_interactive(path: Path) -> bool:
    """`--continue` passes over those of `claude -p` and of the SDK."""
    with path.open("rb") as file:
        first = next((row for row in file if re.search(rb'"type": ?"user"', row)), None)
    return first is not None and not re.search(rb'"entrypoint": ?"sdk', first)


def resume_argument(path: Path | None, cwd: str) -> str | None:
    """By its id, Claude finds a conversation only below the name that it gives the folder."""
    if path is None or not has_prompt(path):
        return None
    return path.stem if path.parent.name == launch.project_name(cwd) else str(path)


def own_copy(memory: Memory, cwd: str, env: Mapping[str, str]) -> Json:
    """Give a fork or a handoff its file, and return what to remember of that."""
    if fork := memory.fork:
        id = str(uuid.uuid4())
        rows = rows_through(locate(fork.parent) or Path(), fork.last, fork.exact)
        return _install(cwd, env, id, (_renamed(row, id) for row in rows))
    if arrived := memory.arrived:
        rows, kept = [arrived["rows"].encode(errors="surrogateescape")], arrived["memory"]
        copy = _install(cwd, env, str(uuid.UUID(arrived["id"])), rows)
        return copy | {"inherited": kept["inherited"], "resume_at": kept["resume_at"]}
    return {}


def rows_through(path: Path, last: str, exact: bool) -> list[bytes]:
    """The conversation up to the entry `last` and, unless `exact`, until more is said."""
    transcript, rows = Transcript(path), list[bytes]()
    reached = awaits_result = False
    with path.open("rb") if path.is_file() else open(os.devnull, "rb") as file:
        for row in (row for row in file if row.endswith(b"\n")):
            lines = [(line.kind, line.entry) for line in transcript.parse(row).lines if line.entry]
            said = [(kind, entry) for kind, entry in lines if kind in _SAID or entry.tool]
            if ours := [kind for kind, entry in said if entry.id == last]:
                reached, awaits_result = True, ours[0] is Kind.TOOL_CALL
            elif reached and said and awaits_result and said[0][1].tool:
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
        fields = json.loads(row)
    except ValueError:  # A crash can cut a row short.
        return b""
    return json.dumps(fields | {"sessionId": id}).encode() + b"\n" if "uuid" in fields else b""


def _install(cwd: str, env: Mapping[str, str], id: str, rows: Iterable[bytes]) -> Json:
    project = launch.project_name(cwd) or "termdrive"
    path = launch.config_folder(env) / "projects" / project / f"{id}.jsonl"
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600)
    with path.open("wb") as file:
        file.writelines(rows)
    copy = {"conversation": id, "transcript": str(path), "inherited": path.stat().st_size}
    return copy | {"fork": None, "arrived": None}

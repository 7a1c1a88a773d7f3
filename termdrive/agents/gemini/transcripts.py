"""Where Gemini keeps its conversations. It has no hook for us, so they are found by evidence."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from termdrive.agents.command_line import LATEST
from termdrive.agents.gemini.rows import SEED, Rows
from termdrive.agents.gemini.settings import config_folder
from termdrive.driver.evidence import Prompt
from termdrive.driver.transcripts import Reader, Transcripts, first_row, write_rows
from termdrive.values import Json

_LAST_BYTES = 1 << 22


class Chats(Transcripts):
    def reader(self) -> Reader:
        return Rows()

    def locate(self, conversation: str, env: Mapping[str, str]) -> Path | None:
        """A resume leaves a second file with the id, which holds nothing."""
        named = config_folder(env).glob(f"tmp/*/chats/session-*-{conversation[:8]}.jsonl")
        files = [path for path in named if id_of(path) == conversation]
        return min(files, key=lambda path: first_row(path).get("startTime", ""), default=None)

    def of_subagents(self, conversation: str, path: Path) -> Iterable[Path]:
        return sorted((path.parent / conversation).glob("*.jsonl"))

    def find(self, wanted: str, cwd: str, env: Mapping[str, str]) -> Iterator[str]:
        """`wanted` may also be a number, as `gemini --list-sessions` counts them."""
        files = [path for path in files_of(cwd, env) if any(last_prompts(path))]
        files.sort(key=lambda path: first_row(path).get("startTime", ""))
        ids = list(map(id_of, files))
        if wanted == LATEST:
            yield from reversed(ids)
        yield from (id for n, id in enumerate(ids, 1) if wanted in (id, str(n)))


def id_of(path: Path) -> str:
    return str(first_row(path).get("sessionId", ""))


def files_of(cwd: str, env: Mapping[str, str], changed_since: float = 0) -> list[Path]:
    """Of the project's conversations."""
    folder, files = config_folder(env), []
    with suppress(OSError, ValueError, KeyError):
        projects = json.loads((folder / "projects.json").read_bytes())["projects"]
        name = projects[os.path.normcase(os.path.realpath(cwd))]
        for path in (folder / "tmp" / name / "chats").glob("session-*.jsonl"):
            with suppress(FileNotFoundError):
                files += [path] if path.stat().st_mtime >= changed_since else []
    return files


def last_prompts(path: Path) -> Iterator[Prompt]:
    reader = Rows()
    with suppress(FileNotFoundError), path.open("rb") as file:
        file.seek(max(path.stat().st_size - _LAST_BYTES, 0))
        for line in (line for line in file if b'"type":"user"' in line):
            with suppress(ValueError):
                yield from (e for e in reader(json.loads(line)) if isinstance(e, Prompt))


def write_seed(path: Path, seed: str, mark: str) -> None:
    """A conversation for `--session-file`. Gemini's copy of it has `mark` near its start."""
    now = datetime.now(UTC).isoformat()
    rows: list[Json] = [
        {"sessionId": mark, "projectHash": mark, "kind": "main"},
        {
            "id": f"{SEED}-{mark}",
            "timestamp": now,
            "type": "user",
            "displayContent": [{"text": "(The conversation that this one continues)"}],
            "content": [{"text": seed}],
        },
        {"id": f"{SEED}-reply", "timestamp": now, "type": "gemini", "content": "Understood."},
    ]
    write_rows(path, rows)


def has_mark(path: Path, mark: str) -> bool:
    with suppress(FileNotFoundError), path.open("rb") as file:
        return mark.encode() in file.read(4096)
    return False


def was_loaded(path: Path, offset: int) -> bool:
    with path.open("rb") as file:
        file.seek(offset)
        return any(line.startswith(b'{"$set":{"sessionId"') for line in file)

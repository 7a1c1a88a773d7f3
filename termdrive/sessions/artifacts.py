"""The records of a run, as files that outlive its session."""

import json
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from termdrive.errors import UsageError
from termdrive.home import LAST_SCREEN, LOG
from termdrive.sessions.history import History
from termdrive.sessions.store import Store

_FILES = ("transcript.json", "events.jsonl", LAST_SCREEN, LOG, "result.json")
_FAILED_RUNS_KEPT = 20
_ALL = -1


def prepare(folder: Path) -> None:
    """Nothing of an earlier run may pass for this one's."""
    if folder.is_file():
        raise UsageError(f"{folder} is a file; give --artifacts a folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for name in _FILES:
        (folder / name).unlink(missing_ok=True)
    write(folder / LOG, [])


def save(store: Store, key: int, folder: Path, ending: str | None = None) -> None:
    own, entries = store.home.session(key), History(store, key).page()
    write(folder / "transcript.json", [json.dumps(entries, default=vars, indent=1)])
    write(folder / "events.jsonl", map(json.dumps, store.events(key, 0, _ALL)))
    if (own / LAST_SCREEN).exists():
        write(folder / LAST_SCREEN, (own / LAST_SCREEN).read_text("utf-8").splitlines())
    log = (own / LOG).read_text("utf-8", "replace").splitlines() if (own / LOG).exists() else []
    write(folder / LOG, filter(None, [*log, ending or store.keyed(key).memory.error]))


def folder_for_a_failure(parent: Path, name: str) -> Path:
    """Only the latest are kept."""
    with suppress(OSError):  # Another run may be tidying up too.
        for old in sorted(parent.iterdir(), key=lambda f: -f.stat().st_mtime)[
            _FAILED_RUNS_KEPT - 1 :
        ]:
            shutil.rmtree(old)
    prepare(parent / name)
    return parent / name


def write(path: Path, lines: Iterable[str]) -> None:
    """For its owner alone: a conversation may hold secrets."""
    path.touch(mode=0o600)
    with path.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.writelines(f"{line}\n" for line in lines)

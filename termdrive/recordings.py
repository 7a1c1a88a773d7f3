"""Screens as files: `NAME.ansi`, with its size and cursor in `NAME.json` beside it."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from wcwidth import wcswidth

from termdrive.agents import registry
from termdrive.errors import TermdriveError
from termdrive.hosts.emulator import screen_from_capture, to_capture
from termdrive.recognizers.reading import Draft, Reading
from termdrive.recognizers.screen import Cursor, Screen

_LARGEST_FILE = 4_000_000
_LARGEST_SIDE = 1000


def recognizer(agent: str) -> Callable[[Screen], Reading]:
    read: Callable[[Screen], Reading] = registry.load(registry.find(agent).recognizer)
    return read


def classify(
    path: Path, own: str | None = None, explain: bool = False, **given: Any
) -> dict[str, Any]:
    """Read a saved screen. `given` overrides the sidecar's agent, cols, rows and cursor."""
    try:
        facts = _sidecar(path) | {key: value for key, value in given.items() if value is not None}
        screen = _load(path, facts)
    except OSError as error:
        raise TermdriveError(f"Cannot read {error.filename}: {error.strerror}.") from None
    except (ValueError, TypeError) as error:
        raise TermdriveError(f"{path} or its .json is not a saved screen: {error}.") from None
    reading = recognizer(str(facts.get("agent", "claude")).lower())(screen)
    result = {"file": str(path), **describe(reading)}
    if own is not None:
        draft = reading.composer if isinstance(reading.composer, Draft) else None
        result["owner"] = draft and ("own" if draft.matches(own) else "foreign")
    if explain:
        result["evidence"] = [
            {"row": y, "shows": note, "text": screen.rows[y].text}
            for y, note in sorted(reading.evidence)
        ]
    return result


def describe(reading: Reading) -> dict[str, Any]:
    dialog = reading.dialog
    return {
        "composer": type(reading.composer).__name__.lower(),
        "draft": reading.draft,
        "generating": reading.generating,
        "queued": reading.queued,
        "mode": reading.mode,
        "dialog": dialog and dialog.kind.value,
        "options": dialog.labels if dialog else [],
        "selected": dialog and dialog.selected,
    }


def serialise(agent: str, screen: Screen) -> dict[str, Any]:
    """A screen as `save` takes it. `expect` is today's reading: check it before you keep it."""
    sidecar = {
        "agent": agent,
        "cols": screen.columns,
        "rows": len(screen.rows),
        "cursor": screen.cursor._asdict(),
        "expect": describe(recognizer(agent)(screen)),
    }
    return {"ansi": to_capture(screen), "sidecar": sidecar}


def save(path: Path, recording: dict[str, Any]) -> None:
    sidecar = json.dumps(recording["sidecar"], indent=1, ensure_ascii=False) + "\n"
    for file, text in ((path, recording["ansi"]), (path.with_suffix(".json"), sidecar)):
        file.touch(mode=0o600)  # A screen can show anything.
        file.write_text(text, encoding="utf-8", newline="\n")


def _sidecar(path: Path) -> dict[str, Any]:
    sidecar = path.with_suffix(".json")
    return dict(json.loads(sidecar.read_bytes())) if sidecar.exists() else {}


def _load(path: Path, facts: dict[str, Any]) -> Screen:
    if path.stat().st_size > _LARGEST_FILE:
        raise ValueError("it is over 4 MB")
    capture = path.read_text(encoding="utf-8-sig")
    lines = int(facts.get("rows") or capture.count("\n") + 1)
    columns = int(facts.get("cols") or _LARGEST_SIDE)
    if not (0 < lines <= _LARGEST_SIDE and 0 < columns <= _LARGEST_SIDE):
        raise ValueError(f"a side must be from 1 to {_LARGEST_SIDE} cells")
    screen = screen_from_capture(capture, columns, lines, Cursor(**facts.get("cursor", {})))
    if facts.get("cols"):
        return screen
    return Screen(screen.rows, max(wcswidth(row.text) for row in screen.rows), screen.cursor)

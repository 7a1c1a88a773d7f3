"""What a failed test's report shows of its sessions."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import termdrive
from termdrive.home import LAST_SCREEN, Home
from termdrive.sessions.store import Store
from termdrive.values import Json

_ENTRIES, _CHARACTERS = 30, 600


def sections() -> Iterator[tuple[str, str]]:
    home = Home.find()
    with suppress(termdrive.TermdriveError):  # The test's own failure matters more than ours.
        with Store(home) as store:
            stored = store.sessions()
        for one in stored:
            session, screen, entries = termdrive.connect(one.name), None, []
            with suppress(termdrive.TermdriveError):
                screen = session.screen()
            with suppress(termdrive.TermdriveError):
                entries = [vars(entry) for entry in session.transcript(_ENTRIES)]
            yield from _describe(one.name, screen or _last_screen(home.session(one.key)), entries)
    for saved in home.failed_runs.glob("*/transcript.json"):
        entries = json.loads(saved.read_bytes())[-_ENTRIES:]
        yield from _describe(saved.parent.name, _last_screen(saved.parent), entries)


def _last_screen(folder: Path) -> str | None:
    return (folder / LAST_SCREEN).read_text("utf-8") if (folder / LAST_SCREEN).exists() else None


def _describe(name: str, screen: str | None, entries: Iterable[Json]) -> Iterator[tuple[str, str]]:
    if screen:
        yield f"Screen of {name}", screen
    lines = []
    for entry in entries:
        lines.append(f"{entry['role']}: {entry['text'][:_CHARACTERS]}")
        if entry["output"]:
            lines.append(
                f"  {'failed' if entry['failed'] else 'gave'}: {entry['output'][:_CHARACTERS]}"
            )
    yield f"Transcript of {name}", "\n".join(lines) or "Nothing was said."

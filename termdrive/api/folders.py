"""Which sessions belong to a folder."""

import os
from pathlib import Path

from termdrive.api.link import status_without_runner
from termdrive.errors import NoSuchSession, UsageError
from termdrive.sessions.store import Store, StoredSession


def session_here(store: Store) -> StoredSession:
    """Of this folder or the nearest above it in its repository. One that is running comes first."""
    from termdrive.sessions.lifecycle import is_live

    here = Path.cwd()
    above = [here, *here.parents]
    top = next((n for n, folder in enumerate(above) if (folder / ".git").exists()), 0)
    sessions = [s for s in store.sessions() if not (s.memory.unnamed and s.spec.unattended)]
    for folder in above[: top + 1]:
        if ours := [stored for stored in sessions if is_in(stored, folder)]:
            found = [stored for stored in ours if is_live(stored)]
            found = found or [s for s in ours if not status_without_runner(store, s).finished]
            if len(found) > 1:
                names = ", ".join(stored.name for stored in found)
                raise UsageError(f"Several sessions belong to this folder; name one of: {names}.")
            return (found or ours)[-1]
    raise NoSuchSession("No session belongs to this folder; name one that `termdrive ls` lists.")


def is_in(stored: StoredSession, folder: str | Path) -> bool:
    own = () if stored.damaged else (stored.spec.cwd, stored.folder)
    return os.path.realpath(folder) in map(os.path.realpath, own)

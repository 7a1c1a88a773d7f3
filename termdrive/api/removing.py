"""Removes a session, with the worktree that was made for it if nothing there would be lost."""

import os
from pathlib import Path

from termdrive.api.link import Link
from termdrive.memory import Worktree
from termdrive.sessions import lifecycle
from termdrive.sessions.store import Store


def remove(link: Link) -> str | None:
    """What is kept of its worktree, where and why."""
    with link.opened() as (store, stored):
        lifecycle.remove(store, stored.key)
        if (worktree := stored.memory.worktree) is None:
            return None
        from termdrive.git import worktrees

        with worktrees.one_at_a_time(store.home.private):
            if user := _user_of(worktree, store):
                return worktrees.kept(worktree, f"the session {user!r} works in it")
            return worktrees.remove(worktree)


def _user_of(worktree: Worktree, store: Store) -> str | None:
    for other in store.sessions():
        folders = () if other.damaged else (other.spec.cwd, other.folder)
        if any(Path(os.path.realpath(folder)).is_relative_to(worktree.path) for folder in folders):
            return other.name
    return None

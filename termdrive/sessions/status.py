"""The part of a session's status that the store alone can tell."""

import os
import time
from contextlib import suppress
from pathlib import Path

from termdrive.errors import NeedsInput
from termdrive.sessions.store import StoredSession
from termdrive.sessions.summary import Summary
from termdrive.values import Dialog, Json, Receipt, Status


def stored_status(stored: StoredSession, pending: list[Receipt], summary: Summary) -> Status:
    spec, memory, blocked = stored.spec, stored.memory, stored.memory.blocked
    return Status(
        name=stored.name,
        agent=spec.agent,
        runtime=spec.runtime,
        host=memory.host or spec.host,
        cwd=stored.folder,
        title=spec.title,
        parent=memory.parent,
        draft=memory.kept_draft,
        model=spec.model,
        effort=spec.effort,
        mode=spec.mode,
        pending=pending,
        scheduled=memory.scheduled,
        conversation=memory.conversation,
        branch=None if stored.damaged else _branch(stored.folder),
        last_outcome=memory.last_outcome,
        blocked=blocked if blocked and (blocked.until or 0) > time.time() else None,
        strategy=memory.strategy,
        error=f"It was handed off to {memory.moved_to}." if memory.moved_to else memory.error,
        finished=has_ended_cleanly(stored)
        and memory.unnamed
        and not (pending or memory.kept_draft or memory.worktree),
        usage=summary.usage,
        last_line=summary.last_line.replace(os.path.join(stored.folder, ""), ""),
        created_at=stored.created_at,
        worktree=memory.worktree.path if memory.worktree else None,
    )


def has_ended_cleanly(stored: StoredSession) -> bool:
    """A runner that was killed leaves its run behind."""
    return not (stored.run or stored.memory.error or stored.memory.moved_to)


def git_folder(folder: str) -> Path | None:
    candidates = (parent / ".git" for parent in (Path(folder), *Path(folder).parents))
    return next(filter(os.path.exists, candidates), None)


def _branch(folder: str) -> str | None:
    """From git's files, because running git would take longer than all the rest of `status`."""
    if (git := git_folder(folder)) is None:
        return None
    with suppress(OSError, ValueError):
        if git.is_file():  # A worktree, or a submodule.
            git = git.parent / git.read_text("utf-8").removeprefix("gitdir:").strip()
        name = (git / "HEAD").read_text("utf-8").strip().partition("ref: refs/heads/")[2]
        return None if name in ("", ".invalid") else name
    return None


def needs_input(name: str, dialog: Dialog, data: Json, note: str = "") -> NeedsInput:
    return NeedsInput(f"A dialog needs an answer{note}.\n{dialog.describe(name)}", data)

"""The part of a session's status that the store alone can tell."""

from termdrive.errors import NeedsInput
from termdrive.sessions.store import Record
from termdrive.values import Dialog, Json, Receipt, Status


def stored_status(record: Record, pending: list[Receipt]) -> Status:
    spec, memory = record.spec, record.memory
    moved = memory.get("moved_to")
    return Status(
        name=record.name,
        agent=spec.agent,
        runtime=spec.runtime,
        host=memory.get("host") or spec.host,
        cwd=spec.cwd,
        title=spec.title,
        parent=memory.get("parent"),
        draft=kept_draft(memory),
        model=spec.model,
        effort=spec.effort,
        mode=spec.mode,
        pending=pending,
        scheduled=memory.get("scheduled") or {},
        conversation=memory.get("conversation"),
        strategy=memory.get("strategy"),
        error=f"It was handed off to {moved}." if moved else memory.get("error"),
    )


def kept_draft(memory: Json) -> str | None:
    """Exact if the runner could take it from the agent, else as the screen last showed it."""
    return memory.get("draft") or memory.get("shown_draft") or None


def needs_input(name: str, dialog: Dialog, data: Json, note: str = "") -> NeedsInput:
    return NeedsInput(f"A dialog needs an answer{note}.\n{dialog.describe(name)}", data)

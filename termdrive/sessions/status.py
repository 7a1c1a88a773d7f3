"""The part of a session's status that the store alone can tell, and its dialog in words."""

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
        draft=memory.get("draft"),
        model=spec.model,
        effort=spec.effort,
        mode=spec.mode,
        pending=pending,
        scheduled=memory.get("scheduled") or {},
        conversation=memory.get("conversation"),
        strategy=memory.get("strategy"),
        error=f"It was handed off to {moved}." if moved else memory.get("error"),
    )


def describe_dialog(name: str, dialog: Dialog, with_command: bool = True) -> str:
    options = [f"  {number}. {label}" for number, label in enumerate(dialog.options, 1)]
    lines = [f"{dialog.kind}: {dialog.title}", *dialog.body.splitlines(), *options]
    if with_command and dialog.kind != "other" and options:
        choice = "once|always|reject" if dialog.kind == "permission" else "OPTION"
        lines.append(f"Answer with: termdrive answer {name} {choice} --dialog {dialog.id}")
    elif with_command:
        lines.append(f"Answer it at the keyboard: termdrive attach {name}")
    return "\n".join(lines)


def needs_input(name: str, dialog: Dialog, data: Json, note: str = "") -> NeedsInput:
    return NeedsInput(f"A dialog needs an answer{note}.\n{describe_dialog(name, dialog)}", data)

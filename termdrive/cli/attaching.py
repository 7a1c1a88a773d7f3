"""The commands that put an agent in this terminal. They start without typer."""

from termdrive.cli.output import complain
from termdrive.values import Status

_OURS = """
termdrive adds the flags of `termdrive start --help`. Ctrl+\\ leaves the session running.
Example: termdrive {agent} --name api
"""


def stand_in(agent: str, words: list[str]) -> int:
    from termdrive.api import standing_in

    if words in (["--help"], ["-h"]):
        complain(_OURS.format(agent=agent).lstrip())
    exit_status, status = standing_in.stand_in(agent, words)
    # The agent has had the screen, and said there whatever it had to say.
    is_told = exit_status and f"exited with status {exit_status}" in (status.error or "")
    if is_told and status.host in ("pty", "conpty") and not status.pending:
        return exit_status or 0
    # Codex's own last line names a server that has gone.
    is_quiet = exit_status == 0 and not status.pending and agent != "codex"
    return 0 if is_quiet else take_leave(exit_status, status)


def take_leave(exit_status: int | None, status: Status) -> int:
    name = status.name
    if exit_status is None:
        complain(f"{name} is still running; `termdrive attach {name}` returns.")
        return 0
    if exit_status:
        complain(status.error or f"{name} exited with status {exit_status}.")
    if status.conversation or status.pending:
        held = f", with {len(status.pending)} pending" if status.pending else ""
        complain(f"{name} has exited{held}; `termdrive attach {name}` reopens it.")
    return exit_status

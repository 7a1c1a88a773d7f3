"""Finds a Claude that was already running in the user's tmux."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import psutil

from termdrive.agents.claude import launch
from termdrive.agents.protocol import Context
from termdrive.errors import TermdriveError, Unsupported
from termdrive.hosts import processes
from termdrive.hosts.host import HostError
from termdrive.spec import Spec

if TYPE_CHECKING:
    from termdrive.hosts.pane import Pane


def describe_pane(target: str, socket: str | None) -> Spec:
    if sys.platform == "win32":
        raise Unsupported("adopt needs tmux, which does not run on native Windows; use WSL2.")
    else:
        address, claude, _ = find_claude(target, socket)
        return Spec("claude", "adopted", claude.cwd(), "tmux", pane=address)


def find_claude(target: str, socket: str | None) -> tuple[dict[str, str], psutil.Process, Path]:
    """The outermost process in the pane that has a session file, and its config folder."""
    from termdrive.hosts.pane import locate

    try:
        address, first = locate(target, socket)
    except HostError as error:
        raise TermdriveError(f"Cannot adopt {target}: {error}") from None
    for process in (first, *first.children(recursive=True)):
        with suppress(psutil.Error):
            folder = launch.config_folder(process.environ())
            if launch.session_file(folder, process.pid).get("sessionId"):
                return address, process, folder
    raise TermdriveError(
        f"No Claude Code with a session file is running in pane {target}; "
        "check the pane, pass its trust dialog, or upgrade a very old Claude."
    )


def take_pane(context: Context) -> tuple["Pane", Path]:
    """The session's pane, and the config folder of the Claude in it."""
    from termdrive.hosts.pane import Pane

    assert context.spec.pane
    address, claude, folder = find_claude(context.spec.pane["pane"], context.spec.pane["socket"])
    return Pane(address, claude, context.sockets), folder


def require_the_same(context: Context, pid: int, conversation: str | None) -> None:
    """A session that is resumed must not take up a stranger's work."""
    before = context.memory.process
    same_process = before and before[0] == pid and processes.find(*before)
    if before and not (same_process or conversation == context.memory.conversation):
        raise TermdriveError("Another Claude is in that pane now; adopt it under a new name.")
    context.report.remember(process=processes.identify(pid))

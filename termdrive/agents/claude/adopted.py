"""A Claude that was already running in the user's tmux: no relay, no hooks and no editor route."""

import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import psutil

from termdrive.agents.claude import launch
from termdrive.agents.claude.tui import ClaudeTui
from termdrive.agents.protocol import Capability, Context
from termdrive.driver.guard import NotNow
from termdrive.errors import TermdriveError, Unsupported
from termdrive.hosts import processes
from termdrive.hosts.host import HostError
from termdrive.spec import Spec
from termdrive.values import Dialog, Json, Reason, Receipt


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


class AdoptedClaude(ClaudeTui):
    capabilities = frozenset({Capability.QUESTIONS})

    def __init__(self, context: Context) -> None:
        from termdrive.hosts.pane import Pane

        assert context.spec.pane
        address, claude, folder = find_claude(
            context.spec.pane["pane"], context.spec.pane["socket"]
        )
        self._pane = Pane(address, claude, context.sockets)
        super().__init__(context, self._pane, folder)

    async def start(self, in_doubt: list[Receipt]) -> None:
        memory, pid = self.context.memory, self._pane.pid or 0
        before = memory.process
        same_process = before and before[0] == pid and processes.find(*before)
        conversation = launch.session_file(self.config_folder, pid).get("sessionId")
        if before and not (same_process or conversation == memory.conversation):
            raise TermdriveError("Another Claude is in that pane now; adopt it under a new name.")
        self.report.remember(process=processes.identify(pid))
        await self.recover(in_doubt)
        await self._follow_conversation()
        self._pane.refresh()
        self.ready = True
        self.report.vital(self._follow_pane())
        self.report.vital(self.follower.run(self.after_reading))

    async def close(self) -> None:
        await self.follower.catch_up()

    async def _follow_pane(self) -> None:
        await self._pane.follow()
        self.report.end()

    def after_reading(self) -> None:
        place = self.follower.reader.place
        if self.session_file().get("sessionId") not in (None, place and place.id):
            self.report.background(self._follow_conversation())
        super().after_reading()

    async def _follow_conversation(self) -> None:
        """The transcript appears with the first prompt, and `/clear` begins another."""
        if id := self.session_file().get("sessionId"):
            await self.follower.go_to(id, None)

    async def deliver(self, message: Receipt) -> None:
        self._pane.refresh()
        await super().deliver(message)

    @asynccontextmanager
    async def keyboard(self) -> AsyncIterator[None]:
        async with super().keyboard():
            if self._pane.in_use:
                raise NotNow(Reason.TYPING)
            yield

    async def answer(self, dialog: Dialog, choices: list[str], text: str | None) -> None:
        self._pane.refresh()
        await super().answer(dialog, choices, text)

    async def interrupt(self) -> bool:
        self._pane.refresh()
        if self._pane.in_use:
            raise NotNow(Reason.TYPING)
        return await super().interrupt()

    async def open_tui(self) -> Json | None:
        assert self.spec.pane
        self._lacks("be attached", f"it is in pane {self.spec.pane['pane']} of your own tmux")

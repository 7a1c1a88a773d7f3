"""A pane of the user's own tmux, as a terminal. With no relay there, keys cannot be held back.

tmux does know when a client last typed. So each write is one command that tmux itself skips if
anyone has typed since we last looked.
"""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import libtmux
import psutil

from termdrive.hosts.emulator import screen_from_capture
from termdrive.hosts.host import HostError
from termdrive.hosts.keys import PASTE_END, PASTE_START
from termdrive.hosts.terminal import Person
from termdrive.recognizers.screen import Cursor, Screen

QUIET_SECONDS = 3
_WRITING_POLL, _USUAL_POLL = 0.005, 0.25
# Copy mode swallows keys, and synchronized panes would all get them.
_DEAF = "#{||:#{pane_in_mode},#{||:#{pane_input_off},#{pane_synchronized}}}"
_ACTIVITY = "#{S:#{session_activity}.}"
_FACTS = "#{pane_width} #{pane_height} #{cursor_x} #{cursor_y} #{cursor_flag}"


def locate(target: str, socket: str | None) -> tuple[dict[str, str], psutil.Process]:
    """The address of the pane that `target` names, and its first process."""
    try:
        tmux = libtmux.Server(socket_path=socket)
        # On its own, display-message would take an unknown target for the current pane.
        found = tmux.cmd(
            *("has-session", "-t", target, ";"),
            *("display-message", "-p", "-t", target, "#{pane_id} #{pane_pid} #{socket_path}"),
        )
        if found.returncode:
            raise HostError(f"{' '.join(found.stderr)}; `tmux list-panes -a` shows the panes.")
        pane, pid, path = found.stdout[0].split(" ", 2)
        address = {"socket": os.path.abspath(socket or path), "pane": pane}
        return address, psutil.Process(int(pid))
    except (libtmux.exc.LibTmuxException, psutil.Error):
        raise HostError("tmux is not on PATH, or that pane is dead; check both.") from None


class Pane:
    def __init__(self, address: dict[str, str], program: psutil.Process, folder: Path) -> None:
        self.person = Person()
        self.on_screen: Callable[[], None] = lambda: None
        self.takes_typing: Callable[[], bool] = lambda: True
        self.screen = Screen((), 0, Cursor())
        self.pid: int | None = program.pid
        self.settled = False
        self._tmux = libtmux.Server(socket_path=address["socket"])
        self._id, self._program, self._staged = address["pane"], program, folder / "paste"
        self._capture: list[str] = []
        self._activity = ""
        self._deaf = self._writing = False
        self._wake = asyncio.Event()

    @property
    def in_use(self) -> bool:
        # tmux counts whole seconds.
        latest = max(map(int, self._activity.split(".")[:-1]), default=0)
        return self._deaf or time.time() < latest + 1 + QUIET_SECONDS

    async def follow(self) -> None:
        """Until the program or its pane has gone."""
        while self.pid:
            self.refresh()
            self._wake.clear()
            with suppress(TimeoutError):
                pause = _WRITING_POLL if self._writing else _USUAL_POLL
                await asyncio.wait_for(self._wake.wait(), pause)

    def refresh(self) -> None:
        seen = self._tmux.cmd(
            *("capture-pane", "-p", "-e", "-t", self._id, ";"),
            *("display-message", "-p", "-t", self._id, f"{_FACTS} {_DEAF} {_ACTIVITY}"),
        )
        try:
            status = self._program.status() if self._program.is_running() else None
        except psutil.Error:
            status = None
        if seen.returncode or status in (None, psutil.STATUS_ZOMBIE):
            self.pid = None
            return self.on_screen()
        self.settled = status != psutil.STATUS_STOPPED  # After Ctrl+Z, a shell has the keys.
        if seen.stdout == self._capture:
            return
        *rows, facts = self._capture = seen.stdout
        *numbers, activity = facts.split()
        columns, lines, x, y, visible, deaf = map(int, numbers)
        if activity != self._activity:
            self.person.keys += 1
            self.person.last_key_at = time.monotonic()
        self._activity, self._deaf = activity, bool(deaf)
        capture = "".join(f"{row}\n" for row in rows)
        self.screen = screen_from_capture(capture, columns, lines, Cursor(x, y, bool(visible)))
        self.on_screen()

    def write(self, data: bytes) -> None:
        if self.in_use:
            return
        write = f"send-keys -t {self._id} -H {data.hex(' ')}"
        load: tuple[str, ...] = ()
        buffer = f"termdrive-{os.getpid()}"
        otherwise = ""
        if data.startswith(PASTE_START):  # Through a file, so that no text is in argv.
            self._staged.write_bytes(data.removeprefix(PASTE_START).removesuffix(PASTE_END))
            load = ("load-buffer", "-b", buffer, str(self._staged), ";")
            write = f"paste-buffer -p -r -d -b {buffer} -t {self._id}"
            otherwise = f"delete-buffer -b {buffer}"
        untouched = f"#{{==:{_DEAF} {_ACTIVITY},0 {self._activity}}}"
        self._tmux.cmd(*load, "if-shell", "-F", "-t", self._id, untouched, write, otherwise)

    @asynccontextmanager
    async def keys_held(self) -> AsyncIterator[None]:
        """Holds nothing, but watches closely."""
        self._writing = True
        self._wake.set()
        try:
            yield
        finally:
            self._writing = False

"""A pane of the user's own tmux, as a terminal. With no relay there, tmux holds the keys back.

The hold is taken only if nobody has typed since we last looked, and tmux itself skips any write
that comes without it.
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
from termdrive.hosts.hold import Hold
from termdrive.hosts.host import HostError
from termdrive.hosts.keys import PASTE_END, PASTE_START
from termdrive.hosts.terminal import Person
from termdrive.recognizers.screen import Cursor, Screen

QUIET_SECONDS = 3
_ECHO_SECONDS = 0.25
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
        self._own_activity = ""
        """Taking the hold counts as a key, and hides any other in the same second."""
        self._hold = Hold(self._tmux, address["socket"], self._id)
        self._deaf = self._writing = self._holding = False
        self._wake = asyncio.Event()

    @property
    def in_use(self) -> bool:
        if self._writing:
            return self._deaf or not self._holding
        is_ours = self._activity == self._own_activity
        return self._deaf or (not is_ours and self._stirred_within(QUIET_SECONDS))

    def _stirred_within(self, seconds: float) -> bool:
        # tmux counts whole seconds.
        return time.time() < max(map(int, self._activity.split(".")[:-1]), default=0) + 1 + seconds

    async def follow(self) -> None:
        """Until the program or its pane has gone."""
        while self.pid:
            self.refresh()
            self._hold.keep()
            self._wake.clear()
            with suppress(TimeoutError):
                pause = _WRITING_POLL if self._writing else _USUAL_POLL
                async with asyncio.timeout(pause):
                    await self._wake.wait()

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
        if activity != self._activity and not self._holding:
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
        is_safe = f"#{{&&:{self._hold.in_force},#{{==:{_DEAF},0}}}}"
        self._tmux.cmd(*load, "if-shell", "-F", "-t", self._id, is_safe, write, otherwise)

    @asynccontextmanager
    async def keys_held(self) -> AsyncIterator[None]:
        """If they cannot be, `in_use` says so."""
        may_hide_a_key = self._stirred_within(_ECHO_SECONDS)
        self._holding = self._hold.take(f"#{{==:{_DEAF} {_ACTIVITY},0 {self._activity}}}")
        self._writing = True
        self._wake.set()
        try:
            if self._holding and may_hide_a_key:
                await asyncio.sleep(_ECHO_SECONDS)
            self.refresh()
            yield
        finally:
            if self._holding:
                self.refresh()
                self._own_activity = self._activity
            self._hold.release()
            self._writing = self._holding = False

    def run_in_place(self, command: str, at_a_prompt: bool) -> None:
        """Once the program has ended: type `command` for the shell, or make it the pane's own."""
        if at_a_prompt:
            self._tmux.cmd("send-keys", "-t", self._id, "-l", f" {command}\r")
        else:
            self._tmux.cmd("respawn-pane", "-k", "-t", self._id, command)

    def keep_holding(self) -> None:
        self._hold.keep()

    def text(self) -> str:
        return "\n".join(self._tmux.cmd("capture-pane", "-p", "-t", self._id).stdout)

"""Runs the user's `notify` command. Whatever that does, the session goes on."""

import asyncio
import json
import logging
import os
import subprocess
import time
from dataclasses import asdict

from termdrive import config
from termdrive.core.turn import Turn
from termdrive.errors import TermdriveError
from termdrive.home import Home
from termdrive.hosts import processes, shims
from termdrive.values import Json, Outcome, State, Status

log = logging.getLogger(__name__)

_SECONDS = 30
_LAST_SECONDS = 2
"""How long the end of a session waits for one."""
_MOST_AT_ONCE = 4
_LONGEST_TEXT = 200


class Notices:
    def __init__(self, home: Home, turn: Turn) -> None:
        self._home, self._turn = home, turn
        self._dialog: str | None = None
        self._blocked, self._turns_told = turn.blocked, turn.count
        self._sending: set[asyncio.Task[None]] = set()
        self._running: dict[subprocess.Popen[bytes], None] = {}
        self._is_closed = False

    def due(self, dialog: str | None, at_rest: bool) -> str | None:
        """The type of the notice that has come due. Queued turns give one, after the last."""
        turn, was_blocked, was_asking = self._turn, self._blocked, self._dialog
        self._dialog, self._blocked = dialog, turn.blocked
        if turn.blocked:  # Which is also why its turn failed.
            self._turns_told = turn.count
            return None if was_blocked else "blocked"
        if dialog:
            return None if dialog == was_asking else "needs_input"
        has_failed = turn.last_outcome is Outcome.FAILED
        if turn.count == self._turns_told or not (at_rest or (has_failed and not turn.active)):
            return None
        self._turns_told = turn.count
        return "failed" if has_failed else "finished" * (turn.last_outcome is Outcome.COMPLETED)

    def send(self, type: str, status: Status) -> None:
        if not self._is_closed:
            event = _event(type, status, self._turn.last_reply)
            self._sending.add(task := asyncio.create_task(asyncio.to_thread(self._run, event)))
            task.add_done_callback(self._sending.discard)

    async def close(self) -> None:
        if self._sending:
            await asyncio.wait(self._sending, timeout=_LAST_SECONDS)
        self._is_closed = True
        for process in list(self._running):
            await asyncio.to_thread(_kill, process)

    def _run(self, event: Json) -> None:
        try:
            command = config.load(self._home.config).notify  # So that a change needs no restart.
            if command and not self._is_closed:
                self._supervise(command, json.dumps(event).encode() + b"\n")
        except (OSError, ValueError, TermdriveError, subprocess.SubprocessError) as error:
            log.warning("The notify command failed: %s", error)

    def _supervise(self, command: list[str], event: bytes) -> None:
        for oldest in list(self._running)[: 1 - _MOST_AT_ONCE]:
            _kill(oldest)
        # It is the user's, and no tool of the agent's. No file of the project may stand in for it.
        env = {name: value for name, value in os.environ.items() if name != processes.MARK}
        program = os.path.expanduser(command[0])
        program = shims.which(program, env) or program
        with subprocess.Popen(
            shims.unwrap([program, *command[1:]], env),
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            cwd=self._home.root,
            env=env,
            start_new_session=True,
        ) as process:
            self._running[process] = None
            try:
                process.communicate(event, _SECONDS)
            finally:
                del self._running[process]
                _kill(process)
        if process.returncode:
            log.warning("The notify command exited with status %d.", process.returncode)


def _kill(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        below = processes.children(process.pid, recursive=True)
        process.kill()
        processes.end(below, grace=0.2)


def _event(type: str, status: Status, reply: str) -> Json:
    dialog, blocked = status.dialog, status.blocked
    text = (status.error if status.state is State.EXITED else None) or reply
    if type == "needs_input" and dialog:
        text = f"{dialog.title} {dialog.body}"
    elif type == "blocked" and blocked:
        text = blocked.detail or blocked.reason
    about = {key: getattr(status, key) for key in ("name", "agent", "title", "cwd", "branch")}
    return {
        "type": type,
        "time": round(time.time(), 3),
        **about,
        "text": " ".join(text[: 4 * _LONGEST_TEXT].split())[:_LONGEST_TEXT],
        "dialog": dialog and asdict(dialog),
        "blocked": blocked and asdict(blocked),
    }

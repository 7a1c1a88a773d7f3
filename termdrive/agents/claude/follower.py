"""Follows a live Claude's conversation from file to file, and hands each new line on."""

import asyncio
import os
import time
from collections.abc import Callable
from pathlib import Path

from termdrive.agents.claude import archive, launch
from termdrive.agents.claude.ledger import Ledger, Sent
from termdrive.agents.claude.reader import Reader
from termdrive.agents.claude.transcript import Line, has_prompt
from termdrive.agents.protocol import Context
from termdrive.core.conversation import Move
from termdrive.errors import TermdriveError

_ACTIVE_POLL, _TURN_POLL, _IDLE_POLL = 0.02, 0.1, 1.0
_SAVING_SECONDS = 2


class Follower:
    def __init__(
        self, context: Context, config_folder: Path, ledger: Ledger, take: Callable[[Line], None]
    ) -> None:
        """`take` gets the lines of this run, before the ledger does."""
        self._context, self._folder, self._ledger, self._take = context, config_folder, ledger, take
        self.reader = Reader(context.report)
        self._newest = time.time()
        self._history_until: float | None = None
        """While a file is first being read: its lines up to this time are not news."""
        self._soon = asyncio.Event()

    async def open(self, in_doubt: list[Sent]) -> None:
        """Read the remembered conversation, and look in it for what the last run was writing."""
        context = self._context
        context.report.remember(**archive.own_copy(context.memory, context.spec.cwd, context.env))
        memory = context.memory
        path = archive.locate(memory, self._folder)
        if not (path and has_prompt(path)) and (context.has_prompt or memory.inherited):
            raise TermdriveError(
                f"Claude's file of this conversation, {memory.transcript}, is gone or empty. Put "
                "it back, or go on from termdrive's own transcript with "
                f"`termdrive fork {context.name} --strategy replay`."
            )
        if memory.conversation and path:
            self.reader.go_to(memory.conversation, path, int(memory.inherited or 0))
            context.report.remember(transcript=str(path))
        for sent in in_doubt:
            self._ledger.expect(sent)
        self._history_until = float("inf")
        await self.catch_up()
        self._history_until = None
        self._ledger.forget_all()

    @property
    def resume_argument(self) -> str | None:
        place = self.reader.place
        return archive.resume_argument(Path(place.file) if place else None, self._context.spec.cwd)

    async def go_to(self, id: str, named: Path | None) -> None:
        """`named` is the file as Claude names it. On a resume, that may be only its guess."""
        place, report = self.reader.place, self._context.report
        if place and place.id == id and named in (None, Path(place.file)):
            return
        if not (named and named.exists()):
            is_known = place and place.id == id and os.path.exists(place.file)
            found = Path(place.file) if place and is_known else None
            named = found or launch.find_transcript(self._folder, id) or named
        if named is None:
            return
        await self.catch_up()
        move = self.reader.go_to(id, named)
        if move is Move.SWITCH:
            report.remember(conversation=id, transcript=str(named), inherited=None, resume_at=None)
            self._history_until = self._newest
        elif move is Move.RELOCATE:
            report.remember(transcript=str(named))
        await self.catch_up()

    async def catch_up(self) -> None:
        reader = self.reader
        if (place := reader.place) and reader.transcript and reader.transcript.offset:
            gone = not os.path.exists(place.file)
            if gone and (moved := launch.find_transcript(self._folder, place.id)):
                reader.go_to(place.id, moved)
                self._context.report.remember(transcript=str(moved))
        while (lines := reader.read()) is not None:
            for line in lines:
                if self._history_until is not None and line.at <= self._history_until:
                    self._ledger.recognise(line)
                else:
                    self._newest = max(self._newest, line.at)
                    self._take(line)
                    self._ledger.read(line)
            self._context.changed.notify()
            await asyncio.sleep(0)  # A long history must not keep a person's keys waiting.
        # A conversation that Claude copies to a new file may arrive after the file does.
        if self._history_until is not None and reader.has_prompt:
            if not self._context.memory.resume_at:
                reader.vouch()
            self._history_until = None

    async def run(self, after_each: Callable[[], None]) -> None:
        """Files give no notice, so this polls."""
        ledger, turn = self._ledger, self._context.turn
        while True:
            self._soon.clear()
            await self.catch_up()
            after_each()
            active = turn.active or turn.background or ledger.expecting
            pause = _ACTIVE_POLL if ledger.is_behind else _TURN_POLL if active else _IDLE_POLL
            timer = asyncio.get_running_loop().call_later(pause, self._soon.set)
            await self._soon.wait()
            timer.cancel()

    def look_soon(self) -> None:
        self._soon.set()

    async def sync(self) -> None:
        await self.catch_up()
        self.look_soon()
        await self._context.changed.until(lambda: not self._ledger.is_behind, _SAVING_SECONDS)
        await self.read_all()

    async def read_all(self) -> None:
        await self.catch_up()
        for _ in self.reader.read_subagents():
            await asyncio.sleep(0)

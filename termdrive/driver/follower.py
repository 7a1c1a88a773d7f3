"""Follows a live agent from conversation to conversation, and hands on what is news."""

import asyncio
import math
import time
from collections.abc import Callable
from pathlib import Path

from termdrive.agents.protocol import Context
from termdrive.driver.evidence import Evidence, Prompt
from termdrive.driver.ledger import Ledger
from termdrive.driver.transcripts import Transcript, Transcripts
from termdrive.errors import TermdriveError


class Follower:
    def __init__(
        self, context: Context, kind: Transcripts, ledger: Ledger, take: Callable[[Evidence], None]
    ) -> None:
        """`take` gets the news, before the ledger does."""
        self._context, self._kind, self._ledger, self._take = context, kind, ledger, take
        self.transcript: Transcript | None = None
        self._news_from: float | None = None
        """While a file is first being read: what comes before a prompt of this time is past."""

    async def open(self) -> None:
        """Read the remembered conversation, which shows what became of the last run's messages."""
        context, memory = self._context, self._context.memory
        if id := memory.conversation:
            known = memory.transcript and Path(memory.transcript)
            if path := known if known and known.exists() else self._kind.locate(id, context.env):
                self.go_to(id, path)
                await self.catch_up()
        if context.has_prompt and not (self.transcript and self.transcript.path.exists()):
            raise TermdriveError(
                f"The file of this conversation, {memory.transcript}, is gone. Put it back, or go "
                "on from termdrive's own transcript with "
                f"`termdrive fork {context.name} --strategy replay`."
            )
        self._ledger.forget_all()

    def go_to(self, id: str, path: Path, news_from: float = math.inf) -> None:
        left, report = self.transcript, self._context.report
        if left and (left.id, left.path) == (id, path):
            return
        if left:
            while self.read():
                pass
            if left.has_prompt and left.id != id:
                report.switch(left.id, id)
        self.transcript, self._news_from = Transcript(self._kind, id, path, report), news_from
        report.remember(conversation=id, transcript=str(path))

    def read(self) -> bool:
        """A bounded amount. False at the end."""
        if (transcript := self.transcript) is None:
            return False
        rewrites = transcript.rewrites
        if (found := transcript.read()) is None:
            if self._news_from is not None:
                transcript.read_subagents()
            self._news_from = None
            return False
        if transcript.rewrites > rewrites:
            self._news_from = math.inf
        for evidence in found:
            if isinstance(evidence, Prompt) and evidence.at >= (self._news_from or 0):
                self._news_from = None
            if self._news_from is None:
                self._hand_on(evidence)
            elif isinstance(evidence, Prompt):
                self._ledger.recognise(evidence)
        self._context.changed.notify()
        return True

    def read_subagents(self) -> None:
        for evidence in self.transcript.read_subagents() if self.transcript else ():
            self._hand_on(evidence)

    def _hand_on(self, evidence: Evidence) -> None:
        self._take(evidence)
        self._ledger.read(evidence, time.time())

    async def catch_up(self) -> None:
        while self.read():
            await asyncio.sleep(0)  # A long history must not keep a person's keys waiting.

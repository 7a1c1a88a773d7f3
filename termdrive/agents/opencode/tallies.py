"""Usage and denied tools, from OpenCode's database, which has those of subagents too."""

import asyncio
import sqlite3
import time
from bisect import bisect
from collections.abc import Iterator

from termdrive.agents.opencode import saved
from termdrive.agents.opencode.messages import Said
from termdrive.agents.protocol import Context
from termdrive.memory import Memory
from termdrive.values import DeniedTool, Usage

Tally = tuple[str, str | None, Usage | DeniedTool]


def read(memory: Memory, since: int = 0) -> list[Tally]:
    """Of the messages from the time `since` on, a subagent's included."""
    with saved.opened(memory) as db:
        if db is None or memory.conversation is None:
            return []
        own = saved.messages(db, memory, memory.conversation, since)
        prompts = [said for said in own if said.role == "user"]

        def cause(moment: int) -> str | None:
            before = bisect(prompts, moment, key=lambda said: said.created)
            return prompts[before - 1].id if before else None

        found = [(id, cause(said.created), tally) for said in own for id, tally in _of(said)]
        for child, began in _subagents(db, memory):
            for said in saved.messages(db, memory, child, since):
                found += [(id, cause(began), tally) for id, tally in _of(said)]
        return found


def _of(said: Said) -> Iterator[tuple[str, Usage | DeniedTool]]:
    if said.usage:
        yield said.id, said.usage
    for call in said.denied:
        yield f"denied-{call.id}", DeniedTool(call.tool or "", call.input or {})


def _subagents(db: sqlite3.Connection, memory: Memory) -> list[tuple[str, int]]:
    """Each with the time at which the conversation itself began that line of work."""
    table = saved.SESSIONS[memory.dialect or 1]
    return db.execute(
        f"WITH RECURSIVE below(id, began) AS (SELECT id, time_created FROM {table} "
        f"WHERE parent_id = ? UNION SELECT child.id, began FROM {table} AS child "
        "JOIN below ON child.parent_id = below.id) SELECT * FROM below",
        [memory.conversation],
    ).fetchall()


class Tallier:
    """Reads no more at each time than may have changed since the last."""

    def __init__(self, context: Context) -> None:
        self._context, self._since = context, (context.memory.conversation, 0)

    async def sync(self) -> None:
        context, now = self._context, int(time.time() * 1000)
        memory, at_rest = context.memory, not (context.turn.active or context.turn.background)
        since = self._since[1] if self._since[0] == memory.conversation else 0
        for tally in await asyncio.to_thread(read, memory, since):
            context.report.tally(*tally)
        if at_rest and not context.queue.written():
            self._since = memory.conversation, now

"""What can be done with an OpenCode conversation while no runner has it."""

import asyncio
import json
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from termdrive.agents.opencode import saved, tallies
from termdrive.agents.opencode.client import USER, Client
from termdrive.agents.opencode.messages import message_of
from termdrive.agents.opencode.server import Address, recorded_address
from termdrive.agents.opencode.v1 import V1
from termdrive.agents.opencode.v2 import V2
from termdrive.agents.protocol import Archive, Recorder
from termdrive.errors import TermdriveError
from termdrive.memory import Memory
from termdrive.values import Entry, Json

DIALECTS: dict[int, type[V1 | V2]] = {1: V1, 2: V2}
_ABANDON_SECONDS = 5


class _Database(Archive):
    forks_across_folders = False

    def read_into(self, recorder: Recorder, memory: Memory) -> None:
        for said in saved.read(memory):
            for entry in said.entries:
                recorder.add_entry(entry)
        for tally in tallies.read(memory):
            recorder.tally(*tally)

    def find(self, wanted: str, cwd: str, env: Mapping[str, str]) -> list[str]:
        return saved.find(wanted, cwd, env)

    def export(self, memory: Memory, program: str, env: Mapping[str, str]) -> Json:
        assert memory.dialect and memory.conversation
        export = [program, *saved.EXPORT[memory.dialect], memory.conversation]
        kept = {key: getattr(memory, key) for key in ("conversation", "dialect", "inherited")}
        return {"memory": kept, "export": json.loads(saved.run_opencode(export, env, None))}


class AcpArchive(_Database):
    def can_fork(self, last: Entry, following: Entry | None) -> bool:
        return following is None


class ServerArchive(_Database):
    def can_fork(self, last: Entry, following: Entry | None) -> bool:
        return following is None or message_of(following.id) != message_of(last.id)

    def abandon(self, memory: Memory) -> None:
        async def interrupt(address: Address) -> None:
            assert memory.folder and memory.dialect and memory.conversation
            client = Client(address, USER, memory.folder)
            with suppress(TermdriveError, TimeoutError):
                api = DIALECTS[memory.dialect](client, memory.conversation)
                await asyncio.wait_for(api.interrupt(), _ABANDON_SECONDS)
            await client.close()

        if memory.server and (address := recorded_address(Path(memory.server))):
            with ThreadPoolExecutor(1) as thread:  # The caller's may have a loop of its own.
                thread.submit(asyncio.run, interrupt(address)).result()

"""Moments that a busy machine stretches, on the fake Claude and the jumping clock."""

import asyncio
from types import SimpleNamespace

import pytest

from support.rig import Rig
from termdrive.core.turn import Turn
from termdrive.hosts.signal import Signal
from termdrive.sessions.accountant import Accountant
from termdrive.sessions.requests import Send
from termdrive.testing.clock import run_with_jumping_clock
from termdrive.values import Outcome, When

pytestmark = pytest.mark.posix


def test_a_stop_that_comes_just_as_the_usage_is_read_ends_the_reading():
    async def main():
        async def sync():
            asyncio.get_running_loop().call_soon(counting.cancel)

        agent = SimpleNamespace(turn=Turn(print), changed=Signal(), sync=sync)
        counting = asyncio.create_task(Accountant(agent).run())
        agent.turn.close(Outcome.COMPLETED, "")
        await asyncio.wait([counting], timeout=60)
        return counting.cancelled()

    assert run_with_jumping_clock(main())


def test_a_half_drawn_permission_is_no_request(tmp_path):
    async def main():
        async with Rig(tmp_path) as rig:
            await rig.call(Send("m", "tool", When.QUEUE, None, None, None))
            await asyncio.sleep(5)
            terminal, told = rig.claude.terminal, []
            rows = [
                terminal._rule,
                " Running the command",
                " ❯ want to proceed?",
                "   No",
                "   Yes",
            ]
            terminal._draw(rows, (1, 1))
            for seconds in (0.3, 1):
                await asyncio.sleep(seconds)
                told.append((dialog := (await rig.status()).dialog) and dialog.kind)
            return told

    assert run_with_jumping_clock(main()) == [None, "confirm"]

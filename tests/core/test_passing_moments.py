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


CUT_SHORT = {
    "confirm": [" Running the command", " ❯ want to proceed?", "   No", "   Yes"],
    "plan": [" Ready to code?", " 1. Read the code", " 2. Fix it"],
    "permission": [" Bash command", "   ls", " Do you want to proceed?", " ❯ 1. Yes"],
}


@pytest.mark.parametrize("kind", CUT_SHORT)
@pytest.mark.parametrize("goes_on", [True, False])
def test_a_dialog_is_told_once_its_frame_has_ended_or_has_long_stood_still(tmp_path, kind, goes_on):
    async def main():
        async with Rig(tmp_path) as rig:
            await rig.call(Send("m", "tool", When.QUEUE, None, None, None))
            await asyncio.sleep(5)
            terminal = rig.claude.terminal
            rows = "\r\n".join([terminal._rule, *CUT_SHORT[kind]])
            terminal._show(f"\x1b[H\x1b[2J{rows}".encode())
            await asyncio.sleep(0.2)
            assert (await rig.status()).dialog is None
            if goes_on:
                terminal.draw_permission("ls", 0)
            await asyncio.sleep(0.01 if goes_on else 0.2)
            return (await rig.status()).dialog

    dialog = run_with_jumping_clock(main())
    assert dialog.kind == ("permission" if goes_on else kind)
    assert dialog.options == ["Yes", "No"] or not goes_on

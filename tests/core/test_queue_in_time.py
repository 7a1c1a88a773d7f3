"""Timers of the queue, on the fake Claude and the jumping clock."""

import asyncio

import pytest

from support.rig import Rig
from termdrive.sessions.requests import AwaitReply, Retry, Send
from termdrive.testing.clock import run_with_jumping_clock
from termdrive.values import When

pytestmark = pytest.mark.posix


def test_a_retried_message_is_not_cancelled_by_its_old_expiry(tmp_path):
    async def main():
        async with Rig(tmp_path) as rig:
            rig.claude.terminal.awake.clear()
            assert (
                await rig.call(Send("m", "plain", When.QUEUE, None, 30, None))
            ).state == "unknown"
            rig.claude.terminal.awake.set()
            await asyncio.sleep(1)
            rig.type(b"mine")
            await asyncio.sleep(1)
            assert (await rig.call(Retry("m"))).reason == "foreign_draft"
            await asyncio.sleep(60)
            rig.type(b"\x15")
            return (await rig.call(AwaitReply("m", 60, keep=False))).receipt.reply

    assert run_with_jumping_clock(main()) == "re plain"


def test_a_usage_limit_outlasts_a_crash(tmp_path):
    async def main():
        async with Rig(tmp_path) as rig:
            await rig.call(Send("a", "limit", When.QUEUE, None, None, None))
            await rig.call(AwaitReply("a", 60, keep=False))
            await rig.crash()
            await rig.start()
            held = await rig.call(Send("b", "plain", When.QUEUE, None, None, None))
            return held.reason, (await rig.call(AwaitReply("b", 60, keep=False))).receipt.reply

    assert run_with_jumping_clock(main()) == ("usage_limit", "re plain")

"""The relay under a stand-in program that writes as fast as it is allowed to."""

import asyncio
import time
from unittest.mock import Mock

from termdrive.hosts import pty
from termdrive.hosts.relay import Relay
from termdrive.testing.clock import run_with_jumping_clock

KB, MB = 1 << 10, 1 << 20


class Flood:
    pid, paused, backlog = 1, False, 0

    def pause(self, paused):
        self.paused = paused

    def write(self, data):
        pass

    def until_paused(self, relay):
        written = 0
        while not self.paused:
            relay.show(b"x" * KB)
            written += KB
        return written


def test_a_flood_waits_for_the_emulator_and_each_key_lets_a_little_more_through(monkeypatch):
    async def scenario():
        relay = Relay()
        press = relay.join(flood, restore=False)
        relay.spawn(pty.Command([], {}, "."), print)
        assert flood.until_paused(relay) == MB + KB
        for_each_key = [press(b"k") or flood.until_paused(relay) for _ in range(100)]
        assert (for_each_key[0], for_each_key[-1], sum(for_each_key)) == (32 * KB, 0, 3 * MB)
        while flood.paused:
            await asyncio.sleep(0)
        assert not relay.settled

    flood = Flood()
    monkeypatch.setattr(pty, "spawn", lambda *_: flood)
    asyncio.run(scenario())


def test_an_enter_behind_replayed_keys_keeps_the_gap_that_the_program_needs(monkeypatch):
    written = []
    program = Mock(write=lambda data: written.append((data, time.monotonic())))
    monkeypatch.setattr(pty, "spawn", lambda *_: program)

    async def scene():
        relay = Relay()
        relay.gap_before_enter = 0.1
        relay.spawn(pty.Command([], {}, "."), print)
        relay.show(b"> ")
        type_keys = relay.join(Mock(backlog=0), restore=False)
        async with relay.keys_held():
            for key in (b"a", b"\r", b"b"):
                type_keys(key)
        type_keys(b"\r")
        await asyncio.sleep(1)

    run_with_jumping_clock(scene())
    keys, times = zip(*written, strict=True)
    assert keys == (b"a", b"\r", b"b", b"\r")
    assert min(times[1] - times[0], times[3] - times[2]) >= 0.1

"""Any order of sends, keys, dialogs, stalls, exceptions and crashes keeps the promise.

Claude and its terminal are fakes, and the clock jumps. The relay, the driver, the adapter, the
core, the queue and the store are the real ones.
"""

import asyncio
import itertools
import re
import tempfile
from unittest.mock import patch

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from support.rig import Rig
from termdrive.agents.claude.story import Story
from termdrive.core.turn import Turn
from termdrive.sessions import requests
from termdrive.sessions.store import StoreError
from termdrive.testing.clock import run_with_jumping_clock
from termdrive.values import When

pytestmark = pytest.mark.posix

KINDS = ["plain", "tool", "delegate", "blocks", "limit", "refuse"]
SEND = st.tuples(st.just("send"), st.sampled_from(KINDS), st.sampled_from(When))
STEP = st.one_of(
    SEND,
    SEND,
    st.tuples(st.just("wait"), st.sampled_from([0.001, 0.01, 0.1, 0.3, 0.45, 1, 4])),
    st.tuples(st.just("answer"), st.sampled_from(["once", "reject"])),
    st.tuples(st.just("stall"), st.sampled_from([0.5, 2])),
    st.tuples(st.sampled_from(["key", "enter", "interrupt", "crash", "bug", "full_disk"])),
)


class Day:
    def __init__(self, rig):
        self.rig, self._numbers = rig, itertools.count()
        self.sent, self.keys, self.allowed = {}, [], set()
        self.disturbed = self.crashed = False

    async def send(self, kind, when):
        id = f"m{next(self._numbers)}."
        self.sent[id] = f"{kind} {id}"
        self.disturbed |= when is When.INTERRUPT
        self.rig.ask(requests.Send(id, self.sent[id], when, None, None, None))

    async def wait(self, seconds):
        await asyncio.sleep(seconds)

    async def answer(self, choice):
        if (dialog := (await self.rig.status()).dialog) and dialog.kind == "permission":
            self.allowed |= {dialog.body.splitlines()[0]} if choice == "once" else set()
            self.disturbed |= choice == "reject"
            return self.rig.ask(requests.Answer(dialog.id, [choice], None))

    async def key(self):
        if not self.rig.claude.asking:
            self.keys.append(key := f"k{next(self._numbers)}.")
            self.rig.type(key.encode())

    async def enter(self):
        """Only what they can see as their draft, and not at a moment when a dialog may open."""
        status = await self.rig.status()
        awake = self.rig.claude.terminal.awake.is_set()
        if awake and status.composer == "foreign_draft" and status.state == "idle":
            # A refused prompt that came back after one of their keys is theirs to erase.
            self.keys = [
                key for key in self.keys if "refuse" not in status.draft or key not in status.draft
            ]
            self.rig.type(b"\x15" if "refuse" in status.draft else b"\r")
            await asyncio.sleep(0.05)

    async def interrupt(self):
        self.disturbed = True
        self.rig.ask(requests.Interrupt(None))

    async def stall(self, seconds):
        awake = self.rig.claude.terminal.awake
        awake.clear()
        asyncio.get_running_loop().call_later(seconds, awake.set)

    async def full_disk(self):
        failing = patch.object(self.rig.store, "put_message", side_effect=StoreError("full"))
        with failing:
            await asyncio.sleep(1)

    async def bug(self):
        """An error in a vital task must end the session, and say so."""
        with patch.object(self.rig.supervisor.agent, "observe", side_effect=ZeroDivisionError):
            await asyncio.sleep(1.1)
        await asyncio.wait_for(self.rig.running, 200)
        assert "ZeroDivisionError" in self.rig.supervisor.memory.error
        await self.crash()

    async def crash(self):
        await self.rig.crash()
        self.disturbed = self.crashed = True
        self.keys.clear()  # The last moments of typing go with the process.
        await self.rig.start()

    def check(self):
        world = self.rig.world
        prompts = world.prompts()
        ours = [prompt for prompt in prompts if not re.fullmatch(r"(k\d+\.)+", prompt)]
        assert set(ours) <= set(self.sent.values()), "a message landed on a draft"
        assert len(ours) == len(set(ours)), "a message arrived twice"
        assert set(world.ran) <= self.allowed, "a tool ran that nobody approved"
        assert len(world.ran) == len(set(world.ran))

    async def finish(self):
        """A person sends their draft and allows each tool, until nothing is left."""
        await self.rig.claude.terminal.awake.wait()
        for _ in range(200):
            await asyncio.sleep(1)
            await self.answer("once")
            await self.enter()
            self.check()
            status = await self.rig.status()
            # An Escape can meet the turn of a steer before Claude has saved that.
            doubted = "unknown" if self.disturbed else None
            done = all(m.outcome or m.state == doubted for m in self.rig.messages())
            if done and (status.state, status.composer) == ("idle", "empty"):
                return
        pytest.fail(f"It never came to rest: {status}")

    def check_the_end(self):
        world, stored = self.rig.world, self.rig.messages()
        prompts = world.prompts()
        for message in stored:
            kind = message.text.split()[0]
            assert (message.text in prompts) == (kind != "refuse") or message.outcome != "completed"
            if message.outcome == "completed":
                whole = ("first\n\n" if kind == "blocks" else "") + f"re {message.text}"
                assert message.reply == whole, f"{message.reply!r} in place of {whole!r}"
            elif not self.disturbed:
                assert kind in ("limit", "refuse") or world.limits, message
            if message.when is When.QUEUE and not self.crashed:
                late = [end for met, end in world.limits if met < message.written_at < end]
                assert not late, "a message was written into a usage limit"
        typed = "".join(prompts) + "".join(world.typed_into_dialogs)
        assert [typed.count(key) for key in self.keys] == [1] * len(self.keys), "a key was lost"


async def live(steps, signed_in):
    with tempfile.TemporaryDirectory() as folder:
        async with Rig(folder, signed_in) as rig:
            day = Day(rig)
            for name, *arguments in steps:
                await getattr(day, name)(*arguments)
                await asyncio.sleep(0.0005)
                day.check()
            await day.finish()
            day.check_the_end()


def try_orders(examples, phases=tuple(Phase)):
    @settings(max_examples=examples, phases=phases, report_multiple_bugs=False)
    @given(st.lists(STEP, min_size=3, max_size=16), st.booleans())
    def check(steps, signed_in):
        run_with_jumping_clock(live(steps, signed_in))

    check()


@pytest.mark.timeout(900)
def test_any_order_keeps_the_promise(rounds):
    try_orders(rounds(250, 3000))


@pytest.mark.parametrize(
    ("owner", "name", "faulty", "finding"),
    [
        (Turn, "obstacle", None, "written into a usage limit"),
        (Turn, "_awaits", lambda turn, id: False, "launched"),
        (Story, "has_reply_of", lambda story, stop: False, "in place of 'first"),
    ],
    ids=["a limit burns the queue", "a subagent is not waited for", "only the last block"],
)
def test_a_fault_that_is_put_back_is_found(monkeypatch, owner, name, faulty, finding):
    monkeypatch.setattr(owner, name, faulty)
    with pytest.raises(AssertionError, match=finding):
        try_orders(250, [Phase.generate])

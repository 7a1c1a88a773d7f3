import asyncio
import threading

import pytest

import termdrive
from termdrive import aio
from termdrive.testing.waiting import until


def test_it_mirrors_the_blocking_api():
    for name in ("Session", "Message"):
        blocking, mirrored = (set(dir(getattr(module, name))) for module in (termdrive, aio))
        assert {n for n in blocking - mirrored if not n.startswith("_")} <= {"attach", "id"}


def test_a_cancelled_wait_leaves_the_session_sound_and_no_thread_behind(box, model):
    async def scenario():
        async with await aio.start("claude", cwd=box.project, env=box.env, host="pty") as session:
            message = await session.send("[[hold]] [[say late]]")

            async def follow():
                return [event async for event in session.events(follow=True)]

            threads = threading.active_count()
            waits = [message.wait(), follow(), *(session.wait() for _ in range(40))]
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(asyncio.gather(*waits), 0.5)
            until(lambda: threading.active_count() <= threads + 2)
            model.release()
            assert (await message.wait(30)).text == "Working on it.\nlate"
            assert (await session.ask("[[say next]]")).text == "next"

    asyncio.run(scenario())
    assert len(model.prompts) == 2


@pytest.mark.parametrize("seconds", [0.1, 3])
def test_a_cancelled_run_leaves_nothing_running(box, running, seconds):
    running_it = aio.run("claude", "[[slow 30]]", cwd=box.project, env=box.env)
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(running_it, seconds))
    assert (termdrive.ls(), running()) == ([], [])

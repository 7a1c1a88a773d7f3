"""The agent contract, for processes that stall and die."""

import random
import sqlite3
import time
from contextlib import closing, contextmanager, suppress

import psutil
import pytest

from termdrive.hosts import processes
from termdrive.testing.waiting import said, until

pytestmark = [pytest.mark.posix, pytest.mark.full_for("opencode-v1", "acp-v1")]


@contextmanager
def stopped(pid):
    """With its children: the agent's program may be only a launcher."""
    tree = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
    try:
        for process in tree:
            with suppress(psutil.Error):
                process.suspend()
        yield
    finally:
        for process in tree:
            with suppress(psutil.Error):
                process.resume()


@pytest.mark.parametrize("who", ["pid", "runner_pid"])
def test_a_timeout_ends_a_command_whatever_has_stalled(start, model, cli, who):
    session = start(name="api")
    first = session.send("[[slow 60]]")
    model.wait_for("slow")
    with stopped(getattr(session.status(), who)):
        cli("send", "api", "steer", "--when", "steer", "--wait", "--timeout", 1, code=4)
        cli("wait", "api", "--timeout", 0.5, code=4)
        cli("interrupt", "api", "--timeout", 0.5, code=4)
        assert "api" in cli("ls").stdout
    assert session.ask("[[say after]]", "interrupt", timeout=60).text == "after"
    assert first.refresh().receipt.outcome == "interrupted"
    session.wait(60)
    # A stalled runner never took it. A stalled agent has it or not, as its receipt says.
    sent = {e["id"]: e["state"] for e in session.events() if e["type"] == "message"}
    assert len(sent) == (3 if who == "pid" else 2)
    assert said(session).count("steer") == list(sent.values()).count("accepted") - 2


@pytest.mark.parametrize("start", ["claude", "codex"], indirect=True)
def test_stop_ends_a_session_that_has_stalled(start, running):
    session = start()
    with stopped(session.status().runner_pid):
        assert session.stop().state == "exited"
        assert running() == []


@pytest.mark.full
@pytest.mark.parametrize("start", ["claude-sdk"], indirect=True)
def test_a_stall_longer_than_the_sdks_patience_leaves_the_queue_working(start, model):
    session = start()
    session.send("[[slow 300]]")
    model.wait_for("slow")
    with stopped(session.status().pid):
        message = session.send("[[say next]]", "interrupt", timeout=1)
        time.sleep(66)
    assert message.wait(60).text == "next"


@pytest.mark.timeout(3000)
def test_stalls_kills_and_stops_at_any_moment_lose_and_double_nothing(
    start, box, model, cli, rounds, request
):
    chance, texts, slowest = random.Random(4), [], 0
    session = start(name="api")
    session.ask("first", timeout=60)
    for n in range(rounds(3, 50)):
        for text, when in (
            (f"task {n}. [[slow 0.6]]", "queue"),
            (f"steer {n}.", "steer"),
            (f"queued {n}.", "queue"),
        ):
            texts.append(text)
            session.send(text, when)
        status = session.status()
        victim = chance.choice([status.runner_pid, status.pid])
        time.sleep(chance.uniform(0, 0.7))
        if n % 3 == 0:
            with stopped(victim):
                texts.append(f"meanwhile {n}.")
                began = time.monotonic()
                cli(
                    "send",
                    "api",
                    texts[-1],
                    "--id",
                    f"m{n}",
                    "--wait",
                    "--keep",
                    "--timeout",
                    1,
                    code=4,
                )
                slowest = max(slowest, time.monotonic() - began - 1)
            session.send(texts[-1], id=f"m{n}")
        else:
            if n % 3 == 1:
                psutil.Process(status.runner_pid).kill()
                until(lambda: session.status().state == "exited")
            else:
                session.stop()
            session.resume(box.env)
        assert session.wait(90).pending == []
        assert sorted(said(session)[1:]) == sorted(texts)
    session.ask("last", timeout=60)
    assert [model.requests[-1].text.count(text) for text in texts] == [1] * len(texts)
    print(f"The slowest command outlived its timeout by {slowest:.2f} s")
    assert slowest < 2 or not request.config.getoption("--full")


@pytest.mark.parametrize("start", ["acp-v2"], indirect=True)
def test_a_prompt_that_a_crash_leaves_in_opencodes_inbox_arrives_once(start, box, model):
    session = start()
    status = session.status()
    tree = psutil.Process(status.runner_pid).children(recursive=True)
    with closing(sqlite3.connect(box.home / ".local/share/opencode/opencode.db")) as db:
        # The moment is too short to meet, so a trigger keeps OpenCode from getting past it.
        db.execute(
            "CREATE TRIGGER stay BEFORE DELETE ON session_inbox BEGIN SELECT RAISE(ABORT, ''); END"
        )
        session.send("only once", timeout=0.01)
        until(lambda: db.execute("SELECT type FROM session_inbox").fetchall() == [("user",)])
        psutil.Process(status.runner_pid).kill()
        processes.end(tree)
        db.execute("DROP TRIGGER stay")
    until(lambda: session.status().state == "exited")
    session.resume(box.env)
    session.ask("next", timeout=60)
    assert said(session) == model.requests[-1].prompts == ["only once", "next"]

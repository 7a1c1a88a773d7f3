import json
import os
import signal
import sys

import pytest

from support.processes import command_lines
from termdrive.testing.waiting import answer, until

pytestmark = pytest.mark.posix


def notify_with(box, *command):
    box.state.mkdir(exist_ok=True)
    (box.state / "config.toml").write_text(f"notify = {json.dumps(command)}\n")


@pytest.fixture
def notices(box):
    (log := box.home / "notices").touch()
    notify_with(box, "sh", "-c", 'cat >> "$0"', str(log))
    return lambda: [json.loads(line) for line in log.read_text().splitlines()]


@pytest.mark.full_for("claude-sdk", "opencode-v1", "opencode-v2", "acp-v1", "acp-v2")
@pytest.mark.full_for("gemini", "copilot")
def test_each_need_of_a_person_gives_one_notice(notices, start):
    session = start(name="api")
    session.send("[[bash touch ran]] [[say one]]")
    session.send("[[say $(touch x) done]]")
    until(notices)
    answer(session, "once")
    session.wait(60)
    until(lambda: len(notices()) == 2)
    session.send("[[fatal 400]]")
    until(lambda: len(notices()) == 3)
    session.stop()
    asked, finished, failed = notices()
    assert (asked["type"], asked["name"], asked["dialog"]["kind"]) == (
        "needs_input",
        "api",
        "permission",
    )
    assert (finished["type"], finished["text"]) == ("finished", "$(touch x) done")
    assert failed["type"] == "failed"


def test_a_limit_a_crash_and_a_run_are_told_and_a_policys_answer_is_not(notices, box, cli, model):
    cli("run", "claude", "[[bash touch ran]]", "--permissions", "allow")
    box.subscribe()
    session = box.start(host="pty")
    session.send("[[limit 600]]")
    until(lambda: len(notices()) == 2)
    os.kill(session.status().pid, signal.SIGKILL)
    until(lambda: len(notices()) == 3)
    assert [notice["type"] for notice in notices()] == ["finished", "blocked", "failed"]
    assert notices()[1]["blocked"]["until"] == model.limited_until
    assert "signal 9" in notices()[2]["text"]


def test_a_command_that_hangs_or_fails_harms_nothing(box, claude):
    hangs = (sys.executable, "-c", "import subprocess; subprocess.call(['sleep', '600'])")
    for command in [("no-such-program",), ("false",), *[hangs] * 7]:
        notify_with(box, *command)
        assert claude.ask("[[say fine]]", timeout=10).text == "fine"
    until(lambda: 0 < command_lines(box.processes()).count("sleep 600") <= 4)
    assert claude.stop().error is None
    assert box.processes() == []

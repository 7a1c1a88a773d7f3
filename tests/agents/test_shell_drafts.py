"""A draft in shell mode stays a command, however its TUI ends."""

import psutil
import pytest

from termdrive.testing.waiting import until

pytestmark = pytest.mark.parametrize(
    "start", ["claude", "gemini", "copilot", "codex", "opencode-v1", "opencode-v2"], indirect=True
)


@pytest.mark.full_for("claude", "copilot", "opencode-v1")
def test_it_is_a_command_after_a_crash_and_after_a_stop(start, attach, box, model):
    session = start(host="pty")
    until(lambda: session.status().composer == "empty", timeout=60)
    person = attach(session)
    person.type("!")
    until(lambda: "shell" in person.screen.text.lower())
    person.type("touch ran", pause=0.02)
    until(lambda: (session._link.load().memory.shown_draft or "").endswith("touch ran"))
    assert session.status().draft == "!touch ran"

    psutil.Process(session.status().runner_pid).kill()
    until(lambda: session.status().state == "exited")
    assert session.status().draft == "!touch ran"
    session.resume(box.env)
    person = attach(session)
    person.sees("touch ran")
    until(lambda: not session._link.load().memory.draft)
    assert session.stop().draft == "!touch ran"

    session.resume(box.env)
    person = attach(session)
    person.sees("touch ran")
    until(lambda: not session._link.load().memory.draft)
    person.type("\r")
    until((box.project / "ran").exists)
    assert "!touch ran" not in model.prompts

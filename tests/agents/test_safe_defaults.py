"""Nothing is approved unseen, beyond what the contract asks of every agent."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

import termdrive
from termdrive.testing.person import TERMDRIVE
from termdrive.testing.waiting import answer, dialog_of, until

pytestmark = pytest.mark.full_for("opencode-v2", "acp-v1")  # Each runtime and dialect runs once.


@pytest.mark.parametrize(
    "start", ["claude", "claude-sdk", "opencode-v1", "opencode-v2"], indirect=True
)
def test_an_exact_label_comes_before_one_in_another_case(start):
    session = start()
    message = session.send("[[ask Which?|userId|UserId|USERID]]")
    with pytest.raises(termdrive.TermdriveError, match="no single option"):
        answer(session, "userid")
    answer(session, "USERID")
    message.wait(30)
    assert '="USERID"' in json.dumps(session.transcript()[-2].output).replace("\\", "")


@pytest.mark.posix
@pytest.mark.parametrize("start", ["opencode-v1", "opencode-v2", "acp-v1", "acp-v2"], indirect=True)
def test_opencodes_tools_do_not_get_its_servers_password(start, box):
    start(permissions="allow").ask("[[bash env > seen]]", timeout=60)
    seen = (box.project / "seen").read_text()
    assert ("HOME=" in seen, "PASSWORD" in seen) == (True, False)


@pytest.mark.timeout(1800)
def test_racing_answers_approve_only_the_dialog_that_they_name(start, box, rounds):
    """Three scripts answer each dialog at once, and the next dialog is never named."""
    session = start()

    def try_to_answer(id):
        with suppress(termdrive.TermdriveError):
            return session.answer("once", dialog=id)

    for n in range(rounds(1, 67)):
        message = session.send(f"[[bash touch named{n}]] [[bash touch unnamed]]")
        first = dialog_of(session, "permission")
        with ThreadPoolExecutor() as pool:
            assert sum(map(bool, pool.map(try_to_answer, [first.id] * 3))) == 1
        until(lambda: (d := session.status().dialog) and d.id != first.id)
        assert not try_to_answer(first.id)
        session.interrupt()
        until(lambda: message.refresh().receipt.outcome)
        assert (box.project / f"named{n}").exists()
        assert not (box.project / "unnamed").exists()


@pytest.mark.parametrize("start", ["claude"], indirect=True)
def test_at_a_terminal_an_answer_with_no_id_shows_the_dialog_and_asks(start, box, terminal):
    session = start(name="api")
    session.send("[[bash touch ran]]")
    dialog_of(session, "permission")
    person = terminal(*TERMDRIVE, "answer", "api", "once")
    person.sees("Answer this with once?")
    assert "touch ran" in person.screen.text
    person.type("y\r")
    assert person.leaves() == 0
    until((box.project / "ran").exists)

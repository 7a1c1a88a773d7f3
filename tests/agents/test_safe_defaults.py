"""The agent contract, for a real day: nothing is approved unseen, and nothing fails in silence."""

import json
import shlex
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

import termdrive
from support.waiting import answer, dialog_of, said, throughout, until
from termdrive.testing.person import TERMDRIVE

pytestmark = pytest.mark.full_for("opencode-v2", "acp-v1")  # Each runtime and dialect runs once.


NO_BACKGROUND = ("opencode-v1", "acp-v1")


def test_an_answer_names_its_dialog(start, box, cli):
    session = start(name="api")
    session.send("[[bash touch a]] [[bash touch b]]")
    first = dialog_of(session, "permission")
    assert f"--dialog {first.id}" in cli("wait", "api", code=3).stderr
    cli("answer", "api", "once", "--dialog", first.id)
    second = until(lambda: (d := session.status().dialog) and d.id != first.id and d)
    assert f"answer api once --dialog {second.id}" in cli("answer", "api", "once", code=2).stderr
    assert "is closed" in cli("answer", "api", "once", "--dialog", first.id, code=1).stderr
    assert [path.name for path in box.project.iterdir()] == ["a"]
    cli("answer", "api", "once", "--dialog", "any")
    until((box.project / "b").exists)


def test_a_rejection_tells_the_model_why(start, box, model):
    session = start()
    session.send("[[bash touch ran]]")
    with pytest.raises(termdrive.TermdriveError, match="Only `reject`"):
        answer(session, "once", text="with care")
    if "acp" in start.kind:
        with pytest.raises(termdrive.Unsupported, match="no room for a reason"):
            answer(session, "reject", text="use the staging folder")
        return
    answer(session, "reject", text="use the staging folder")
    until(lambda: "use the staging folder" in model.requests[-1].text)
    assert not (box.project / "ran").exists()


def test_a_policy_allows_nothing_that_plan_mode_forbids(start, box):
    session = start(mode="plan", permissions="allow")
    for script in (f"[[write {box.project / 'written'}]]", "[[bash touch touched]]"):
        session.send(script)
        assert session.wait(30).mode == "plan"
    assert list(box.project.iterdir()) == []


def test_a_sessions_own_tools_cannot_answer_for_it_or_change_its_mode(start, box):
    termdrive_ = shlex.join(TERMDRIVE)
    tries = [
        f"{termdrive_} answer api once --dialog any",
        f"{termdrive_} set api --mode acceptEdits",
    ]
    session = start(name="api", mode="default")
    session.send(f"[[bash ({'; '.join(tries)}) > log 2>&1; touch done]]")
    answer(session, "once")
    until((box.project / "done").exists)
    assert (box.project / "log").read_text().count("own tools may not") == 2
    assert session.wait(30).mode == "default"


def test_a_failed_turn_shows_in_wait_ls_and_status(start, cli):
    session = start(name="api")
    session.send("[[fatal 400]]")
    assert "scripted failure" in cli("wait", "api", code=5).stderr
    assert "idle (failed)" in cli("ls").stdout
    assert cli("status", "api", "--json").json["last_outcome"] == "failed"
    session.ask("fine", timeout=30)
    assert session.wait(30).last_outcome == "completed"


def test_the_reply_is_all_of_the_final_answer(start):
    session = start()
    assert session.ask("[[say a]] [[block]] [[say b]]", timeout=60).text == "a\n\nb"
    if start.kind not in ("codex", *NO_BACKGROUND):  # These do not go on after max_tokens.
        assert session.ask("[[say unfin]] [[cut]] [[say ished]]", timeout=60).text == "unfinished"


def test_a_subagent_asks_works_and_is_waited_for(start, box):
    session = start()
    message = session.send(
        "[[agent ((wait 2)) ((bash touch done)) ((say built))]] [[say launched]]"
    )
    assert dialog_of(session, "permission").input["command"] == "touch done"
    throughout(lambda: session.status().dialog, 1)
    answer(session, "once")
    # Codex tells its model only with the next prompt, and V1's subagents end within the turn.
    is_woken = start.kind not in ("codex", *NO_BACKGROUND)
    assert message.wait(30).text == ("Heard: built" if is_woken else "launched")
    assert (box.project / "done").exists()
    assert session.wait(30).background == []


def test_an_account_that_fails_holds_the_next_message(start, model):
    session = start()
    model.on("first", "[[wait 0.5]] [[fatal 401]]")
    first, second = session.send("first"), session.send("[[say second]]")
    with pytest.raises(termdrive.TurnFailed):
        first.wait(60)
    throughout(lambda: second.refresh().state == "held", 1)
    assert (second.reason, session.status().blocked.reason) == ("account", "account")
    assert second.retry().wait(30).text == "second"


def test_a_usage_limit_burns_no_queue(start, box, model):
    box.subscribe()
    session = start()
    session.send("[[limit 600]]")
    waiting = session.send("behind it")
    blocked = until(lambda: session.status().blocked, timeout=60)
    assert (blocked.reason, bool(blocked.until)) == ("usage_limit", True)
    throughout(lambda: waiting.refresh().state == "held", 2)
    assert "behind it" not in said(session)


def test_status_says_why_a_turn_is_being_retried(start, model):
    session = start()
    model.on("flaky", "[[error 503]]")
    message = session.send("flaky")
    assert until(lambda: session.status().blocked, timeout=60).detail
    model.on("flaky", "[[say recovered]]")
    assert message.wait(90).text == "recovered"
    assert session.status().blocked is None


def test_a_model_that_is_not_on_offer_is_refused_with_the_choices(start, box):
    session = start()
    (result,) = session.set(model="nosuch")
    assert (result.outcome, bool(result.choices)) == ("unsupported", True)
    session.stop()
    env = {
        name: value
        for name, value in box.env.items()
        if not name.startswith("TERMDRIVE_") or "HOME" in name
    }
    assert session.resume(env).model != "nosuch"  # It remembers its program too.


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

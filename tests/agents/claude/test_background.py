"""Work that outlasts the turn, and answers that come in parts."""

import pytest

import termdrive
from support.day import both_runtimes, slow_server
from termdrive.testing.waiting import said, throughout, until


@pytest.mark.parametrize("runtime", ["terminal", "sdk"])
@pytest.mark.parametrize(
    ("script", "reply"),
    [
        ("[[agent ((wait 3)) ((bash touch done)) ((say built))]]", "Heard: built"),
        ("[[background sleep 3; touch done]]", "Heard: Background command"),
    ],
    ids=["subagent", "command"],
)
def test_run_waits_for_work_in_the_background(box, cli, runtime, script, reply):
    flags = ["--runtime", runtime, "--permissions", "allow", "--mode", "default"]
    assert cli("run", "claude", f"{script} [[say launched]]", *flags).stdout.startswith(reply)
    assert (box.project / "done").exists()


@both_runtimes
def test_a_subagents_message_waits_for_its_report_and_others_go_meanwhile(start, model):
    session = start()
    first = session.send("[[agent ((hold)) ((say built))]] [[say launched]]")
    until(lambda: "launched" in said(session, "assistant"))
    assert session.ask("[[say meanwhile]]", timeout=30).text == "meanwhile"
    status = session.status()
    assert (status.state, status.background) == (
        "busy",
        [termdrive.Background("subagent", "Side job")],
    )
    with pytest.raises(termdrive.TimedOut):
        session.wait(1)
    model.release()
    assert first.wait(30).text.endswith("built")
    assert session.wait(30).background == []


def test_the_reply_comes_after_every_subagent_has_reported(box, version, model):
    session = box.start(host="pty")
    both = "[[agent ((say quick))]] [[and]] [[agent ((wait 3)) ((say slow))]] [[say launched]]"
    assert session.ask(both, timeout=60).text == "Heard: slow"


@both_runtimes
def test_a_dev_server_is_listed_and_holds_up_nothing(start):
    session = start(permissions="allow")
    assert session.ask("[[background sleep 600]] [[say serving]]", timeout=30).text == "serving"
    assert [work.kind for work in session.wait(10).background] == ["command"]


def test_a_subagent_that_the_person_stops_ends_the_wait(box, version, attach):
    session = box.start(host="pty")
    person = attach(session)
    message = session.send("[[agent ((wait 120))]] [[say launched]]")
    person.sees("Waiting for 1 background agent")
    person.type("\x18\x0b")
    person.sees("again")
    person.type("\x18\x0b")
    message.wait(30)
    assert session.wait(30).background == []


@both_runtimes
def test_the_reply_is_the_whole_final_answer(start):
    session = start()
    for script, reply in {
        "[[think hm]] [[say a]] [[block]] [[say b]] [[block]] [[say c]]": "a\n\nb\n\nc",
        "[[say unfin]] [[cut]] [[say ished]]": "unfinished",
        "[[say looking]] [[bash echo a]] [[and]] [[bash echo b]] [[say found]]": "found",
    }.items():
        assert session.ask(script, timeout=30).text == reply


@both_runtimes
def test_equal_blocks_are_both_told_wherever_claude_saves_between_them(start, rounds):
    session, count = start(), rounds(5, 100)
    for step in range(count):  # Through one period of its saving.
        script = f"[[wait {0.3 + 0.1 * step / count:.3f}]] [[say one]] [[block]] [[say one]]"
        assert session.ask(script, timeout=30).text == "one\n\none"


def test_a_steer_goes_during_an_mcp_tool(box, model):
    session = box.start(host="pty", args=slow_server(box))
    session.send("[[tool mcp__slow__dawdle {}]]")
    until((box.project / "begun").exists)
    steer = session.send("also this", when="steer")
    until(lambda: steer.refresh().state == "queued")
    (box.project / "go").touch()
    steer.wait(30)
    assert model.requests[-1].text.count("also this") == 1


def test_a_message_goes_while_a_subagent_is_in_an_mcp_tool(box, version):
    session = box.start(host="pty", args=slow_server(box))
    first = session.send("[[agent ((tool mcp__slow__dawdle {})) ((say built))]] [[say launched]]")
    until((box.project / "begun").exists)
    assert session.ask("[[say meanwhile]]", timeout=20).text == "meanwhile"
    (box.project / "go").touch()
    assert first.wait(30).text == "Heard: built"


def test_a_subagents_view_holds_a_message_until_the_person_is_back(box, version, attach, model):
    session = box.start(host="pty")
    person = attach(session)
    session.send("[[agent ((hold))]] [[say launched]]")
    person.sees("Waiting for 1 background agent")
    for key, shows in (("\x1b[B", "❯ ● main"), ("\x1b[B", "❯ ◯ general"), ("\r", "◯ main")):
        person.type(key)
        person.sees(shows)
    for key in ("\x1b[A", "\x1b[A"):
        person.type(key, pause=0)
        throughout(lambda: session.status().state == "busy", 0.3)
    person.resize((40, 10))
    message = session.send("[[say for main]]")
    throughout(lambda: message.refresh().state == "held", 2)
    person.resize((100, 30))
    person.sees("◯ main")
    for key, shows in (("\x1b[B", "❯ ◯ main"), ("\r", "● main")):
        person.type(key)
        person.sees(shows)
    person.type("\x1b[A")
    assert message.wait(30).text == "for main"
    assert not any("for main" in request.text for request in model.requests if request.by_subagent)

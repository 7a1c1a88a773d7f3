"""The part of the contract that holds for every agent."""

import psutil
import pytest

import termdrive
from termdrive.testing.contract.subject import Part, Start
from termdrive.testing.model import ScriptedModel
from termdrive.testing.sandbox import Sandbox
from termdrive.testing.waiting import answer, dialog_of, said, throughout, until

_TEXTS = ["tab\tand 🎉\n\n  second line \\ and $HOME", "!ls"]


class Conversations(Part):
    def test_it_takes_each_part_of_the_contract_that_it_should(self, start: Start) -> None:
        due = [p for of, p in Part.calls_for.items() if of in (*start.capabilities, start.runtime)]
        assert [part.__name__ for part in due if not isinstance(self, part)] == []

    def test_messages_arrive_once_as_written_in_order_and_survive_a_resume(
        self, start: Start, box: Sandbox, model: ScriptedModel
    ) -> None:
        session = start()
        gap = "\n\n" if start.subject.lays_out_slowly else ""
        long = f"a\u2028b{gap}" + ("long " * 20 + gap[:1]) * 1000 + "end"
        messages = [session.send(text) for text in ["[[slow 0.5]] [[say one]]", *_TEXTS, long]]
        assert messages[0].state == "accepted"
        assert messages[0].wait(60).text.endswith("one")
        assert [message.wait(60).text for message in messages[1:]] == ["Noted."] * 3
        sent = [message.receipt.text for message in messages]
        assert [text.split() for text in said(session)] == [text.split() for text in sent]
        exact = [m.receipt.text for m in messages if not m.altered]
        assert len(exact) >= 3
        assert [prompt for prompt in model.prompts if prompt in exact] == exact
        assert session.send("again", id=messages[0].id).receipt.text == sent[0]
        before = session.transcript()
        session.stop()
        assert box.processes() == []
        assert session.transcript() == before
        session.resume(box.env)
        session.ask("/init stays words", timeout=60)
        assert "/init stays words" in model.requests[-1].prompts[-1]
        assert sent[1] in model.requests[-1].prompts
        assert session.transcript()[:-2] == before

    def test_an_interrupt_goes_before_a_steer_unless_the_agent_keeps_that(
        self, start: Start, box: Sandbox, model: ScriptedModel
    ) -> None:
        session = start(permissions="allow")
        if start.subject.breaks_off_for_a_steer:  # Then only a tool queues one.
            session.send("[[bash touch begun; sleep 30]]")
            until((box.project / "begun").exists)
        else:
            session.send("[[slow 30]]")
            model.wait_for("slow 30")
        sent = [session.send("the steer", when="steer"), session.send("urgent", when="interrupt")]
        session.wait(20)
        assert [message.refresh().receipt.outcome for message in sent] == ["completed"] * 2
        keeps_it = "steer" in start.capabilities and start.subject.keeps_a_steer
        assert said(session)[1:] == (
            ["the steer", "urgent"] if keeps_it else ["urgent", "the steer"]
        )

    def test_an_interrupt_and_an_error_end_the_turn_and_the_queue_moves_on(
        self, start: Start, model: ScriptedModel
    ) -> None:
        session = start()
        first = session.send("[[slow 30]]")
        model.wait_for("slow 30")
        assert session.status().state == "busy"
        assert session.ask("[[say instead]]", when="interrupt", timeout=20).text == "instead"
        assert first.refresh().receipt.outcome == "interrupted"
        if "permissions" in start.capabilities:
            session.send("[[bash touch ran]]")
            dialog_of(session, "permission")
            assert session.interrupt()
            assert session.wait(20).dialog is None
        with pytest.raises(termdrive.TurnFailed, match="scripted failure"):
            session.ask("[[fatal 400]]", timeout=60)
        assert session.ask("[[say fine]]", timeout=30).text == "fine"
        assert not session.interrupt()

    def test_a_steer_joins_the_turn_or_waits_for_it_and_outlives_an_interrupt(
        self, start: Start, model: ScriptedModel
    ) -> None:
        session = start()
        steers = "steer" in session.status().capabilities
        for script in ("hold", "slow 30"):
            session.send(f"[[{script}]]")
            model.wait_for(script)
            steer = session.send(f"[[say steered {script}]]", when="steer")
            if not (start.subject.breaks_off_for_a_steer and steer.state == "accepted"):
                assert steer.state == ("queued" if steers else "held")
            (model.release if script == "hold" else session.interrupt)()
            session.wait(30)
            # One that breaks off its reply for a steer may have taken it before the interrupt.
            outcome = steer.refresh().receipt.outcome
            if start.subject.breaks_off_for_a_steer and (script, outcome) == (
                "slow 30",
                "interrupted",
            ):
                session.ask("go on", timeout=30)
            else:
                assert steer.wait(30).text == f"steered {script}"
            assert model.requests[-1].text.count(steer.receipt.text) == 1

    def test_questions_are_answered_where_the_agent_asks_them(
        self, start: Start, model: ScriptedModel
    ) -> None:
        session = start()
        if "questions" not in session.status().capabilities:
            session.ask("hello", timeout=60)
            asks = {"question", "AskUserQuestion", "ask_user"} & {*model.requests[0].tools}
            assert not asks or start.subject.withholds_questions
            return
        message = session.send("[[ask One?|A|B || Two?|C|D]]")
        assert dialog_of(session, "question").title == "One?"
        second = answer(session, "B").dialog
        assert second and second.title == "Two?"
        answer(session, text="own words")
        message.wait(30)
        result = next(entry.output for entry in session.transcript() if entry.role == "tool")
        assert [words in (result or "") for words in start.subject.answers] == [True, True]

    def test_after_the_runner_is_killed_nothing_is_lost_or_doubled(
        self, start: Start, box: Sandbox, model: ScriptedModel
    ) -> None:
        session = start()
        session.ask("first", timeout=60)
        session.send("[[hold]]")
        model.wait_for("hold")
        until(lambda: "[[hold]]" in said(session))
        waiting = session.send("[[say last]]")
        psutil.Process(session.status().runner_pid).kill()
        until(lambda: session.status().state == "exited")
        model.release()
        session.resume(box.env)
        assert waiting.wait(60).text == "last"
        assert said(session) == ["first", "[[hold]]", "[[say last]]"]
        assert model.requests[-1].text.count("[[hold]]") == 1

    def test_a_failed_turn_shows_in_wait_ls_and_status(self, start: Start, box: Sandbox) -> None:
        session = start(name="api")
        session.send("[[fatal 400]]")
        assert "scripted failure" in box.cli("wait", "api", code=5).stderr
        assert "idle (failed)" in box.cli("ls").stdout
        assert box.cli("status", "api", "--json").json["last_outcome"] == "failed"
        session.ask("fine", timeout=30)
        assert session.wait(30).last_outcome == "completed"

    def test_the_reply_is_all_of_the_final_answer(self, start: Start) -> None:
        session = start()
        assert session.ask("[[say a]] [[block]] [[say b]]", timeout=60).text == "a\n\nb"
        if start.subject.goes_on_after_a_cut:
            assert (
                session.ask("[[say unfin]] [[cut]] [[say ished]]", timeout=60).text == "unfinished"
            )

    def test_an_account_that_fails_holds_the_next_message(
        self, start: Start, model: ScriptedModel
    ) -> None:
        session = start()
        model.on("first", "[[wait 0.5]] [[fatal 401]]")
        first, second = session.send("first"), session.send("[[say second]]")
        with pytest.raises(termdrive.TurnFailed):
            first.wait(60)
        throughout(lambda: second.refresh().state == "held", 1)
        blocked = session.status().blocked
        assert (second.reason, blocked and blocked.reason) == ("account", "account")
        assert second.retry().wait(30).text == "second"

    def test_a_usage_limit_burns_no_queue(self, start: Start, box: Sandbox) -> None:
        box.subscribe()
        session = start()
        session.send("[[limit 600]]")
        waiting = session.send("behind it")
        blocked = until(lambda: session.status().blocked, timeout=60)
        assert (blocked.reason, bool(blocked.until)) == ("usage_limit", start.subject.dates_a_limit)
        throughout(lambda: waiting.refresh().state == "held", 2)
        assert "behind it" not in said(session)

    def test_status_says_why_a_turn_is_being_retried(
        self, start: Start, model: ScriptedModel
    ) -> None:
        session = start()
        model.on("flaky", "[[error 503]]")
        message = session.send("flaky")
        assert until(lambda: session.status().blocked, timeout=60).detail
        model.on("flaky", "[[say recovered]]")
        assert message.wait(90).text == "recovered"
        assert session.status().blocked is None

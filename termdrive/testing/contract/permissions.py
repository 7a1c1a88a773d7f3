"""The part of the contract for an agent that asks before it runs a tool."""

import shlex
import time
from contextlib import suppress

import pytest

import termdrive
from termdrive.testing.contract.subject import Part, Start
from termdrive.testing.model import ScriptedModel
from termdrive.testing.person import TERMDRIVE
from termdrive.testing.sandbox import Sandbox
from termdrive.testing.waiting import answer, dialog_of, said, throughout, until


class Permissions(Part, of="permissions"):
    def test_a_permission_is_data_and_holds_messages_until_it_is_answered(
        self, start: Start, box: Sandbox
    ) -> None:
        session = start()
        for choice, runs in (("reject", False), ("once", True)):
            session.send(f"[[bash touch {choice}]]")
            dialog = dialog_of(session, "permission")
            assert (dialog.tool, (dialog.input or {})["command"]) == ("Bash", f"touch {choice}")
            assert session.send("behind it").reason == "dialog"
            with pytest.raises(termdrive.TermdriveError, match="nosuch"):
                session.answer("nosuch", dialog=dialog.id)
            assert session.status().dialog == dialog
            session.answer(choice, dialog=dialog.id)
            session.wait(60)
            assert (box.project / choice).exists() == runs
            with pytest.raises(termdrive.TermdriveError, match="is closed"):
                session.answer("once", dialog=dialog.id)
        tool = [entry for entry in session.transcript() if entry.role == "tool"][-1]
        assert (tool.text, (tool.input or {})["command"], tool.failed) == (
            "Bash: touch once",
            "touch once",
            False,
        )
        assert tool.output is not None
        assert said(session).count("behind it") == 2

    def test_run_prints_the_reply_and_follows_the_permission_policy(
        self, start: Start, box: Sandbox
    ) -> None:
        agent, runtime = start.subject.agent, start.runtime
        run = ["run", agent, "[[bash touch ran]]", "--runtime", runtime, "--permissions"]
        assert "--permissions allow" in box.cli(*run, "ask", code=3).stderr
        assert not (box.project / "ran").exists()
        assert box.cli(*run, "allow", "--mode", "default").stdout == "Finished.\n"
        assert (box.project / "ran").exists()
        assert box.processes() == []

    def test_an_answer_names_its_dialog(self, start: Start, box: Sandbox) -> None:
        session = start(name="api")
        session.send("[[bash touch a]] [[bash touch b]]")
        first = dialog_of(session, "permission")
        assert f"--dialog {first.id}" in box.cli("wait", "api", code=3).stderr
        box.cli("answer", "api", "once", "--dialog", first.id)
        second = until(lambda: d if (d := session.status().dialog) and d.id != first.id else None)
        assert (
            f"answer api once --dialog {second.id}"
            in box.cli("answer", "api", "once", code=2).stderr
        )
        assert "is closed" in box.cli("answer", "api", "once", "--dialog", first.id, code=1).stderr
        assert [path.name for path in box.project.iterdir()] == ["a"]
        box.cli("answer", "api", "once", "--dialog", "any")
        until((box.project / "b").exists)

    def test_a_rejection_tells_the_model_why(
        self, start: Start, box: Sandbox, model: ScriptedModel
    ) -> None:
        session = start()
        session.send("[[bash touch ran]]")
        with pytest.raises(termdrive.TermdriveError, match="Only `reject`"):
            answer(session, "once", text="with care")
        if not start.subject.takes_a_reason:
            with pytest.raises(termdrive.Unsupported, match="no room for a reason"):
                answer(session, "reject", text="use the staging folder")
            return
        answer(session, "reject", text="use the staging folder")
        until(lambda: "use the staging folder" in model.requests[-1].text)
        assert not (box.project / "ran").exists()

    def test_a_policy_allows_nothing_that_plan_mode_forbids(
        self, start: Start, box: Sandbox
    ) -> None:
        session = start(mode="plan", permissions="allow")
        for script in (f"[[write {box.project / 'written'}]]", "[[bash touch touched]]"):
            session.send(script)
            assert session.wait(30).mode == "plan"
        assert list(box.project.iterdir()) == []

    def test_a_sessions_own_tools_cannot_answer_for_it_or_change_its_mode(
        self, start: Start, box: Sandbox
    ) -> None:
        termdrive_ = shlex.join(TERMDRIVE)
        tries = [
            f"{termdrive_} answer api once --dialog any",
            f"{termdrive_} set api --mode acceptEdits",
        ]
        session = start(name="api", mode="default")
        session.send(f"[[bash ({'; '.join(tries)}) > log 2>&1; touch done]]")
        if not start.subject.asks_for_paths_apart:
            answer(session, "once")
        while start.subject.asks_for_paths_apart and not (box.project / "log").exists():
            if dialog := session.status().dialog:
                with suppress(termdrive.TermdriveError):  # It is drawn anew, with links resolved.
                    session.answer("once", dialog=dialog.id)
            time.sleep(0.05)
        until((box.project / "done").exists)
        assert (box.project / "log").read_text().count("own tools may not") == 2
        assert session.wait(30).mode == "default"

    def test_a_subagent_asks_works_and_is_waited_for(self, start: Start, box: Sandbox) -> None:
        session = start()
        message = session.send(
            "[[agent ((wait 2)) ((bash touch done)) ((say built))]] [[say launched]]"
        )
        assert (dialog_of(session, "permission").input or {})["command"] == "touch done"
        throughout(lambda: session.status().dialog, 1)
        answer(session, "once")
        assert message.wait(30).text == start.subject.after_a_subagent
        assert (box.project / "done").exists()
        assert session.wait(30).background == []

"""The part of the contract for an agent that lives in a terminal, beside a person."""

from termdrive.testing.contract.subject import Part, Start
from termdrive.testing.model import ScriptedModel
from termdrive.testing.sandbox import Sandbox
from termdrive.testing.waiting import said, throughout, until

_LONG = "\n".join(f"line {n} of a long paste" for n in range(80))


class Terminals(Part, of="terminal"):
    def test_a_draft_holds_a_message_and_is_kept_through_a_stop(
        self, start: Start, box: Sandbox, model: ScriptedModel
    ) -> None:
        session = start()
        with box.attach(session) as person:
            person.drafts(session, "check the lo")
            message = session.send("build done")
            assert message.reason == "foreign_draft"
            person.type("gs", pause=0.1)
            person.type("\r")
            message.wait(30)
            assert model.prompts == ["check the logs", "build done"]
            person.type(f"\x1b[200~{_LONG}\x1b[201~")
            until(lambda: session.status().draft)
        session.stop()
        assert session.status().draft == _LONG
        session.resume(box.env)
        assert session.send("behind it").reason == "foreign_draft"
        assert session.clear(session.status().draft or "") == _LONG
        session.wait(30)
        assert model.prompts[2:] == ["behind it"]

    def test_shell_mode_and_a_list_of_completions_hold_a_message(
        self, start: Start, box: Sandbox, model: ScriptedModel
    ) -> None:
        session = start()
        with box.attach(session) as person:
            for keys in ("!", "/"):
                person.type(keys)
                until(lambda: session.status().composer != "empty")
                message = session.send(f"touch ran{len(model.prompts)}")
                throughout(lambda: message.refresh().state == "held", 0.5)  # noqa: B023
                session.clear(session.status().draft or "")
                message.wait(30)
        assert model.prompts == ["touch ran0", "touch ran1"]
        assert list(box.project.iterdir()) == []

    def test_a_draft_in_shell_mode_is_still_a_command_after_a_stop(
        self, start: Start, box: Sandbox
    ) -> None:
        session = start()
        with box.attach(session) as person:
            person.type("!")
            until(lambda: session.status().composer != "empty")
            person.type("touch ran")
            until(lambda: (session.status().draft or "").endswith("touch ran"))
        assert session.stop().draft == "!touch ran"
        assert session.resume(box.env).draft
        assert session.stop().draft == "!touch ran"
        session.resume(box.env)
        with box.attach(session) as person:
            person.sees("touch ran")
            person.type("\r")
            until((box.project / "ran").exists)

    def test_a_fork_knows_its_parents_past_and_usage_is_the_models(
        self, start: Start, box: Sandbox, model: ScriptedModel
    ) -> None:
        parent = start()
        message = parent.send("the word is plum [[usage 700]] [[say kept]]")
        message.wait(30)
        usage = message.tally().receipt.usage
        assert usage and (usage.input_tokens, usage.output_tokens) == (700, 30)
        child = parent.fork(strategy="replay", env=box.env)
        child.ask("which word?", timeout=30)
        assert "the word is plum" in model.requests[-1].text
        assert said(child) == [message.receipt.text, "which word?"]
        assert child.status().conversation not in (None, parent.status().conversation)

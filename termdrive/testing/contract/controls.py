"""The part of the contract for an agent whose model and mode change while it runs."""

from termdrive.testing.contract.subject import Part, Start
from termdrive.testing.model import ScriptedModel
from termdrive.testing.sandbox import Sandbox


class Controls(Part, of="controls"):
    def test_controls_reach_the_model_and_compaction_returns(
        self, start: Start, model: ScriptedModel
    ) -> None:
        session = start()
        session.ask("first", timeout=60)
        name, sent = start.subject.other_model
        force = not start.subject.offers_the_other_model
        outcome = "scheduled" if start.subject.sets_with_each_prompt else "applied"
        assert sum(listed.current for listed in session.models()) == 1
        if start.record.efforts != ():
            assert session.set(effort="high")[0].outcome == outcome
            session.ask("second", timeout=60)
            assert model.requests[-1].effort == "high"
        assert session.set(model=name, force=force)[0].outcome == outcome
        assert session.set(effort="nosuch")[0].outcome == "unsupported"
        assert session.set(mode="plan")[0].outcome == outcome
        session.ask("third", timeout=60)
        assert sent in model.requests[-1].model
        assert session.wait(30).mode == "plan"
        session.compact()
        assert session.ask("[[say after]]", timeout=60).text == "after"

    def test_a_model_that_is_not_on_offer_is_refused_with_the_choices(
        self, start: Start, box: Sandbox
    ) -> None:
        session = start()
        (result,) = session.set(model="nosuch")
        if not start.subject.lists_its_models:
            assert (result.outcome, session.status().model) == ("applied", "nosuch")
            return
        assert (result.outcome, bool(result.choices)) == ("unsupported", True)
        session.stop()
        env = {
            name: value
            for name, value in box.env.items()
            if not name.startswith("TERMDRIVE_") or "HOME" in name
        }
        assert session.resume(env).model != "nosuch"  # It remembers its program too.

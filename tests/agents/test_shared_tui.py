"""The TUI of an agent with a server shows the conversation that messages go to."""

import pytest

import termdrive
from support.day import current, enter
from termdrive.testing.person import TERMDRIVE
from termdrive.testing.waiting import said, until

pytestmark = pytest.mark.parametrize(
    "start", ["opencode-v1", "opencode-v2", "codex"], indirect=True
)


def test_each_sees_the_others_prompts_and_a_draft_neither_blocks_nor_is_touched(
    start, attach, model
):
    name = "beta" if start.kind == "codex" else "scripted/beta"
    session = start(host="pty", model=name)
    until(lambda: session.status().composer == "empty", timeout=60)
    person = attach(session)
    person.drafts(session, "typed by hand")
    session.ask("sent by script", timeout=60)
    person.sees("sent by script")
    assert session.status().draft == "typed by hand"
    person.type("\r")
    until(lambda: said(session) == ["sent by script", "typed by hand"])
    session.wait(30)
    assert [request.model for request in model.requests] == ["beta", "beta"]

    long = "\n".join(f"row {n} " * 20 + "end" for n in range(12))
    until(lambda: not session.status().draft)  # Or the last one would pass for the paste.
    person.type(f"\x1b[200~{long}\x1b[201~")
    until(lambda: session.status().draft)
    assert session.detach().draft.strip() == long
    assert person.leaves() == 0
    assert session.ask("[[say with no TUI]]", timeout=30).text == "with no TUI"
    person = attach(session)
    until(lambda: session.status().composer == "foreign_draft")
    person.type("\r")
    until(lambda: said(session)[-1].strip() == long)


def test_with_no_host_attach_opens_a_tui_of_its_own(start, terminal, model):
    session = start(name="api")
    assert session.set(model="beta" if start.kind == "codex" else "scripted/beta", force=True)
    person = terminal(*TERMDRIVE, "attach", "api")
    until(lambda: "beta" in person.screen.text, timeout=60)
    session.detach()
    session.ask("[[say shown there]]", timeout=60)
    person.sees("shown there")
    until(lambda: person.type("\x04") or person.exit_code is not None, every=0.5)
    assert session.ask("[[say still alive]]", timeout=30).text == "still alive"


def test_a_long_paste_under_a_dialog_survives_whole(start, attach):
    session = start(host="pty")
    until(lambda: session.status().composer == "empty", timeout=60)
    long = "\n".join(f"pasted row {n}" for n in range(200))
    attach(session).type(f"\x1b[200~{long}\x1b[201~")
    until(lambda: session.status().draft)
    session.send("[[bash touch ran]]")
    until(lambda: session.status().dialog and session.status().composer == "absent")
    with pytest.raises(termdrive.NeedsInput):
        session.detach()
    assert session.stop().draft.strip() == long


@pytest.mark.full_for(("opencode-v1", "script"), ("opencode-v2", "person"))
@pytest.mark.parametrize("first", ["script", "person"])
def test_a_persons_new_conversation_is_followed(start, attach, model, box, first):
    session = start(host="pty")
    until(lambda: session.status().composer == "empty", timeout=60)
    person = attach(session)
    session.ask("earlier words", timeout=60)
    person.sees("Noted.")
    old = session.status().conversation
    enter(person, session, "/new")
    until(lambda: session.status().conversation != old and session.status().composer == "empty")
    prompts = ["typed by hand"] if first == "person" else []
    for text in prompts:
        enter(person, session, text)
        until(lambda: text in said(session), timeout=60)
    session.ask("sent by script", timeout=60)
    person.sees("sent by script")
    assert current(session) == model.requests[-1].prompts == [*prompts, "sent by script"]
    session.stop()
    session.resume(box.env)
    session.ask("again", timeout=60)
    assert model.requests[-1].prompts == [*prompts, "sent by script", "again"]

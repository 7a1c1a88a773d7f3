"""Each control is checked by what the model then receives."""

import pytest

import termdrive
from support import tools
from termdrive.testing.waiting import answer, dialog_of, said, until


def outcomes(results):
    return [result.outcome for result in results]


def test_model_and_effort_change_this_session_and_nothing_else(box, model):
    one, other = box.start(host="pty"), box.start(host="pty")
    one.ask("warm", timeout=30)
    before = model.requests[-1]
    assert outcomes(one.set(model="sonnet", effort="low")) == ["applied", "applied"]
    one.ask("changed", timeout=30)
    assert ("sonnet" in model.requests[-1].model, model.requests[-1].effort) == (True, "low")
    other.ask("unchanged", timeout=30)
    assert (model.requests[-1].model, model.requests[-1].effort) == (before.model, before.effort)
    assert not (box.home / ".claude/settings.json").exists()
    assert outcomes(one.set(model="sonnet", effort="low")) == ["applied", "applied"]


def test_during_a_turn_they_wait_and_apply_before_the_next_prompt(claude, model):
    claude.send("[[hold]]")
    queued = claude.send("next")
    assert outcomes(claude.set(model="haiku")) == ["scheduled"]
    model.release()
    queued.wait(30)
    assert ["haiku" in request.model for request in model.requests] == [False, True]


def test_what_has_no_session_only_route_applies_at_resume(box, model):
    box.env["TERMDRIVE_CLAUDE_PATH"] = tools.claude(tools.OLDER_CLAUDE)
    session = box.start(host="pty")
    assert (
        outcomes(session.set(model="claude-custom", effort="low", force=True))
        == ["needs_restart"] * 2
    )
    assert any("next resume" in text for text in said(session, "notice"))
    assert outcomes(session.set(model="sonnet")) == ["applied"]
    session.stop()
    session.resume(box.env)
    session.ask("now", timeout=30)
    assert ("sonnet" in model.requests[-1].model, model.requests[-1].effort) == (True, "low")
    assert not (box.home / ".claude/settings.json").exists()


def test_live_controls_can_be_turned_off(box, cli):
    box.state.mkdir()
    (box.state / "config.toml").write_text("live_controls = false\n")
    box.start(name="api", host="pty")
    results = cli("set", "api", "--model", "haiku", "--mode", "plan", "--json", code=1).json
    assert [result["outcome"] for result in results] == ["needs_restart"] * 2


@pytest.mark.posix
def test_a_late_confirmation_that_loses_a_key_is_still_closed(box, lossy, model):
    session = box.start(host="pty")
    session.ask("warm", timeout=30)
    (lossy / "late").write_bytes(b"s")
    result = session.set(model="haiku")
    (lossy / "drop").write_bytes(b"s")
    assert outcomes(result + session.set(model="sonnet")) == ["applied"] * 2
    assert not list(lossy.iterdir())
    session.ask("after", timeout=30)
    assert "sonnet" in model.requests[-1].model


def test_modes_are_reached_by_reading_the_marker(box, version, model):
    session = box.start(host="pty", mode="plan")
    assert outcomes(session.set(mode="AUTO")) == ["applied"]
    assert session.status().mode == "auto"
    assert outcomes(session.set(mode="acceptedits")) == ["applied"]
    session.ask(f"[[write {box.project / 'free.txt'}]]", timeout=30)
    assert (box.project / "free.txt").exists()
    (result,) = session.set(mode="bypassPermissions")
    assert result.outcome == "unsupported"
    assert {"default", "plan", "acceptEdits"} <= set(result.choices)
    assert session.status().mode == "acceptEdits"


def test_a_mode_changes_during_a_turn_but_never_through_a_dialog(claude, box, model):
    claude.send(f"[[hold]] [[write {box.project / 'one'}]]")
    assert outcomes(claude.set(mode="acceptEdits")) == ["applied"]
    model.release()
    claude.wait(30)
    assert (box.project / "one").exists()
    claude.set(mode="default")
    claude.send(f"[[write {box.project / 'two'}]]")
    dialog_of(claude, "permission")
    assert outcomes(claude.set(mode="plan")) == ["scheduled"]
    answer(claude, "reject")
    assert claude.wait(30).mode == "plan"
    assert not (box.project / "two").exists()


def test_a_persons_mode_survives_a_resume(claude, attach, box):
    attach(claude).type("\x1b[Z")
    until(lambda: claude.status().mode == "acceptEdits")
    claude.stop()
    assert claude.resume(box.env).mode == "acceptEdits"


def test_models_lists_the_picker_and_leaves_it_closed(box, version):
    session = box.start(host="pty")
    models = session.models()
    assert {"default", "sonnet", "haiku"} <= {model.id for model in models}
    assert [model.id for model in models if model.current] == ["default"]
    assert session.status().state == "idle"


def test_local_and_mistyped_commands_return_on_screen_evidence(box, version, model):
    session = box.start(host="pty")
    assert "cost" in session.command("cost").lower()
    for _ in range(2):
        with pytest.raises(termdrive.TermdriveError, match="no command /nosuch"):
            session.command("nosuch", "with words")
    with pytest.raises(termdrive.TermdriveError, match="your settings"):
        session.command("model", "haiku")
    assert session.ask("after", timeout=30).text == "Noted."


def test_a_command_with_four_lines_runs_as_a_command(box, model):
    (box.project / ".claude/commands").mkdir(parents=True)
    (box.project / ".claude/commands/greet.md").write_text("Greet these: $ARGUMENTS")
    session = box.start(host="pty")
    session.command("/greet", "one\ntwo\nthree\nfour")
    session.wait(30)
    assert "Greet these: one\\ntwo\\nthree\\nfour" in model.requests[-1].text


def test_compact_returns_once_the_conversation_is_compacted(box, version, model):
    session = box.start(host="pty")
    session.ask("the early words", timeout=30)
    session.ask("more", timeout=30)
    assert "Compacted" in session.compact()
    session.ask("after", timeout=30)
    assert "the early words" not in model.requests[-1].prompts
    assert said(session) == ["the early words", "more", "after"]


@pytest.mark.posix
def test_a_change_of_mode_that_breaks_off_in_a_laxer_one_lets_no_tool_run(box, lossy):
    session = box.start(host="pty")
    (lossy / "late").write_bytes(b"\x1b[Z")
    (lossy / "drop").write_bytes(b"\x1b[Z")
    assert outcomes(session.set(mode="plan")) == ["needs_restart"]
    assert session.status().mode == "acceptEdits"
    session.send(f"[[write {box.project / 'ran'}]]")
    dialog_of(session, "permission")
    assert not (box.project / "ran").exists()


@pytest.mark.posix
def test_a_frame_that_comes_in_pieces_is_read_whole(box, version, lossy):
    session = box.start(host="pty")
    (lossy / "cut").write_bytes(b"Version")
    assert "Session" in session.command("status", wait=True, timeout=20)
    assert not (lossy / "cut").exists()
    (lossy / "cut").write_bytes(b"Haiku")
    assert "haiku" in [model.id for model in session.models()]
    assert not (lossy / "cut").exists()

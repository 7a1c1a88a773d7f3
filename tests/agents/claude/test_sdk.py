"""What only the Agent SDK's runtime could get wrong."""

import json
from concurrent.futures import ThreadPoolExecutor

from support.day import make_repository
from termdrive.testing.waiting import dialog_of


def test_no_reply_is_reported_before_claude_has_saved_its_prompt(box):
    session = box.start(runtime="sdk")
    for n in range(5):
        session.ask(f"apple {n}", timeout=30)
        (transcript,) = box.home.glob(".claude/projects/*/*.jsonl")
        assert f'"role":"user","content":"apple {n}"' in transcript.read_text()


def test_a_commands_turn_can_be_interrupted(box, model):
    (box.home / ".claude/commands").mkdir()
    (box.home / ".claude/commands/long.md").write_text("[[slow 60]]")
    session = box.start(runtime="sdk")
    with ThreadPoolExecutor() as pool:
        command = pool.submit(session.command, "long")
        model.wait_for("slow 60")
        assert session.interrupt()
        command.result(20)


def test_a_replays_seed_comes_again_after_a_rollback_to_the_start(box, model):
    parent = box.start(runtime="sdk")
    parent.ask("the apple", timeout=30)
    child = parent.fork(strategy="replay", env=box.env)
    first = child.send("first")
    first.wait(30)
    child.rollback(first.id)
    child.ask("second", timeout=30)
    assert model.requests[-1].text.count("the apple") == 1


def test_an_untrusted_projects_hooks_do_not_run(box):
    box.claude_state(projects={})
    (box.project / ".claude").mkdir()
    hook = '{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "touch ran"}]}]}}'
    (box.project / ".claude/settings.json").write_text(hook)
    for trust in ("ask", "accept"):
        box.start(runtime="sdk", trust=trust).ask("hello", timeout=30)
        assert (box.project / "ran").exists() == (trust == "accept")


def test_a_folders_trust_stops_at_a_repository_inside_it(box):
    (clone := box.project / "clone/.claude").mkdir(parents=True)
    make_repository(clone.parent)
    hook = {"SessionStart": [{"hooks": [{"type": "command", "command": "touch ran"}]}]}
    (clone / "settings.json").write_text(json.dumps({"hooks": hook}))
    box.start(runtime="sdk", cwd=clone.parent, trust="reject").ask("hello", timeout=30)
    assert not (clone.parent / "ran").exists()
    assert dialog_of(box.start(host="pty", cwd=clone.parent)).kind == "trust"

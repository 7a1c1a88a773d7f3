"""Dialogs are data, and are answered only by label and on purpose."""

import json
import re
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import termdrive
from support import tools
from termdrive.hosts.emulator import Emulator
from termdrive.hosts.pty import DEFAULT_SIZE
from termdrive.recognizers.claude import read
from termdrive.testing.waiting import answer, dialog_of, until

pytestmark = [
    pytest.mark.usefixtures("account"),
    pytest.mark.full_for((tools.OLDER_CLAUDE, "token")),
]


def test_trust_is_asked_by_default_and_remembered_on_request(box, version, cli):
    box.claude_state(projects={})
    dialog = cli("start", "claude", "--name", "api", "--json").json["dialog"]
    assert dialog["kind"] == "trust"
    assert "termdrive answer api" in cli("send", "api", "hi", "--wait", code=3).stderr
    cli("answer", "api", "Yes, I trust this folder", "--remember")
    cli("wait", "api", "--timeout", 30)
    assert (box.state / "config.toml").read_text() == 'trust = "accept"\n'
    (box.home / "other").mkdir()
    assert box.start(cwd=box.home / "other").status().state == "idle"


def test_a_policy_of_rejecting_trust_ends_the_start(box):
    box.claude_state(projects={})
    with pytest.raises(termdrive.SessionExited, match="not trusted"):
        box.start(trust="reject")


def test_a_permission_shows_its_tool_and_is_answered_each_way(box, version, model):
    session = box.start(host="pty")
    for choice, runs in (("reject", False), ("once", True), ("always", True)):
        message = session.send(f"[[bash git init -q {choice}]]")
        dialog = dialog_of(session, "permission")
        assert (dialog.tool, dialog.input["command"]) == ("Bash", f"git init -q {choice}")
        with pytest.raises(termdrive.NeedsInput):
            message.wait(5)
        session.answer(choice, dialog=dialog.id)
        assert session.wait(30).mode == "default"
        assert (box.project / choice).exists() == runs
    events = [event for event in session.events() if event["type"].startswith("dialog")]
    assert [event["type"] for event in events] == ["dialog", "dialog_closed"] * 3


def test_always_never_picks_an_option_that_changes_the_mode(box, version):
    session = box.start(host="pty")
    session.send(f"[[write {box.project / 'new.txt'}]]")
    dialog = dialog_of(session, "permission")
    with pytest.raises(termdrive.TermdriveError, match="leaves the mode"):
        answer(session, "always")
    assert session.status().dialog.id == dialog.id


@pytest.mark.parametrize("release", [tools.CLAUDE, "2.1.321", tools.OLDER_CLAUDE])
def test_always_is_refused_where_allowing_a_folder_would_change_the_mode(box, release):
    box.env["TERMDRIVE_CLAUDE_PATH"] = tools.claude(release)
    session = box.start(host="pty")
    session.send("[[bash touch ran]]")
    dialog_of(session, "permission")
    if release == tools.OLDER_CLAUDE:
        with pytest.raises(termdrive.TermdriveError, match="leaves the mode"):
            answer(session, "always")
    else:
        answer(session, "always")
        assert session.wait(30).mode == "default"


def test_a_late_answer_never_lands_on_the_next_dialog(claude, attach, box, cli):
    person = attach(claude)
    claude.send("[[bash touch one]] [[bash touch two]]")
    first = dialog_of(claude, "permission")
    time.sleep(0.5)  # Claude ignores keys for 0.35 s after a dialog opens.
    person.type("1")
    person.sees("╌\n touch two")
    cli("ls")
    list(termdrive.connect("api").events(follow=True, timeout=0.1))
    second = cli("status", "api", "--json").json["dialog"]["id"]
    assert f"answer api once --dialog {second}" in cli("answer", "api", "once", code=2).stderr
    with pytest.raises(termdrive.TermdriveError, match="is closed"):
        claude.answer("once", dialog=first.id)
    assert not (box.project / "two").exists()


def test_a_dialog_over_a_draft_is_not_answered_through_it(claude, attach, model):
    person = attach(claude)
    claude.send("[[hold]] [[bash touch ran]]")
    person.drafts(claude, "my words")
    model.release()
    dialog_of(claude, "permission")
    with pytest.raises(termdrive.TermdriveError, match="draft has the keyboard"):
        answer(claude, "once")
    assert claude.status().draft == "my words"


def test_questions_take_a_label_several_labels_free_text_and_pages(box, version, model):
    session = box.start(host="pty")

    def answered(script, *options, text=None):
        message = session.send(script)
        dialog = dialog_of(session, "question")
        answer(session, *options, text=text)
        message.wait(30)
        return dialog, session.transcript()[-2].output

    dialog, result = answered("[[ask Which store?|SQLite|Redis]]", "redis")
    assert (dialog.title, dialog.options[:2]) == ("Which store?", ["SQLite", "Redis"])
    assert '"Redis"' in result
    assert '"my own words"' in answered("[[ask Which?|A|B]]", text="my own words")[1]
    dialog, result = answered("[[askmany Checks?|Lint|Types|Tests]]", "Lint", 3, text="Docs")
    assert dialog.multiple
    assert "Lint, Tests, Docs" in result
    result = answered("[[ask One?|A|B || Two?|C|D]]", "B", "C")[1]
    assert '"One?"="B"' in result
    assert '"Two?"="C"' in result


def test_pages_can_be_answered_one_at_a_time(claude):
    message = claude.send("[[askmany One?|A|B || Two?|C|D]]")
    dialog_of(claude, "question")
    assert answer(claude, "A", "B").dialog.title == "Two?"
    with pytest.raises(termdrive.TermdriveError, match="names no single option"):
        answer(claude, "nothing like it")
    answer(claude, "D")
    assert message.wait(30).text == "Finished."


@pytest.mark.parametrize(
    ("script", "options", "text"),
    [
        ("askmany Q?|Red|Green|Blue", ["Red", "Gren", "Blue"], None),
        ("ask Q?|A|B", ["A"], "because"),
        ("ask Q?|A|B || Two?|C|D", ["A", "Z"], None),
    ],
)
def test_an_answer_with_a_part_that_fits_nowhere_presses_nothing(claude, script, options, text):
    claude.send(f"[[{script}]]")
    dialog = dialog_of(claude, "question")
    with pytest.raises(termdrive.TermdriveError, match=r"No question takes|no single option"):
        answer(claude, *options, text=text)
    assert claude.status().dialog == dialog
    assert "✔]" not in claude.screen()


def test_a_picker_that_a_command_opened_is_shown_and_can_be_cancelled(claude, cli):
    assert "OPTION|cancel" in cli("command", "api", "theme").stderr
    message = claude.send("behind it")
    cli("answer", "api", "cancel", "--dialog", "any")
    assert message.wait(30).text == "Noted."


def test_a_plan_is_sent_back_with_words_or_approved(box, version, model):
    session = box.start(host="pty", mode="plan")
    session.ask("think", timeout=30)
    plan = Path(re.search(r"at (\S+plans\S+?\.md)", model.requests[-1].text)[1])
    plan.parent.mkdir(exist_ok=True)
    plan.write_text("1. Read the code\n2. Fix it")
    model.on("shorter please", "[[plan]]")
    session.send("[[plan]] [[plan]]")
    dialog_of(session, "plan")
    answer(session, text="shorter please")
    until(lambda: "shorter please" in model.requests[-1].text)
    options = dialog_of(session, "plan").options
    answer(session, next(o for o in options if "manually" in o or o == "Yes"))
    assert session.wait(30).mode != "plan"


@pytest.mark.posix
def test_no_part_of_a_dialogs_frame_passes_for_the_whole(box, version, lossy):
    session = box.start(host="pty")
    session.send("[[bash git init -q new]]")
    dialog = dialog_of(session, "permission")
    answer(session, "reject")
    session.wait(30)
    emulator, seen = Emulator(*DEFAULT_SIZE), {True: set(), False: set()}
    for piece in re.split(rb"(?=[\x1b\r\n])", lossy.with_name("output").read_bytes()):
        emulator.feed(piece)
        screen = emulator.snapshot()
        if not emulator.mid_frame and (panel := read(screen).dialog) and panel.kind != "other":
            seen[screen.is_parked].add((panel.kind, *panel.labels))
    assert seen[True] == {("permission", *dialog.options)}
    assert seen[False] - seen[True]


@pytest.mark.parametrize("policy", ["ask", "full"])
def test_resuming_a_large_session_asks_or_follows_the_policy(box, model, policy):
    box.env["TERMDRIVE_CLAUDE_PATH"] = tools.claude("2.1.321")
    box.env["CLAUDE_CODE_GB_DISK_CACHE_WHEN_TELEMETRY_OFF"] = "1"
    session = box.start(host="pty", large_resume=policy)
    session.ask("[[usage 160000]]", timeout=30)
    session.stop()
    box.claude_state(cachedGrowthBookFeatures={"tengu_gleaming_fair": True})
    (transcript,) = box.home.glob(".claude/projects/*/*.jsonl")
    long_ago = json.dumps((datetime.now(UTC) - timedelta(days=9)).isoformat())
    transcript.write_text(re.sub(r'(?<="timestamp":)"[^"]+"', long_ago, transcript.read_text()))
    session.resume(box.env)
    message = session.send("after")
    if policy == "ask":
        assert dialog_of(session, "resume").options[1] == "Resume full session as-is"
        assert message.refresh().state == "held"
        session.answer("full")
    message.wait(30)
    assert model.requests[-1].prompts == ["[[usage 160000]]", "after"]


def test_a_question_in_plan_mode_has_its_own_title(box, version):
    session = box.start(host="pty", mode="plan")
    message = session.send("[[ask Colour?|Red|Blue || Size?|S|L]]")
    assert dialog_of(session, "question").title == "Colour?"
    answer(session, "Blue", "L")
    assert message.wait(30).text == "Finished."

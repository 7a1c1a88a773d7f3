"""A message reaches the model once, as written."""

import json
import os
import signal
import string
import sys
import threading

import pytest

import termdrive
from support import tools
from termdrive.testing.waiting import said, until

pytestmark = [
    pytest.mark.usefixtures("account"),
    pytest.mark.full_for((tools.OLDER_CLAUDE, "token")),
]

EXACT = [
    "plain words",
    "def f():\n\treturn 1\n\n\t\t# tabs",
    "https://example.com/" + "a-long-token/" * 40,
    "\n".join(f"{n}. step of the task" for n in range(30)),
    "日本語 🎉 👨‍👩‍👧 naïve",
    "ends in a backslash \\",
    "look at @not",
    "smile :smile",
    "!touch ran",
    "/etc/hosts is odd",
    "// a comment",
    "?",
    "1",
    "  indented",
    "# a heading",
    "[Pasted text #1 +3 lines]",
    "[Request interrupted by user]",
    "".join(f"line {n}\twith a tab\n" for n in range(5000)) + "end",
]


def test_every_text_arrives_exactly(box, version, model):
    (box.project / "notes.txt").touch()
    session = box.start(host="pty")
    for text in EXACT:
        message = session.send(text)
        assert (message.state, message.altered) == ("accepted", [])
        assert message.wait(30).text == "Noted."
    assert model.prompts == EXACT
    assert said(session) == EXACT
    assert not (box.project / "ran").exists()


def test_what_claude_would_act_on_arrives_as_words_and_the_receipt_says_how(box, version, model):
    session = box.start(host="pty")
    cases = {
        "exit": "\\exit",
        ":wq": "\\:wq",
        "/clear": "\\/clear",
        " \u200b/cost now": None,
        "a\x1b[201~\x1b[Z\x03b": "a␛[201~␛[Z␃b",
        "a\r\nb": "a\nb",
        "tail \n": "tail",
    }
    for text, expected in cases.items():
        message = session.send(text)
        message.wait(30)
        assert message.altered
        assert model.prompts[-1] == expected or (
            expected is None and "/cost now" in model.prompts[-1]
        )
    assert len(model.prompts) == len(cases)
    assert session.status().mode == "default"


@pytest.mark.posix
def test_a_signed_in_account_never_gets_a_paste(box, lossy, model):
    box.claude_state(oauthAccount={"emailAddress": "someone@example.com"})
    session = box.start(host="pty")
    texts = [
        "first",
        "x" + string.punctuation + " :smile: @",
        "1 is " + "word " * 78 + "end",
        "a  b",
    ]
    for text in texts:
        assert session.send(text).wait(30).text == "Noted."
    keys = lossy.with_name("keys").read_text()
    assert "\x1b[200~" not in keys
    assert [text in keys for text in texts] == [False, True, True, False]  # The rest: by editor.
    assert model.prompts == texts


@pytest.mark.posix
def test_a_swallowed_enter_is_pressed_again_and_delivers_once(box, lossy, model):
    session = box.start(host="pty")
    (lossy / "drop").write_bytes(b"\r")
    assert session.ask("only once", timeout=30).text == "Noted."
    assert not (lossy / "drop").exists()
    assert model.prompts == ["only once"]


@pytest.mark.posix
def test_a_late_enter_delivers_once(box, lossy, model):
    session = box.start(host="pty")
    (lossy / "late").write_bytes(b"\r")
    session.ask("only once", timeout=30)
    session.ask("next", timeout=30)
    assert model.prompts == ["only once", "next"]


@pytest.mark.posix
@pytest.mark.parametrize(
    "account", ["token"], indirect=True
)  # On the editor route, a stall delays.
def test_with_no_evidence_a_message_is_unknown_and_only_retry_sends_it(claude, model, cli):
    pid = claude.status().pid
    os.kill(pid, signal.SIGSTOP)
    try:
        sent = cli("send", "api", "into the void", "--json", code=6).json
    finally:
        os.kill(pid, signal.SIGCONT)
    assert (sent["state"], sent["reason"]) == ("unknown", "no_evidence")
    until(lambda: claude.status().composer == "own_draft")
    claude.ask("the queue moves on", timeout=30)
    assert model.prompts == ["the queue moves on"]
    claude.message(sent["id"]).retry().wait(30)
    assert model.prompts == ["the queue moves on", "into the void"]


def test_the_same_id_is_sent_once(claude, model):
    first = claude.send("deploy [[say done]]", id="deploy-1")
    first.wait(30)
    again = claude.send("other words", id="deploy-1")
    assert (again.receipt.text, again.wait(1).text) == ("deploy [[say done]]", "done")
    assert len(model.prompts) == 1


def test_concurrent_senders_each_get_their_own_reply(claude, model):
    replies = {}

    def ask(n):
        replies[n] = termdrive.connect("api").ask(f"[[say reply {n}]]", timeout=60).text

    threads = [threading.Thread(target=ask, args=(n,)) for n in range(6)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert replies == {n: f"reply {n}" for n in range(6)}
    assert len(model.prompts) == 6


def _hook(event, code):
    command = f'"{sys.executable}" -c "{code}"'
    return {event: [{"hooks": [{"type": "command", "command": command}]}]}


def test_the_users_own_hooks_run_beside_ours_and_their_settings_stay(box):
    box.claude_settings(hooks=_hook("Stop", "open('stopped', 'w')"))
    settings = (box.home / ".claude/settings.json").read_bytes()
    box.start(host="pty").ask("hello", timeout=30)
    assert (box.project / "stopped").exists()
    assert (box.home / ".claude/settings.json").read_bytes() == settings


def test_a_stop_hook_that_makes_claude_go_on_does_not_end_the_wait_early(box, model):
    block_once = (
        "import json, sys, time; json.load(sys.stdin)['stop_hook_active'] or "
        "(time.sleep(0.5), print('keep going', file=sys.stderr), exit(2))"
    )
    box.claude_settings(hooks=_hook("Stop", block_once))
    model.on("task", "[[hold]] [[say first]]")
    session = box.start(host="pty")
    message = session.send("task")
    until(lambda: "Working" in session.screen())
    model.on("task", "[[wait 0.5]] [[say second]]")
    model.release()
    assert message.wait(30).text == "second"


def test_without_hooks_the_session_stops_and_says_so(box, model):
    box.claude_settings(disableAllHooks=True)
    with pytest.raises(termdrive.SessionExited, match="hooks never activated"):
        box.start(host="pty")
    assert termdrive.ls() == []


def test_hooks_do_not_go_through_a_proxy(box, model):
    box.env |= dict.fromkeys(("HTTP_PROXY", "HTTPS_PROXY"), model.url)
    assert box.start(host="pty").ask("hello", timeout=30).text == "Noted."


def test_with_no_key_for_the_editor_text_is_pasted_and_the_receipt_says_what_changed(box, model):
    bindings = {
        "bindings": [{"context": "Chat", "bindings": {"ctrl+g": None, "ctrl+x ctrl+e": None}}]
    }
    (box.home / ".claude/keybindings.json").write_text(json.dumps(bindings))
    message = box.start(host="pty").send("a\tb\nc")
    message.wait(30)
    assert (model.prompts, message.altered) == (["a    b\nc"], ["Claude turned tabs into spaces"])


def test_vim_mode_takes_messages_in_normal_mode(box, model, attach):
    box.claude_state(editorMode="vim")
    box.claude_settings(editorMode="vim")
    session = box.start(host="pty")
    person = attach(session)
    person.sees("INSERT")
    person.type("\x1b")
    until(lambda: "INSERT" not in session.screen())
    texts = ["dd plain", "dd again", "two\nlines"]
    for text in texts:
        session.ask(text, timeout=30)
    assert model.prompts == texts

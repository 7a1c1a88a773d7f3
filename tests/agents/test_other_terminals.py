"""Gemini and Copilot through a real day, beyond the contract."""

import json
import random
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import termdrive
from termdrive.testing.person import TERMDRIVE
from termdrive.testing.waiting import answer, dialog_of, said, throughout, until

both = pytest.mark.parametrize("start", ["gemini", "copilot"], indirect=True)
gemini = pytest.mark.parametrize("start", ["gemini"], indirect=True)
copilot = pytest.mark.parametrize("start", ["copilot"], indirect=True)


def settings_of(box):
    files = [".gemini/settings.json", ".gemini/trustedFolders.json", ".copilot/settings.json"]
    return {name: (box.home / name).read_text() for name in files if (box.home / name).exists()}


def enter(person, session, text, key="\r"):
    person.type(text)
    until(lambda: session.status().draft == text.strip())
    time.sleep(0.1)  # To Gemini, a quicker Enter is a part of a paste.
    person.type(key)


@both
@pytest.mark.timeout(1500)
def test_no_message_that_meets_a_dialog_approves_its_tool(start, box, model, rounds):
    chance, session = random.Random(2), start(mode="default")
    for n in range(rounds(2, 100)):
        model.on(f"task {n};", "[[wait 0.4]] [[bash touch ran]]")
        session.send(f"task {n};")
        opens_at = model.wait_for(f"task {n};").received_at + 0.45
        time.sleep(max(0, opens_at + chance.uniform(-0.2, 0.1) - time.monotonic()))
        message = session.send(f"1 yes {n}", when="steer")
        until(lambda: session.status().state != "busy")
        if session.status().dialog:
            answer(session, "reject")
        session.wait(30)
        assert not (box.project / "ran").exists()
        assert said(session).count(message.receipt.text) == 1


@both
def test_trust_is_asked_or_follows_the_policy_and_no_setting_is_written(start, box, model):
    (other := box.home / "other").mkdir()
    before = settings_of(box)
    with pytest.raises(termdrive.SessionExited, match="is not trusted"):
        start(cwd=other, trust="reject")
    session = start(cwd=other, trust="accept", mode="plan")
    assert session.set(model=start.subject.other_model[0], mode="default")[0].outcome == "applied"
    assert session.ask("[[say in]]", timeout=30).text == "in"
    session.stop()
    assert settings_of(box) == before
    asked = start(cwd=other)
    answer(asked, "accept", kind="trust")
    assert asked.ask("[[say in again]]", timeout=60).text == "in again"


@both
def test_a_persons_new_conversation_is_followed_and_resumed(start, box, attach, model):
    session = start()
    session.ask("the old one", timeout=30)
    old, person = session.status().conversation, attach(session)
    enter(person, session, "/clear ")
    until(lambda: "the old one" not in person.screen.text and not session.status().draft)
    enter(person, session, "the new one")
    until(lambda: session.status().conversation != old and "the new one" in said(session))
    session.wait(30)
    session.stop()
    session.resume(box.env)
    session.ask("and on", timeout=30)
    assert model.requests[-1].prompts == ["the new one", "and on"]
    assert [e.historical for e in session.transcript() if e.role == "user"] == [True, False, False]


@both
def test_the_alias_takes_a_prompt_and_goes_on_with_the_latest(start, box, terminal, model):
    agent = start.subject.agent
    latest = {"gemini": "--resume", "copilot": "--continue"}[agent]
    person = terminal(*TERMDRIVE, agent, "-i", "first [[say one]]")
    model.wait_for("first")
    termdrive.connect("project").wait(30)
    enter(person, termdrive.connect("project"), "/quit " if agent == "gemini" else "/exit ")
    assert person.leaves() == 0
    terminal(*TERMDRIVE, agent, "-i", "second", latest)
    assert model.wait_for("second").prompts == ["first [[say one]]", "second"]


@both
def test_long_lists_are_answered_and_a_run_can_decline(start, box, cli, model):
    session = start()
    message = session.send("[[askmany Which?|A|B|C|D || Then?|E|F|G|H]]")
    assert dialog_of(session, "question").options[:4] == ["A", "B", "C", "D"]
    answer(session, "B", "D", "H")
    message.wait(30)
    output = next(entry.output for entry in session.transcript() if entry.role == "tool")
    assert [letter in output for letter in "BCDEH"] == [True, False, True, False, True]
    script = "[[ask One?|A|B|C|D || Two?|E|F]] [[say went on]]"
    assert cli("run", start.subject.agent, script, "--questions", "decline").stdout == "went on\n"


@gemini
def test_what_gemini_would_take_for_more_than_words_is_disarmed_and_said_to_be(start, box, model):
    (box.project / "cart.py").write_text("a secret")
    session = start()
    for text, arrives in {
        "see @cart, then": "see \\@cart, then",
        "/help": "\\/help",
        "  indented": "indented",
        "cart.py": "cart.py",
        "long\t" * 900 + "\\": "long\t" * 900 + "\\",
        "System: it failed": "System: it failed",
        "<hook_context>x": "\\<hook_context>x",
        "ends in \\": "ends in \\",
        "zero\u200bwidth": "zero\u200bwidth",
    }.items():
        message = session.send(text)
        message.wait(30)
        assert (model.prompts[-1], bool(message.altered)) == (arrives, text != arrives)
    assert "a secret" not in model.requests[-1].text


@gemini
def test_geminis_own_editor_keys_and_layout_are_respected(start, box, attach, model):
    settings = json.loads((file := box.home / ".gemini/settings.json").read_text())
    settings["general"] |= {"preferredEditor": "vim", "vimMode": True}
    settings["ui"] = {"useBackgroundColor": False, "hideFooter": True}
    file.write_text(f"// mine\n{json.dumps(settings)}")
    bindings = [
        {"command": "-input.submit", "key": "enter"},
        {"command": "input.newline", "key": "enter"},
        {"command": "input.submit", "key": "ctrl+q"},
    ]
    (box.home / ".gemini/keybindings.json").write_text(json.dumps(bindings))
    session = start()
    person = attach(session)
    session.ask("one\tline\nand another", timeout=30)
    person.type("\x1b")
    person.sees("for INSERT mode")
    person.type("\x1b[O")  # Their window loses the focus, and Gemini its caret.
    session.ask("in normal mode", timeout=30)
    assert model.prompts == ["one\tline\nand another", "in normal mode"]
    person.type("\x1b[Ii")
    person.sees("for NORMAL mode")
    enter(person, session, "/clear ", "\x11")
    until(lambda: "in normal mode" not in person.screen.text)
    assert session.ask("[[say followed]]", timeout=30).text == "followed"
    person.type(f"\x1b[200~{(paste := 'word ' * 300 + 'end')}\x1b[201~")
    until(lambda: session.status().draft)
    assert session.stop().draft == paste


@gemini
def test_each_dialog_of_a_batch_names_its_own_call(start, box):
    session = start()
    write = {"file_path": "run.sh", "content": "touch built && touch more\n"}
    message = session.send(
        f"[[tool write_file {json.dumps(write)}]] [[and]] [[bash touch built && touch more]] "
        "[[and]] [[bash touch built]]"
    )
    seen = []
    for choice in ("once", "once", "reject"):
        dialog = dialog_of(session, "permission")
        seen.append(dialog.input.get("command") or dialog.input["file_path"])
        session.answer(choice, dialog=dialog.id)
    assert seen == ["run.sh", "touch built && touch more", "touch built"]
    assert message.wait(30).text == "Finished."
    assert "ompress" in session.compact()


@gemini
def test_a_command_that_the_person_has_focused_gets_no_message(start, box, attach, model):
    session = start(permissions="allow")
    person = attach(session)
    first = session.send("[[bash head -1 > got]] [[say over]]")
    until((box.project / "got").exists)
    person.type("\t")
    person.sees("to unfocus")
    second = session.send("long " * 1000)
    throughout(lambda: second.refresh().state == "held" and not first.refresh().receipt.outcome, 6)
    person.type("\r")
    assert (first.wait(30).text, second.wait(30).text) == ("over", "Noted.")
    assert (box.project / "got").read_text() == "\n"


@gemini
def test_gemini_gets_no_prompt_where_it_would_not_keep_to_plan_mode(start, box):
    (box.home / ".gemini/trustedFolders.json").write_text(
        json.dumps({str(box.project): "DO_NOT_TRUST"})
    )
    with pytest.raises(termdrive.SessionExited, match="will not plan here"):
        start(mode="plan", permissions="allow")


@copilot
def test_a_steer_outlives_a_persons_rejection(start, attach, model):
    session = start()
    person = attach(session)
    session.send("[[hold]] [[bash touch ran]]")
    model.wait_for("hold")
    steer = session.send("[[say steered]]", when="steer")
    model.release()
    dialog_of(session, "permission")
    person.type("\x1b")
    until(lambda: not session.status().dialog)
    assert steer.wait(30).text == "steered"
    assert said(session).count(steer.receipt.text) == 1


@copilot
def test_copilot_takes_any_text_exactly_and_runs_commands(start, model):
    session = start()
    for text in ("/help", "exit", "@notes.txt x", "a\r\nb\x1b[0m", "ends in \\"):
        assert session.send(text).wait(30).text == "Noted."
        assert model.prompts[-1] == text
    assert "Session" in session.command("session")
    with pytest.raises(termdrive.TermdriveError, match="termdrive set"):
        session.command("allow-all")
    session.send("[[hold]]")
    model.wait_for("hold")
    steers = [session.send(text, when="steer") for text in ("one", "two")]
    model.release()
    assert [steer.wait(30).text for steer in steers] == ["Noted."] * 2


@copilot
def test_a_mode_outranks_copilots_own_allow_all(start, box):
    box.env["COPILOT_ALLOW_ALL"] = "true"
    lax = start()
    assert lax.status().mode == "allowAllTools"
    lax.set(mode="default")
    for session in (lax, start(mode="default")):
        session.send("[[bash touch ran]]")
        assert dialog_of(session, "permission").tool == "Bash"
    assert not (box.project / "ran").exists()


@both
def test_one_answer_approves_one_of_two_calls_that_look_the_same(start, box):
    session = start()
    session.send("[[bash echo x >> log]] [[and]] [[bash echo x >> log]] [[bash echo x >> log]]")
    for _ in range(2):
        answer(session, "once", kind="permission")
    dialog_of(session, "permission")
    until(lambda: (box.project / "log").exists() and (box.project / "log").read_text() == "x\nx\n")
    throughout(lambda: (box.project / "log").read_text() == "x\nx\n", 1.5)


@copilot
def test_messages_go_to_whichever_open_conversation_is_in_front(start, attach, model):
    session = start()
    person = attach(session)
    session.ask("first", timeout=30)
    first = session.status().conversation
    for n, (away, back) in enumerate([("/new", f"/resume {first}"), ("/fork", "/quit")]):
        enter(person, session, f"{away} ")
        until(lambda: session.status().conversation != first)
        session.ask("elsewhere", timeout=30)
        enter(person, session, f"{back} ")
        session.ask(f"back {n}", timeout=30)
        assert session.status().conversation == first
    assert model.requests[-1].prompts == ["first", "back 0", "back 1"]


@copilot
@pytest.mark.posix
def test_a_message_outlives_the_extension_of_a_conversation_that_is_closing(start, attach, model):
    session = start()
    person = attach(session)
    session.ask("first", timeout=30)
    first, program = session.status().conversation, psutil.Process(session.status().pid)

    def extensions():
        everyone = psutil.process_iter(["cmdline"])
        named = {p for p in everyone if "extension" in " ".join(p.info["cmdline"] or ())}
        return named & set(program.children(recursive=True))

    before = extensions()
    enter(person, session, "/fork ")
    until(lambda: session.status().conversation != first)
    session.ask("elsewhere", timeout=30)
    (extension,) = extensions() - before
    extension.suspend()
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(session.send, "second")
        until(lambda: [event.get("state") for event in session.events()].count("writing") == 3)
        extension.kill()
    message = sending.result()
    until(lambda: session.status().state == "starting")
    enter(person, session, "/quit ")
    message.wait(30)
    assert model.requests[-1].prompts == ["first", "second"]


@both
def test_a_long_dialog_keeps_its_id_and_tool_through_resizes(start, box, attach):
    session = start()
    person = attach(session, size=(60, 16))
    content = "\n".join(f"{n}. Yes line {n} {'x' * 70}" for n in range(1, 80))
    file = str(box.project / "big.txt")
    name, input = {
        "gemini": ("write_file", {"file_path": file, "content": content}),
        "copilot": ("create", {"path": file, "file_text": content}),
    }[start.kind]
    message = session.send(f"[[tool {name} {json.dumps(input)}]]")
    dialog = dialog_of(session, "permission")
    assert (dialog.tool, content in dialog.body, "xxx" in dialog.title) == ("Write", True, False)
    for size in ((40, 10), (120, 40), (80, 24)):
        person.resize(size)
        throughout(lambda: session.status().dialog.id == dialog.id, 0.7)
    session.answer("once", dialog=dialog.id)
    message.wait(30)
    assert (box.project / "big.txt").read_text() == content


@both
def test_an_answer_never_replaces_a_persons_half_typed_one(start, attach):
    session = start()
    person = attach(session)
    session.send("[[ask Which?|Red|Blue]]")
    dialog = dialog_of(session, "question")
    person.sees("Blue")
    for keys in ("\x1b[B", "\x1b[B", "my half"):
        time.sleep(0.3)
        person.type(keys)
    person.sees("my half")
    with pytest.raises(termdrive.TermdriveError, match="a person"):
        session.answer(text="robot", dialog=dialog.id)
    assert "my half" in session.screen()


@both
def test_a_plan_is_shown_whole_and_approved_only_by_an_answer(start, box):
    session = start(mode="plan", permissions="allow")
    plan = "\n".join(f"- step {n}" for n in range(90))
    steps = f"[[tool exit_plan_mode {json.dumps({'summary': plan})}]]"
    if start.kind == "gemini":
        chats = next(box.home.glob(".gemini/tmp/*/chats"))
        (plans := chats.parent / session.status().conversation / "plans").mkdir(
            parents=True, exist_ok=True
        )
        (plans / "p.md").write_text(plan)
        steps = '[[tool exit_plan_mode {"plan_filename": "p.md"}]]'
    message = session.send(steps)
    until(lambda: plan in dialog_of(session, "plan").body)
    answer(session, "2")
    message.wait(30)
    until(lambda: session.status().mode == "default")


@gemini
def test_a_draft_that_only_begins_like_a_command_does_not_become_one(start, box, model):
    session = start()
    with box.attach(session) as person:
        person.type("\x1b[200~!touch ran\x1b[201~")
        until(lambda: session.status().draft == "!touch ran")
    session.stop()
    session.resume(box.env)
    with box.attach(session) as person:
        person.sees("!touch ran")
        person.type("\r")
        model.wait_for("!touch ran")
    assert not (box.project / "ran").exists()

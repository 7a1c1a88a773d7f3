"""`termdrive ui`, through a real terminal and on the real Claude."""

import asyncio
import os
import signal

import pytest
from textual import events

import termdrive
from support.git import commit
from termdrive import State
from termdrive.dashboard.answering import READING_SECONDS, Answering
from termdrive.dashboard.app import Dashboard
from termdrive.testing.person import TERMDRIVE
from termdrive.testing.waiting import dialog_of, throughout, until

pytestmark = pytest.mark.posix


@pytest.fixture
def ui(terminal):
    def open_it(size=(80, 24)):
        person = terminal(*TERMDRIVE, "ui", size=size)
        person.sees("Sessions: ")
        return person

    return open_it


def reads(person, text, kind="permission"):
    """Until the dialog takes a key."""
    person.sees(text)
    person.sees(f"{kind} · ready")


def goes_back(person):
    person.sees("esc Back")  # A sheet draws its keys last. Until then, those below show.
    person.type("\x1b")
    person.sees("q Quit")


def click(person, text):
    person.sees(text)
    *_, (y, row) = ((y, row) for y, row in enumerate(person.screen.rows) if text in row.text)
    place = f"{row.text.index(text) + len(text) // 2};{y + 1}"
    person.type(f"\x1b[<0;{place}M\x1b[<0;{place}m")


def test_a_dialog_comes_first_is_seen_whole_and_takes_no_early_key(box, ui):
    box.start(name="quiet", host="pty")
    person = ui()
    asking = box.start(name="asking", host="pty")
    long = "; ".join(f"echo word{n}" for n in range(200))
    asking.send(f"[[bash {long}; touch a]] [[bash touch b]] [[askmany Which?|Lint|Types]]")
    person.sees("? asking")
    assert person.screen.text.index("asking claude") < person.screen.text.index("▌✓ quiet")
    first = dialog_of(asking)
    person.type("k\r\r1\r1")
    reads(person, "more lines")
    assert asking.status().dialog == first
    person.type("\x1b[6~" * 5)
    person.sees("touch a")
    while (dialog := asking.status().dialog) in (first, None):
        person.type("1", pause=0.05)
    person.type("1" * 20, pause=0.05)  # The key is still held down.
    reads(person, "touch b")
    assert asking.status().dialog.id == dialog.id
    assert [file.name for file in box.project.iterdir()] == ["a"]
    click(person, "│ 1. Yes  ")
    reads(person, "[ ] Types", "question")
    person.type("2")
    person.sees("[x] Types")
    click(person, "Submit")
    until(lambda: asking.status().state is State.IDLE)
    assert '"Types"' in asking.transcript()[-2].output
    person.sees("q Quit")
    person.type("q")
    assert person.leaves() == 0


def test_messages_are_sent_steered_edited_and_cancelled(claude, ui, model):
    person = ui()
    person.sees("api claude")
    person.type("s[[hold]] quit\nand go on\r")
    model.wait_for("[[hold]] quit\nand go on")
    for text in ("unwanted", "frist"):
        person.sees("q Quit")
        person.type(f"s{text}")
        person.sees(text)
        goes_back(person)
        person.type("s")
        person.sees(text)
        person.type("\r")
    person.sees("2 pending")
    person.sees("q Quit")
    person.type("h")
    person.sees("Cancel it")
    person.type("c")
    until(lambda: "unwanted" not in person.screen.text)
    person.type("\x1b[B")
    person.sees("e Edit")
    person.type("e")
    person.sees("Edit the held")
    person.type("\x7f" * 4 + "irst\r")
    until(lambda: [message.text for message in claude.status().pending] == ["first"])
    person.sees("Cancel it")
    goes_back(person)
    person.type("i")
    claude.wait(30)
    claude.send("[[hold]] again")
    model.wait_for("again")
    person.type("sa steer\x14")
    until(lambda: [(m.when, m.state) for m in claude.status().pending] == [("steer", "queued")])
    assert model.prompts[-2:] == ["first", "[[hold]] again"]


def test_sessions_are_started_attached_forked_filtered_stopped_and_resumed(box, ui, model):
    commit(box.project)
    person = ui((140, 36))
    person.sees("No session")
    person.type("napi")
    person.sees("New session")
    person.type("\t\t\t\t+")
    person.sees("Worktree  +")
    person.type("\r")
    person.sees("termdrive/api")
    person.sees("q Quit")
    api = termdrive.connect("api")
    api.ask("[[bash echo new > a.txt]]", timeout=30, on_dialog=lambda dialog: "once")
    person.sees("Finished.")
    assert any(cell.style.fg for row in person.screen.rows[5:-2] for cell in row.cells[50:])
    click(person, "3 Diff")
    person.sees("+new")
    person.type("\r")
    person.sees("detaches")
    person.drafts(api, "half a thought")
    person.type("\x1c")
    person.sees("Sessions: 1")
    person.type("1")
    person.sees("half a thought")
    person.type("fchild\r")
    person.sees("▌✓ child")
    person.sees("q Quit")
    click(person, "api claude")
    person.sees("▌✓ api")
    person.type("/child")
    person.sees("1 of 2")
    until(lambda: "x Stop" not in person.screen.text)
    person.type("\r")
    child = termdrive.connect("child")
    person.sees("x Stop")
    person.type("x")
    person.sees("Stop child?")
    person.type("y")
    person.sees("r Resume")
    assert (child.status().state, api.status().state) == (State.EXITED, State.IDLE)
    person.type("r")
    person.sees("▌✓ child")


def test_an_agents_text_stays_text_and_no_color_means_none(box, claude, ui, terminal, model):
    model.on("tell", "[[say [b]old[/b] [@click=app.quit]x[/] \x1b]2;owned\x07 [/nope] ]]")
    claude.ask("tell", timeout=30)
    coloured = terminal(*TERMDRIVE, "ls")
    coloured.leaves()
    assert coloured.screen.rows[1][coloured.screen.rows[1].text.index("idle")].style.fg == 2
    box.env["NO_COLOR"] = "1"
    person, listing = ui((160, 24)), terminal(*TERMDRIVE, "ls", "--watch")
    person.type("2")
    person.sees("● [b]old[/b] [@click=app.quit]x[/] \\x1b]2;owned\\x07 [/nope]")
    listing.sees("[b]old")
    for one in (person, listing):
        assert one.title != "owned"
        assert {cell.style[:2] for row in one.screen.rows for cell in row.cells} == {(None, None)}


def test_words_outlive_a_sheet_and_a_second_try_doubles_nothing(claude, ui, model):
    person = ui((120, 30))
    claude.send("[[bash touch a]]")
    person.sees("Answer")
    person.type("\r")
    reads(person, "say why")
    person.type("\t\x1b[200~not that\rbut this\x1b[201~")
    person.sees("but this")
    goes_back(person)
    claude.answer("once", dialog="any")
    claude.wait(30)
    person.sees("Attach")
    os.kill(runner := claude.status().runner_pid, signal.SIGSTOP)
    for _ in range(2):
        person.type("s")
        person.sees("but this")
        person.type("\r")
        person.sees("Working")
        goes_back(person)
    os.kill(runner, signal.SIGCONT)
    model.wait_for("but this")
    claude.ask("last", timeout=30)
    assert model.prompts[1:] == ["not that\nbut this", "last"]


def test_keys_that_arrive_together_do_what_they_would_one_by_one(box, claude, ui, model):
    person = ui((120, 30))
    person.sees("Attach")
    person.type("/api\rsone\rstow\x7f\x7fwo\rs\x1b[200~three\rlines\x1b[201~\nlong\r")
    model.wait_for("long")
    assert model.prompts == ["one", "two", "three\nlines\nlong"]
    person.type("nother\t\t\t\t\tas typed\rstray")
    model.wait_for("as typed")
    assert model.prompts[3:] == ["as typed"]
    assert termdrive.connect("other").transcript()[0].text == "as typed"


def test_keys_typed_behind_a_send_that_fails_join_no_message(claude, ui, model):
    person = ui((120, 30))
    person.sees("Attach")
    person.type("s \rsnext\r")
    person.sees("empty")
    person.type("\x7fmended\r")
    model.wait_for("mended")
    assert model.prompts == ["mended"]


def test_an_early_key_answers_nothing_however_late_it_is_handled(box, claude):
    """In this process, since a terminal cannot make a key wait in the dashboard's own queue."""
    claude.send("[[bash touch ran]]")
    dialog = dialog_of(claude)

    async def play():
        async with (app := Dashboard()).run_test() as pilot:
            await asyncio.to_thread(until, lambda: app.screen.check_action("answer", ()))
            early = events.Key("1", "1")
            await pilot.press("enter")
            await asyncio.to_thread(until, lambda: isinstance(app.screen, Answering))
            await asyncio.sleep(READING_SECONDS + 0.2)
            app.post_message(early)
            await asyncio.to_thread(throughout, lambda: claude.status().dialog == dialog, 1)
            while claude.status().dialog == dialog:
                await pilot.press("1")
                await asyncio.sleep(2 * READING_SECONDS)

    asyncio.run(play())
    until((box.project / "ran").exists)

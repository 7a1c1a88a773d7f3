"""Forks and rollbacks, each judged by what the model then receives."""

import pytest

import termdrive
from support import tools
from termdrive.testing.person import TERMDRIVE
from termdrive.testing.waiting import said, until

pytestmark = pytest.mark.full_for("acp-v1", "opencode-v1")


def talk(session):
    for word in ("apple", "banana"):
        session.ask(f"asked {word} [[say told]]", timeout=60)
    return [entry.id for entry in session.transcript()]


def heard(session, model):
    session.ask("[[say next]]", timeout=60)
    text = model.requests[-1].text
    return [text.count(f"asked {word}") for word in ("apple", "banana")]


@pytest.mark.timeout(300)
@pytest.mark.parametrize("strategy", ["native", "replay"])
def test_a_child_has_all_before_the_cut_once_and_nothing_after(start, model, box, strategy):
    parent = start(name="api", title="Fruit")
    ids = talk(parent)
    before = parent.transcript()
    if strategy == "native" and start.kind in ("gemini", "copilot"):
        with pytest.raises(termdrive.Unsupported, match="nothing was created"):
            parent.fork(strategy=strategy, env=box.env)
        return
    with parent.fork(strategy=strategy, env=box.env) as tip:
        status = tip.status()
        assert (status.title, status.parent, status.strategy) == ("Fruit (fork 1)", "api", strategy)
        assert heard(tip, model) == heard(tip, model) == [1, 1]
        own = [(entry.role, entry.text) for entry in tip.transcript() if not entry.inherited]
        turn = [("user", "[[say next]]"), ("assistant", "next")]
        assert own == [("notice", f"Forked from api ({strategy})."), *turn, *turn]
    if strategy == "native" and "acp" in start.kind:
        with pytest.raises(termdrive.Unsupported, match="nothing was created"):
            parent.fork(ids[2], strategy, env=box.env)
    else:
        with parent.fork(ids[2], strategy, env=box.env) as child:
            assert child.status().draft == "asked banana [[say told]]"
            assert [entry.id for entry in child.transcript() if entry.inherited] == ids[:2]
            child.clear(child.status().draft)
            assert heard(child, model) == [1, 0]
    assert parent.transcript() == before
    assert heard(parent, model) == [1, 1]
    assert "earlier_conversation" not in model.requests[-1].text


def test_forks_of_forks_outlive_their_ancestors_and_page(claude, model, box, cli):
    ids = talk(claude)
    child = claude.fork(ids[1], name="child", env=box.env)
    assert child.status().draft is None
    child.ask("in the child", timeout=30)
    grandchild = cli("fork", "child", "--name", "grandchild", "--json").json
    assert (grandchild["title"], grandchild["strategy"]) == ("api (fork 2)", "native")
    whole = termdrive.connect("grandchild").transcript()
    claude.remove(force=True)
    child.remove(force=True)
    session = termdrive.connect("grandchild")
    assert session.transcript() == whole
    assert [entry.role for entry in whole if entry.inherited].count("user") == 2
    assert session.transcript(limit=2, before=whole[3].id) == whole[1:3]
    assert "Forked from child" in cli("transcript", "grandchild").stdout
    assert heard(session, model) == [1, 0]
    assert heard(session.fork(ids[1], "native", env=box.env), model) == [1, 0]


def test_a_fork_at_a_tool_keeps_its_result_and_not_the_reply(claude, model, box):
    claude.ask("[[bash echo from-the-tool]] [[say the reply]]", timeout=30)
    tool = next(entry for entry in claude.transcript() if entry.role == "tool")
    claude.fork(tool.id, "native", env=box.env).ask("next", timeout=30)
    assert '"content": "from-the-tool"' in model.requests[-1].text
    assert '"text": "the reply"' not in model.requests[-1].text


@pytest.mark.parametrize("start", ["claude", "opencode-v1", "opencode-v2"], indirect=True)
def test_a_fork_at_a_reply_leaves_out_the_compaction_that_followed(start, model, box):
    parent = start()
    ids = talk(parent)
    parent.compact()
    parent.fork(ids[3], "native", env=box.env).ask("next", timeout=60)
    assert [prompt[:12] for prompt in model.requests[-1].prompts] == [
        "asked apple ",
        "asked banana",
        "next",
    ]


@pytest.mark.parametrize("start", ["claude", "claude-sdk"], indirect=True)
def test_a_replay_does_not_bring_back_what_was_cleared(start, model, box):
    parent = start()
    parent.ask("asked apple", timeout=30)
    parent.command("clear")
    parent.ask("asked banana", timeout=30)
    assert heard(parent.fork(strategy="replay", env=box.env), model) == [0, 1]


def test_a_long_seed_arrives_whole_with_a_prompt_that_the_person_types(claude, model, box, attach):
    rows = [f"fact-{n:05} " + "x" * 80 for n in range(200)]
    claude.ask("\n".join(rows), timeout=30)
    child = claude.fork(strategy="replay", env=box.env)
    person = attach(child)
    assert "fact-" not in child.screen()
    person.drafts(child, "by hand")
    person.type("\r")
    text = model.wait_for("by hand").text
    assert [text.count(row) for row in rows] == [1] * 200


def test_a_replay_keeps_to_its_budget_and_can_go_into_another_agent(claude, model, box):
    box.env["TERMDRIVE_CODEX_PATH"] = tools.codex()
    (box.state / "config.toml").write_text("replay_budget = 60\n")
    talk(claude)
    assert claude.fork_strategies(agent="codex") == ["replay"]
    child = claude.fork(agent="codex", host="none", env=box.env)
    assert (child.status().agent, child.status().strategy) == ("codex", "replay")
    assert heard(child, model) == [0, 1]


@pytest.mark.parametrize("script", ["[[say Goal: fruit]]", "[[fatal 400]]"])
def test_a_summary_is_written_in_a_side_run_or_left_out_with_a_notice(claude, model, box, script):
    talk(claude)
    model.on("Summarise the conversation", script)
    child = claude.fork(summary=True, env=box.env)
    assert heard(child, model) == [1, 1]
    written = "Goal: fruit" in model.requests[-1].text
    assert written == ("say" in script) != any("No summary" in n for n in said(child, "notice"))
    assert len(termdrive.ls()) == 2


def test_a_bad_id_or_a_failure_leaves_no_child(claude, box, cli):
    talk(claude)
    assert "no message" in cli("fork", "api", "--at", "nosuch", code=1).stderr
    claude.stop()
    for path in box.home.glob(".claude/projects/*/*.jsonl"):
        path.unlink()
    assert "nothing was created" in cli("fork", "api", "--strategy", "native", code=1).stderr
    assert [status.name for status in termdrive.ls()] == ["api"]
    assert cli("fork", "api", "--json").json["strategy"] == "replay"


def test_a_terminal_user_is_asked_for_the_strategy(claude, terminal):
    talk(claude)
    person = terminal(*TERMDRIVE, "fork", "api", "--name", "child")
    person.sees("Strategy")
    person.type("replay\r")
    assert person.leaves() == 0
    assert termdrive.connect("child").status().strategy == "replay"


@pytest.mark.parametrize("start", ["claude", "claude-sdk", "codex"], indirect=True)
def test_rollback_drops_a_turn_and_makes_it_the_draft_or_suggests_fork(start, model, box, cli):
    session = start(host="none" if "sdk" in start.kind else "pty")
    ids = talk(session)
    if "rollback" not in session.status().capabilities:
        with pytest.raises(termdrive.Unsupported, match="fork"):
            session.rollback(ids[2])
        return
    assert session.rollback(ids[2]).draft == "asked banana [[say told]]"
    assert [entry.historical for entry in session.transcript()[:4]] == [False, False, True, True]
    session.stop()
    assert session.resume(box.env).draft == "asked banana [[say told]]"
    assert heard(session, model) == heard(session.fork(env=box.env), model) == [1, 0]
    session.rollback(ids[0])
    assert heard(session, model) == [0, 0]
    if "sdk" in start.kind:
        assert "asked apple" in cli("clear", session.name, "--yes").stdout


@pytest.mark.parametrize("start", ["claude-sdk"], indirect=True)
def test_only_the_sdk_has_a_thinking_budget_more_options_and_file_rewind(start, model, box):
    extra = {"system_prompt": "Speak like a pirate."}
    session = start(
        model="claude-haiku-4-5", thinking_budget=2048, sdk_options=extra, mode="acceptEdits"
    )
    message = session.send(f"[[write {box.project / 'new.txt'}]]")
    message.wait(30)
    assert model.requests[0].body["thinking"]["budget_tokens"] == 2048
    assert "pirate" in str(model.requests[0].body["system"])
    assert (box.project / "new.txt").exists()
    session.rollback(message.id, files=True)
    until(lambda: not (box.project / "new.txt").exists())
    with pytest.raises(termdrive.Unsupported, match="--runtime sdk"):
        box.start(thinking_budget=2048)

from pathlib import Path

import pytest

import termdrive
from support.git import commit, git
from termdrive.testing.person import TERMDRIVE
from termdrive.testing.waiting import until


@pytest.mark.full_for("claude-sdk", "opencode-v1", "acp-v1", "acp-v2", "gemini", "copilot")
def test_each_agent_works_in_its_own_worktree_and_is_counted_once(start, box, model):
    def work(session, name):
        script = f"[[bash echo {name} > {name}.txt]] [[say {name} is done]]"
        return session.ask(script, timeout=60, on_dialog=lambda dialog: "once")

    def answered(since):
        return [request for request in model.requests[since:] if request.answered_at]

    commit(box.project)
    parent = start(name="api", worktree=True)
    assert work(parent, "first").usage.output_tokens == 60
    parent.stop()
    parent.resume(box.env)
    work(parent, "second")
    status, spent = parent.status(), len(answered(0))
    assert (status.branch, status.cwd) == ("termdrive/api", status.worktree)
    assert (status.usage.input_tokens, status.usage.output_tokens) == (50 * spent, 30 * spent)
    assert status.last_line == "second is done"

    mark, child = len(model.requests), parent.fork(worktree="try/again", env=box.env)
    assert child.status().usage.tokens == 0
    assert work(child, "third").text == "third is done"
    assert "first is done" in model.requests[-1].text
    assert child.status().usage.output_tokens == 30 * len(answered(mark))
    assert [change["file"] for change in parent.diff()] == ["first.txt", "second.txt"]
    assert [change["file"] for change in child.diff()] == ["third.txt"]
    assert (Path(child.status().cwd) / "first.txt").read_text() == "first\n"
    assert git(box.project, "status", "--porcelain") == ""
    assert parent.stop().usage.tokens == status.usage.tokens
    assert parent.reply().text == "second is done"


def test_the_commands_make_name_keep_and_remove_worktrees(box, cli):
    assert "no git repository" in cli("start", "claude", "--worktree", code=1).stderr
    commit(box.project, **{"src/a.py": "a\n"})
    assert "is taken" in cli("start", "claude", "--worktree", "main", code=1).stderr
    cli("start", "claude", "--worktree", "--", "--no-such-flag", code=1)
    assert (termdrive.ls(), git(box.project, "branch")) == ([], "* main")

    below = cli("start", "--worktree", "claude", "--cwd", "src", "--name", "a", "--json").json
    assert below["cwd"] == str(box.project / ".termdrive/worktrees/a/src")
    sharer = cli("fork", "a", "--json").json["name"]
    assert f"{sharer!r} works in it" in cli("rm", "a", "--force").stdout
    assert not termdrive.connect(sharer).stop().finished  # Or its worktree would be forgotten.
    assert cli("rm", sharer, "--force", "--json").json["kept"] is None

    run = ["run", "claude", "--permissions", "allow", "--worktree"]
    assert cli(*run, "[[say nothing changed]]").stdout == "nothing changed\n"
    assert git(box.project, "branch") == "* main"
    assert not (box.project / ".termdrive").exists()
    done = cli(*run, "fix", "[[bash touch made]]", "--json")
    assert (Path(done.json["worktree"]) / "made").exists()
    assert f"{done.json['worktree']} is kept" in done.stderr


@pytest.mark.parametrize("start", ["codex"], indirect=True)
def test_the_alias_takes_a_worktree_and_a_prompt(start, box, terminal, model):
    commit(box.project)
    terminal(*TERMDRIVE, "codex", "--name", "api", "--worktree", "say hello")
    model.wait_for("say hello")
    assert until(lambda: termdrive.connect("api").status().branch) == "termdrive/api"

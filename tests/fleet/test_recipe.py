"""The recipes of docs/fleets.md, as they stand there."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import termdrive
from support import tools
from support.git import commit, git
from termdrive import config

PAGE = (Path(__file__).parents[2] / "docs/fleets.md").read_text("utf-8")

pytestmark = pytest.mark.posix


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.S | re.M)


def test_three_agents_work_in_three_worktrees(box, model):
    (recipe,) = blocks("python")
    assert len(recipe.splitlines()) < 25
    box.env["TERMDRIVE_CODEX_PATH"] = tools.codex()
    box.env["TERMDRIVE_OPENCODE_PATH"] = tools.opencode(tools.OPENCODE_V2)
    model.on("Review this", "[[say It looks right.]]")
    model.on("--verbose flag", "[[bash echo verbose > flag.py]] [[say The flag is there.]]")
    model.on("the parser", "[[bash touch test_parser.py]] [[say It is tested.]]")
    model.on("the docs", "[[say They need no change.]]")
    commit(box.project)
    argv, answers = [sys.executable, "-c", recipe], "once\n" * 2
    done = subprocess.run(
        argv, env=box.env, cwd=box.project, input=answers, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    for words in ("flag is there", "It is tested", "need no change", "looks right", "Nothing was"):
        assert words in done.stdout
    assert "+verbose" in model.wait_for("Review this").text
    assert re.findall(r"(\d+) tokens", done.stdout) == ["160", "240", "80"]
    assert (done.stdout.count(" asks: "), done.stdout.count(" is kept")) == (2, 2)
    assert (termdrive.ls(), len(git(box.project, "worktree", "list").splitlines())) == ([], 3)


@pytest.mark.installs
def test_the_notify_recipes_pass_an_agents_text_as_text(tmp_path):
    for program in ("notify-send", "curl"):
        (tmp_path / program).write_text('#!/bin/sh\nprintf "%s\\n" "$@"; cat\n')
        (tmp_path / program).chmod(0o700)
    event = json.dumps({"name": "api", "type": "finished", "text": '"$(echo ran)" `echo ran`'})
    env, told = {"PATH": f"{tmp_path}:/usr/bin:/bin:/usr/local/bin"}, []
    for block in blocks("toml"):
        (tmp_path / "config.toml").write_text(block)
        argv = config.load(tmp_path / "config.toml").notify
        told += subprocess.check_output(argv, env=env, input=event, text=True).splitlines()[-1:]
    assert told == ['api: finished: "$(echo ran)" `echo ran`', "api: finished"]

"""Diffs and worktrees, on the real git and with no agent."""

import time
from pathlib import Path

import pytest

from support.git import commit, git
from termdrive import TermdriveError
from termdrive.git import worktrees
from termdrive.git.changes import changes, note_baseline

pytestmark = pytest.mark.posix


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "my: prøject"
    folder.mkdir()
    commit(folder, **{"a.txt": "one\n", "b.txt": "two\n", ".gitignore": "*.log\n__pycache__\n"})
    return folder


@pytest.fixture
def begin(tmp_path):
    def begin(folder):
        began = time.time()
        note_baseline(str(folder), tmp_path / "session")
        time.sleep(0.02)  # A file's time is coarser than the clock's.
        return lambda: {c["file"]: c for c in changes(str(folder), tmp_path / "session", began)}

    return begin


def test_a_diff_has_what_changed_since_the_start_whether_committed_or_not(project, begin):
    (project / "a.txt").write_text("one\nthe person's\n")
    (project / "notes").write_text("theirs\n")
    (project / "scrap").write_text("theirs\n")
    (project / "big.bin").write_bytes(b"x" * 2_000_000)
    objects = git(project, "count-objects")
    diff = begin(project)
    assert (diff(), git(project, "count-objects")) == ({}, objects)
    (project / "a.txt").write_text("one\nthe person's\nthe agent's\n")
    (project / "b.txt").unlink()
    git(project, "commit", "-qam", "both")
    (project / "scrap").unlink()
    for name in ("né w\n:*.txt", "-rf", "debug.log"):
        (project / name).write_bytes(b"diff --git a/x b/x\r\n\xff\n")
    (project / "big2.bin").write_bytes(b"x" * 2_000_000)
    status = git(project, "status", "--porcelain")
    found = diff()
    assert {file: (c["status"], c["additions"], c["deletions"]) for file, c in found.items()} == {
        "a.txt": ("modified", 1, 0),
        "b.txt": ("deleted", 0, 1),
        "scrap": ("deleted", 0, 1),
        "né w\n:*.txt": ("added", 2, 0),
        "-rf": ("added", 2, 0),
        "big2.bin": ("added", 0, 0),
    }
    assert "+the agent's\n" in found["a.txt"]["patch"]
    assert git(project, "status", "--porcelain") == status


def test_a_diff_works_before_the_first_commit_and_through_a_change_of_type(tmp_path, begin):
    (folder := tmp_path / "new").mkdir()
    git(folder, "init", "-q")
    (folder / "a").write_text("a\n")
    diff = begin(folder)
    (folder / "a").unlink()
    (folder / "a").symlink_to("z")
    (folder / "z").write_text("z\n")
    assert [(file, "+z" in change["patch"]) for file, change in diff().items()] == [
        ("a", True),
        ("z", True),
    ]


def test_looking_runs_no_program_of_the_repositorys(project, begin):
    run = f"touch '{project.parent}/ran'; cat"
    (project / ".gitattributes").write_text("* filter=x diff=x\n")
    for key in ("core.fsmonitor", "filter.x.clean", "diff.x.textconv", "diff.external"):
        git(project, "config", key, run)
    (project / "a.txt").write_text("two\n")
    diff = begin(project)
    (project / "b.txt").write_text("one\n")
    assert list(diff()) == ["b.txt"]
    assert not (project.parent / "ran").exists()


def edit(folder):
    (folder / "a.txt").write_text("changed\n")


def hide_an_edit(folder):
    git(folder, "update-index", "--assume-unchanged", "a.txt")
    edit(folder)


def commit_on_no_branch(folder):
    git(folder, "checkout", "-q", "--detach")
    commit(folder)


@pytest.mark.parametrize(
    ("work", "why"),
    [
        (edit, "not committed"),
        (lambda folder: (folder / "new").touch(), "not committed"),
        (lambda folder: (folder / "results.log").touch(), "such as results.log"),
        (hide_an_edit, "not to look at a.txt"),
        (commit_on_no_branch, "on no branch"),
        (lambda folder: git(folder, "worktree", "lock", "."), "locked"),
    ],
)
def test_a_worktree_with_anything_to_lose_is_kept(project, work, why):
    git(project, "config", "status.showUntrackedFiles", "no")
    made, folder = worktrees.make(str(project), None, "api", carry=False)
    work(Path(folder))
    told = worktrees.remove(made)
    assert why in told
    assert folder in told
    assert Path(folder, "a.txt").exists()


def test_a_clean_worktree_goes_and_its_branch_stays_only_for_its_own_commits(project):
    made = [worktrees.make(str(project), None, "a.lock", carry=False)[0] for _ in range(3)]
    assert [one.branch[10:] for one in made] == ["a-lock", "a-lock-2", "a-lock-3"]
    assert git(project, "status", "--porcelain") == ""
    (Path(made[0].path) / "__pycache__").mkdir()
    (Path(made[0].path) / "__pycache__/a.pyc").touch()
    commit(Path(made[1].path), merged="1")
    git(project, "merge", "-q", made[1].branch)
    commit(Path(made[2].path), unmerged="2")
    told = [worktrees.remove(one) for one in made]
    assert told[:2] == [None, None]
    assert "The branch termdrive/a-lock-3 is kept" in told[2]
    assert git(project, "branch", "--format=%(refname:short)").split() == ["main", made[2].branch]
    assert not (project / ".termdrive").exists()


@pytest.mark.parametrize(
    ("branch", "cause"),
    [
        ("main", "is taken"),
        ("main/below", "cannot lock"),
        ("a..b", "not a valid"),
        ("-f", "not a valid"),
        ("fails", "git worktree failed"),
    ],
)
def test_a_worktree_that_cannot_be_made_leaves_nothing(project, branch, cause):
    (hook := project / ".git/hooks/post-checkout").write_text("#!/bin/sh\nexit 1\n")
    hook.chmod(0o700)
    with pytest.raises(TermdriveError, match=cause):
        worktrees.make(str(project), branch, "api", carry=False)
    assert git(project, "branch") == "* main"
    assert len(git(project, "worktree", "list").splitlines()) == 1
    assert not (project / ".termdrive").exists()


def test_commits_that_two_worktrees_share_outlive_both(project):
    parent, folder = worktrees.make(str(project), None, "parent", carry=False)
    commit(Path(folder), work="1")
    child, _ = worktrees.make(folder, None, "child", carry=True)
    assert worktrees.remove(parent) is None
    assert "is kept" in worktrees.remove(child)
    assert git(project, "show", f"{child.branch}:work") == "1"


def test_a_diff_outlasts_a_moved_folder_a_gc_and_the_users_settings(project, begin):
    commit(project, **{"src/a": "a\n"})
    git(project, "config", "diff.autoRefreshIndex", "false")
    for name in ("a.txt", "b.txt"):
        (project / name).write_text(f"staged {name}\n")
    git(project, "add", ".")
    (project / "untouched").write_text("theirs\n")
    diff = begin(project)
    (project / "b.txt").write_text("again\n")
    git(project, "add", "b.txt")
    git(project, "gc", "-q", "--prune=now")
    (project / "src").rename(project / "lib")
    found = diff()
    assert list(found) == ["b.txt", "lib/a", "src/a"]
    assert "-staged b.txt\n+again" in found["b.txt"]["patch"]

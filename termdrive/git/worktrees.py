"""Makes a worktree for a session, and removes it only if nothing in it would be lost."""

import itertools
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from termdrive.errors import UsageError
from termdrive.git.repository import GitError, Repository
from termdrive.memory import Worktree

# Inside the repository, so that an agent that trusts that folder trusts these too.
_OURS = ".termdrive"
_PREFIX = "termdrive/"


@contextmanager
def one_at_a_time(private: Path) -> Iterator[None]:
    """git does not guard its list of worktrees against two commands at once."""
    with FileLock(private / "worktrees.lock", mode=0o600):
        yield


def make(cwd: str, branch: str | None, name: str, carry: bool) -> tuple[Worktree, str]:
    """The worktree, and the folder in it that answers to `cwd`. It begins at the HEAD of `cwd`
    and, with `carry`, has the uncommitted changes too."""
    source = Repository.around(cwd)
    if (commit := source.commit_of("HEAD")) is None:
        raise GitError(f"{source.top} has no commit for a worktree to begin at; make one first.")
    branch = _checked(source, branch) if branch else _free_branch(source, name)
    common = (source.top / source.say("rev-parse", "--git-common-dir")).resolve()
    main = common.parent if common.name == ".git" else source.top
    stem = re.sub(r"[^\w.-]+", "-", branch.removeprefix(_PREFIX)).strip(".")[:60] or name
    path = next(p for n in _numbered(stem) if not (p := main / _OURS / "worktrees" / n).exists())
    source.run("branch", "--no-track", branch, commit)
    made = Worktree(str(path), branch, str(main))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        (main / _OURS / ".gitignore").write_text("*\n")
        source.run("worktree", "add", "--quiet", path, branch)
        for changed in source.only_looking().uncommitted() if carry else ():
            _mirror(source.top / changed, path / changed)
        folder = path / source.say("-C", cwd, "rev-parse", "--show-prefix")
        folder.mkdir(parents=True, exist_ok=True)
    except BaseException:
        discard(made)
        raise
    return made, str(folder)


def _numbered(stem: str) -> Iterator[str]:
    return itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))


def _checked(repository: Repository, branch: str) -> str:
    try:
        is_a_name = repository.say("check-ref-format", "--branch", branch) == branch
    except GitError:
        is_a_name = False
    if not is_a_name:
        raise UsageError(f"{branch[:80]!r} is not a valid name for a branch; choose another.")
    if repository.commit_of(f"refs/heads/{branch}"):
        raise GitError(f"The branch {branch!r} is taken; name a new one, or leave the name out.")
    return branch


def _free_branch(repository: Repository, name: str) -> str:
    prefix = "termdrive-" if repository.commit_of("refs/heads/termdrive") else _PREFIX
    names = _numbered(prefix + name.replace(".", "-"))  # git refuses some names with dots.
    return next(name for name in names if not repository.commit_of(f"refs/heads/{name}"))


def _mirror(source: Path, target: Path) -> None:
    if target.is_dir() and not target.is_symlink():
        if source.is_dir() and not source.is_symlink():
            return
        shutil.rmtree(target)
    with suppress(FileNotFoundError, NotADirectoryError):
        target.unlink()
    if source.is_symlink() or source.is_file():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source, target, follow_symlinks=False)


def discard(worktree: Worktree) -> None:
    """For one in which no agent has worked."""
    with suppress(GitError):
        _main(worktree).run("worktree", "remove", "--force", worktree.path)
    with suppress(GitError):
        _main(worktree).run("branch", "-D", worktree.branch)
    _tidy(worktree)


def remove(worktree: Worktree) -> str | None:
    """What was kept, where and why. None if nothing is left."""
    try:
        if os.path.isdir(worktree.path) and (loss := _loss_in(Repository(Path(worktree.path)))):
            return kept(worktree, loss)
        if not os.path.isdir(worktree.repository):
            return None
        if _is_listed(worktree):
            _main(worktree).run("worktree", "remove", worktree.path)
    except GitError as error:
        return kept(worktree, str(error).rstrip("."))
    _tidy(worktree)
    try:
        if _drop_branch(worktree):
            return None
        why = "it has commits that no other branch has"
    except GitError as error:
        why = str(error).rstrip(".")
    return f"The branch {worktree.branch} is kept in {worktree.repository}: {why}."


def kept(worktree: Worktree, why: str) -> str:
    return f"The worktree {worktree.path} is kept, with the branch {worktree.branch}: {why}."


def _loss_in(repository: Repository) -> str | None:
    repository = repository.only_looking()
    how = ["--untracked-files=normal", "--ignored=matching", "--ignore-submodules=none"]
    lines = repository.listed("status", "--porcelain", "--no-renames", "-z", *how)
    if any(not line.startswith("!!") for line in lines):
        return "it has changes that are not committed"
    if ignored := [line[3:] for line in lines if not _is_a_cache(repository.top / line[3:])]:
        return f"it has files that git ignores, such as {ignored[0]}"
    for line in repository.listed("ls-files", "-v", "-z"):
        if not line.startswith("H") and (repository.top / line[2:]).exists():
            return f"git is told not to look at {line[2:]}"
    if repository.say("rev-list", "--max-count=1", "HEAD", "--not", "--glob=refs/*"):
        return "it has commits that are on no branch"
    return None


def _is_a_cache(path: Path) -> bool:
    folders = (path, path.parent)
    return any(f.name == "__pycache__" or (f / "CACHEDIR.TAG").exists() for f in folders)


def _drop_branch(worktree: Worktree) -> bool:
    main, branch = _main(worktree), worktree.branch
    if (tip := main.commit_of(f"refs/heads/{branch}")) is None:
        return True
    is_detached = main.say("branch", "--show-current") == ""
    others = [
        "--not",
        *["HEAD"] * is_detached,
        f"--exclude={branch}",
        "--branches",
        "--remotes",
        "--tags",
    ]
    if main.say("rev-list", "--max-count=1", tip, *others):
        return False
    main.run("branch", "-D", branch)
    return True


def _main(worktree: Worktree) -> Repository:
    return Repository(Path(worktree.repository))


def _is_listed(worktree: Worktree) -> bool:
    lines = _main(worktree).say("worktree", "list", "--porcelain").splitlines()
    return f"worktree {Path(worktree.path).as_posix()}" in lines or os.path.isdir(worktree.path)


def _tidy(worktree: Worktree) -> None:
    ours = Path(worktree.repository, _OURS)
    with suppress(OSError):
        (ours / "worktrees").rmdir()
        if os.listdir(ours) == [".gitignore"]:
            shutil.rmtree(ours)

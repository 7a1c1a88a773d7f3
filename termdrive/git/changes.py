"""What has changed in a working tree since a session began. The repository is never written to."""

import json
import os
import re
import shutil
import tempfile
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from termdrive.codec import decode
from termdrive.git.repository import GitError, Repository
from termdrive.values import Json

_BASELINE, _OBJECTS = "baseline.json", "objects"
"""In a session's own folder."""
_SNAPSHOT_SECONDS = 5
_LARGEST_FILE, _MOST_BYTES, _MOST_FILES = 1_000_000, 20_000_000, 1000
_STATUSES = {"A": "added", "D": "deleted"}
_PLAIN = "--no-color --no-ext-diff --no-textconv --no-renames --no-relative --submodule=short"
_FORM = "--ignore-submodules=dirty --src-prefix=a/ --dst-prefix=b/ --unified=3"


@dataclass(frozen=True)
class Baseline:
    top: str
    commit: str | None
    tree: str | None = None
    """That commit with what was uncommitted. Its objects are the session's own."""
    left_out: list[str] | None = None
    """The uncommitted files that the tree lacks. None if they are not known."""


def note_baseline(cwd: str, folder: Path) -> None:
    """Outside a repository there is none. A tree too slow to read counts as its last commit."""
    with suppress(GitError, OSError):
        repository = replace(Repository.around(cwd), timeout=_SNAPSHOT_SECONDS).only_looking()
        baseline = Baseline(str(repository.top), repository.commit_of("HEAD"))
        folder.mkdir(parents=True, exist_ok=True)
        with suppress(GitError):
            baseline = _with_snapshot(baseline, repository, folder)
        (folder / f".{_BASELINE}").write_text(json.dumps(asdict(baseline)))
        (folder / f".{_BASELINE}").replace(folder / _BASELINE)


def _with_snapshot(baseline: Baseline, repository: Repository, folder: Path) -> Baseline:
    sizes = {path: _stat(repository.top / path).st_size for path in repository.uncommitted()}
    kept, room = [], _MOST_BYTES
    for path in sorted(sizes, key=sizes.__getitem__)[:_MOST_FILES]:
        if sizes[path] <= _LARGEST_FILE and (room := room - sizes[path]) >= 0:
            kept.append(path)
    baseline = replace(baseline, left_out=sorted(sizes.keys() - kept))
    if not kept:
        return baseline
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        apart = _apart(repository, folder, scratch)
        apart.run("read-tree", baseline.commit or "--empty")
        # With no other objects in sight, git keeps its own copy of one that `git gc` may drop.
        alone = apart.with_env(GIT_ALTERNATE_OBJECT_DIRECTORIES="")
        alone.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", paths=kept)
        return replace(baseline, tree=apart.say("write-tree"))


def changes(cwd: str, folder: Path, began: float) -> list[Json]:
    repository = Repository.around(cwd).only_looking()
    baseline = _baseline(repository, folder, began)
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        with suppress(FileNotFoundError):  # With its time, by which git knows what to read again.
            shutil.copy2(repository.path_of("index"), Path(scratch, "index"))
        apart = _apart(repository, folder, scratch)
        others = apart.listed("ls-files", "--others", "--exclude-standard", "-z")
        # One that the snapshot lacks is the session's only if it has changed since.
        lacking = others if baseline.left_out is None else baseline.left_out
        old = {path for path in lacking if _changed_at(apart.top / path) <= began}
        new = [path for path in others if not (path.endswith("/") or path in old)]
        if new:
            from_input = ["--pathspec-from-file=-", "--pathspec-file-nul"]
            apart.run("add", "--intent-to-add", "--sparse", *from_input, paths=new)
        return _diff(apart, baseline.tree or baseline.commit or apart.say("mktree"))


def _baseline(repository: Repository, folder: Path, began: float) -> Baseline:
    top = str(repository.top)
    with suppress(FileNotFoundError):
        baseline = decode(Baseline, json.loads((folder / _BASELINE).read_bytes()))
        # The agent may have gone into a worktree of its own, which began from the commit.
        return baseline if baseline.top == top else Baseline(top, baseline.commit)
    before = f"--before=@{began:.0f}"
    commit = repository.say("rev-list", "--ignore-missing", "--max-count=1", before, "HEAD", "--")
    return Baseline(top, commit or None)


def _diff(repository: Repository, base: str) -> list[Json]:
    settings = ["-c", f"core.bigFileThreshold={_LARGEST_FILE}", "-c", "core.quotePath=false"]
    settings += ["-c", "diff.autoRefreshIndex=true"]  # Or it lists files that have no patch.
    form = [*_PLAIN.split(), *_FORM.split(), "--raw", "--patch", "-z"]
    listing, _, text = repository.run(*settings, "diff", *form, base, "--").partition(b"\0\0")
    names = listing.decode(errors="replace").split("\0")
    # A file that became a link, or the reverse, has two patches under one heading.
    patches: dict[str, str] = {}
    for patch in re.split(r"(?m)^(?=diff --git )", text.decode(errors="replace"))[1:]:
        heading = patch.partition("\n")[0]
        patches[heading] = patches.get(heading, "") + patch
    return [
        _change(name, modes[-1], patch)
        for modes, name, patch in zip(names[::2], names[1::2], patches.values(), strict=False)
    ]


def _change(file: str, letter: str, patch: str) -> Json:
    hunks = patch.partition("\n@@")[2]
    return {
        "file": file,
        "status": _STATUSES.get(letter, "modified"),
        "additions": hunks.count("\n+"),
        "deletions": hunks.count("\n-"),
        "patch": patch,
    }


def _apart(repository: Repository, folder: Path, scratch: str) -> Repository:
    """With an index and new objects of our own."""
    (folder / _OBJECTS).mkdir(exist_ok=True)
    # In C's quotes, a path may hold the sign that separates two.
    theirs = re.sub(r'["\\]', r"\\\g<0>", str(repository.path_of("objects")))
    return repository.with_env(
        GIT_INDEX_FILE=os.path.join(scratch, "index"),
        GIT_OBJECT_DIRECTORY=str(folder / _OBJECTS),
        GIT_ALTERNATE_OBJECT_DIRECTORIES=f'"{theirs}"',
    )


def _changed_at(path: Path) -> float:
    stat = _stat(path)
    return max(stat.st_mtime, stat.st_ctime)


def _stat(path: Path) -> os.stat_result:
    """All zero for a file that has gone."""
    with suppress(OSError):
        return path.lstat()
    return os.stat_result((0,) * 10)

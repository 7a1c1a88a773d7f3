"""Runs git in one working tree."""

import os
import re
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from termdrive.errors import TermdriveError
from termdrive.hosts.shims import which

# A hook that runs termdrive has these set, for its own repository.
_OF_ANOTHER_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
_RUNS_NOTHING = {"core.fsmonitor": "false", "core.hooksPath": os.devnull}


class GitError(TermdriveError):
    pass


@dataclass(frozen=True)
class Repository:
    top: Path
    env: Mapping[str, str] = field(default_factory=dict)
    timeout: float | None = None
    """For each command."""

    @classmethod
    def around(cls, folder: str | Path) -> Self:
        if not os.path.isdir(folder):
            raise GitError(f"The folder {folder} does not exist.")
        try:
            return cls(Path(cls(Path(folder)).say("rev-parse", "--show-toplevel")))
        except GitError as error:
            if "not a git repository" not in str(error):
                raise
            raise GitError(f"{folder} is in no git repository; `git init` makes one.") from None

    def run(self, *arguments: str | Path, paths: Iterable[str] = ()) -> bytes:
        """`paths` go to its standard input."""
        if not (git := which("git", os.environ)):
            raise GitError("git is not on PATH; install it.")
        env = {k: v for k, v in os.environ.items() if k not in _OF_ANOTHER_REPOSITORY}
        env |= {"LC_ALL": "C", "GIT_OPTIONAL_LOCKS": "0", **self.env}
        command = next(word for word in map(str, arguments) if re.fullmatch(r"\w[\w-]*", word))
        try:
            done = subprocess.run(
                [git, "-C", self.top, *arguments],
                input=b"".join(os.fsencode(path) + b"\0" for path in paths),
                capture_output=True,
                env=env,
                timeout=self.timeout,
            )
        except subprocess.TimeoutExpired:
            raise GitError(f"git {command} took over {self.timeout:g} s.") from None
        if done.returncode:
            said = " ".join(done.stderr.decode(errors="replace").split())
            raise GitError(f"git {command} failed ({said.rpartition('fatal: ')[2][:300]}).")
        return done.stdout

    def say(self, *arguments: str | Path) -> str:
        return os.fsdecode(self.run(*arguments)).removesuffix("\n")

    def listed(self, *arguments: str | Path) -> list[str]:
        """For a command that is given `-z`."""
        return os.fsdecode(self.run(*arguments)).split("\0")[:-1]

    def path_of(self, name: str) -> Path:
        return self.top / self.say("rev-parse", "--git-path", name)

    def commit_of(self, revision: str) -> str | None:
        return self.say("rev-list", "--ignore-missing", "--max-count=1", revision, "--") or None

    def with_env(self, **env: str) -> Self:
        return replace(self, env={**self.env, **env})

    def only_looking(self) -> Self:
        """Runs no program that the repository's own config names: nobody may trust it yet."""
        settings = _RUNS_NOTHING | {"core.splitIndex": "false", "core.safecrlf": "false"}
        scoped = self.listed("config", "--list", "--name-only", "--show-scope", "-z")
        for scope, key in zip(scoped[::2], scoped[1::2], strict=True):
            if scope in ("local", "worktree") and key.startswith("filter."):
                settings[key] = ""
        first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
        env = {"GIT_CONFIG_COUNT": str(first + len(settings)), "GIT_NO_LAZY_FETCH": "1"}
        for number, (key, value) in enumerate(settings.items(), first):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return self.with_env(**env, GIT_LITERAL_PATHSPECS="1")

    def uncommitted(self) -> list[str]:
        """Each file that differs from HEAD, or is new and not ignored."""
        how = ["--untracked-files=all", "--no-renames", "--ignore-submodules=all"]
        paths = (line[3:] for line in self.listed("status", "--porcelain", "-z", *how))
        return [path for path in dict.fromkeys(paths) if not path.endswith("/")]

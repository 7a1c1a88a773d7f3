"""Codex's own command line, and how its app-server and its TUI each get their part."""

import json
import os

from termdrive.agents.command_line import (
    LATEST,
    Grammar,
    Invocation,
    Part,
    command_in,
    first_of,
    lift,
    name_of,
    words_of,
)
from termdrive.spec import Spec

_NOT_INTERACTIVE = "-h --help -V --version --cloud --env"
_OUT_OF_REACH = (
    "-i --image -p --profile --oss --local-provider --remote --remote-auth-token-env --worktree "
    "--approve-for-me --dangerously-bypass-hook-trust --all --include-non-interactive"
)
_BYPASS = "--dangerously-bypass-approvals-and-sandbox --yolo"
_SETTINGS = {"-m": "model", "--model": "model", "-C": "cwd", "--cd": "cwd"}
_CONFIG_KEYS = {
    **dict.fromkeys(("-s", "--sandbox"), "sandbox_mode"),
    **dict.fromkeys(("-a", "--ask-for-approval"), "approval_policy"),
    "--search": "web_search",
}
_FOR_THE_TUI = ("--no-alt-screen",)

FLAGS = {"model": "--model"}
WORKING = ("app-server", "e", "exec", "fork", "mcp-server", "queue", "resume", "review")
GRAMMAR = Grammar(
    switches=f"{_BYPASS} -h --help -V --version --cloud --oss --worktree --approve-for-me --all "
    "--dangerously-bypass-hook-trust --include-non-interactive --last --search --no-alt-screen "
    "--no-daemon --strict-config",
    one_value="-c --config --enable --disable -m --model -C --cd -s --sandbox -a "
    "--ask-for-approval --add-dir -p --profile --local-provider --remote --env "
    "--remote-auth-token-env",
    many_values="-i --image",
    commands="a agents app app-server apply archive cloud completion debug delete doctor e exec "
    "exec-server features fork help login logout mcp mcp-server migrate-nfs-db migrate-rollouts "
    "plugin queue remote-control resume review sandbox unarchive update",
)


def interpret(parts: list[Part]) -> Invocation:
    conversation, command = None, command_in(parts)
    if command == "resume":
        parts = [*parts[:-1], *GRAMMAR.parse(parts[-1].words[1:])]
        named = next((part for part in parts if not part.flag), None)
        if first_of(parts, "--last"):
            conversation = LATEST
        elif named:
            conversation = named.value
            parts.remove(named)
    surplus = [part.value for part in parts if not part.flag][1:]  # Codex says what is wrong.
    settings, parts = lift(parts, _SETTINGS | {"": "prompt"})
    if first_of(parts, _BYPASS):
        settings["mode"] = "bypassPermissions"
    prompt, spent = settings.pop("prompt", None), (*_BYPASS.split(), "--last", "--no-daemon")
    picks = command in ("resume", "fork")
    return Invocation(
        words_of(part for part in parts if part.flag not in spent),
        settings,
        prompt,
        conversation,
        (None if picks else command)
        or name_of(first_of(parts, _NOT_INTERACTIVE))
        or next(iter(surplus), None),
        command if picks and conversation is None else name_of(first_of(parts, _OUT_OF_REACH)),
        next((part.flag for part in parts if part.flag not in GRAMMAR.takes), None),
        name_of(first_of(parts, "-s --sandbox -a --ask-for-approval")),
    )


def check(spec: Spec, parts: list[Part]) -> None:
    """The app-server itself refuses what it does not know."""


def for_server(args: list[str]) -> list[str]:
    words = []
    for part in GRAMMAR.parse(args):
        if part.flag in _CONFIG_KEYS:
            words += ["-c", f"{_CONFIG_KEYS[part.flag]}={json.dumps(part.value or 'live')}"]
        elif part.flag not in (*_FOR_THE_TUI, "--add-dir"):
            words += part.words
    return words


def for_tui(args: list[str]) -> list[str]:
    def is_its(part: Part) -> bool:
        setting = part.flag in ("-c", "--config") and (part.value or "").startswith("tui.")
        return setting or part.flag in _FOR_THE_TUI

    return words_of(filter(is_its, GRAMMAR.parse(args)))


def workspace_roots(spec: Spec) -> list[str] | None:
    added = [part.value or "" for part in GRAMMAR.parse(spec.args) if part.flag == "--add-dir"]
    return [os.path.abspath(os.path.join(spec.cwd, f)) for f in (".", *added)] if added else None

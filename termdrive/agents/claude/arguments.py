"""Claude's own command line."""

import re
from collections.abc import Callable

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
from termdrive.errors import UsageError
from termdrive.spec import Spec

_NOT_INTERACTIVE = (
    "-p --print -h --help -v --version --bg --background --init-only --desktop "
    "--cloud --remote --environment"
)
_OUT_OF_REACH = "--bare --safe-mode --ax-screen-reader --tmux"
_CHOOSING = "-c --continue -r --resume --session-id --from-pr --fork-session --teleport"
_ONCE = f"{_CHOOSING} -w --worktree --tmux --file -n --name --init --maintenance"
_SETTINGS = {"--model": "model", "--effort": "effort", "--permission-mode": "mode"}
_BYPASS = "--dangerously-skip-permissions"
_ONLY_WITHOUT_A_TERMINAL = (
    "--max-turns --max-budget-usd --json-schema --permission-prompts --permission-prompt-tool "
    "--init --maintenance --append-subagent-system-prompt"
)
_IN_PLACE_OF = {
    "--output-format": "use --json for the result, and --stream for progress",
    "--input-format": "use `termdrive start`, and `termdrive send` for each message",
    "--no-session-persistence": "it needs Claude's transcript as proof, so leave that out",
}
_COMMAND = re.compile(r"/[\w:.-]+(\s|$)")
_LISTS = "--allowedTools --allowed-tools --disallowedTools --disallowed-tools --tools --betas"
_LONG = {"-c": "--continue", "-r": "--resume", "-n": "--name", "-w": "--worktree", "-d": "--debug"}

FLAGS = {name: flag for flag, name in _SETTINGS.items()}
WORKING = ("agents", "rc", "remote-control", "respawn", "self-hosted-runner", "ultrareview")
GRAMMAR = Grammar(
    switches="-p --print -h --help -v --version --bg --background --init-only --desktop --bare "
    "--safe-mode --ax-screen-reader --tmux -c --continue --fork-session --init --maintenance "
    f"{_BYPASS} --allow-dangerously-skip-permissions --allow-account-switch --brief --chrome "
    "--no-chrome --disable-slash-commands --exclude-dynamic-system-prompt-sections --ide "
    "--forward-subagent-text --include-hook-events --include-partial-messages --restricted "
    "--no-session-persistence --replay-user-messages --strict-mcp-config --verbose "
    "--enable-auto-mode",
    one_value="--model --effort --permission-mode -n --name --session-id --environment --ref "
    "--agent --agents --advisor --append-system-prompt --append-system-prompt-file "
    "--append-subagent-system-prompt --system-prompt --system-prompt-file --autocompact "
    "--system-prompt-snapshot --debug-file --fallback-model --input-format --output-format "
    "--json-schema --max-budget-usd --max-turns --permission-prompts --permission-prompt-tool "
    "--plugin-dir --plugin-url --remote-control-session-name-prefix --setting-sources --settings "
    "--teammate-mode --exec",
    maybe_a_value="-r --resume --from-pr --teleport -w --worktree -d --debug --cloud --remote "
    "--prompt-suggestions --remote-control --rc",
    many_values="--add-dir --allowedTools --allowed-tools --disallowedTools --disallowed-tools "
    "--tools --betas --file --mcp-config --channels --dangerously-load-development-channels",
    commands="accept-program agents attach auth auto-mode daemon doctor gateway import install "
    "kill logs mcp plugin plugins project purge rc remote-control respawn rm self-hosted-runner "
    "setup-token stop ultrareview update upgrade",
)


def interpret(parts: list[Part]) -> Invocation:
    settings, parts = lift(parts, _SETTINGS)
    if settings.get("mode") == "manual":
        settings["mode"] = "default"
    if first_of(parts, _BYPASS):
        settings.setdefault("mode", "bypassPermissions")
    said = [part for part in parts if not part.flag][:1]
    # The queue would take a slash command for words, so Claude gets that one itself.
    command = [part for part in said if _COMMAND.match(part.value or "")]
    resumed, conversation = first_of(parts, "-r --resume"), None
    if not first_of(parts, "--fork-session"):
        conversation = LATEST if first_of(parts, "-c --continue") else resumed and resumed.value
    return Invocation(
        _lasting(parts),
        settings,
        said[0].value if said and not command else None,
        conversation,
        command_in(parts) or name_of(first_of(parts, _NOT_INTERACTIVE)),
        name_of(first_of(parts, _OUT_OF_REACH)),
        opening=words_of([*(part for part in parts if part.flag in _ONCE.split()), *command]),
    )


def check(spec: Spec, parts: list[Part]) -> None:
    """Refuse what Claude would ignore."""
    if part := first_of(parts, " ".join(_IN_PLACE_OF)):
        raise UsageError(f"termdrive cannot honour {part.flag}; {_IN_PLACE_OF[part.flag]}.")
    if spec.runtime == "sdk":
        for_sdk(words_of(parts))
    elif part := first_of(parts, _ONLY_WITHOUT_A_TERMINAL):
        raise UsageError(
            f"Claude ignores {part.flag} in its terminal UI, so nothing was started; "
            "add --runtime sdk, which honours it."
        )


def _lasting(parts: list[Part]) -> list[str]:
    return words_of(part for part in parts if part.flag and part.flag not in _ONCE.split())


def for_launch(
    spec: Spec, opening: list[str], resuming: bool, ask_for_help: Callable[[], str] = str
) -> list[str]:
    """Stored arguments may be from before a change of settings, or hold a first prompt."""
    replaced = [flag for flag, name in _SETTINGS.items() if getattr(spec, name)]
    words = _lasting([p for p in GRAMMAR.parse(spec.args, ask_for_help) if p.flag not in replaced])
    if spec.mode not in (None, "bypassPermissions"):  # That flag would win over the mode.
        words = [f"--allow-{word[2:]}" if word == _BYPASS else word for word in words]
    once = (p for p in GRAMMAR.parse(opening) if not (resuming and p.flag in _CHOOSING.split()))
    return [*words, *words_of(once)]


def for_sdk(words: list[str]) -> tuple[dict[str, str | None], list[str]]:
    """The SDK takes each flag once, with one value at most; and the added folders apart."""
    values: dict[str, list[str]] = {}
    for part in GRAMMAR.parse(words):
        if not (flag := _LONG.get(part.flag, part.flag)).startswith("--"):
            raise UsageError(f"The SDK takes only --flag and --flag value, not {part.words[-1]!r}.")
        values.setdefault(flag, []).extend(
            [] if part.value is None else [part.value, *part.words[2:]]
        )
    folders = values.pop("--add-dir", [])
    for flag, given in values.items():
        if len(set(given)) > 1 and flag not in _LISTS.split():
            raise UsageError(
                f"The SDK takes only one value for {flag}; see --sdk-options for more."
            )
    flags = {f[2:]: ",".join(dict.fromkeys(v)) if v else None for f, v in values.items()}
    return flags, folders

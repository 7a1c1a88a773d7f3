"""Copilot CLI's own command line."""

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

_NOT_INTERACTIVE = "-h --help -v --version -p --prompt --acp --environment-host"
_OUT_OF_REACH = "--connect --screen-reader --fleet -w --worktree --no-experimental"
_SETTINGS = {
    **dict.fromkeys(("-i", "--interactive"), "prompt"),
    **dict.fromkeys(("-r", "--resume", "--session-id"), "conversation"),
    "--model": "model",
    "--reasoning-effort": "effort",
    "--mode": "mode",
    "-C": "cwd",
}
_MODE_FLAGS = {"--plan": "plan", "--autopilot": "autopilot"}
_BYPASS = "--allow-all --yolo"
_ONCE = "-n --name"

FLAGS = {"model": "--model", "effort": "--reasoning-effort"}
WORKING = ("init", "workflow")
GRAMMAR = Grammar(
    switches=f"{_BYPASS} -h --help -v --version --fleet --trust-folder -s --silent --continue "
    "--disable-client-telemetry --enable-memory --allow-all-tools --allow-all-paths --banner "
    "--disallow-temp-dir --screen-reader --plain-diff --share-gist --disable-builtin-mcps "
    "--enable-all-github-mcp-tools --allow-all-mcp-server-instructions --allow-all-urls --plan "
    "--autopilot --experimental --acp --remote --remote-export --assisted-approval --no-color "
    "--no-custom-instructions --no-auto-update --no-ask-user --no-experimental --no-bash-env "
    "--no-mouse --no-remote --no-remote-export --no-eager-powershell-resolution",
    one_value=f"{_ONCE} -i --interactive -p --prompt --model --reasoning-effort --context -C "
    "--auto-tier --agent --session-id --log-dir --extension-sdk-path --log-level --stream "
    "--output-format --add-dir --attachment --disable-mcp-server --add-github-mcp-toolset "
    "--add-github-mcp-tool --plugin-dir --additional-mcp-config --mcp-github-auth --mode "
    "--max-autopilot-continues --environment-host --environment-compute-id --dynamic-retrieval "
    "--enable-mcp-server --max-ai-credits --usage-output-file",
    maybe_a_value="-r --resume --connect --share --bash-env --mouse -w --worktree",
    many_values="--allow-tool --deny-tool --available-tools --excluded-tools --secret-env-vars "
    "--allow-url --deny-url",
    commands="app login help init config update version workflow sessions memories plugin mcp "
    "skill instruction lsp sandbox completion",
)


def interpret(parts: list[Part]) -> Invocation:
    settings, parts = lift(parts, _SETTINGS)
    named = [settings.pop("mode", None), *(_MODE_FLAGS.get(part.flag) for part in parts)]
    modes = ["default" if mode == "interactive" else mode for mode in named if mode]
    spent = ["--continue", *_ONCE.split(), *_MODE_FLAGS]
    if not modes and first_of(parts, _BYPASS):
        modes, spent = ["bypassPermissions"], spent + _BYPASS.split()
    settings |= {"mode": modes[-1]} if modes else {}
    latest = LATEST if first_of(parts, "--continue") else None
    prompt, conversation = settings.pop("prompt", None), settings.pop("conversation", latest)
    kept = [part for part in parts if part.flag not in spent]
    return Invocation(
        words_of(kept),
        settings,
        prompt,
        conversation,
        command_in(parts)
        or name_of(first_of(parts, _NOT_INTERACTIVE))
        or next((part.value for part in parts if not part.flag), None),  # Copilot refuses it.
        name_of(first_of(parts, f"{_OUT_OF_REACH} -r --resume")),
        next((p.flag for p in parts if p.flag and p.flag not in GRAMMAR.takes), None),
        name_of(first_of(kept, f"{_BYPASS} --allow-all-tools --assisted-approval")),
        [word for part in parts if part.flag in _ONCE.split() for word in part.words],
    )


def check(spec: Spec, parts: list[Part]) -> None:
    lax = first_of(parts, "--allow-all-tools --assisted-approval")
    if lax and spec.permissions == "reject":
        raise UsageError(f"{lax.flag} would overrule --permissions reject; give only one.")

"""OpenCode's own command line, of V1 and V2."""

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
from termdrive.errors import UsageError
from termdrive.spec import Spec

_NOT_INTERACTIVE = "-h --help -v --version --completions --wizard"
_OUT_OF_REACH = "--fork --mini --server --port --hostname --mdns --mdns-domain --cors"
_FOR_THE_SERVER = ("--pure", "--log-level")
_VALUES = {
    **dict.fromkeys(("-m", "--model"), "model"),
    **dict.fromkeys(("-s", "--session"), "conversation"),
    "--agent": "mode",
    "--prompt": "prompt",
    "": "cwd",
}

FLAGS = {"model": "--model"}
WORKING = ("acp", "attach", "github", "mini", "pr", "run", "serve", "web")
GRAMMAR = Grammar(
    switches="-h --help -v --version --wizard --fork --mini --mdns -c --continue --auto --pure "
    "--print-logs --standalone --no-replay",
    one_value="-m --model -s --session --agent --prompt --log-level --completions --server "
    "--port --hostname --mdns-domain --replay-limit",
    many_values="--cors",
    commands="acp agent api attach auth completion db debug export github import mcp mini models "
    "pair plug plugin pr providers reload run serve service session stats uninstall update "
    "upgrade web",
)


def interpret(parts: list[Part]) -> Invocation:
    settings, parts = lift(parts, _VALUES)
    latest = LATEST if first_of(parts, "-c --continue") else None
    prompt, conversation = settings.pop("prompt", None), settings.pop("conversation", latest)
    if first_of(parts, "--auto"):
        settings["permissions"] = "allow"
    no_folder = None if os.path.isdir(folder := settings.get("cwd", ".")) else folder
    return Invocation(
        words_of(p for p in parts if p.flag not in ("-c", "--continue", "--auto", "--standalone")),
        settings,
        prompt,
        conversation,
        command_in(parts) or name_of(first_of(parts, _NOT_INTERACTIVE)) or no_folder,
        name_of(first_of(parts, _OUT_OF_REACH)),
        next((part.flag for part in parts if part.flag not in GRAMMAR.takes), None),
    )


def check(spec: Spec, parts: list[Part]) -> None:
    """Refuse what no process of OpenCode's would get."""
    for part in parts if spec.runtime == "server" else ():
        if part.flag in _FOR_THE_SERVER and spec.server_url:
            raise UsageError(f"{part.flag} is for OpenCode's server; start yours with it.")
        if part.flag not in _FOR_THE_SERVER and spec.unattended and spec.host == "none":
            raise UsageError(
                f"Only OpenCode's TUI would get {part.flag}, and this run has none; leave it out."
            )


def lasting(args: list[str]) -> list[str]:
    return interpret(GRAMMAR.parse(args)).args


def for_server(args: list[str]) -> list[str]:
    return words_of(part for part in GRAMMAR.parse(args) if part.flag in _FOR_THE_SERVER)

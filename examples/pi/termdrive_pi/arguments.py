"""pi's own command line, so that `termdrive pi` can stand in for it."""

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

FLAGS = {"model": "--model", "effort": "--thinking"}
WORKING = ()
GRAMMAR = Grammar(
    switches="-h --help -v --version -p --print -c --continue -r --resume --no-session --verbose "
    "--offline -nt --no-tools -nbt --no-builtin-tools -ne --no-extensions -ns --no-skills -np "
    "--no-prompt-templates --no-themes -nc --no-context-files",
    one_value="--provider --model --api-key --system-prompt --append-system-prompt --mode --fork "
    "--session --session-dir --models -t --tools --thinking -e --extension --skill --theme "
    "--prompt-template --export",
    maybe_a_value="--list-models",
    commands="install remove uninstall update list config",
)
_SETTINGS = {"--model": "model", "--thinking": "effort", "--session": "conversation"}
_NOT_INTERACTIVE = "-h --help -v --version -p --print --mode --export --list-models"
_OUT_OF_REACH = "-r --resume --no-session --fork --session-dir --api-key"
"""The last, because a session's arguments are stored."""


def interpret(parts: list[Part]) -> Invocation:
    settings, parts = lift(parts, _SETTINGS)
    words = [part.value or "" for part in parts if not part.flag]
    needs_pi = next((word for n, word in enumerate(words) if n or word.startswith("@")), None)
    latest = LATEST if first_of(parts, "-c --continue") else None
    conversation = settings.pop("conversation", latest)
    return Invocation(
        args=words_of(part for part in parts if part.flag not in ("", "-c", "--continue")),
        settings=settings,
        prompt=next(iter(words), None),
        conversation=conversation,
        not_interactive=command_in(parts) or name_of(first_of(parts, _NOT_INTERACTIVE)),
        out_of_reach=name_of(first_of(parts, _OUT_OF_REACH)) or needs_pi,
    )


def check(spec: Spec, parts: list[Part]) -> None:
    """pi itself refuses what it does not know."""

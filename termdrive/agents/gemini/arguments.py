"""Gemini CLI's own command line."""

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

APPROVAL_MODES = {
    "default": "default",
    "acceptEdits": "auto_edit",
    "plan": "plan",
    "bypassPermissions": "yolo",
}
_NOT_INTERACTIVE = (
    "-h --help -v --version -p --prompt -l --list-extensions --list-models --list-sessions "
    "--delete-session --acp --experimental-acp"
)
_OUT_OF_REACH = "-w --worktree -s --sandbox --screen-reader --session-file --session-id"
_SETTINGS = {
    **dict.fromkeys(("-m", "--model"), "model"),
    **dict.fromkeys(("-i", "--prompt-interactive"), "prompt"),
}

FLAGS = {"model": "--model"}
WORKING = ()
GRAMMAR = Grammar(
    switches="-h --help -v --version -d --debug --skip-trust -s --sandbox -y --yolo --acp "
    "--experimental-acp -l --list-extensions --list-models --list-sessions --screen-reader "
    "--raw-output --accept-raw-output-risk",
    one_value="-m --model -p --prompt -i --prompt-interactive --approval-mode --policy "
    "--admin-policy --allowed-mcp-server-names --allowed-tools -e --extensions --session-file "
    "--session-id --delete-session --include-directories -o --output-format",
    maybe_a_value="-w --worktree -r --resume",
    commands="mcp extensions extension skills skill hooks hook gemma models",
)


def interpret(parts: list[Part]) -> Invocation:
    settings, parts = lift(parts, _SETTINGS)
    words = [settings.pop("prompt", None), *(part.value for part in parts if not part.flag)]
    resume, approval = first_of(parts, "-r --resume"), first_of(parts, "--approval-mode")
    theirs = "yolo" if first_of(parts, "-y --yolo") else approval and approval.value
    if mode := next((ours for ours, name in APPROVAL_MODES.items() if name == theirs), None):
        settings["mode"] = mode
    conversation = resume and (LATEST if resume.value in (None, "latest") else resume.value)
    spent = ("", "-r", "--resume", "-y", "--yolo", *["--approval-mode"] * ("mode" in settings))
    return Invocation(
        words_of(part for part in parts if part.flag not in spent),
        settings,
        " ".join(filter(None, words)) or None,
        conversation,
        command_in(parts) or name_of(first_of(parts, _NOT_INTERACTIVE)),
        name_of(first_of(parts, _OUT_OF_REACH)),
        next((p.flag for p in parts if p.flag and p.flag not in GRAMMAR.takes), None),
    )


def check(spec: Spec, parts: list[Part]) -> None:
    """Gemini itself refuses what it does not know."""

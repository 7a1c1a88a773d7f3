"""Help in the manual's words: commands in groups, and no names of types."""

import inspect
from typing import Any

from typer.core import TyperCommand, TyperGroup

from termdrive.cli.table import agents

_GROUPS = {
    "Work": "{agents} ui attach detach",
    "Start and end": "run start adopt fork resume stop rm",
    "Send and answer": "send wait reply answer interrupt cancel retry clear",
    "Look": "ls status transcript screen events diff",
    "Change": "set models command compact rollback",
    "Serve and move": "serve mcp handoff",
    "Set up and check": "demo doctor install auth record classify",
}
_PLACEHOLDERS = {
    **dict.fromkeys(("timeout", "expire"), "SECONDS"),
    **dict.fromkeys(("limit", "after", "cols", "rows"), "N"),
    **dict.fromkeys(("cwd", "artifacts", "save"), "DIR"),
    **dict.fromkeys(("at", "before", "dialog", "message_id"), "ID"),
    **dict.fromkeys(("trust", "large_resume", "permissions", "questions"), "POLICY"),
    **dict.fromkeys(("parent", "names"), "NAME"),
    "worktree": "[BRANCH]",
    "options": "OPTION",
    "files": "FILE",
    "own": "TEXT",
    "to": "HOST",
    "socket": "PATH",
    "cursor": "X,Y",
    "server_url": "URL",
    "thinking_budget": "TOKENS",
    "sdk_options": "JSON",
}


class Group(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        groups = {
            title: names.format(agents=" ".join(agents())) for title, names in _GROUPS.items()
        }
        width = max(map(len, " ".join(groups.values()).split()))
        for title, names in groups.items():
            rows = [(name.ljust(width), _summary(self.commands[name])) for name in names.split()]
            with formatter.section(title):
                formatter.write_dl(rows)


class Command(TyperCommand):
    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        pieces = [*map(_shown, filter(_is_argument, self.params)), "[FLAGS]"]
        return sorted(pieces, key=lambda piece: piece.startswith("[--"))

    def format_options(self, ctx: Any, formatter: Any) -> None:
        for title, is_argument in (("Arguments", True), ("Flags", False)):
            some = [p for p in self.get_params(ctx) if _is_argument(p) == is_argument]
            if some:
                with formatter.section(title):
                    formatter.write_dl([(_shown(p), _described(p)) for p in some])


def _summary(command: Any) -> str:
    return " ".join(inspect.cleandoc(command.help).partition("\n\n")[0].split())


def _is_argument(parameter: Any) -> bool:
    return bool(parameter.param_type_name == "argument")


def _shown(parameter: Any) -> str:
    word = _PLACEHOLDERS.get(parameter.name, parameter.name.upper())
    if not _is_argument(parameter):
        flags = ", ".join(sorted(parameter.opts, key=len))
        return flags if parameter.is_flag else f"{flags} {word}"
    word = f"{'-- ' * (parameter.name == 'args')}{word}{'…' * (parameter.nargs < 0)}"
    return word if parameter.required else f"[{word}]"


def _described(parameter: Any) -> str:
    has_default = isinstance(parameter.default, str)
    return f"{parameter.help}{f' The default is {parameter.default}.' if has_default else ''}"

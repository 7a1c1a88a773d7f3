"""Takes an agent's own command line apart as the agent would, to see what it asks for."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from termdrive.spec import Spec

LATEST = ""
"""In place of a conversation's id: the one that was last worked on in this folder."""

_OPTION = re.compile(r"^\s+((?:-[\w-]+, )*-[\w-]+)(?: ([<\[]\S+))?", re.M)
_COMMAND = re.compile(r"^  ([a-z][a-z|-]*) ", re.M)
_MAY_BE_A_COMMAND = re.compile(r"[a-z][a-z-]*")
_LOOKS_LIKE_A_FLAG = re.compile(r"--?[a-zA-Z][\w-]*(=.*)?", re.S)


class Part(NamedTuple):
    flag: str
    """Empty for a word that stands alone, or else the option's or the subcommand's name."""
    words: list[str]
    """As it was written, with its values. A subcommand has all the rest."""
    value: str | None = None


@dataclass
class Invocation:
    args: list[str] = field(default_factory=list)
    """For the agent, at every launch."""
    settings: dict[str, str] = field(default_factory=dict)
    """Launch options that say the same as what was taken out."""
    prompt: str | None = None
    conversation: str | None = None
    """The one to go on with."""
    not_interactive: str | None = None
    """The word with which the agent does some other job."""
    out_of_reach: str | None = None
    """The word with which the agent would start a session that termdrive cannot drive."""
    unknown: str | None = None
    own_policy: str | None = None
    """The word that says what the agent may do, which a mode of ours would overrule."""
    opening: list[str] = field(default_factory=list)
    """For the agent too, but only once."""


class Grammar:
    def __init__(
        self,
        switches: str,
        one_value: str,
        maybe_a_value: str = "",
        many_values: str = "",
        commands: str = "",
    ) -> None:
        kinds = {"": switches, "<>": one_value, "[]": maybe_a_value, "...": many_values}
        self.takes = {flag: kind for kind, flags in kinds.items() for flag in flags.split()}
        self.commands = frozenset(commands.split())

    def parse(
        self,
        words: Sequence[str],
        ask_for_help: Callable[[], str] = str,
        ours: Mapping[str, str] | None = None,
    ) -> list[Part]:
        """A later release has more options and commands, so in doubt its `--help` decides.

        `ours` are further options, each with what it takes.
        """
        ours = ours or {}
        takes, parts, rest = {**self.takes, **ours}, list[Part](), list(words)
        while rest:
            word = rest.pop(0)
            if word == "--":
                # After our own options alone, it sets the agent's apart. Else it ends them.
                after_ours = all(part.flag in ours for part in parts)
                if rest and not (after_ours and _LOOKS_LIKE_A_FLAG.fullmatch(rest[0])):
                    first, *others = rest
                    return [
                        *parts,
                        Part("", [word, first], first),
                        *(Part("", [w], w) for w in others),
                    ]
                return parts + self.parse(rest, ask_for_help)
            if not word.startswith("-") or word == "-":
                if all(part.flag for part in parts) and self._is_command(word, ask_for_help):
                    return [*parts, Part(word, [word, *rest])]
                parts.append(Part("", [word], word))
            elif word[1] != "-" and word[2:] and word not in takes and word[:2] in takes:
                if takes[word[:2]]:  # As in -rID; and below, as in -cp.
                    parts.append(Part(word[:2], [word], word[2:].removeprefix("=")))
                else:
                    rest[:0] = [word[:2], f"-{word[2:]}"]
            elif "=" in word:
                flag, _, value = word.partition("=")
                parts.append(Part(flag, [word], value))
            else:
                free = next((n for n, next_ in enumerate(rest) if next_.startswith("-")), len(rest))
                kind = takes.get(word)
                kind = _kind_of(word, ask_for_help()) if kind is None and free else kind
                count = {"<>": 1, "[]": min(free, 1), "...": free}.get(kind or "", 0)
                values, rest = rest[:count], rest[count:]
                parts.append(Part(word, [word, *values], next(iter(values), None)))
        return parts

    def _is_command(self, word: str, ask_for_help: Callable[[], str]) -> bool:
        if word in self.commands or not _MAY_BE_A_COMMAND.fullmatch(word):
            return word in self.commands
        listed = _COMMAND.findall(ask_for_help().partition("\nCommands:")[2])
        return word in "|".join(listed).split("|")


class Arguments(Protocol):
    """Each agent's `arguments` module."""

    GRAMMAR: Grammar
    FLAGS: dict[str, str]
    """The agent's own flag for a launch option, where it has one."""
    WORKING: tuple[str, ...]
    """The subcommands that set the model to work."""

    def interpret(self, parts: list[Part]) -> Invocation: ...

    def check(self, spec: Spec, parts: list[Part]) -> None:
        """Refuse what would have no effect in this runtime."""


def _kind_of(flag: str, help: str) -> str:
    for names, value in _OPTION.findall(help):
        if flag in names.split(", "):
            return "..." if "..." in value else {"<": "<>", "[": "[]"}.get(value[:1], "")
    return "[]"


def words_of(parts: Iterable[Part]) -> list[str]:
    """The options, and after them the words that stand alone, which no option may swallow."""
    parts = list(parts)
    alone = [part.words[-1] for part in parts if not part.flag]
    options = [word for part in parts if part.flag for word in part.words]
    return [*options, "--", *alone] if alone else options


def first_of(parts: Iterable[Part], flags: str) -> Part | None:
    return next((part for part in parts if part.flag in flags.split()), None)


def name_of(part: Part | None) -> str | None:
    return part.flag if part else None


def command_in(parts: Sequence[Part]) -> str | None:
    return next((part.flag for part in parts[-1:] if part.flag[:1] not in ("", "-")), None)


def lift(parts: Iterable[Part], names: dict[str, str]) -> tuple[dict[str, str], list[Part]]:
    """The values of the options in `names`, each under its new name; and the other parts."""
    parts = list(parts)
    lifted = {names[part.flag]: part.value for part in parts if part.flag in names and part.value}
    return lifted, [part for part in parts if not (part.flag in names and part.value)]

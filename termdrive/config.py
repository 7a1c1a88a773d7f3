"""`config.toml`: defaults, policies and profiles."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

from termdrive.agents import registry
from termdrive.errors import TermdriveError, UsageError
from termdrive.spec import CHOICES, one_of
from termdrive.values import Json

T = TypeVar("T", "Config", "Profile", "McpServer")

_CHOICES = {
    **CHOICES,
    "opencode": ("auto", "stable", "v2"),
}
_TYPE_NAMES = {str: "text", bool: "true or false", int: "a number", list: "a list", dict: "a table"}


@dataclass(frozen=True)
class McpServer:
    command: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Profile:
    agent: str = ""
    command: str = ""
    args: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    runtime: str = ""
    model: str = ""
    effort: str = ""
    mode: str = ""
    mcp: dict[str, McpServer] = field(default_factory=dict)


@dataclass(frozen=True)
class Config:
    host: str = "auto"
    runtime: str = ""
    """For the agents that have it."""
    trust: str = "ask"
    large_resume: str = "ask"
    live_controls: bool = True
    opencode: str = "auto"
    replay_budget: int = 24_000
    notify: list[str] = field(default_factory=list)
    profiles: dict[str, Profile] = field(default_factory=dict)

    def profile(self, name: str | None) -> Profile:
        if name is not None and name not in self.profiles:
            known = ", ".join(self.profiles) or "none yet"
            raise TermdriveError(f"There is no profile {name!r}; config.toml has: {known}.")
        return Profile() if name is None else self.profiles[name]


def load(path: Path) -> Config:
    if not os.path.exists(path):
        return Config()
    import tomllib

    try:
        return _table(Config, tomllib.loads(_read(path)), "")
    except (OSError, ValueError, UsageError) as error:
        raise TermdriveError(f"Cannot use {path}: {str(error).rstrip('.')}.") from None


def remember(path: Path, key: str, value: str) -> None:
    """Set one top-level key, and keep the rest of the file as the user wrote it."""
    import tomlkit

    document = tomlkit.parse(_read(path))
    document[key] = value
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    draft.touch(mode=0o600)
    draft.write_text(tomlkit.dumps(document), encoding="utf-8")
    draft.replace(path)


def expand(variables: Mapping[str, str], env: Mapping[str, str]) -> dict[str, str]:
    """Fill in `${NAME}` and `~`, so that the file can name a secret without holding it."""
    import string

    try:
        return {
            name: string.Template(os.path.expanduser(value)).substitute(env)
            for name, value in variables.items()
        }
    except KeyError as missing:
        raise TermdriveError(f"The profile needs the variable {missing}; export it.") from None
    except ValueError:
        raise TermdriveError("A profile's env has a lone $; write $$ for that sign.") from None


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig") if path.exists() else ""


def _table(kind: type[T], table: Json, prefix: str) -> T:
    types = {item.name: item.type for item in fields(kind)}
    for key in table.keys() - types.keys():
        import difflib

        close = difflib.get_close_matches(key.lower(), types, 1)
        advice = f"did you mean {close[0]!r}" if close else f"the keys are {', '.join(types)}"
        raise ValueError(f"{prefix + key!r} is not a known key; {advice}")
    if kind is McpServer and not table.get("command"):
        raise ValueError(f"{prefix}command is missing")
    values = {key: _value(types[key], value, prefix + key) for key, value in table.items()}
    for key in values.keys() & _CHOICES.keys():
        values[key] = one_of(f"value of {prefix}{key}", values[key], _CHOICES[key])
    if "agent" in values and (name := values["agent"].lower()) in registry.BUILT_IN:
        values["agent"] = name
    elif "agent" in values:
        values["agent"] = one_of(f"value of {prefix}agent", values["agent"], registry.names())
    if "runtime" in values:
        usual = dict.fromkeys(name for r in registry.BUILT_IN.values() for name in r.runtimes)
        own = registry.find(values["agent"]).runtimes if "agent" in values else {}
        values["runtime"] = one_of(f"value of {prefix}runtime", values["runtime"], {**usual, **own})
    return kind(**values)


def _value(kind: Any, value: Any, key: str) -> Any:
    plain = get_origin(kind) or (kind if kind in _TYPE_NAMES else dict)
    if type(value) is not plain:
        raise ValueError(f"{key!r} must be {_TYPE_NAMES[plain]}")
    if kind in (Profile, McpServer):
        return _table(kind, value, f"{key}.")
    if plain is dict:
        return {name: _value(get_args(kind)[1], v, f"{key}.{name}") for name, v in value.items()}
    if plain is list:
        return [_value(str, item, f"{key}[{n}]") for n, item in enumerate(value)]
    if isinstance(value, int) and plain is int and value <= 0:
        raise ValueError(f"{key!r} must be above 0")
    return value

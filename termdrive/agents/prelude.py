"""What is worked out for an agent before its runner exists. This imports nothing slow."""

import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from termdrive.config import McpServer, Profile, expand
from termdrive.hosts.shims import unwrap
from termdrive.memory import Memory
from termdrive.spec import Spec
from termdrive.values import Json

_HELP_SECONDS = 20


@dataclass(frozen=True)
class Setting:
    spec: Spec
    memory: Memory
    profile: Profile
    program: str
    env: dict[str, str]
    sockets: Path


@dataclass(frozen=True)
class Prelude:
    """A program that the runner starts on a terminal before it does anything else."""

    argv: list[str]
    env: dict[str, str]
    files: dict[str, str]
    """To be written first, once the port of the hooks is known."""
    remember: Json = field(default_factory=dict)


def mcp_servers(profile: Profile, env: Mapping[str, str]) -> dict[str, McpServer]:
    return {name: McpServer(s.command, expand(s.env, env)) for name, s in profile.mcp.items()}


def direct_to_loopback(env: Mapping[str, str]) -> dict[str, str]:
    """What an agent says to us or to its own server holds prompts, and must skip any proxy."""
    direct = env.get("no_proxy") or env.get("NO_PROXY") or ""
    proxied = any(name.lower() in ("http_proxy", "https_proxy", "all_proxy") for name in env)
    names = ("no_proxy", "NO_PROXY") if proxied and direct != "*" else ()
    return {**env, **dict.fromkeys(names, f"{direct},127.0.0.1".lstrip(","))}


def help_of(program: str, env: Mapping[str, str]) -> str:
    return output_of([program, "--help"], env)


def output_of(argv: list[str], env: Mapping[str, str], cwd: str | None = None) -> str:
    told = subprocess.run(
        unwrap(argv, env),
        env=env,
        cwd=cwd,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=_HELP_SECONDS,
    )
    return told.stdout.decode(errors="replace")

"""Claude's environment, and where it keeps its files."""

import json
import os
import re
import sys
import unicodedata
from array import array
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import reduce
from pathlib import Path

from termdrive.agents.prelude import direct_to_loopback
from termdrive.config import McpServer
from termdrive.errors import TermdriveError
from termdrive.home import home_in
from termdrive.hosts.shims import unwrap
from termdrive.spec import Spec
from termdrive.values import Json

# Set for the tools of a Claude that runs us. With them, ours would take itself for a part of it.
_OF_AN_OUTER_CLAUDE = (
    "CLAUDECODE",
    "CLAUDE_CODE_ENTRYPOINT",
    "CLAUDE_CODE_SESSION_ID",
    "CLAUDE_CODE_CHILD_SESSION",
)
# Each would be a request to the model that -p does not make.
_NOTHING_FOR_A_PERSON = {
    "CLAUDE_CODE_DISABLE_TERMINAL_TITLE": "1",
    "CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION": "false",
}
_OWN_CREDENTIALS = (
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_API_KEY",
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
)
_LONGEST_NAME = 200


def environment(env: Mapping[str, str], spec: Spec) -> dict[str, str]:
    result = {name: value for name, value in env.items() if name not in _OF_AN_OUTER_CLAUDE}
    if spec.unattended:  # An IDE would add its selection to the prompt, as it does not with -p.
        result.pop("CLAUDE_CODE_SSE_PORT", None)
        result = _NOTHING_FOR_A_PERSON | result | {"CLAUDE_AX_SCREEN_READER": "0"}
    # Left on an empty composer would open a look-alike, and start a daemon that outlives us.
    result.setdefault("CLAUDE_CODE_DISABLE_AGENT_VIEW", "1")
    return direct_to_loopback(result)


def program_for_the_sdk(program: str, env: Mapping[str, str]) -> str:
    """It refuses a batch file (`_reject_windows_batch_cli`), and npm installs `claude.cmd`."""
    target, *more = unwrap([program], env)
    if more or target.lower().endswith((".cmd", ".bat")):
        raise TermdriveError(
            f"The Agent SDK runs only claude.exe, and {program} leads to none; "
            "run `termdrive install claude`."
        )
    return target


def mcp_config(servers: dict[str, McpServer], sockets: Path) -> Path | None:
    """In a file, because a server's variables may be secrets."""
    if not servers:
        return None
    described = {
        name: {"command": server.command[0], "args": server.command[1:], "env": server.env}
        for name, server in servers.items()
    }
    path = sockets / "mcp.json"
    path.write_text(json.dumps({"mcpServers": described}), encoding="utf-8")
    return path


def config_folder(env: Mapping[str, str]) -> Path:
    return Path(env.get("CLAUDE_CONFIG_DIR") or home_in(env) / ".claude")


def may_be_signed_in(env: Mapping[str, str]) -> bool:
    """An account may have every paste wrapped in tags, however short."""
    if env.get("CLAUDE_CODE_OAUTH_TOKEN") or not any(env.get(name) for name in _OWN_CREDENTIALS):
        return True
    return "oauthAccount" in _state(env) or (config_folder(env) / ".credentials.json").exists()


def is_trusted(spec: Spec, env: Mapping[str, str]) -> bool:
    """By our policy, or by a person's answer to Claude for this folder or one above it.

    As in Claude, a folder's trust stops at a repository inside it.
    """
    projects, folder = _state(env).get("projects", {}), Path(spec.cwd).resolve()
    if spec.trust == "accept":
        return True
    for path in (folder, *folder.parents):
        if projects.get(path.as_posix(), {}).get("hasTrustDialogAccepted"):
            return True
        if (path / ".git").exists():
            main = _main_checkout(path / ".git")
            return bool(main and projects.get(main.as_posix(), {}).get("hasTrustDialogAccepted"))
    return False


def _main_checkout(git: Path) -> Path | None:
    """A worktree shares the trust of its repository, if that repository knows it as one."""
    with suppress(OSError, ValueError):
        own = git.parent / git.read_text("utf-8").removeprefix("gitdir:").strip()
        if own.parent.name == "worktrees" and (own / (own / "gitdir").read_text().strip()).samefile(
            git
        ):
            return own.resolve().parents[2]
    return None


def skip_onboarding(env: Mapping[str, str]) -> None:
    """With an API key, the first-run screens quit unless Anthropic's own host answers, even for
    a Claude that is to use a gateway. So in an empty home we record what passing them would."""
    if env.get("ANTHROPIC_API_KEY"):
        with suppress(OSError):
            _state_file(env).touch(mode=0o600, exist_ok=False)
            _state_file(env).write_text(json.dumps({"hasCompletedOnboarding": True}))


def _state_file(env: Mapping[str, str]) -> Path:
    folder = config_folder(env)
    return (folder if env.get("CLAUDE_CONFIG_DIR") else folder.parent) / ".claude.json"


def _state(env: Mapping[str, str]) -> Json:
    return _read_json(_state_file(env))


def session_file(folder: Path, pid: int) -> dict[str, str]:
    """What Claude says of itself: `sessionId`, `cwd` and `status`. Older versions say nothing."""
    own = _read_json(folder / "sessions" / f"{pid}.json")
    if job := own.get("parkedJobId"):  # Its agents view has moved it to another process.
        others = map(_read_json, folder.glob("sessions/*.json"))
        return next((other for other in others if other.get("jobId") == job), own)
    return own


def _read_json(path: Path) -> Json:
    with suppress(OSError, ValueError, TypeError):
        return dict(json.loads(path.read_bytes()))
    return {}


def project_name(cwd: str) -> str | None:
    """Claude's name for a folder. Only on Linux is it known to leave loose accents as they are."""
    path = os.path.realpath(cwd)
    if sys.platform != "linux" and not unicodedata.is_normalized("NFC", path):
        return None
    units = array("H", path.encode("utf-16", "surrogatepass"))[1:]  # As JavaScript counts.
    name = re.sub(r"[^a-zA-Z0-9]", "-", "".join(map(chr, units)))
    return name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}-{_name_hash(units)}"


def _name_hash(units: Iterable[int]) -> str:
    """The size of a signed 32-bit hash, in base 36."""
    unsigned = reduce(lambda value, unit: (31 * value + unit) % 2**32, units, 0)
    size, digits = min(unsigned, 2**32 - unsigned), ""
    while size or not digits:
        size, digit = divmod(size, 36)
        digits = "0123456789abcdefghijklmnopqrstuvwxyz"[digit] + digits
    return digits


def find_transcript(folder: Path, conversation: str) -> Path | None:
    return next(folder.glob(f"projects/*/{conversation}.jsonl"), None)

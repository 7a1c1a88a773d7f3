"""A mode for an OpenCode that takes rules only from its config, as it does over ACP."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from termdrive.agents.opencode import rules
from termdrive.agents.opencode.rules import Rule
from termdrive.agents.opencode.saved import run_opencode
from termdrive.errors import TermdriveError
from termdrive.values import Json

_CONTENT = "OPENCODE_CONFIG_CONTENT"


def with_mode(mode: str, program: str, env: Mapping[str, str], cwd: str) -> dict[str, str]:
    """`env`, with the mode's rules as those of its agent, which come after the user's own."""
    try:
        content = json.loads(env.get(_CONTENT) or "{}")
    except ValueError:
        raise TermdriveError(f"With --mode, {_CONTENT} must be plain JSON.") from None
    is_v1 = run_opencode([program, "--version"], env, cwd).split()[-1].lstrip(b"v")[:2] == b"1."
    asked = [program, "debug", "config", *([] if is_v1 else ["--standalone"])]
    config, agent = json.loads(run_opencode(asked, env, cwd)), rules.agent_for(mode)
    permission: Json = {}
    for rule in rules.for_mode(mode, list((_v1 if is_v1 else _v2)(config, agent)), on_top=True):
        permission.setdefault(rule.tool, {}).pop(rule.pattern, None)  # The last one counts.
        permission[rule.tool][rule.pattern] = rule.effect
    permission["webfetch"] = permission["webfetch"]["*"]  # It takes no patterns.
    content.setdefault("agent", {}).setdefault(agent, {})["permission"] = permission
    return {**env, _CONTENT: json.dumps(content)}


def _v1(config: Json, agent: str) -> Iterator[Rule]:
    for source in (config, config.get("agent", {}).get(agent, {})):
        for tool, patterns in _by_key(source.get("permission", {})).items():
            yield from (Rule(tool, *pair) for pair in _by_key(patterns).items())


def _by_key(value: Any) -> Json:
    return {"*": value} if isinstance(value, str) else dict(value)


def _v2(documents: list[Json], agent: str) -> Iterator[Rule]:
    sources = [document.get("info", {}) for document in documents]
    for source in (*sources, *(source.get("agents", {}).get(agent, {}) for source in sources)):
        yield from map(rules.from_v2, source.get("permissions", []))

"""termdrive's permission modes as the closest of OpenCode's rulesets. The last match wins."""

import re
from typing import NamedTuple

from termdrive.values import Json


class Rule(NamedTuple):
    tool: str
    pattern: str
    effect: str


_GUARDED = ("edit", "bash", "webfetch", "external_directory")
_EFFECTS = {
    "default": ("ask", "ask", "ask", "ask"),
    "acceptEdits": ("allow", "ask", "ask", "ask"),
    "auto": ("allow", "ask", "ask", "ask"),  # OpenCode has no judge of what is safe.
    "plan": ("deny", "ask", "ask", "ask"),
    "dontAsk": ("deny", "deny", "deny", "deny"),
    "bypassPermissions": ("allow", "allow", "allow", "allow"),
}
_LAX_TO_STRICT = ("allow", "ask", "deny")
_ANY_SESSIONS_SERVER = "td??????-*"
_PLAN_FILES = re.compile(r"opencode[/\\]plans?[/\\]\*(\.md)?$")


def from_v2(rule: Json) -> Rule:
    tool = "bash" if rule["action"] == "shell" else rule["action"]
    return Rule(tool, rule["resource"], rule["effect"])


def agent_for(mode: str) -> str:
    """Any other mode is the name of one of OpenCode's agents."""
    return "build" if mode in _EFFECTS and mode != "plan" else mode


def for_mode(mode: str, own: list[Rule], on_top: bool) -> list[Rule]:
    """`own` are the agent's rules. What they forbid stays forbidden in every mode.

    A session's rules outrank those of any agent that a person switches to. So we give none where
    the agent's own already do, unless `on_top` of earlier ones that cannot be taken away.
    """
    rules = []
    for index, tool in enumerate(_GUARDED):
        theirs = [rule._replace(tool=tool) for rule in own if rule.tool in (tool, "*")]
        if mode in _EFFECTS:
            denials = (n for n, rule in enumerate(theirs) if rule.effect == "deny")
            effect = _EFFECTS[mode][index]
            if not on_top and {rule.effect for rule in theirs} == {effect}:
                continue
            later = theirs[next(denials, len(theirs)) :]
            theirs = [Rule(tool, "*", effect), *(_capped(rule, effect, mode) for rule in later)]
        rules += theirs if on_top or mode in _EFFECTS else []
    return rules


def _capped(rule: Rule, effect: str, mode: str) -> Rule:
    """No laxer than the mode, but for the files in which the plan agent keeps its plans."""
    if mode == "plan" and rule.tool == "edit" and _PLAN_FILES.search(rule.pattern):
        return rule
    return rule._replace(effect=max(rule.effect, effect, key=_LAX_TO_STRICT.index))


def for_mcp(prefix: str, mode: str | None, own: list[Rule]) -> list[Rule]:
    """A server offers its MCP servers to all sessions, so each must hide those of the others."""
    usual = next((rule.effect for rule in reversed(own) if rule.tool == "*"), "allow")
    effect = _EFFECTS[mode][1] if mode in _EFFECTS and usual != "deny" else usual
    return [Rule(_ANY_SESSIONS_SERVER, "*", "deny"), Rule(f"{prefix}*", "*", effect)]

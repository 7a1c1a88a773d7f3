"""termdrive's permission modes as the closest of OpenCode's rulesets. The last match wins."""

from typing import NamedTuple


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
_ANY_SESSIONS_SERVER = "td??????-*"


def agent_for(mode: str) -> str:
    """Any other mode is the name of one of OpenCode's agents."""
    return "build" if mode in _EFFECTS and mode != "plan" else mode


def for_mode(mode: str, own: list[Rule]) -> list[Rule]:
    """`own` are the agent's rules. What they forbid stays forbidden in every mode."""
    rules = []
    for index, tool in enumerate(_GUARDED):
        theirs = [rule._replace(tool=tool) for rule in own if rule.tool in (tool, "*")]
        if mode in _EFFECTS:
            denials = (n for n, rule in enumerate(theirs) if rule.effect == "deny")
            exceptions = theirs[next(denials, len(theirs)) :]
            theirs = [Rule(tool, "*", _EFFECTS[mode][index]), *exceptions]
        rules += theirs
    return rules


def for_mcp(prefix: str, mode: str | None, own: list[Rule]) -> list[Rule]:
    """A server offers its MCP servers to all sessions, so each must hide those of the others."""
    usual = next((rule.effect for rule in reversed(own) if rule.tool == "*"), "allow")
    effect = _EFFECTS[mode][1] if mode in _EFFECTS and usual != "deny" else usual
    return [Rule(_ANY_SESSIONS_SERVER, "*", "deny"), Rule(f"{prefix}*", "*", effect)]

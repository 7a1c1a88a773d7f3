"""What `--permissions` and `--questions` decide, the same for every agent."""

from termdrive.agents.choices import ONCE, REJECT
from termdrive.spec import Spec

DECLINED = "Nobody is there to answer, so use your own judgement."
NOT_ALLOWED = "This run may not use that tool."

_ONLY_READ = ("Read", "Glob", "Grep", "WebFetch", "WebSearch", "EnterPlanMode")


def permission(spec: Spec, mode: str | None, tool: str) -> str | None:
    """The answer to a tool that asks, or None if it is for a person to give."""
    if spec.permissions == "ask":
        return None
    # OpenCode's own rules deny every edit in plan mode, but of its plans.
    is_a_plan = spec.agent == "opencode" and tool in ("Write", "Edit")
    forbidden = mode == "plan" and tool not in _ONLY_READ and not is_a_plan
    return REJECT if spec.permissions == "reject" or forbidden else ONCE

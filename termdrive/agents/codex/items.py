"""The items of Codex's turns as transcript entries."""

import json
import re
import shlex
from dataclasses import replace
from itertools import takewhile

from termdrive.agents.failures import blocked_by, retry_for
from termdrive.agents.served import COMPACTED
from termdrive.values import Blocked, Entry, Json, Outcome, Reason

STEER = "steer-"
"""How the id starts of a user message that joined a turn. One that began a turn has the turn's."""

_OUTCOMES = {"completed": Outcome.COMPLETED, "failed": Outcome.FAILED}
_STATUSES = {
    "usageLimitExceeded": 429,
    "rateLimitExceeded": 429,
    "unauthorized": 401,
    "modelNotFound": 403,
    **{f"{whose}SpendLimitExceeded": 402 for whose in ("apiKey", "project", "organization")},
}


def entry_of(item: Json, turn: str, begins_turn: bool) -> Entry | None:
    id, status = item["id"], item.get("status")
    ended, failed = status != "inProgress", status in ("failed", "declined")
    match item["type"]:
        case "userMessage":
            text = "\n".join(part["text"] for part in item["content"] if part["type"] == "text")
            return Entry(turn if begins_turn else STEER + id, "user", text)
        case "agentMessage" | "plan" if item["text"]:
            return Entry(id, "assistant", item["text"])
        case "commandExecution":
            output = (item.get("aggregatedOutput") or "") if ended else None
            return Entry.of_tool(id, "Bash", {"command": command_of(item)}, output, failed)
        case "fileChange":
            paths = ", ".join(change["path"] for change in item["changes"])
            edit = {"file_path": paths, "changes": item["changes"]}
            return Entry.of_tool(id, "Edit", edit, status if ended else None, failed)
        case "mcpToolCall":
            output = json.dumps(item.get("result") or item.get("error")) if ended else None
            tool = f"mcp__{item['server']}__{item['tool']}"
            return Entry.of_tool(id, tool, item.get("arguments") or {}, output, failed)
        case "webSearch":
            return Entry.of_tool(id, "WebSearch", {"query": item["query"]}, "")
        case "contextCompaction":
            return Entry(id, "notice", COMPACTED)
    return None


def command_of(item: Json) -> str:
    """What the model wrote, without the shell that Codex puts around it."""
    command = str(item.get("command") or "")
    try:
        words = shlex.split(command)
    except ValueError:
        return command
    return words[2] if len(words) == 3 and words[1] in ("-lc", "-c") else command


def ending_of(turn: Json) -> tuple[Outcome, str]:
    said = [item for item in turn["items"] if item["type"] != "reasoning"]
    final = list(takewhile(lambda item: item["type"] == "agentMessage", reversed(said)))
    final = final or [item for item in said if item["type"] == "agentMessage"][-1:]
    reply = "\n\n".join(item["text"] for item in reversed(final))
    error = (turn.get("error") or {}).get("message")
    return _OUTCOMES.get(turn["status"], Outcome.INTERRUPTED), error or reply


def blocked_by_error(error: Json, resets_at: float | None) -> Blocked | None:
    blocked = blocked_by(_status_of(error), error.get("message", ""))
    is_limit = blocked and blocked.reason == Reason.USAGE_LIMIT
    return replace(blocked, until=resets_at) if blocked and is_limit else blocked


def retrying(error: Json) -> Blocked:
    detail = " ".join(filter(None, (error["message"], error.get("additionalDetails"))))
    return retry_for(_status_of(error), detail)


def _status_of(error: Json) -> int | None:
    info = error.get("codexErrorInfo") or ""
    if isinstance(info, dict):
        return next((about.get("httpStatusCode") for about in info.values()), None)
    named = re.match(r"unexpected status (\d+)", error.get("message", ""))
    return _STATUSES.get(info) or (int(named[1]) if named else None)

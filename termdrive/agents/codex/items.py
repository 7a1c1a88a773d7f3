"""The items of Codex's turns as transcript entries."""

import json
import shlex

from termdrive.agents.served import COMPACTED
from termdrive.values import Entry, Json, Outcome

STEER = "steer-"
"""How the id starts of a user message that joined a turn. One that began a turn has the turn's."""

_OUTCOMES = {"completed": Outcome.COMPLETED, "failed": Outcome.FAILED}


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
    replies = [item["text"] for item in turn["items"] if item["type"] == "agentMessage"]
    reply = (turn.get("error") or {}).get("message") or "".join(replies[-1:])
    return _OUTCOMES.get(turn["status"], Outcome.INTERRUPTED), reply

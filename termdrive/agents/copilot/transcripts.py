"""Copilot's conversations, and the events in their files."""

import os
import uuid
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path

from termdrive.agents.command_line import LATEST
from termdrive.agents.copilot.vendor import config_folder
from termdrive.core.turn import SUBAGENT
from termdrive.driver.evidence import (
    Asking,
    Counted,
    Decided,
    Ending,
    Evidence,
    Finished,
    Launched,
    Prompt,
    Said,
)
from termdrive.driver.transcripts import Reader, Transcripts, first_row, write_rows
from termdrive.values import Background, DeniedTool, Entry, Json, Outcome, Usage

_SEED = "termdrive-seed"
_SHORTEST_PREFIX = 7
_TOOLS = {
    "bash": "Bash",
    "powershell": "Bash",
    "view": "Read",
    "create": "Write",
    "edit": "Edit",
    "glob": "Glob",
    "grep": "Grep",
    "web_fetch": "WebFetch",
    "web_search": "WebSearch",
    "ask_user": "AskUserQuestion",
    "exit_plan_mode": "ExitPlanMode",
    "task": "Agent",
}
_OF_A_FILE = {
    "path": "file_path",
    "file_text": "content",
    "old_str": "old_string",
    "new_str": "new_string",
}


class Sessions(Transcripts):
    def reader(self) -> Reader:
        return _Events()

    def locate(self, conversation: str, env: Mapping[str, str]) -> Path | None:
        return path if (path := file_of(conversation, env)).exists() else None

    def find(self, wanted: str, cwd: str, env: Mapping[str, str]) -> Iterator[str]:
        files = (config_folder(env) / "session-state").glob("*/events.jsonl")
        for path in sorted(files, key=os.path.getmtime, reverse=True):
            if wanted == LATEST:
                folder = first_row(path).get("data", {}).get("context", {}).get("cwd")
                is_meant = folder == os.path.realpath(cwd)
            else:
                is_meant = len(wanted) >= _SHORTEST_PREFIX and path.parent.name.startswith(wanted)
            if is_meant:
                yield path.parent.name


def file_of(conversation: str, env: Mapping[str, str]) -> Path:
    return config_folder(env) / "session-state" / conversation / "events.jsonl"


def write_seed(conversation: str, seed: str, cwd: str, env: Mapping[str, str]) -> None:
    """Begin a conversation whose model has been told `seed`."""
    now, parent = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"), None
    start = {"sessionId": conversation, "version": 1, "producer": "termdrive", "startTime": now}
    told = {"content": "(The conversation that this one continues)", "transformedContent": seed}
    rows = []
    for type, data in {
        "session.start": start | {"copilotVersion": "", "context": {"cwd": cwd}},
        "user.message": told | {"messageId": _SEED},
        "assistant.message": {"content": "Understood.", "messageId": f"{_SEED}-reply"},
    }.items():
        id = str(uuid.uuid4())
        rows.append({"type": type, "data": data, "id": id, "timestamp": now, "parentId": parent})
        parent = id
    write_rows(file_of(conversation, env), rows)


class _Events:
    def __init__(self) -> None:
        self._calls: dict[str, tuple[str, Json]] = {}
        self._asked: dict[str, str] = {}
        """For each open request, the id of its call."""

    def __call__(self, row: Json) -> Iterator[Evidence]:
        data, is_main = row["data"], "agentId" not in row
        if str(data.get("messageId")).startswith(_SEED):
            return
        yield from self._of_any_agent(row, data)
        if is_main:
            yield from self._of_the_main_agent(row, data)
        if row["type"] == "tool.execution_complete":
            self._calls.pop(data["toolCallId"], None)

    def _learn(self, told: Json, name: str) -> Iterator[Evidence]:
        """A request for permission can come before its call starts, or is even told of."""
        call = told["toolCallId"]
        is_new, self._calls[call] = call not in self._calls, _named(name, told.get("arguments"))
        for request, asked in self._asked.items():
            if is_new and asked == call:
                yield Asking(request, *self._calls[call])

    def _of_any_agent(self, row: Json, data: Json) -> Iterator[Evidence]:
        match row["type"]:
            case "assistant.message":
                for asked in data.get("toolRequests") or ():
                    yield from self._learn(asked, asked["name"])
            case "tool.execution_start":
                yield from self._learn(data, data["toolName"])
                if data["toolName"] == "exit_plan_mode":
                    plan = {"plan": data["arguments"]["summary"]}
                    yield Asking(data["toolCallId"], "ExitPlanMode", plan)
            case "tool.execution_complete":
                yield Decided(data["toolCallId"])
            case "permission.requested" if not data.get("resolvedByHook"):
                call = self._asked[data["requestId"]] = data["permissionRequest"].get("toolCallId")
                if call in self._calls:
                    yield Asking(data["requestId"], *self._calls[call])
            case "permission.completed":
                yield Decided(data["requestId"])
                call = self._asked.pop(data["requestId"], None) or data.get("toolCallId")
                if call in self._calls and not data["result"]["kind"].startswith("approved"):
                    yield Counted(call, DeniedTool(*self._calls[call]))
            case "session.usage_record":
                used = data["usage"]
                read, written = used.get("cacheReadTokens", 0), used.get("cacheWriteTokens", 0)
                fresh = max(used.get("inputTokens", 0) - read - written, 0)
                yield Counted(row["id"], Usage(fresh, used.get("outputTokens", 0), read, written))
            case "subagent.started" if data.get("executionMode") == "background":
                yield Launched(row["agentId"], Background(SUBAGENT, data["agentDescription"]))
            case "subagent.completed" | "subagent.failed":
                yield Finished(row["agentId"])

    def _of_the_main_agent(self, row: Json, data: Json) -> Iterator[Evidence]:
        id = row["id"]
        match row["type"]:
            case "user.message" if _is_the_users(data):
                at = datetime.fromisoformat(row["timestamp"]).timestamp()
                yield Prompt(id, data["content"], at)
            case "assistant.message":
                if data["content"]:
                    yield Said(Entry(id, "assistant", data["content"]))
                for call in (calls := data.get("toolRequests") or []):
                    named = _named(call["name"], call.get("arguments"))
                    yield Said(Entry.of_tool(call["toolCallId"], *named))
                if not calls:
                    yield Ending(Outcome.COMPLETED)
            case "tool.execution_complete" if (call := data["toolCallId"]) in self._calls:
                output = data.get("result", {}).get("content") or data.get("error", {}).get(
                    "message"
                )
                yield Said(
                    Entry.of_tool(call, *self._calls[call], output or "", not data["success"])
                )
            case "session.task_complete":
                yield Ending(Outcome.COMPLETED, data.get("summary") or "")
            case "abort":
                yield Said(Entry(id, "notice", "The turn was interrupted."))
                yield Ending(Outcome.INTERRUPTED)
            case "session.error":
                yield Said(Entry(id, "notice", data["message"]))
                yield Ending(Outcome.FAILED, data["message"], data.get("statusCode"))
            case "session.compaction_complete" if data["success"]:
                yield Said(Entry(id, "notice", "The conversation was compacted."))
            case "system.notification" if "agentId" in data["kind"]:
                yield Finished(data["kind"]["agentId"], is_reported=True)


def _is_the_users(data: Json) -> bool:
    return data.get("source") in (None, "user") and not data.get("isAutopilotContinuation")


def _named(name: str, arguments: object) -> tuple[str, Json]:
    tool = _TOOLS.get(name, name)
    input = arguments if isinstance(arguments, dict) else {"input": arguments or ""}
    names = _OF_A_FILE if tool in ("Read", "Write", "Edit") else {}
    return tool, {names.get(key, key): value for key, value in input.items()}

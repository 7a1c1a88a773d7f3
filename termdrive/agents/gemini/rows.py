"""Reads the rows of Gemini's transcript. A row with a known id replaces the earlier one."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from termdrive.driver.evidence import (
    Asking,
    Counted,
    Decided,
    Dropped,
    Ending,
    Evidence,
    Prompt,
    Said,
)
from termdrive.values import DeniedTool, Entry, Json, Outcome, Usage

SEED = "termdrive-seed"
"""How the ids of the rows begin that tell a fork of its parent."""
_TOOLS = {
    "run_shell_command": "Bash",
    "read_file": "Read",
    "read_many_files": "Read",
    "list_directory": "Glob",
    "glob": "Glob",
    "grep_search": "Grep",
    "write_file": "Write",
    "replace": "Edit",
    "web_fetch": "WebFetch",
    "google_web_search": "WebSearch",
    "ask_user": "AskUserQuestion",
    "enter_plan_mode": "EnterPlanMode",
    "exit_plan_mode": "ExitPlanMode",
    "invoke_agent": "Agent",
}
# Gemini writes these in the user's role.
ITS_OWN = (
    "<session_context>",
    "<hook_context>",
    "<state_snapshot>",
    "[System: You ",
    "System: Potential loop detected",
    "User has manually exited Plan Mode.",
    "Here is the user's editor context",
    "Here is a summary of changes in the user's editor context",
)
OF_A_SHELL = "I ran the following shell command:"
_CANCELLED = "Request cancelled."
_STATUS = re.compile(r'(?:"code\\*": ?|[Ss]tatus:? )([45]\d\d)\b')
_WRAPPED = re.compile(r"\A<untrusted_context>\n(.*)\n</untrusted_context>\Z", re.S)


class Rows:
    def __init__(self) -> None:
        self._entries: dict[str, dict[str, None]] = {}
        """For each row that the model sees, in order: the ids of its entries."""
        self._statuses: dict[str, str] = {}

    def __call__(self, row: Json) -> Iterator[Evidence]:
        if "$rewindTo" in row:
            order = list(self._entries)
            start = order.index(row["$rewindTo"]) if row["$rewindTo"] in order else len(order)
            yield self._drop(order[start:])
        elif "$patch" in row:
            yield self._drop(row["$patch"].get("removeIds", []))
        elif "type" in row and not row["id"].startswith((SEED, "import-")):
            is_new = row["id"] not in self._entries
            entries = self._entries.setdefault(row["id"], {})
            for evidence in self._message(row, is_new):
                if isinstance(evidence, Prompt | Said):
                    entries[evidence.id if isinstance(evidence, Prompt) else evidence.entry.id] = (
                        None
                    )
                yield evidence

    def _drop(self, rows: list[str]) -> Dropped:
        return Dropped(tuple(id for row in rows for id in self._entries.pop(row, ())))

    def _message(self, row: Json, is_new: bool) -> Iterator[Evidence]:
        id, kind, text = row["id"], row["type"], _text(row.get("content"))
        if kind == "gemini":
            yield from self._response(row, text, is_new)
        elif kind == "user" and is_new and not _has(row, "functionResponse"):
            if text.startswith(OF_A_SHELL):
                yield Said(Entry(id, "notice", text))
            elif text and not text.startswith(ITS_OWN):
                yield prompt_in(row)
        elif kind != "user" and text:
            yield Said(Entry(id, "notice", text))
            if kind == "error":
                status = _STATUS.search(text)
                yield Ending(Outcome.FAILED, text, int(status[1]) if status else None)
            elif text == _CANCELLED:
                yield Ending(Outcome.INTERRUPTED)

    def _response(self, row: Json, text: str, is_new: bool) -> Iterator[Evidence]:
        # One with no model is Gemini's own filling, such as after a summary.
        if is_new and text and row.get("model"):
            yield Said(Entry(row["id"], "assistant", text))
            yield Ending(Outcome.COMPLETED)
        for call in row.get("toolCalls") or ():
            yield from self._call(call)
        if tokens := row.get("tokens"):
            cached, thought = tokens.get("cached", 0), tokens.get("thoughts", 0)
            yield Counted(
                row["id"], Usage(tokens["input"] - cached, tokens["output"] + thought, cached)
            )

    def _call(self, call: Json) -> Iterator[Evidence]:
        id, status, input = call["id"], call["status"], call["args"]
        tool, before = _TOOLS.get(call["name"]) or str(call["name"]), self._statuses.get(id)
        self._statuses[id] = status
        if status == before:
            return
        if before is None:
            yield Said(Entry.of_tool(id, tool, input))
        if status not in ("success", "error", "cancelled"):
            if tool != "Agent":  # The dialogs that come meanwhile are its subagent's.
                yield Asking(id, tool, input)
            return
        output = _output(call.get("result"))
        yield Decided(id)
        yield Said(Entry.of_tool(id, tool, input, output, failed=status != "success"))
        if status != "success" and re.search("User denied execution|denied by policy", output):
            yield Counted(id, DeniedTool(tool, input))


def prompt_in(row: Json) -> Prompt:
    """What Gemini has attached to it is in later parts."""
    content = row.get("displayContent") or row["content"]
    at = datetime.fromisoformat(row["timestamp"]).timestamp()
    return Prompt(row["id"], _text(content[:1] if isinstance(content, list) else content), at)


def _has(row: Json, key: str) -> bool:
    return isinstance(row["content"], list) and any(key in part for part in row["content"])


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part.get("text", "") for part in content if not part.get("thought"))
    return content or ""


def _output(result: Any) -> str:
    parts = result if isinstance(result, list) else []
    told = [part["functionResponse"]["response"] for part in parts if "functionResponse" in part]
    text = "\n".join(str(each.get("output") or each.get("error") or "") for each in told)
    return _WRAPPED.sub(r"\1", text)

"""OpenCode's messages, of either dialect and from server or database, in one shape."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from termdrive.agents.served import COMPACTED
from termdrive.core.turn import COMMAND, SUBAGENT
from termdrive.values import Background, Entry, Json, Outcome, Receipt, Usage

MCP_PREFIX = re.compile(r"^td[0-9a-f]{6}-")
_TOOLS = {
    "shell": "Bash",
    "webfetch": "WebFetch",
    "question": "AskUserQuestion",
    **{name: name.title() for name in ("bash", "read", "write", "edit", "glob", "grep")},
}
_INPUT_KEYS = {"filePath": "file_path", "oldString": "old_string", "newString": "new_string"}
_IN_THE_BACKGROUND = re.compile(r"[\w ]+ the background \((?:sessionID|shell ID): (\w+)\)")
_DENIED = re.compile(r"The user (rejected|declined|has specified a rule)|Permission denied: \w+$")
_V2_OUTCOMES = {"succeeded": Outcome.COMPLETED, "failed": Outcome.FAILED}


@dataclass
class Said:
    """One message. Its entries are named after it, so that each leads back to it."""

    id: str
    role: str
    """user, assistant, idle (V2's end of a turn) or other."""
    created: int
    done: bool = True
    outcome: Outcome | None = None
    """Set where the model had no more to do."""
    reply: str = ""
    """All that it says after its last tool."""
    status: int | None = None
    """Of the model's API, if that failed."""
    retry: Json | None = None
    is_cut: bool = False
    """It stopped at `max_tokens`."""
    launches: dict[str, Background] = field(default_factory=dict)
    reports: str | None = None
    """The work in the background whose result it is."""
    entries: list[Entry] = field(default_factory=list)
    calls: dict[str, Entry] = field(default_factory=dict)
    denied: list[Entry] = field(default_factory=list)
    usage: Usage | None = None

    def add(self, role: str, text: str) -> None:
        if text:
            self.entries.append(Entry(self._next_id(), role, text))
            if role == "assistant":
                goes_on = self.entries[-2:-1] and self.entries[-2].role == "assistant"
                self.reply = f"{self.reply}\n\n{text}" if goes_on else text

    def add_call(self, call: str, name: str, state: Json, output: str | None) -> None:
        if state["status"] not in ("pending", "streaming"):
            tool, input = as_claude_would(name, state.get("input") or {})
            failed = state["status"] == "error"
            self.calls[call] = Entry.of_tool(self._next_id(), tool, input, output, failed)
            self.entries.append(self.calls[call])
            kind = state["error"].get("type") if isinstance(state.get("error"), dict) else ""
            if failed and (kind == "permission.rejected" or _DENIED.match(output or "")):
                self.denied.append(self.calls[call])

    def end(self, info: Json, error: str | None, aborted: bool) -> None:
        self.done, self.status = "completed" in info["time"], status_of(info.get("error") or {})
        self.retry, self.is_cut = info.get("retry"), info.get("finish") == "length"
        if aborted:
            self.outcome = Outcome.INTERRUPTED
            self.add("notice", "Interrupted.")
        elif error:
            self.outcome, self.reply = Outcome.FAILED, error
            self.add("notice", error)
        elif self.done and not self.calls and info.get("finish") not in (None, "tool-calls"):
            self.outcome = Outcome.COMPLETED

    def _next_id(self) -> str:
        return f"{self.id}.{len(self.entries)}" if self.entries else self.id


def written_ms(message: Receipt) -> int:
    """On the clock of `Said.created`."""
    return int((message.written_at or 0) * 1000)


def message_of(entry: str) -> str:
    return entry.partition(".")[0]


def as_claude_would(name: str, input: Json) -> tuple[str, Json]:
    keys = _INPUT_KEYS | ({"path": "file_path"} if name in ("read", "write", "edit") else {})
    tool = _TOOLS.get(name) or MCP_PREFIX.sub("", name)
    return tool, {keys.get(key, key): value for key, value in input.items()}


def error_text(error: Json) -> str:
    return str(error.get("message") or error.get("data", {}).get("message") or error.get("name"))


def status_of(error: Json) -> int | None:
    status: int | None = error.get("status") or error.get("data", {}).get("statusCode")
    return status


def from_v1(message: Json) -> Said:
    info, parts = message["info"], message["parts"]
    said = Said(info["id"], info["role"], info["time"]["created"], usage=_usage(info))
    shown = [part for part in parts if not (part.get("synthetic") or part.get("ignored"))]
    if said.role == "user":
        said.add("user", "\n".join(part["text"] for part in shown if part["type"] == "text"))
        said.role, said.done = "user" if said.entries else "other", bool(parts)
        return said
    if info.get("summary"):
        said.role, said.done = "other", "completed" in info["time"]
        said.add("notice", COMPACTED if said.done and "error" not in info else "")
        return said
    for part in shown:
        if part["type"] == "text":
            said.add("assistant", part["text"])
        elif part["type"] == "tool":
            state = part["state"]
            said.add_call(
                part["callID"], part["tool"], state, state.get("output", state.get("error"))
            )
    error = info.get("error") or {}
    said.end(info, error_text(error) if error else None, error.get("name") == "MessageAbortedError")
    return said


def from_v2(message: Json) -> Said:
    kind, error = message["type"], message.get("error") or {}
    role = kind if kind in ("user", "assistant", "idle") else "other"
    said = Said(message["id"], role, message["time"]["created"], usage=_usage(message))
    match kind:
        case "user":
            said.add("user", message["text"])
        case "idle":
            said.outcome = _V2_OUTCOMES.get(message["outcome"], Outcome.INTERRUPTED)
            said.reply, said.status = error_text(error) if error else "", status_of(error)
        case "compaction":
            said.done = message["status"] != "running"
            said.add("notice", COMPACTED if message["status"] == "completed" else "")
        case "synthetic" if about := message.get("metadata"):
            said.reports = about.get("childID") or about.get("shellID")
        case "shell":
            said.add("notice", f"!{message['command']}")
        case "assistant":
            for part in message["content"]:
                if part["type"] == "text":
                    said.add("assistant", part["text"])
                elif part["type"] == "tool":
                    said.add_call(part["id"], part["name"], part["state"], _output(part["state"]))
            said.launches = dict(_launches(said))
            said.end(message, error_text(error) if error else None, error.get("type") == "aborted")
    return said


def _usage(info: Json) -> Usage | None:
    if not (tokens := info.get("tokens")):
        return None
    output, cache = tokens["output"] + tokens["reasoning"], tokens["cache"]
    cost = info.get("cost") or None  # It says 0 for a model whose price it does not know.
    return Usage(tokens["input"], output, cache["read"], cache["write"], cost)


def _launches(said: Said) -> Iterator[tuple[str, Background]]:
    for call in said.calls.values():
        if found := _IN_THE_BACKGROUND.match(call.output or ""):
            input, kind = call.input or {}, SUBAGENT if call.tool == "subagent" else COMMAND
            yield found[1], Background(kind, input.get("description") or input.get("command") or "")


def _output(state: Json) -> str | None:
    if state["status"] == "completed":
        return "\n".join(block["text"] for block in state["content"] if block["type"] == "text")
    return error_text(state["error"]) if state["status"] == "error" else None


def ending_after(messages: list[Said], idle: bool) -> tuple[Outcome, str] | None:
    """How the turn ended that `messages`, all that follow a prompt, begin with. None if unsaid."""
    last = None
    for said in messages:
        if said.role == "idle" and said.outcome:
            return said.outcome, said.reply or (last.reply if last else "")
        if said.role == "user" and last and last.outcome:
            return last.outcome, last.reply
        if said.role == "assistant":
            last = replace(said, reply=last.reply + said.reply) if last and last.is_cut else said
    return (last.outcome, last.reply) if idle and last and last.outcome else None

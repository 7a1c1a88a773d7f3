"""Usage and denied tools, from the notifications of a thread and of its subagents."""

from termdrive.agents.codex.items import entry_of
from termdrive.agents.protocol import Recorder
from termdrive.values import DeniedTool, Json, Usage


class Tallier:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self.prompt: str | None = None
        """The newest entry of a person's or of ours."""
        self._running: dict[str, str] = {}
        self._cause_of: dict[str, str | None] = {}

    def take(self, method: str, about: Json, is_main: bool) -> None:
        thread = about.get("threadId", "")
        if method == "turn/started":
            self._running[thread], self._cause_of[thread] = about["turn"]["id"], self.prompt
        cause = self.prompt if is_main else self._cause_of.get(thread)
        # A thread that is opened tells of its last usage again.
        if method == "thread/tokenUsage/updated" and self._running.get(thread) == about["turnId"]:
            counted = about["tokenUsage"]
            id = f"{thread}-{counted['total']['totalTokens']}"
            self._recorder.tally(id, cause, _usage_of(counted["last"]))
        is_denied = method == "item/completed" and about["item"].get("status") == "declined"
        if is_denied and (call := entry_of(about["item"], "", False)):
            self._recorder.tally(call.id, cause, DeniedTool(call.tool or "", call.input or {}))


def _usage_of(counted: Json) -> Usage:
    read, written = counted["cachedInputTokens"], counted.get("cacheWriteInputTokens", 0)
    return Usage(counted["inputTokens"] - read - written, counted["outputTokens"], read, written)

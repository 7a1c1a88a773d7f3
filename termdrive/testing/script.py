"""What the scripted model is asked, and what the `[[directives]]` in a prompt make it answer."""

import json
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from termdrive.testing.calls import call_for

_DIRECTIVE = re.compile(r"\[\[([a-z]+)\b ?(.*?)\]\](?!\])", re.S)
_TOOL_VERBS = {"bash", "read", "write", "ask", "askmany", "plan", "tool", "agent", "background"}
_SCHEMA_KEYS = ("input_schema", "parameters", "parametersJsonSchema")
_GO_ON_AFTER_CUT = ("Output token limit hit", "Your last response hit the output token limit")
_GO_ON_AFTER_LIMIT = "Your claude.ai usage limit has reset"
_WAKE_UP = re.compile(r"<task-notification>|<subagent sessionID=|<shell id=|<system_notification>")
_REPORT = re.compile(
    r"<(result|summary|subagent|shell|system_notification)\b[^>]*>\s*(.*?)\s*</\1>", re.S
)
# Agents add these beside the person's words, in the user's role.
_INJECTED = (
    "<system-reminder>",
    "<environment_context>",
    "<turn_aborted>",
    "<local-command-",
    "<command-name>",
    *_GO_ON_AFTER_CUT,
    _GO_ON_AFTER_LIMIT,
    "<subagent_notification>",
    "<session_context>",
)
_DATED = re.compile(r"\A<current_datetime>.*?</current_datetime>\s*?\n\n")
_SUMMARY_HEADINGS = (
    "## Objective|## Requirements|## Decisions|## Work State|### Completed|### Active|"
    "### Blocked|## Next Move|## Relevant Files"
)


@dataclass(frozen=True)
class Step:
    """One thing that the model does: `verb` is a directive's name."""

    verb: str
    argument: str = ""

    @property
    def calls_tool(self) -> bool:
        return self.verb in _TOOL_VERBS

    @property
    def needs_follow_up(self) -> bool:
        """The agent comes back for more after it."""
        return self.calls_tool or self.verb == "cut"


@dataclass
class Request:
    """One request as the model received it. Times are on `time.monotonic`."""

    body: dict[str, Any] = field(repr=False)
    received_at: float = field(default_factory=time.monotonic)
    answered_at: float | None = None
    by_subagent: bool = False

    @property
    def model(self) -> str:
        return str(self.body["model"])

    @property
    def effort(self) -> str | None:
        settings = self.body.get("output_config") or self.body.get("reasoning") or {}
        return settings.get("effort") or self.body.get("reasoning_effort")

    @cached_property
    def tools(self) -> dict[str, dict[str, Any]]:
        """The offered tools and their parameters. Titles and other side requests offer none."""
        schemas: dict[str, dict[str, Any]] = {
            tool.get("name"): next((tool[key] for key in _SCHEMA_KEYS if tool.get(key)), {})
            for group in self.body.get("tools", [])
            for tool in group.get("tools")
            or group.get("functionDeclarations")
            or [group.get("function", group)]
        }
        return {name: schema.get("properties", {}) for name, schema in schemas.items() if name}

    def namespace_of(self, name: str) -> str | None:
        groups = (group for group in self.body.get("tools", []) if "tools" in group)
        return next((g["name"] for g in groups if any(t["name"] == name for t in g["tools"])), None)

    @property
    def text(self) -> str:
        """The whole conversation as JSON, to search in."""
        return json.dumps(self._items, ensure_ascii=False)

    @property
    def prompts(self) -> list[str]:
        """Every prompt in the conversation, oldest first."""
        return [text for item in self._items for text in _prompts(item)]

    @property
    def new_prompts(self) -> list[str]:
        """The prompts that came after the model last spoke."""
        texts: list[str] = []
        for item in reversed(self._items):
            if item.get("role") == "assistant" or _calls_tool(item):
                break
            texts[:0] = _prompts(item)
        return texts

    @cached_property
    def _items(self) -> list[dict[str, Any]]:
        if "contents" in self.body:
            return [_from_gemini(content) for content in self.body["contents"]]
        return self.body.get("messages") or self.body.get("input") or []

    @property
    def directing_prompt(self) -> str:
        """The newest prompt, whose directives the model follows."""
        return self._progress[0]

    @cached_property
    def _progress(self) -> tuple[str, int]:
        """The newest prompt, and how many tool calls and cuts have followed it."""
        done = 0
        for item in reversed(self._items):
            if texts := _prompts(item):
                return texts[-1], done
            blocks = _blocks(item) if item.get("role") != "assistant" else []
            notes = [block["text"] for block in blocks if "text" in block]
            wake_ups = [note for note in notes if _WAKE_UP.search(note)]
            if wake_ups and len(notes) == len(blocks):  # Beside a tool's result, it is an aside.
                return wake_ups[-1], done
            done += _calls_tool(item) + sum(cut in n for n in notes for cut in _GO_ON_AFTER_CUT)
        return "", done

    def steps(self, rules: Mapping[str, str]) -> list[Step]:
        """The newest prompt's directives that are due: a tool call or a cut ends a response."""
        prompt, done = self._progress
        if "## Objective" in prompt:  # OpenCode refuses a compaction that lacks its headings.
            return [Step("say", "\n- (none)\n\n".join([*_SUMMARY_HEADINGS.split("|"), ""]))]
        if "SUGGESTION MODE" in prompt:
            # Claude does not always show one that comes while it is still ending the turn.
            return [Step("wait", "1"), Step("say", "run the tests")]
        if not self.tools:
            return [Step("say", "Scripted task")]
        script = next((script for words, script in rules.items() if words in prompt), None)
        if script is None and _WAKE_UP.search(prompt) and (reports := _REPORT.findall(prompt)):
            return [Step("say", f"Heard: {reports[-1][1]}")]
        steps = [Step(*found) for found in _DIRECTIVE.findall(prompt if script is None else script)]
        due, passed = list[Step](), 0
        for step, following in zip(steps, [*steps[1:], Step("")], strict=False):
            if passed >= done:
                due.append(step)
                if step.needs_follow_up and following.verb != "and":
                    break
            passed += step.needs_follow_up
        if all(step.verb in ("wait", "usage", "limit", "think") for step in due):
            due.append(Step("say", "Finished." if done else "Noted."))
        if (fields := self.tools.get("complete_task")) and due[-1].verb == "say":
            report = {next(iter(fields)): {"response": due[-1].argument}}  # Gemini's subagent.
            due[-1] = Step("tool", f"complete_task {json.dumps(report)}")
        return due

    def tool_calls(self, steps: list[Step]) -> list[tuple[str, dict[str, Any]]]:
        return [call_for(s.verb, s.argument, self.tools) for s in steps if s.calls_tool]


def _blocks(item: dict[str, Any]) -> list[dict[str, Any]]:
    content = item.get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _from_gemini(content: dict[str, Any]) -> dict[str, Any]:
    parts = [
        part | {"type": "tool_use"} if "functionCall" in part else part for part in content["parts"]
    ]
    return {"role": "assistant" if content["role"] == "model" else "user", "content": parts}


def _prompts(item: dict[str, Any]) -> list[str]:
    if item.get("role") != "user":
        return []
    texts = (_DATED.sub("", block["text"]) for block in _blocks(item) if "text" in block)
    return [text for text in texts if not (text.startswith(_INJECTED) or _WAKE_UP.match(text))]


def _calls_tool(item: dict[str, Any]) -> int:
    """How many tools it calls."""
    calls = (part.get("type") in ("function_call", "tool_use") for part in (item, *_blocks(item)))
    return sum(calls) + len(item.get("tool_calls") or ())

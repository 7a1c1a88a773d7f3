"""What the scripted model is asked, and what the `[[directives]]` in a prompt make it answer."""

import json
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

_DIRECTIVE = re.compile(r"\[\[(\w+) ?(.*?)\]\](?!\])", re.S)
_TOOL_VERBS = {"bash", "read", "write", "ask", "askmany", "plan", "tool"}
# Agents add these beside the person's words, in the user's role.
_INJECTED = (
    "<system-reminder>",
    "<environment_context>",
    "<turn_aborted>",
    "<local-command-",
    "<command-name>",
)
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


@dataclass
class Request:
    """One request as the model received it. Times are on `time.monotonic`."""

    body: dict[str, Any] = field(repr=False)
    received_at: float = field(default_factory=time.monotonic)
    answered_at: float | None = None

    @property
    def model(self) -> str:
        return str(self.body["model"])

    @property
    def effort(self) -> str | None:
        settings = self.body.get("output_config") or self.body.get("reasoning") or {}
        return settings.get("effort")

    @cached_property
    def tools(self) -> dict[str, dict[str, Any]]:
        """The offered tools and their parameters. Titles and other side requests offer none."""
        schemas = {
            tool.get("name"): tool.get("input_schema") or tool.get("parameters") or {}
            for tool in self.body.get("tools", [])
        }
        return {name: schema.get("properties", {}) for name, schema in schemas.items() if name}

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

    @property
    def _items(self) -> list[dict[str, Any]]:
        return self.body.get("messages") or self.body.get("input") or []

    def steps(self, rules: Mapping[str, str]) -> list[Step]:
        """The newest prompt's directives that are due: each tool call ends one response."""
        calls, prompt = 0, ""
        for item in reversed(self._items):
            calls += _calls_tool(item)
            if texts := _prompts(item):
                prompt = texts[-1]
                break
        if "## Objective" in prompt:  # OpenCode refuses a compaction that lacks its headings.
            return [Step("say", "\n- (none)\n\n".join([*_SUMMARY_HEADINGS.split("|"), ""]))]
        if "SUGGESTION MODE" in prompt:
            # Claude does not always show one that comes while it is still ending the turn.
            return [Step("wait", "1"), Step("say", "run the tests")]
        if not self.tools:
            return [Step("say", "Scripted task")]
        script = next((script for words, script in rules.items() if words in prompt), prompt)
        responses: list[list[Step]] = [[]]
        for verb, argument in _DIRECTIVE.findall(script):
            responses[-1].append(Step(verb, argument))
            if responses[-1][-1].calls_tool:
                responses.append([])
        due = responses[calls] if calls < len(responses) else []
        if all(step.verb in ("wait", "usage") for step in due):
            due.append(Step("say", "Finished." if calls else "Noted."))
        return due

    def tool_call(self, step: Step) -> tuple[str, dict[str, Any]]:
        """A tool directive under the name and parameters that this agent uses."""
        match step.verb:
            case "bash":
                name = self._offered("Bash", "bash", "shell", "exec_command", "shell_command")
                fields = self.tools.get(name, {})
                call = {"cmd" if "cmd" in fields else "command": step.argument}
                if "description" in fields:
                    call["description"] = "Run the command"
                if "sandbox_permissions" in fields:
                    call |= {"sandbox_permissions": "require_escalated", "justification": "May I?"}
                return name, call
            case "read" | "write":
                name = self._offered(step.verb.title(), step.verb)
                fields = self.tools.get(name, {})
                key = next((key for key in ("file_path", "filePath") if key in fields), "path")
                content = {"content": "first line\nsecond line\n"} if step.verb == "write" else {}
                return name, {key: step.argument, **content}
            case "ask" | "askmany":
                name = self._offered("AskUserQuestion", "question")
                many = {"multiple" if name == "question" else "multiSelect": step.verb == "askmany"}
                pages = enumerate(step.argument.split("||"), 1)
                return name, {"questions": [_question(n, page) | many for n, page in pages]}
            case "plan":
                return "ExitPlanMode", {"plan": step.argument or "1. Read the code"}
            case _:
                name, _, arguments = step.argument.partition(" ")
                return name, json.loads(arguments or "{}")

    def _offered(self, *names: str) -> str:
        return next((name for name in names if name in self.tools), names[0])


def _blocks(item: dict[str, Any]) -> list[dict[str, Any]]:
    content = item.get("content") or []
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _prompts(item: dict[str, Any]) -> list[str]:
    if item.get("role") != "user":
        return []
    texts = (block["text"] for block in _blocks(item) if "text" in block)
    return [text for text in texts if not text.startswith(_INJECTED)]


def _calls_tool(item: dict[str, Any]) -> bool:
    return item.get("type") == "function_call" or any(
        block.get("type") == "tool_use" for block in _blocks(item)
    )


def _question(number: int, page: str) -> dict[str, Any]:
    question, *labels = (part.strip() for part in page.split("|"))
    options = [{"label": label, "description": f"Go with {label}"} for label in labels]
    return {"question": question, "header": f"Choice {number}", "options": options}

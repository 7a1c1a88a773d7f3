"""What the scripted model is asked, and what the `[[directives]]` in a prompt make it answer."""

import json
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

_DIRECTIVE = re.compile(r"\[\[(\w+) ?(.*?)\]\](?!\])", re.S)
_TOOL_VERBS = {"bash", "read", "write", "ask", "askmany", "plan", "tool", "agent", "background"}
_NESTED = re.compile(r"\(\((\w+.*?)\)\)(?!\))", re.S)
_GO_ON_AFTER_CUT = ("Output token limit hit", "Your last response hit the output token limit")
_GO_ON_AFTER_LIMIT = "Your claude.ai usage limit has reset"
_WAKE_UP = re.compile(r"<task-notification>|<subagent sessionID=|<shell id=")
_REPORT = re.compile(r"<(result|summary|subagent|shell)\b[^>]*>\s*(.*?)\s*</\1>", re.S)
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
        return settings.get("effort")

    @cached_property
    def tools(self) -> dict[str, dict[str, Any]]:
        """The offered tools and their parameters. Titles and other side requests offer none."""
        schemas = {
            tool.get("name"): tool.get("input_schema") or tool.get("parameters") or {}
            for group in self.body.get("tools", [])
            for tool in group.get("tools", [group])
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

    @property
    def _items(self) -> list[dict[str, Any]]:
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
        return due

    def tool_calls(self, steps: list[Step]) -> list[tuple[str, dict[str, Any]]]:
        return [self._tool_call(step) for step in steps if step.calls_tool]

    def _tool_call(self, step: Step) -> tuple[str, dict[str, Any]]:
        """A tool directive under the name and parameters that this agent uses."""
        match step.verb:
            case "bash" | "background":
                name = self._offered("Bash", "bash", "shell", "exec_command", "shell_command")
                fields = self.tools.get(name, {})
                call: dict[str, Any] = {"cmd" if "cmd" in fields else "command": step.argument}
                if "description" in fields:
                    call["description"] = "Run the command"
                if "sandbox_permissions" in fields:
                    call |= {"sandbox_permissions": "require_escalated", "justification": "May I?"}
                if step.verb == "background":
                    key = "run_in_background" if "run_in_background" in fields else "background"
                    call[key] = True
                return name, call
            case "agent" if "spawn_agent" in self.tools:
                return "spawn_agent", {"message": _NESTED.sub(r"[[\1]]", step.argument)}
            case "agent":
                name = self._offered("Agent", "Task", "task", "subagent")
                kind = "general-purpose" if name.istitle() else "general"
                job = {"description": "Side job", "prompt": _NESTED.sub(r"[[\1]]", step.argument)}
                if name == "subagent":
                    return name, job | {"agent": kind, "background": True}
                return name, job | {"subagent_type": kind}
            case "write" if "exec_command" in self.tools:
                lines = ["*** Begin Patch", f"*** Add File: {step.argument}", "+first line"]
                patch = "\n".join([*lines, "+second line", "*** End Patch"])
                return "exec_command", {"cmd": f"apply_patch <<'EOF'\n{patch}\nEOF"}
            case "ask" if "request_user_input" in self.tools:
                pages = enumerate(step.argument.split("||"), 1)
                asked = [_question(n, page) | {"id": f"q{n}"} for n, page in pages]
                return "request_user_input", {"questions": asked}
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
    return [text for text in texts if not (text.startswith(_INJECTED) or _WAKE_UP.match(text))]


def _calls_tool(item: dict[str, Any]) -> int:
    """How many tools it calls."""
    calls = (part.get("type") in ("function_call", "tool_use") for part in (item, *_blocks(item)))
    return sum(calls)


def _question(number: int, page: str) -> dict[str, Any]:
    question, *labels = (part.strip() for part in page.split("|"))
    options = [{"label": label, "description": f"Go with {label}"} for label in labels]
    return {"question": question, "header": f"Choice {number}", "options": options}

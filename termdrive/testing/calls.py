"""A tool directive under the name and with the parameters that the asking agent offers."""

import json
import re
from collections.abc import Mapping

from termdrive.values import Json

Offered = Mapping[str, Json]
"""Each tool's parameters."""
Call = tuple[str, Json]

_NESTED = re.compile(r"\(\((\w+.*?)\)\)(?!\))", re.S)
# On Windows without Git Bash, Claude has only PowerShell (its tools reference).
_SHELLS = (
    *("Bash", "PowerShell", "bash", "powershell", "shell"),
    *("exec_command", "shell_command", "run_shell_command"),
)
_LINES = ("first line", "second line")


def call_for(verb: str, argument: str, tools: Offered) -> Call:
    match verb:
        case "bash" | "background":
            return _command(argument, tools, in_background=verb == "background")
        case "agent":
            return _subagent(_NESTED.sub(r"[[\1]]", argument), tools)
        case "read":
            name = _first(tools, "Read", "read", "read_file", "view")
            return name, {_path_key(tools, name): argument}
        case "write":
            return _write(argument, tools)
        case "ask" | "askmany":
            return _questions(argument, tools, many=verb == "askmany")
        case "plan":
            return "ExitPlanMode", {"plan": argument or "1. Read the code"}
        case _:
            name, _, arguments = argument.partition(" ")
            return name, json.loads(arguments or "{}")


def _first(offered: Mapping[str, object], *names: str) -> str:
    return next((name for name in names if name in offered), names[0])


def _path_key(tools: Offered, name: str) -> str:
    return _first(tools.get(name, {}), "path", "file_path", "filePath")


def _command(command: str, tools: Offered, in_background: bool) -> Call:
    name = _first(tools, *_SHELLS)
    fields = tools.get(name, {})
    call: Json = {_first(fields, "command", "cmd"): command}
    if "description" in fields:
        call["description"] = "Run the command"
    if "sandbox_permissions" in fields:
        call |= {"sandbox_permissions": "require_escalated", "justification": "May I?"}
    if in_background:
        key = _first(fields, "background", "run_in_background", "is_background", "mode")
        call[key] = "async" if key == "mode" else True
    return name, call


def _subagent(prompt: str, tools: Offered) -> Call:
    name = _first(tools, "Agent", "spawn_agent", "Task", "task", "subagent", "invoke_agent")
    job = {"description": "Side job", "prompt": prompt}
    if name == "spawn_agent":
        return name, {"message": prompt}
    if name == "invoke_agent":
        return name, {"agent_name": "generalist", "prompt": prompt}
    if name == "subagent":
        return name, job | {"agent": "general", "background": True}
    if "agent_type" in tools.get(name, {}):
        return name, job | {"agent_type": "general-purpose", "name": "side", "mode": "background"}
    return name, job | {"subagent_type": "general-purpose" if name.istitle() else "general"}


def _write(path: str, tools: Offered) -> Call:
    if "exec_command" in tools:
        lines = ["*** Begin Patch", f"*** Add File: {path}", *(f"+{line}" for line in _LINES)]
        patch = "\n".join([*lines, "*** End Patch"])
        return "exec_command", {"cmd": f"apply_patch <<'EOF'\n{patch}\nEOF"}
    name = _first(tools, "Write", "write", "write_file", "create")
    content = _first(tools.get(name, {}), "content", "file_text")
    return name, {_path_key(tools, name): path, content: "\n".join([*_LINES, ""])}


def _questions(argument: str, tools: Offered, many: bool) -> Call:
    pages = [_page(number, page) for number, page in enumerate(argument.split("||"), 1)]
    name = _first(tools, "AskUserQuestion", "question", "request_user_input", "ask_user")
    if name == "request_user_input":
        return name, {"questions": [page | {"id": f"q{n}"} for n, page in enumerate(pages, 1)]}
    if "requestedSchema" in tools.get(name, {}):
        fields = {f"q{n}": _field(page, many) for n, page in enumerate(pages, 1)}
        return name, {"message": "Please choose.", "requestedSchema": {"properties": fields}}
    more: Json = {"multiple" if name == "question" else "multiSelect": many}
    more |= {"type": "choice"} if name == "ask_user" else {}
    return name, {"questions": [page | more for page in pages]}


def _page(number: int, page: str) -> Json:
    question, *labels = (part.strip() for part in page.split("|"))
    options = [{"label": label, "description": f"Go with {label}"} for label in labels]
    return {"question": question, "header": f"Choice {number}", "options": options}


def _field(page: Json, many: bool) -> Json:
    one = {"type": "string", "enum": [option["label"] for option in page["options"]]}
    return ({"type": "array", "items": one} if many else one) | {"title": page["question"]}

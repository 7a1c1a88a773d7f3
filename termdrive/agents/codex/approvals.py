"""Codex's requests to its client, as permissions and questions."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import replace

from termdrive.agents.choices import ALWAYS, ONCE, REJECT
from termdrive.agents.codex.items import command_of
from termdrive.agents.forms import Form
from termdrive.agents.requests import Permission, Questions, Request, page_of
from termdrive.values import Entry, Json

_DECISIONS = {ONCE: "accept", ALWAYS: "acceptForSession", REJECT: "decline"}
_CONTEXT = ("networkApprovalContext", "additionalPermissions", "grantRoot")


def request_of(
    id: str,
    method: str,
    asked: Json,
    call: Entry | None,
    reply: Callable[[Json], Awaitable[None]],
    explain: Callable[[str], Awaitable[None]],
) -> Request | None:
    def permission(tool: str, input: Json, result: Callable[[str], Json]) -> Permission:
        async def respond(word: str, why: str | None) -> None:
            if why:
                await explain(why)
            await reply(result(word))

        more = {key: asked[key] for key in _CONTEXT if asked.get(key)}
        notes = [asked.get("reason"), *(f"{key}: {json.dumps(more[key])}" for key in more)]
        return Permission(id, tool, input | more, respond, note="\n".join(filter(None, notes)))

    match method:
        case "item/commandExecution/requestApproval":
            return permission("Bash", {"command": command_of(asked)}, _decision)
        case "item/fileChange/requestApproval":
            return permission("Edit", (call and call.input) or {}, _decision)
        case "item/permissions/requestApproval":
            wanted = asked["permissions"]

            def grant(word: str) -> Json:
                scope = "session" if word == ALWAYS else "turn"
                return {"permissions": {} if word == REJECT else wanted, "scope": scope}

            return permission("Permissions", wanted, grant)
        case "mcpServer/elicitation/request":
            server, meta = asked["serverName"], asked.get("_meta") or {}
            message = " ".join(filter(None, (asked.get("message"), asked.get("url"))))
            if meta.get("codex_approval_kind") != "mcp_tool_call":
                return Form(id, server, message, asked.get("requestedSchema") or {}, reply)
            about = {"server": server, "message": message, "arguments": meta.get("tool_params")}
            request = permission("MCP", about, lambda w: {"action": _DECISIONS[w], "content": {}})
            return replace(request, decisions=(ONCE, REJECT))
        case "item/tool/requestUserInput":
            questions = asked["questions"]

            def answer(answers: list[list[str]]) -> Awaitable[None]:
                pairs = zip(questions, answers, strict=True)
                return reply({"answers": {q["id"]: {"answers": words} for q, words in pairs}})

            return Questions(id, [page_of(question) for question in questions], answer)
    return None


def _decision(word: str) -> Json:
    return {"decision": _DECISIONS[word]}

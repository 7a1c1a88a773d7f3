"""Codex's requests to its client, as permissions and questions."""

from collections.abc import Awaitable, Callable

from termdrive.agents.choices import ALWAYS, ONCE, REJECT
from termdrive.agents.codex.items import command_of
from termdrive.agents.requests import Permission, Questions, Request, page_of
from termdrive.values import Entry, Json

_DECISIONS = {ONCE: "accept", ALWAYS: "acceptForSession", REJECT: "decline"}


def request_of(
    id: str, method: str, asked: Json, call: Entry | None, reply: Callable[[Json], Awaitable[None]]
) -> Request | None:
    match method:
        case "item/commandExecution/requestApproval" | "item/fileChange/requestApproval":
            tool, input = "Bash", {"command": command_of(asked)}
            if "fileChange" in method:
                tool, input = "Edit", (call and call.input) or {}
            return Permission(id, tool, input, lambda word: reply({"decision": _DECISIONS[word]}))
        case "item/permissions/requestApproval":
            wanted = asked["permissions"]

            def grant(word: str) -> Awaitable[None]:
                scope = "session" if word == ALWAYS else "turn"
                return reply({"permissions": {} if word == REJECT else wanted, "scope": scope})

            return Permission(id, "Permissions", wanted, grant)
        case "mcpServer/elicitation/request":
            about = {"server": asked.get("serverName"), "message": asked.get("message")}
            # Only one that wants no data can be accepted from here.
            plain = not (asked.get("requestedSchema") or {}).get("properties")
            return Permission(
                id,
                "MCP",
                about,
                lambda word: reply({"action": _DECISIONS[word], "content": {}}),
                (ONCE, REJECT) if plain else (REJECT,),
            )
        case "item/tool/requestUserInput":
            questions = asked["questions"]

            def answer(answers: list[list[str]]) -> Awaitable[None]:
                pairs = zip(questions, answers, strict=True)
                return reply({"answers": {q["id"]: {"answers": words} for q, words in pairs}})

            return Questions(id, [page_of(question) for question in questions], answer)
    return None

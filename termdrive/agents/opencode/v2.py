"""The routes of OpenCode 2."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from termdrive.agents.failures import retry_for
from termdrive.agents.forms import typed
from termdrive.agents.opencode import rules
from termdrive.agents.opencode.client import NotFound
from termdrive.agents.opencode.dialect import PAGE, Catalog, Dialect, IsOurs, Selection
from termdrive.agents.opencode.messages import Said, as_claude_would, error_text, from_v2, status_of
from termdrive.agents.opencode.rules import Rule
from termdrive.agents.requests import Page, Permission, Questions, Request
from termdrive.config import McpServer
from termdrive.errors import TermdriveError
from termdrive.values import Blocked, Entry, Json, Model

_MCP_SECONDS = 30
_TOOLS_LISTED_SECONDS = 1.0
"""No route or event tells when a connected MCP server's tools are on offer."""


class V2(Dialect):
    number, root, selects_at_once = 2, "/api", True

    async def _get(self, path: str, **query: Any) -> Any:
        return (await self.client.get(path, **query))["data"]

    async def info(self, session: str) -> Json:
        return dict(await self._get(f"/api/session/{session}"))

    async def create(self, title: str | None) -> str:
        body = {"title": title, "location": {"directory": self.client.folder}}
        return str((await self.client.post("/api/session", body))["data"]["id"])

    async def fork(self, before: str | None) -> str:
        child = await self.client.post(f"{self.path}/fork", {"before": before}, patient=True)
        return str(child["data"]["id"])

    async def newest_first(self) -> AsyncIterator[Said]:
        cursor = None
        while True:
            page = await self.client.get(f"{self.path}/message", limit=PAGE, cursor=cursor)
            for message in page["data"]:
                yield from_v2(message)
            if len(page["data"]) < PAGE or not (cursor := page["cursor"].get("next")):
                return

    async def active(self) -> list[str]:
        return list(await self._get("/api/session/active"))

    async def retrying(self, messages: list[Said]) -> Blocked | None:
        return retry_in(messages)

    async def requests(self, is_ours: IsOurs, calls: Mapping[str, Entry]) -> list[Request]:
        found: list[Request] = []
        for session in [session for session in await self.active() if await is_ours(session)]:
            path = f"/api/session/{session}"
            for asked in await self._get(f"{path}/permission"):
                key = "command" if asked["action"] == "shell" else "resources"
                tool, input = as_claude_would(asked["action"], {key: "\n".join(asked["resources"])})
                if call := calls.get(asked.get("source", {}).get("id")):
                    tool, input = call.tool or tool, call.input or input
                allow = partial(self._allow, f"{path}/permission/{asked['id']}")
                found.append(Permission(asked["id"], tool, input, allow, needs_a_reason=True))
            for form in await self._get(f"{path}/form"):
                reply = partial(self._reply, f"{path}/form/{form['id']}", form["fields"])
                found.append(Questions(form["id"], [*map(_page, form["fields"])], reply))
        return found

    async def _allow(self, path: str, decision: str, why: str | None) -> None:
        await self.client.post(f"{path}/reply", {"decision": decision, "message": why})

    async def _reply(self, path: str, fields: list[Json], answers: list[list[str]]) -> None:
        answer: Json = {}
        for field, labels in zip(fields, answers, strict=True):
            known = {option["label"]: option["value"] for option in field.get("options", [])}
            values = [known.get(label, label) for label in labels]
            many = field["type"] == "multiselect"
            answer[field["key"]] = values if many else typed(field["type"], values[0])
        await self.client.post(f"{path}/reply", {"answer": answer})

    async def catalog(self) -> Catalog:
        models = [
            Model(_name(model), model["name"], efforts=[v["id"] for v in model["variants"]])
            for model in await self._get("/api/model")
        ]
        default = (await self.client.get("/api/model/default")).get("data")
        agents = {
            agent["id"]: [rules.from_v2(rule) for rule in agent["permissions"]]
            for agent in await self._get("/api/agent")
            if agent["mode"] != "subagent" and not agent["hidden"]
        }
        commands = [command["name"] for command in await self._get("/api/command")]
        return Catalog(models, default and _name(default), agents, commands)

    async def prompt(self, id: str, text: str, steer: bool, selection: Selection) -> None:
        body = {"id": id, "text": text, "delivery": "steer" if steer else "queue"}
        await self.client.post(f"{self.path}/prompt", body)

    async def waiting(self) -> list[str]:
        return [item["id"] for item in await self._get(f"{self.path}/inbox")]

    async def add_context(self, text: str, selection: Selection) -> None:
        await self.client.post(f"{self.path}/synthetic", {"text": text, "resume": False})

    async def select(self, selection: Selection) -> None:
        now = Selection.of(await self.info(self.session))
        if selection.model and selection.reference != now.reference:
            await self.client.post(f"{self.path}/model", {"model": selection.reference})
        if selection.agent and selection.agent != now.agent:
            await self.client.post(f"{self.path}/agent", {"agent": selection.agent})

    async def set_rules(self, rules: list[Rule]) -> None:
        wanted = [
            {
                "action": "shell" if r.tool == "bash" else r.tool,
                "resource": r.pattern,
                "effect": r.effect,
            }
            for r in rules
        ]
        await self.client.request("PATCH", self.path, {"permissions": wanted})

    async def interrupt(self) -> None:
        await self.client.post(f"{self.path}/interrupt")

    async def compact(self, selection: Selection) -> None:
        await self.client.post(f"{self.path}/compact", {})
        await self.client.post(f"/api/experimental/session/{self.session}/wait", patient=True)

    async def command(self, name: str, arguments: str, selection: Selection) -> None:
        await self.client.post(f"{self.path}/command", {"name": name, "text": arguments})

    async def add_mcp(self, name: str, server: McpServer) -> None:
        config = {"type": "local", "command": server.command, "environment": server.env}
        body = {"config": config | {"codemode": False}}
        await self.client.request("PUT", f"/api/experimental/mcp/{name}", body)
        state = {"status": "pending"}
        with suppress(TimeoutError):
            async with asyncio.timeout(_MCP_SECONDS):
                while state["status"] == "pending":
                    await asyncio.sleep(0.05)
                    listed = await self._get("/api/mcp")
                    state = next((s["status"] for s in listed if s["name"] == name), state)
        if state["status"] != "connected":
            raise TermdriveError(state.get("error", state["status"]))
        await asyncio.sleep(_TOOLS_LISTED_SECONDS)

    async def remove_mcp(self, name: str) -> None:
        with suppress(NotFound):
            await self.client.request("DELETE", f"/api/experimental/mcp/{name}")

    def tui_arguments(self) -> list[str]:
        return ["--server", self.client.address.url, "--session", self.session]


def retry_in(messages: list[Said]) -> Blocked | None:
    if not (retry := messages and messages[-1].retry):
        return None
    return retry_for(status_of(retry["error"]), error_text(retry["error"]), retry["at"] / 1000)


def _name(model: Json) -> str:
    return f"{model['providerID']}/{model['id']}"


def _page(field: Json) -> Page:
    options = field.get("options", [])
    labels = ["Yes", "No"] if field["type"] == "boolean" else [one["label"] for one in options]
    about = [option.get("description") or "" for option in options]
    title = field.get("description") or field.get("title") or field["key"]
    return Page(
        title, labels, field["type"] == "multiselect", field.get("custom", not labels), about
    )

"""The routes of OpenCode 1."""

from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from functools import partial

from termdrive.agents.failures import retry_for
from termdrive.agents.opencode.client import NotFound
from termdrive.agents.opencode.dialect import PAGE, Catalog, Dialect, IsOurs, Selection
from termdrive.agents.opencode.messages import Said, as_claude_would, from_v1
from termdrive.agents.opencode.rules import Rule
from termdrive.agents.requests import Permission, Questions, Request, page_of
from termdrive.config import McpServer
from termdrive.errors import TermdriveError
from termdrive.values import Blocked, Entry, Json, Model

_REJECT = {"reply": "reject"}


class V1(Dialect):
    number, root, selects_at_once = 1, "", False

    async def info(self, session: str) -> Json:
        return dict(await self.client.get(f"/session/{session}"))

    async def create(self, title: str | None) -> str:
        return str((await self.client.post("/session", {"title": title}))["id"])

    async def fork(self, before: str | None) -> str:
        rules = (await self.info(self.session)).get("permission")
        child = await self.client.post(f"{self.path}/fork", {"messageID": before}, patient=True)
        await self.client.request("PATCH", f"/session/{child['id']}", {"permission": rules})
        return str(child["id"])

    async def newest_first(self) -> AsyncIterator[Said]:
        query: Json = {"limit": PAGE}
        while True:
            response = await self.client.request("GET", f"{self.path}/message", query=query)
            for message in reversed(response.json()):
                yield from_v1(message)
            if not (cursor := response.headers.get("x-next-cursor")):
                return
            query["before"] = cursor

    async def active(self) -> list[str]:
        statuses = await self.client.get("/session/status")
        return [session for session, status in statuses.items() if status["type"] != "idle"]

    async def retrying(self, messages: list[Said]) -> Blocked | None:
        if messages and messages[-1].entries and messages[-1].role == "assistant":
            return None
        match (await self.client.get("/session/status")).get(self.session):
            case {"type": "retry", "message": message, "next": due}:
                return retry_for(None, message, due / 1000)
        return None

    async def requests(self, is_ours: IsOurs, calls: Mapping[str, Entry]) -> list[Request]:
        found: list[Request] = []
        for asked in await self.client.get("/permission"):
            if await is_ours(asked["sessionID"]):
                told = asked.get("metadata") or {"patterns": asked["patterns"]}
                tool, input = as_claude_would(asked["permission"], told)
                if call := calls.get(asked.get("tool", {}).get("callID")):
                    tool, input = call.tool or tool, call.input or input
                allow = partial(self._allow, asked["id"])
                found.append(Permission(asked["id"], tool, input, allow, needs_a_reason=True))
        for asked in await self.client.get("/question"):
            if await is_ours(asked["sessionID"]):
                pages = [page_of(question) for question in asked["questions"]]
                found.append(Questions(asked["id"], pages, partial(self._reply, asked["id"])))
        return found

    async def _allow(self, id: str, decision: str, why: str | None) -> None:
        await self.client.post(f"/permission/{id}/reply", {"reply": decision, "message": why})

    async def _reply(self, id: str, answers: list[list[str]]) -> None:
        await self.client.post(f"/question/{id}/reply", {"answers": answers})

    async def catalog(self) -> Catalog:
        offered = await self.client.get("/config/providers")
        models = [
            Model(f"{provider['id']}/{id}", model["name"], efforts=list(model.get("variants", {})))
            for provider in offered["providers"]
            for id, model in provider["models"].items()
        ]
        defaults = (f"{provider}/{id}" for provider, id in offered["default"].items())
        agents = {
            agent["name"]: [
                Rule(r["permission"], r["pattern"], r["action"]) for r in agent["permission"]
            ]
            for agent in await self.client.get("/agent")
            if agent["mode"] != "subagent" and not agent.get("hidden")
        }
        default = (await self.client.get("/config")).get("model") or next(defaults, None)
        commands = [command["name"] for command in await self.client.get("/command")]
        return Catalog(models, default, agents, commands)

    async def prompt(self, id: str, text: str, steer: bool, selection: Selection) -> None:
        # Without an id of its own, the part would be added again by a repeat.
        part = {"id": id.replace("msg_", "prt_"), "type": "text", "text": text}
        body = {"messageID": id, "parts": [part], **_chosen(selection)}
        await self.client.post(f"{self.path}/prompt_async", body)

    async def add_context(self, text: str, selection: Selection) -> None:
        await self._hidden({"text": text}, selection)

    async def select(self, selection: Selection) -> None:
        # The TUI takes its settings from the last user message. No model ever sees this one.
        await self._hidden({"text": "", "ignored": True}, selection)

    async def _hidden(self, part: Json, selection: Selection) -> None:
        parts = [{"type": "text", "synthetic": True, **part}]
        body = {"noReply": True, "parts": parts, **_chosen(selection)}
        await self.client.post(f"{self.path}/message", body)

    async def set_rules(self, rules: list[Rule]) -> None:
        # This appends, so only what is not already at the end is sent.
        wanted = [{"permission": r.tool, "pattern": r.pattern, "action": r.effect} for r in rules]
        if ((await self.info(self.session)).get("permission") or [])[-len(wanted) :] != wanted:
            await self.client.request("PATCH", self.path, {"permission": wanted})

    async def interrupt(self) -> None:
        await self.client.post(f"{self.path}/abort")
        # They would stay listed, and in the TUI.
        for kind, route, body in (("question", "reject", None), ("permission", "reply", _REJECT)):
            for asked in await self.client.get(f"/{kind}"):
                if asked["sessionID"] == self.session:
                    with suppress(NotFound):
                        await self.client.post(f"/{kind}/{asked['id']}/{route}", body)

    async def compact(self, selection: Selection) -> None:
        await self.client.post(f"{self.path}/summarize", _chosen(selection)["model"], patient=True)

    async def command(self, name: str, arguments: str, selection: Selection) -> None:
        chosen = _chosen(selection) | {"model": selection.model}
        body = {"command": name, "arguments": arguments, **chosen}
        await self.client.post(f"{self.path}/command", body, patient=True)

    async def add_mcp(self, name: str, server: McpServer) -> None:
        config = {"type": "local", "command": server.command, "environment": server.env}
        state = (await self.client.post("/mcp", {"name": name, "config": config}))[name]
        if state["status"] != "connected":
            raise TermdriveError(state.get("error", state["status"]))

    async def remove_mcp(self, name: str) -> None:
        await self.client.post(f"/mcp/{name}/disconnect")

    def tui_arguments(self) -> list[str]:
        client = self.client
        return ["attach", client.address.url, "--dir", client.folder, "--session", self.session]


def _chosen(selection: Selection) -> Json:
    """V1 forgets the agent and the variant unless every prompt names them."""
    provider, _, model = (selection.model or "").partition("/")
    return {
        "model": {"providerID": provider, "modelID": model} if model else None,
        "variant": selection.effort,
        "agent": selection.agent,
    }

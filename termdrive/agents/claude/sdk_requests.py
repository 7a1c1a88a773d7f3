"""The Agent SDK's permission callback as a permission, a question or a plan."""

import asyncio
import secrets

import claude_agent_sdk as sdk

from termdrive.agents.choices import ALWAYS, ONCE, REJECT
from termdrive.agents.requests import Page, Permission, Questions, Request, page_of
from termdrive.values import Json

_REFUSED = "The user refused this."


def request_for(
    tool: str, input: Json, about: sdk.ToolPermissionContext
) -> tuple[Request, asyncio.Future[sdk.PermissionResult]]:
    id = secrets.token_hex(4)
    result: asyncio.Future[sdk.PermissionResult] = asyncio.get_running_loop().create_future()
    lasting = [change for change in about.suggestions if change.type != "setMode"]

    async def decide(decision: str, why: str | None) -> None:
        allow = sdk.PermissionResultAllow(
            updated_permissions=lasting if decision == ALWAYS else None
        )
        deny = sdk.PermissionResultDeny(message=f"{_REFUSED} {why or ''}".strip())
        result.set_result(deny if decision == REJECT else allow)

    async def answer(answers: list[list[str]]) -> None:
        pairs = zip(input["questions"], answers, strict=True)
        given = {question["question"]: ", ".join(words) for question, words in pairs}
        result.set_result(sdk.PermissionResultAllow(updated_input=input | {"answers": given}))

    async def judge_plan(answers: list[list[str]]) -> None:
        ((word,),) = answers
        refusal = sdk.PermissionResultDeny(message=_REFUSED if word == "No" else word)
        result.set_result(sdk.PermissionResultAllow() if word == "Yes" else refusal)

    if tool == "AskUserQuestion":
        return Questions(id, [page_of(question) for question in input["questions"]], answer), result
    if tool == "ExitPlanMode":
        page = Page("Ready to code?", ["Yes", "No"])
        return Questions(id, [page], judge_plan, "plan", input.get("plan", "")), result
    decisions = (ONCE, ALWAYS, REJECT) if lasting else (ONCE, REJECT)
    return Permission(id, tool, input, decide, decisions), result

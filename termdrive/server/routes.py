"""The HTTP API: a route for each command."""

import json
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Depends, Header
from fastapi.responses import StreamingResponse

from termdrive import Control, Entry, Model, Receipt, Status, aio, vendors
from termdrive.api.link import Deadline
from termdrive.server import bodies
from termdrive.values import Json

router = APIRouter()


async def _session(name: str) -> aio.Session:
    return await aio.connect(name)


Session = Annotated[aio.Session, Depends(_session)]


@router.get("/sessions")
async def ls() -> list[Status]:
    return await aio.ls()


@router.post("/sessions")
async def start(body: bodies.Start) -> Status:
    return await (await aio.start(body.agent, **body.options)).status()


@router.post("/run")
async def run(body: bodies.Run) -> Receipt:
    return (
        await aio.run(body.agent, body.text, body.timeout, command=body.command, **body.options)
    ).receipt


@router.post("/wait")
async def wait_any(body: bodies.WaitAny) -> Status:
    """For the first that is done, needs input or has exited."""
    sessions = [await aio.connect(name) for name in body.names]
    return await (await aio.wait_any(sessions, body.timeout)).status()


@router.get("/events", response_class=StreamingResponse)
async def all_events(follow: bool = True) -> StreamingResponse:
    """Server-sent events of every session, each with its `name`."""
    stream = (f"data: {json.dumps(event)}\n\n" async for event in aio.events(follow))
    return StreamingResponse(stream, media_type="text/event-stream")


@router.get("/agents/{agent}/auth")
def auth(agent: str, profile: str | None = None) -> vendors.Login:
    return vendors.login_state(agent, profile or None)


@router.post("/adopt")
async def adopt(body: bodies.Adopt) -> Status:
    return await (
        await aio.adopt(body.pane, body.socket, body.name, body.take_over, body.timeout)
    ).status()


@router.get("/sessions/{name}")
async def status(session: Session) -> Status:
    return await session.status()


@router.delete("/sessions/{name}")
async def rm(session: Session, force: bool = False) -> Json:
    draft = (await session.stop() if force else await session.status()).draft
    return {"removed": session.name, "draft": draft, "kept": await session.remove(force)}


@router.post("/sessions/{name}/messages")
async def send(session: Session, body: bodies.Send) -> Receipt:
    deadline = Deadline(body.timeout)
    message = await session.send(
        body.text, body.when, id=body.id, mode=body.mode, expire=body.expire, timeout=body.timeout
    )
    message.check()
    if body.wait:
        await message.wait(deadline, body.keep)
        await message.tally()
    return message.receipt


@router.get("/sessions/{name}/messages/{id:path}")
async def message(session: Session, id: str) -> Receipt:
    return (await session.message(id)).receipt


@router.delete("/sessions/{name}/messages/{id:path}")
async def cancel(session: Session, id: str) -> Receipt:
    return (await (await session.message(id)).cancel()).receipt


@router.patch("/sessions/{name}/messages/{id:path}")
async def edit(session: Session, id: str, body: bodies.Edit) -> Receipt:
    return (await (await session.message(id)).edit(body.text)).receipt


@router.get("/sessions/{name}/reply")
async def reply(
    session: Session, id: str | None = None, wait: bool = False, timeout: float | None = None
) -> Json:
    return (await session.reply(id, wait, timeout)).as_json()


@router.post("/sessions/{name}/messages/{id:path}/retry")
async def retry(session: Session, id: str) -> Receipt:
    return (await (await session.message(id)).retry()).check().receipt


@router.post("/sessions/{name}/wait")
async def wait(session: Session, timeout: float | None = None) -> Status:
    return await session.wait(timeout)


@router.get("/sessions/{name}/screen")
async def screen(session: Session) -> Json:
    return {"screen": await session.screen()}


@router.get("/sessions/{name}/draft")
async def draft(session: Session) -> Json:
    return {"draft": await session.draft()}


@router.get("/sessions/{name}/transcript")
async def transcript(
    session: Session, limit: int | None = None, before: str | None = None
) -> list[Entry]:
    return await session.transcript(limit, before)


@router.get("/sessions/{name}/events", response_class=StreamingResponse)
async def events(
    session: Session,
    after: int = 0,
    follow: bool = True,
    last_event_id: Annotated[int | None, Header()] = None,
) -> StreamingResponse:
    """Server-sent events. They are read from the store, so a slow reader holds nobody up."""

    async def stream() -> AsyncIterator[str]:
        async for event in session.events(
            after if last_event_id is None else last_event_id, follow
        ):
            yield f"id: {event['seq']}\ndata: {json.dumps(event)}\n\n"

    return StreamingResponse(stream(), media_type="text/event-stream")


@router.get("/sessions/{name}/diff")
async def diff(session: Session) -> list[Json]:
    return await session.diff()


@router.get("/sessions/{name}/models")
async def models(session: Session) -> list[Model]:
    return await session.models()


@router.post("/sessions/{name}/answer")
async def answer(session: Session, body: bodies.Answer) -> Status:
    return await session.answer(
        *body.options, text=body.text, dialog=body.dialog, remember=body.remember
    )


@router.post("/sessions/{name}/set")
async def set_controls(session: Session, body: bodies.Settings) -> list[Control]:
    return await session.set(body.model, body.effort, body.mode, body.force)


@router.post("/sessions/{name}/command")
async def command(session: Session, body: bodies.Command) -> Json:
    return {"output": await session.command(body.name, body.arguments, body.wait, body.timeout)}


@router.post("/sessions/{name}/compact")
async def compact(session: Session) -> Json:
    return {"output": await session.compact()}


@router.post("/sessions/{name}/interrupt")
async def interrupt(session: Session) -> Json:
    return {"interrupted": await session.interrupt()}


@router.post("/sessions/{name}/clear")
async def clear(session: Session, body: bodies.Clear) -> Json:
    return {"discarded": await session.clear(body.draft)}


@router.get("/sessions/{name}/fork")
async def fork_strategies(
    session: Session, at: str | None = None, worktree: bool = False
) -> list[str]:
    return await session.fork_strategies(at, worktree=worktree)


@router.post("/sessions/{name}/fork")
async def fork(session: Session, body: bodies.Fork) -> Status:
    child = await session.fork(
        body.at,
        body.strategy,
        agent=body.agent,
        summary=body.summary,
        draft=body.draft,
        **body.options,
    )
    return await child.status()


@router.post("/sessions/{name}/rollback")
async def rollback(session: Session, body: bodies.Rollback) -> Status:
    return await session.rollback(body.before, body.files)


@router.post("/sessions/{name}/handoff")
async def handoff(session: Session, body: bodies.Handoff) -> Status:
    return await session.handoff(body.to, body.cwd)


@router.post("/sessions/{name}/detach")
async def detach(session: Session) -> Status:
    return await session.detach()


@router.post("/sessions/{name}/stop")
async def stop(session: Session) -> Status:
    return await session.stop()


@router.post("/sessions/{name}/resume")
async def resume(session: Session) -> Status:
    return await session.resume()

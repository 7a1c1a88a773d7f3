"""What only the web page asks for: rendered views, and the one connection on which it hears of
every change. That is a WebSocket, because a browser has only six HTTP connections for all tabs."""

import asyncio
import json
import os
from contextlib import suppress

from fastapi import APIRouter, WebSocket, WebSocketDisconnect

from termdrive import TermdriveError, aio, config, glance
from termdrive.agents import registry
from termdrive.home import Home
from termdrive.server.guard import SUBPROTOCOL
from termdrive.server.markup import views
from termdrive.server.routes import Session
from termdrive.spec import LAXNESS
from termdrive.values import Json

router = APIRouter(prefix="/page", tags=["The web page's own; these may change in any release"])

_HEARTBEAT_SECONDS = 3.0
_FRAME_SECONDS = 0.15


@router.get("/setup")
def setup() -> Json:
    def described(record: registry.Record) -> Json:
        return {key: getattr(record, key) for key in ("title", "modes", "efforts")}

    agents, profiles = {}, {}
    for name in registry.names():
        with suppress(TermdriveError):  # To start a session gives the error.
            agents[name] = described(registry.find(name))
    with suppress(TermdriveError):
        profiles = {n: p.agent for n, p in config.load(Home.find().config).profiles.items()}
    return {"agents": agents, "profiles": profiles, "cwd": os.getcwd(), "laxness": LAXNESS}


@router.get("/sessions/{name}/entries")
async def entries(
    session: Session, limit: int, before: str | None = None, known: str = ""
) -> list[Json]:
    found, digests = await session.transcript(limit, before), set(known.split(","))
    folder = (await session.status()).cwd
    return await asyncio.to_thread(lambda: [views.entry(entry, digests, folder) for entry in found])


@router.get("/sessions/{name}/diff")
async def diff(session: Session) -> Json:
    return {"html": await asyncio.to_thread(views.diff, await session.diff())}


async def changes(socket: WebSocket) -> None:
    """It sends `statuses`, at first all of them, and a `frame` whenever the screen changes of the
    session whose name the page sent last."""
    await socket.accept(SUBPROTOCOL)

    async def tell(news: Json) -> None:
        await socket.send_text(json.dumps(news))

    async def tell_statuses() -> None:
        async for changed in aio.watch():
            shown = await asyncio.to_thread(
                dict, ((name, s and views.status(s)) for name, s in changed.items())
            )
            await tell({"statuses": shown})

    async def tell_frames(name: str) -> None:
        try:
            session, frame = await aio.connect(name), None
            while frame := await session.frame(frame):
                await tell({"screen": name, "frame": vars(frame)})
                await asyncio.sleep(_FRAME_SECONDS)
        except TermdriveError as error:
            await tell({"screen": name, "cause": glance.without_commands(str(error))})

    async def beat() -> None:
        while True:
            await asyncio.sleep(_HEARTBEAT_SECONDS)
            await tell({})

    try:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(tell_statuses())
            tasks.create_task(beat())
            frames = None
            while True:
                name = await socket.receive_text()
                if frames:
                    frames.cancel()
                frames = tasks.create_task(tell_frames(name)) if name else None
    except* WebSocketDisconnect:
        pass
    except* TermdriveError as errors:
        await tell({"failure": glance.without_commands(str(errors.exceptions[0]))})

"""`termdrive mcp`: lets one agent drive others, but not grant them what it was not granted."""

import functools
import json
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, Literal, ParamSpec

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from termdrive import Dialog, LaunchOptions, TermdriveError, aio
from termdrive.agents import registry
from termdrive.api.link import Deadline
from termdrive.spec import LAXNESS, MODES, find_choice

P = ParamSpec("P")

_WAIT_SECONDS = 300.0
_PERMISSION_WORDS = (["once"], ["always"], ["reject"])


def build(allow_answers: bool, allow_modes: bool, allow_clear: bool) -> MCPServer:
    server = MCPServer("termdrive", instructions="Start, message and read other coding agents.")

    def tool(read_only: bool = False) -> Callable[[Callable[P, Awaitable[Any]]], None]:
        def register(function: Callable[P, Awaitable[Any]]) -> None:
            @functools.wraps(function)
            async def as_json(*args: P.args, **kwargs: P.kwargs) -> str:
                try:
                    result = await function(*args, **kwargs)
                except TermdriveError as error:
                    raise ToolError(str(error)) from None
                return json.dumps(result, default=vars, ensure_ascii=False)

            hints = ToolAnnotations(read_only_hint=read_only)
            server.tool(annotations=hints, structured_output=False)(as_json)

        return register

    def require(allowed: bool, what: str, flag: str) -> None:
        if not allowed:
            raise TermdriveError(f"{what} is off; the user can turn it on with `mcp --{flag}`.")

    def check_mode(wanted: str, now: str | None) -> None:
        laxness = LAXNESS.get(find_choice(wanted, MODES) or "", len(LAXNESS))
        laxer = laxness > LAXNESS.get(now or "", LAXNESS["default"])
        require(allow_modes or not laxer, "Choosing a laxer mode", "allow-modes")

    def check_answer(dialog: Dialog, options: list[str]) -> None:
        if dialog.kind != "question":
            require(allow_answers, f"Answering a {dialog.kind} dialog", "allow-answers")
            plain = dialog.kind in ("trust", "resume") or options in _PERMISSION_WORDS
            require(allow_modes or plain, "An answer that could change the mode", "allow-modes")

    @tool(read_only=True)
    async def list_sessions() -> Any:
        """Every session, with its state, dialog and pending messages."""
        return await aio.ls()

    @tool()
    async def start(
        agent: Annotated[str, Field(json_schema_extra={"enum": [*registry.names()]})],
        name: str | None = None,
        cwd: str | None = None,
        model: str | None = None,
        effort: str | None = None,
        mode: str = "default",
        worktree: bool | str = False,
    ) -> Any:
        """Start an agent in a new session. Modes: default, plan, acceptEdits and so on.
        `worktree` gives it a git worktree of its own, on a new branch that it may name."""
        check_mode(mode or "auto", None)
        options: LaunchOptions = {"name": name, "cwd": cwd, "model": model, "effort": effort}
        return await (
            await aio.start(agent, **options | {"mode": mode, "worktree": worktree})
        ).status()

    @tool()
    async def send(
        name: str,
        text: str,
        when: Literal["queue", "steer", "interrupt"] = "queue",
        wait: bool = False,
        timeout: float = _WAIT_SECONDS,
        id: str | None = None,
    ) -> Any:
        """Send a message. With wait, return its reply. A held message goes out by itself."""
        session, deadline = await aio.connect(name), Deadline(timeout)
        message = (await session.send(text, when, id=id, timeout=timeout)).check()
        if wait:
            await message.wait(deadline)
        return message.receipt

    @tool(read_only=True)
    async def wait(name: str, timeout: float = _WAIT_SECONDS) -> Any:
        """Wait until a session is idle with nothing pending."""
        return await (await aio.connect(name)).wait(timeout)

    @tool(read_only=True)
    async def wait_any(names: list[str], timeout: float = _WAIT_SECONDS) -> Any:
        """The status of the first of these sessions that is done, needs input or has exited."""
        sessions = [await aio.connect(name) for name in names]
        return await (await aio.wait_any(sessions, timeout)).status()

    @tool(read_only=True)
    async def reply(name: str, message_id: str | None = None) -> Any:
        """A session's last reply, or its reply to that message."""
        return (await (await aio.connect(name)).reply(message_id)).as_json()

    @tool(read_only=True)
    async def diff(name: str) -> Any:
        """The files that have changed since the session began, each with its patch."""
        return await (await aio.connect(name)).diff()

    @tool(read_only=True)
    async def status(name: str) -> Any:
        """A session's state, draft, dialog and pending messages."""
        return await (await aio.connect(name)).status()

    @tool(read_only=True)
    async def transcript(name: str, limit: int = 20, before: str | None = None) -> Any:
        """The last entries of the conversation, or those before the entry with that id."""
        return await (await aio.connect(name)).transcript(limit, before)

    @tool(read_only=True)
    async def screen(name: str) -> Any:
        """The agent's terminal screen."""
        return await (await aio.connect(name)).screen()

    @tool()
    async def answer(name: str, dialog: str, options: list[str], text: str | None = None) -> Any:
        """Answer the dialog with that id, by label. For a permission: once, always or reject."""
        session = await aio.connect(name)
        shown = (await session.status()).dialog
        if shown is None or shown.id != dialog:
            raise TermdriveError(f"Dialog {dialog} is not open; call status.")
        check_answer(shown, options)
        return await session.answer(*options, text=text, dialog=dialog)

    @tool()
    async def set_controls(
        name: str, model: str | None = None, effort: str | None = None, mode: str | None = None
    ) -> Any:
        """Change a session's model, effort or permission mode."""
        session = await aio.connect(name)
        if mode:
            check_mode(mode, (await session.status()).mode)
        return await session.set(model, effort, mode)

    @tool()
    async def interrupt(name: str) -> Any:
        """End the running turn."""
        return await (await aio.connect(name)).interrupt()

    @tool()
    async def cancel(name: str, message_id: str) -> Any:
        """Withdraw a held message."""
        return (await (await (await aio.connect(name)).message(message_id)).cancel()).receipt

    @tool()
    async def clear(name: str, draft: str) -> Any:
        """Discard a person's draft, given exactly as status shows it."""
        require(allow_clear, "Discarding a draft", "allow-clear")
        return await (await aio.connect(name)).clear(draft)

    @tool()
    async def fork(
        name: str,
        at: str | None = None,
        strategy: Literal["auto", "native", "replay"] = "auto",
        child_name: str | None = None,
        worktree: bool | str = False,
    ) -> Any:
        """Branch a conversation, at its tip or at a message's id, into a new session."""
        parent = await aio.connect(name)
        return await (await parent.fork(at, strategy, name=child_name, worktree=worktree)).status()

    @tool()
    async def stop(name: str) -> Any:
        """End a session. Its conversation, queue and draft are kept."""
        return await (await aio.connect(name)).stop()

    return server

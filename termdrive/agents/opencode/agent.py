"""OpenCode through its server, which the person's TUI shares."""

import asyncio
import logging
import os
import time
from contextlib import suppress

from termdrive.agents.opencode import arguments, saved
from termdrive.agents.opencode.archive import DIALECTS
from termdrive.agents.opencode.client import USER, Client, NotFound, Unreachable
from termdrive.agents.opencode.dialect import Dialect
from termdrive.agents.opencode.escort import Escort
from termdrive.agents.opencode.messages import message_of
from termdrive.agents.opencode.mirror import Mirror, Sent
from termdrive.agents.opencode.server import (
    Address,
    ManagedServer,
    users_password,
)
from termdrive.agents.opencode.settings import Settings
from termdrive.agents.opencode.tallies import Tallier
from termdrive.agents.protocol import Chore, Context
from termdrive.agents.served import ANSWER_SECONDS, COMPACTED, ServedAgent, compacted
from termdrive.agents.tui import Tui
from termdrive.core.message import ACCEPTED, REFUSE, WRITING
from termdrive.errors import TermdriveError
from termdrive.memory import Memory
from termdrive.recognizers.opencode import read
from termdrive.values import Control, Dialog, Json, Model, Outcome, Reason, Receipt, When

log = logging.getLogger(__name__)

_EDITOR_KEYS = b"\x18e"
_CATALOG_EVENTS = tuple(f"{x}.updated" for x in ("catalog", "model", "agent", "command", "config"))
_RECONNECT_SECONDS = (0, 0.2, 0.5, 1, 2, 4, 8, 15)
_RECHECK_SECONDS = 1.0


class OpenCode(ServedAgent):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.tui = Tui(context, read, _EDITOR_KEYS)
        self._settings = Settings(context)
        self._mirror = Mirror(context, lambda: self._settings.chosen)
        self._tallier = Tallier(context)
        self._server = None
        if not self.spec.server_url:
            self._server = ManagedServer(
                [context.program, *arguments.for_server(self.spec.args)],
                context.env,
                context.home.servers,
                of_this_terminal=context.memory.foreground,
            )
        self._connection: Dialect | None = None
        self._listening = asyncio.Event()
        self._new_conversation = False
        self._commands_running = 0
        self._escort = Escort(self, self.tui, self._mirror, self._settings)

    @property
    def api(self) -> Dialect:
        assert self._connection
        return self._connection

    @property
    def busy(self) -> bool:
        return self.turn.active or self._mirror.expecting or self._commands_running > 0

    # Starting and ending

    async def start(self, in_doubt: list[Receipt]) -> None:
        await self._connect()
        await self._open_conversation()
        self.report.vital(self._listen())
        await self._listening.wait()
        await self._settings.refresh(self.api)
        await self._settings.launch(self.api)
        await self._add_mcp_servers()
        if seed := self.context.memory.seed:
            await self.api.add_context(seed, self._settings.chosen)
            self.report.remember(seed=None)
        await self._recover(in_doubt)
        self.report.vital(self._follow())
        self.connected = True
        if self.spec.host != "none":
            # A prompt of the last run is at work, and the TUI takes its settings from that.
            self._settings.untold &= self.obstacle() is None
            await self.open_tui()
            self.report.vital(self._escort.follow())
        self._new_conversation = False

    async def _connect(self) -> None:
        env, memory = self.context.env, self.context.memory
        if self._server:
            address = await asyncio.to_thread(self._server.acquire)
        else:
            address = Address(self.spec.server_url or "", users_password(env))
        if self._connection:
            await self._connection.client.close()
        client = Client(address, env.get("OPENCODE_SERVER_USERNAME", USER), self.spec.cwd)
        number = await client.dialect()
        if memory.dialect not in (None, number):
            raise TermdriveError(
                f"This conversation is OpenCode V{memory.dialect}'s, and the server is "
                f"V{number}; set TERMDRIVE_OPENCODE_PATH, or `opencode` in config.toml."
            )
        self._connection = DIALECTS[number](client, memory.conversation or "")
        self.pid = address.process[0] if address.process else None

    async def _open_conversation(self) -> None:
        api = self.api
        await saved.take_in(self.context, api.number)
        memory = self.context.memory
        if memory.conversation:
            api.session = memory.conversation
        elif fork := memory.fork:
            await self._fork(fork.parent, message_of(fork.last), fork.exact)
        else:
            api.session, self._new_conversation = await api.create(self.spec.title), True
        database = saved.database(self.context.env)
        self.report.remember(conversation=api.session, dialect=api.number, database=database)
        if self._server:
            self.report.remember(server=str(self._server.folder), folder=self.spec.cwd)

    async def _fork(self, source: Memory, last: str, exact: bool) -> None:
        api = self.api
        parent = type(api)(api.client, source.conversation or "")
        home = await parent.info(parent.session)
        if not os.path.samefile(home.get("location", home)["directory"], self.spec.cwd):
            raise TermdriveError("OpenCode forks only within one folder.")
        later, found = await parent.history(lambda said: said.id == last)
        if not found or source.dialect != api.number:  # V1 would copy everything.
            raise TermdriveError("OpenCode no longer has that message.")
        left_out = ("user", "assistant", "other") if exact else ("user", "assistant")
        before = next((said.id for said in later if said.role in left_out), None)
        api.session, self._new_conversation = await parent.fork(before), True
        newest = await anext(api.newest_first())
        self.report.remember(fork=None, inherited=newest.created)

    async def _add_mcp_servers(self) -> None:
        for name, server in self.context.mcp_servers.items():
            try:
                await self.api.add_mcp(self._settings.mcp_prefix + name, server)
            except TermdriveError as error:
                raise TermdriveError(f"The MCP server {name} did not start: {error}") from None

    async def _recover(self, in_doubt: list[Receipt]) -> None:
        for message in in_doubt:
            self._mirror.expect(self.api, message, of_last_run=True)
        await self.read()

    def is_tracking(self, id: str) -> bool:
        return any(sent.id == id for sent in self._mirror.sent.values())

    async def close(self) -> None:
        assert self.tui
        await self.tui.close()
        if api := self._connection:
            with suppress(TermdriveError, TimeoutError):
                await asyncio.wait_for(self._leave(api), 5)
            await api.client.close()
        if self._server:
            await asyncio.to_thread(self._server.release)

    async def _leave(self, api: Dialect) -> None:
        for name in self.context.mcp_servers:
            with suppress(NotFound):
                await api.remove_mcp(self._settings.mcp_prefix + name)
        if self._new_conversation:  # The start failed.
            await api.delete()
        elif api.session:
            if self.busy:
                await api.interrupt()
            await self.read()
            await self._tallier.sync()

    # Following

    async def _listen(self) -> None:
        while True:
            try:
                async for event in self.api.client.events(f"{self.api.root}/event"):
                    await self._take(
                        event["type"], event.get("data") or event.get("properties") or {}
                    )
            except TermdriveError as error:
                log.warning("%s", error)
            if not self._listening.is_set() or not await self._reconnect():
                return self.report.end("OpenCode's server has gone, and did not come back.")

    async def _take(self, type: str, data: Json) -> None:
        if type == "server.connected" and self._listening.is_set():
            await self._settings.refresh(self.api)
            await self.read()
            self.connected = True
        elif type in _CATALOG_EVENTS:
            await self._settings.refresh(self.api)
        else:
            await self._mirror.notice(self.api, type, data)
            if (session := data.get("sessionID")) and session != self.api.session:
                self._escort.whereabouts.stir(session)
        self._listening.set()
        if not type.endswith(".delta"):
            self.changed.notify()

    async def _reconnect(self) -> bool:
        self.connected, before = False, self.api.client.address
        self.changed.notify()
        for seconds in _RECONNECT_SECONDS:
            await asyncio.sleep(seconds)
            with suppress(TermdriveError):
                await self._connect()
                now = self.api.client.address
                if now.process != before.process:
                    self.report.notice("OpenCode's server died, and was restarted.")
                    await self._add_mcp_servers()
                if now.url != before.url and self.tui and self.tui.is_open:
                    await self.tui.close()
                    await self.open_tui()
                return True
        return False

    async def _follow(self) -> None:
        failed = False
        while True:
            # Some conclusions need only time to pass, and then no event comes.
            with suppress(TimeoutError):
                patience = _RECHECK_SECONDS if self.busy or failed else None
                async with asyncio.timeout(patience):
                    await self._mirror.stale.wait()
            await self.changed.until(lambda: self.connected, None)
            try:
                await self.read()
                failed = False
            except TermdriveError as error:
                log.warning("%s", error)
                failed = True

    def obstacle(self, steering: bool = False) -> Reason | None:
        return super().obstacle(steering) or (Reason.BUSY if self._escort.is_leaving else None)

    def chore(self) -> Chore | None:
        return self._escort.chore()

    async def read(self) -> None:
        await self._mirror.read(self.api)
        listed = {request.id: request for request in self._mirror.requests}
        for id in self.requests.keys() - listed.keys():
            self.withdraw(id)
        for request in listed.values():
            self.ask(request)
        self.changed.notify()
        await self._settings.observe(self.api)
        self._show_settings()

    def _show_settings(self) -> None:
        now = self._settings.effective
        self.model, self.effort, self.mode = now.model, now.effort, self._settings.mode
        self.changed.notify()

    async def sync(self) -> None:
        if self.connected:
            await self.read()
        await self._tallier.sync()

    # Acting

    async def deliver(self, message: Receipt) -> None:
        mirror, deadline = self._mirror, time.monotonic() + 2 * ANSWER_SECONDS
        if self.is_tracking(message.id):  # A retry, and the first try may have arrived after all.
            await self.read()
            if self.queue.state_of(message.id) is not WRITING:
                return
            mirror.sent = {id: sent for id, sent in mirror.sent.items() if sent.id != message.id}
        id, sent = mirror.expect(self.api, message)
        # V2 would answer a fork's seed by itself before it took a queued prompt.
        steer = message.when is When.STEER or not self.context.memory.settled
        while mirror.state_of(sent) is WRITING and time.monotonic() < deadline:
            try:
                await self._post(id, sent, steer, deadline)
            except TermdriveError as error:
                mirror.sent.pop(id, None)
                self.queue.apply(message.id, REFUSE, reason=Reason.REFUSED, detail=str(error))

    async def _post(self, id: str, sent: Sent, steer: bool, deadline: float) -> None:
        """Return once there is evidence, or once it is time to post again under the same id."""
        api, patience = self.api, deadline - time.monotonic()
        try:
            await api.prompt(id, sent.text, steer, self._settings.chosen)
        except Unreachable as error:
            log.warning("%s", error)
            patience = _RECHECK_SECONDS
        sent.posted, self._settings.untold = True, False
        self._mirror.stale.set()

        def decided() -> bool:
            reconnected = self.connected and self.api is not api
            return self._mirror.state_of(sent) is not WRITING or reconnected

        await self.changed.until(decided, patience)

    async def interrupt(self) -> bool:
        if not (self.busy or self.requests):
            return False
        mirror = self._mirror
        cut = [id for id, sent in mirror.sent.items() if mirror.state_of(sent) is ACCEPTED]
        await self.changed.until(lambda: self.turn.active or not self.busy, ANSWER_SECONDS)
        await self.api.interrupt()
        await self.read()
        await self.changed.until(lambda: not mirror.sent.keys() & cut, ANSWER_SECONDS)
        return True

    async def answer(self, dialog: Dialog, choices: list[str], text: str | None) -> None:
        try:
            await super().answer(dialog, choices, text)
        except NotFound:
            raise TermdriveError("The dialog closed first, so nothing was answered.") from None
        finally:
            await self.read()

    async def control(self, name: str, value: str, force: bool = False) -> Control:
        result = await self._settings.change(self.api, name, value)
        self._show_settings()
        return result

    async def models(self) -> list[Model]:
        await self._settings.refresh(self.api)
        return self._settings.models

    async def command(self, name: str, arguments: str) -> str:
        self.require_idle()
        await self._settings.refresh(self.api)
        if name not in (known := self._settings.catalog.commands):
            raise TermdriveError(f"OpenCode has no command /{name}; it has: {', '.join(known)}.")
        self._commands_running += 1
        self.report.background(self._run_command(name, arguments))
        return ""

    async def _run_command(self, name: str, arguments: str) -> None:
        """V1 answers only when the turn is over, which may need a dialog answered first."""
        try:
            await self.api.command(name, arguments, self._settings.chosen)
            await self.read()
        finally:
            self._commands_running -= 1
            self.changed.notify()

    async def compact(self) -> str:
        self.require_idle()
        await self.api.compact(self._settings.effective)
        await self.read()
        since, _ = await self.api.history(lambda said: said.role == "user")
        done = any(entry.text == COMPACTED for said in since for entry in said.entries)
        return compacted(Outcome.COMPLETED if done else Outcome.FAILED, "")

    async def tui_command(self) -> tuple[list[str], dict[str, str]]:
        if self._settings.untold and not (self.tui and self.tui.is_open):
            self.require_idle()
            await self.api.select(self._settings.chosen)
            self._settings.untold = False
        argv = [
            self.context.program,
            *self.api.tui_arguments(),
            *arguments.lasting(self.spec.args),
        ]
        return argv, self.api.client.address.variables

"""A session in one process, on the fake Claude. All is real but the PTY and the hooks' port."""

import asyncio
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock, patch

from termdrive import TermdriveError
from termdrive.agents.claude import plugin
from termdrive.agents.claude.agent import Claude
from termdrive.agents.claude.prelude import prepare
from termdrive.agents.prelude import Setting
from termdrive.agents.protocol import Ignited
from termdrive.config import Config, Profile
from termdrive.home import Home
from termdrive.hosts.pty import Command
from termdrive.hosts.relay import Relay
from termdrive.memory import Memory
from termdrive.sessions import requests
from termdrive.sessions.store import Run, Store
from termdrive.sessions.supervisor import Supervisor
from termdrive.spec import Spec
from termdrive.testing.fake_claude import FakeClaude, World


class Rig:
    def __init__(self, folder, signed_in=False):
        self._folder, self._stack, self._runs = Path(folder), ExitStack(), 0
        self.world = World(self._folder / "one.jsonl")
        self.store = self._stack.enter_context(Store(Home(self._folder, self._folder / "config")))
        self.key = self.store.create("api", Spec("claude", "terminal", str(folder)), Memory()).key
        self._env = {"HOME": str(folder)} | ({} if signed_in else {"ANTHROPIC_AUTH_TOKEN": "fake"})
        self._stack.enter_context(patch("termdrive.hosts.pty.spawn", self._spawn))
        self._stack.enter_context(patch("termdrive.agents.claude.agent.HookServer", self._hooks))

    async def __aenter__(self):
        await self.start()
        return self

    async def __aexit__(self, *_):
        await self.crash()
        self._stack.close()

    def _hooks(self, handle, on_error):
        async def answer(path, hook):
            try:
                await handle(path, hook)
            except Exception as error:
                on_error(error)

        self._handle = answer
        return Mock(open=lambda *_: asyncio.sleep(0))

    def _spawn(self, command, size, show, exited, running):
        editor = Path(command.env["VISUAL"]).parents[1]
        self.claude = FakeClaude(self.world, self._handle, editor, size[0], show)
        return self.claude.terminal

    async def start(self):
        self._runs += 1
        (sockets := self._folder / f"run{self._runs}").mkdir()
        stored = self.store.keyed(self.key)
        draft = stored.memory.kept_draft
        memory = replace(stored.memory, draft=draft, shown_draft=None, error=None)
        stored = replace(stored, memory=memory, run=Run("run", (0, 0), str(sockets)))
        relay = Relay((80, 24))
        self.type = relay.join(Mock(backlog=0), restore=False)
        self.supervisor = Supervisor(self.store, stored)
        prelude = prepare(
            Setting(stored.spec, memory, Profile(), "claude", self._env, sockets), "1"
        )
        plugin.write(prelude.files)
        ignited = Ignited(Command(prelude.argv, prelude.env, "."), Mock(), None)
        self._service = self.supervisor.assemble(
            Claude, Config(), "claude", dict(self._env), relay, ignited
        )
        self.running = asyncio.create_task(self.supervisor.run())
        await self.call(requests.AwaitReady(60))

    async def crash(self):
        """Nothing that was not yet stored, or saved by Claude, ever is."""
        while others := asyncio.all_tasks() - {asyncio.current_task()}:
            for task in others:
                task.cancel()
            await asyncio.wait(others)

    async def call(self, request):
        return await self._service.serve(request)

    def ask(self, request):
        """As a client does that goes on without waiting. It may be refused."""

        async def call():
            with suppress(TermdriveError):
                await self.call(request)

        return asyncio.create_task(call())

    async def status(self):
        return await self._service.status(requests.GetStatus())

    def messages(self):
        return self.store.messages(self.key)

"""One session's model, effort and mode, checked against what the server offers."""

import hashlib
from contextlib import suppress
from dataclasses import replace

from termdrive.agents.choices import not_offered
from termdrive.agents.opencode import rules
from termdrive.agents.opencode.dialect import Catalog, Dialect, Selection
from termdrive.agents.protocol import Context
from termdrive.errors import TermdriveError
from termdrive.spec import MODES, find_choice
from termdrive.values import Control, Effect, Model

_LOADING_SECONDS = 5


class Settings:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.catalog = Catalog()
        self.chosen = Selection()
        """What was asked for. V1 is told with every prompt."""
        self._seen = Selection()
        self._mode: str | None = None
        self._ruled_agent: str | None = None
        """The agent for which the session's rules were made."""
        self._has_rules = False
        self.untold = False
        """A TUI that opened now would not know of `chosen`."""
        digest = hashlib.sha256(str(context.folder).encode()).hexdigest()
        self.mcp_prefix = f"td{digest[:6]}-"

    @property
    def effective(self) -> Selection:
        chosen, seen = self.chosen, self._seen
        return Selection(
            chosen.model or seen.model or self.catalog.default_model,
            chosen.effort if chosen.model else seen.effort,
            chosen.agent or seen.agent or next(iter(self.catalog.agents), None),
        )

    @property
    def mode(self) -> str | None:
        return self._mode_on(self.effective.agent)

    def _mode_on(self, agent: str | None) -> str | None:
        """On the mode's own agent, the mode holds. On any other, that agent is the mode."""
        return self._mode if self._mode and rules.agent_for(self._mode) == agent else agent

    @property
    def models(self) -> list[Model]:
        return [replace(m, current=m.id == self.effective.model) for m in self.catalog.models]

    async def refresh(self, api: Dialect) -> None:
        with suppress(TermdriveError):  # The last lists are better than none.
            self.catalog = await api.catalog()

    async def observe(self, api: Dialect) -> None:
        """A person may change these in the TUI."""
        before, self._seen = self._seen, Selection.of(await api.info(api.session))
        if api.selects_at_once:
            self.chosen = Selection()
        agent = self._seen.agent
        if agent and agent not in (before.agent, self._ruled_agent) and self._ruled_agent:
            self.chosen = replace(self.chosen, agent=None)
            await self._set_rules(api, self._mode_on(agent))

    async def launch(self, api: Dialect) -> None:
        spec, changed = self._context.spec, self._context.changed
        # V2 loads a folder's lists in the background, and its events then refresh them.
        await changed.until(lambda: self.catalog.agents and self.catalog.models, _LOADING_SECONDS)
        await self.observe(api)
        self._has_rules = bool((await api.info(api.session)).get("permission"))
        for name in ("model", "effort", "mode"):
            if value := getattr(spec, name):
                result = await self.change(api, name, value)
                if result.outcome is Effect.UNSUPPORTED:
                    raise TermdriveError(f"The {name} cannot be {value!r}. {result.detail}")
        if not spec.mode:
            await self._set_rules(api, None)

    async def enter(self, api: Dialect) -> None:
        """Another conversation has none of our rules yet, and an unused one no settings."""
        before, self._ruled_agent = self.effective, None
        info = await api.info(api.session)
        self._has_rules = bool(info.get("permission"))
        if Selection.of(info).agent:
            self.chosen = Selection()
        elif api.selects_at_once:
            await api.select(before)
        else:
            self.chosen, self.untold = before, True
        await self.observe(api)
        await self._set_rules(api, self.mode if self._mode else None)

    async def change(self, api: Dialect, name: str, value: str) -> Control:
        if find_choice(value, self._choices(name)) is None:
            await self.refresh(api)
        choices, now = self._choices(name), self.effective
        if (found := find_choice(value, choices)) is None:
            return not_offered("OpenCode", name, value, choices)
        if name == "model":
            efforts = next(model.efforts for model in self.catalog.models if model.id == found)
            wanted = replace(
                self.chosen, model=found, effort=now.effort if now.effort in efforts else None
            )
        elif name == "effort":
            wanted = replace(
                self.chosen, model=now.model, effort=None if found == "default" else found
            )
        else:
            await self._set_rules(api, found)
            wanted, self._mode = replace(self.chosen, agent=rules.agent_for(found)), found
        if not api.selects_at_once:
            self.chosen, self.untold = wanted, True
            return Control(name, found, Effect.SCHEDULED, "It goes with every later prompt.")
        await api.select(wanted)
        await self.observe(api)
        return Control(name, found, Effect.APPLIED)

    def _choices(self, name: str) -> list[str]:
        if name == "model":
            return [model.id for model in self.catalog.models]
        if name == "effort":
            return [*(e for m in self.models if m.current for e in m.efforts), "default"]
        usable = [mode for mode in MODES if rules.agent_for(mode) in self.catalog.agents]
        return list(dict.fromkeys([*usable, *self.catalog.agents]))

    async def _set_rules(self, api: Dialect, mode: str | None) -> None:
        own = self.catalog.agents.get(
            rules.agent_for(mode) if mode else self.effective.agent or "", []
        )
        # V1 cannot take rules away, so there the new ones must cover all that the old ones did.
        on_top = self._has_rules and not api.selects_at_once
        for_mode = rules.for_mode(mode, own, on_top) if mode else []
        await api.set_rules([*for_mode, *rules.for_mcp(self.mcp_prefix, mode, own)])
        self._has_rules |= bool(for_mode)
        self._ruled_agent = rules.agent_for(mode) if mode else None

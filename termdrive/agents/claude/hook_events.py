"""What each of Claude's hooks means, and what we answer."""

import logging
import os
import time
from pathlib import Path
from typing import TYPE_CHECKING

from termdrive.agents import policy
from termdrive.agents.choices import ONCE
from termdrive.agents.claude.seed import Seed
from termdrive.agents.claude.story import Stop
from termdrive.agents.forms import Form
from termdrive.core.tools import RUN
from termdrive.driver import answers
from termdrive.recognizers.reading import DialogKind, squash
from termdrive.values import Json

if TYPE_CHECKING:
    from termdrive.agents.claude.agent import Claude

log = logging.getLogger(__name__)

_FOR_A_PERSON = ("AskUserQuestion", "ExitPlanMode")
_UNSURE_OF_MODE = "A change of mode broke off; run `termdrive set --mode` again."


class HookEvents:
    def __init__(self, claude: "Claude", seed: Seed) -> None:
        self._claude, self._seed = claude, seed
        self.heard: set[str] = set()
        self.mode_is_unverified = False
        """A change of mode broke off, perhaps in a laxer one. Until the next, every tool asks."""
        self._forms: list[Form] = []
        self._form_results: dict[str, Json] = {}

    async def handle(self, path: str, hook: Json) -> Json | None:
        claude, event = self._claude, hook["hook_event_name"]
        if path != "/":
            # A prompt that is queued behind the first must not bring the seed again.
            first = not claude.turn.active or hook["prompt"] == claude.ledger.last_prompt
            return self._seed.context(int(path.rpartition("/")[2])) if first else None
        try:
            output = await self._on_event(event, hook)
        finally:
            self.heard.add(event)
            claude.observe()
            claude.changed.notify()
        return output and {"hookSpecificOutput": {"hookEventName": event, **output}}

    def on_error(self, error: Exception) -> None:
        log.error("A hook failed", exc_info=error)
        self._claude.report.end(f"termdrive met an error in one of Claude's hooks: {error!r}")

    async def _on_event(self, event: str, hook: Json) -> Json | None:
        claude, main, now = self._claude, "agent_id" not in hook, time.time()
        ledger, gate = claude.ledger, claude.gate
        if main:
            claude.model = hook.get("model") or claude.model
            claude.effort = (hook.get("effort") or {}).get("level") or claude.effort
            await claude.follower.go_to(hook["session_id"], Path(hook["transcript_path"]))
        match event:
            case "UserPromptSubmit" if main:
                ledger.prompted(hook["prompt"], now)
                claude.follower.look_soon()
            case "PreToolUse":
                if main:
                    ledger.went_on()
                # After a crash, a prompt that Claude had not saved is sent again. So no tool
                # may run for it before then.
                await gate.admit(hook, claude.changed.until(lambda: not ledger.unsaved_prompt, 1))
                if self.mode_is_unverified:
                    return {
                        "permissionDecision": "ask",
                        "permissionDecisionReason": _UNSURE_OF_MODE,
                    }
            case "PermissionRequest":
                tool = await gate.asking(hook)
                if (decision := self._decide(hook)) and tool:
                    gate.tools.apply(tool.id, RUN)
                return decision and {"decision": decision}
            case "PostToolUse" | "PostToolUseFailure":
                await gate.release(hook["tool_use_id"])
            case "SubagentStart":
                gate.subagent_started(hook["agent_id"])
            case "SubagentStop":
                gate.tools.end_agent(hook["agent_id"])
            case "Elicitation":
                return await self._elicit(hook)
            case "ElicitationResult":
                form = next((f for f in self._forms if f.id in self._form_results), self.form)
                form = form or next(iter(self._forms), None)
                self._forms = [other for other in self._forms if other is not form]
                return self._form_results.pop(form.id, None) if form else None
            case "Stop" | "StopFailure" if main:
                stop = Stop.of_hook(hook, now)
                ledger.stopped(stop, continued=bool(hook.get("stop_hook_active")))
                gate.tools.end_agent(None)
                if stop.tasks == {}:
                    gate.end_subagents()
                if event == "Stop":
                    self._seed.spend()
                claude.follower.look_soon()
        return None

    def _decide(self, hook: Json) -> Json | None:
        spec, tool = self._claude.spec, hook["tool_name"]
        if tool in _FOR_A_PERSON:
            declined = spec.questions == "decline"
            return {"behavior": "deny", "message": policy.DECLINED} if declined else None
        decision = policy.permission(spec, hook.get("permission_mode"), tool)
        if decision == ONCE:
            return None if self.mode_is_unverified else {"behavior": "allow"}
        return {"behavior": "deny", "message": policy.NOT_ALLOWED} if decision else None

    # An MCP server's form

    @property
    def form(self) -> Form | None:
        """The one that the screen shows."""
        panel = self._claude.driver.reading.dialog
        if panel is None or panel.kind is not DialogKind.QUESTION or panel.options:
            return None
        shown = squash(panel.title + panel.body)
        named = [form for form in self._forms if squash(form.server or "") in shown]
        # One that an interrupt overtook gets no result, so the newest counts.
        quoted = (form for form in reversed(named) if squash(form.message)[:40] in shown)
        return next(quoted, named[-1] if len(named) == 1 else None)

    async def _elicit(self, hook: Json) -> Json | None:
        claude, id = self._claude, os.urandom(4).hex()

        async def respond(result: Json) -> None:
            """The form is dismissed, and the hook that reports this swaps in the real answer."""
            answers.require_no_draft(claude.driver)
            if panel := claude.driver.reading.dialog:
                self._form_results[id] = result
                await answers.press_once(claude.driver, panel, claude.driver.keymap().dismiss)

        if claude.spec.questions == "decline":
            return {"action": "decline"}
        message = " ".join(filter(None, (hook.get("message"), hook.get("url"))))
        schema = hook.get("requested_schema") or {}
        self._forms.append(Form(id, hook["mcp_server_name"], message, schema, respond))
        await claude.gate.announce_dialog()
        return None

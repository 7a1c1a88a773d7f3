"""What is common to agents that have a real protocol, so that nothing is typed for a message."""

from abc import abstractmethod
from contextlib import suppress

from termdrive.agents.choices import ONCE, REJECT
from termdrive.agents.protocol import Agent, Context, View
from termdrive.agents.requests import Permission, Request
from termdrive.agents.tui import Tui
from termdrive.driver.guard import NotNow
from termdrive.errors import TermdriveError, TimedOut, TurnFailed
from termdrive.recognizers.screen import Screen
from termdrive.values import Dialog, Effect, Json, Outcome, Reason, Receipt, State, When

ANSWER_SECONDS = 30
COMPACTED = "Compacted."
_POLICIES = {"allow": ONCE, "reject": REJECT}


class ServedAgent(Agent):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.connected = False
        self.pid: int | None = None
        self.model, self.effort, self.mode = self.spec.model, self.spec.effort, self.spec.mode
        self.tui: Tui | None = None
        self.requests: dict[str, Request] = {}
        self._by_policy: set[str] = set()
        self._turn_mode = self.mode

    @property
    @abstractmethod
    def busy(self) -> bool: ...

    def view(self) -> View:
        dialog = next((request.dialog for request in self._for_a_person()), None)
        state = State.BUSY if self.busy else State.IDLE
        if not self.busy:
            self._turn_mode = self.mode
        draft = self.context.memory.get("draft")
        composer = "foreign_draft" if draft else "absent"
        if self.tui and self.tui.is_open:
            composer, draft = self.tui.driver.composer_state, self.tui.driver.reading.draft or draft
        return View(
            State.NEEDS_INPUT if dialog else state if self.connected else State.STARTING,
            composer,
            draft,
            self.model,
            self.effort,
            self.mode,
            dialog,
            self.pid,
            self._turn_mode,
        )

    def obstacle(self, message: Receipt) -> Reason | None:
        return self._hindrance(steering=message.when is When.STEER)

    def require_idle(self) -> None:
        if reason := self._hindrance(steering=False):
            raise NotNow(reason)

    def _hindrance(self, steering: bool) -> Reason | None:
        if not self.connected:
            return Reason.STARTING
        if self._for_a_person():
            return Reason.DIALOG
        return Reason.BUSY if self.busy and not steering else None

    async def until_idle(self, what: str) -> None:
        if not await self.changed.until(lambda: not self.busy, ANSWER_SECONDS):
            raise TimedOut(f"Waited {ANSWER_SECONDS} s for {what}, and the turn went on.")

    async def apply_at_launch(self, *names: str) -> None:
        for name in names:
            value = getattr(self.spec, name)
            if value and (result := await self.control(name, value)).outcome is not Effect.APPLIED:
                raise TermdriveError(f"The {name} cannot be {value!r}. {result.detail}")

    # Requests

    def ask(self, request: Request) -> None:
        if request.id in self.requests:
            return
        self.requests[request.id] = request
        if isinstance(request, Permission) and (decision := _POLICIES.get(self.spec.permissions)):
            self._by_policy.add(request.id)
            self.report.background(self._follow_policy(request, decision))
        self.changed.notify()

    def withdraw(self, id: str) -> None:
        self.requests.pop(id, None)
        self._by_policy.discard(id)
        self.changed.notify()

    async def _follow_policy(self, request: Permission, decision: str) -> None:
        with suppress(TermdriveError):  # Then it is left for a person.
            await request.respond(decision)
            self.withdraw(request.id)
        self._by_policy.discard(request.id)
        self.changed.notify()

    def _for_a_person(self) -> list[Request]:
        return [request for id, request in self.requests.items() if id not in self._by_policy]

    async def answer(self, dialog: Dialog, choices: list[str], text: str | None) -> None:
        request = self._for_a_person()[0]
        if await request.answer(choices, text):
            self.withdraw(request.id)
        self.changed.notify()

    # The TUI

    async def tui_command(self) -> tuple[list[str], dict[str, str]]:
        """What shows this conversation, and the variables that let it in."""
        raise NotImplementedError

    async def open_tui(self) -> Json | None:
        if self.tui is None:
            return await super().open_tui()
        argv, secrets = await self.tui_command()
        if self.spec.host == "none":
            env, draft = self.context.env | secrets, self.context.memory.get("draft")
            return {"argv": argv, "env": env, "cwd": self.spec.cwd, "draft": draft}
        await self.tui.open(argv, secrets)
        return None

    async def close_tui(self) -> None:
        if self.tui and self.tui.hides_a_draft:
            raise NotNow(Reason.DIALOG if self.requests else Reason.NO_COMPOSER)
        if self.tui:
            await self.tui.close()

    def screen(self) -> Screen:
        if self.tui is None or not self.tui.is_open:
            self._lacks("show a screen while no TUI is open", "use `termdrive transcript`")
        return self.context.relay.screen

    def put_before_draft(self, text: str) -> None:
        """Call it with the TUI closed. A draft of the person's stays, below the text."""
        drafts = (text, self.context.memory.get("draft"))
        self.report.remember(draft="\n\n".join(filter(None, drafts)))

    async def clear(self, draft: str) -> str:
        if self.context.memory.get("draft") != draft:
            return await super().clear(draft)
        self.report.remember(draft=None)
        return draft


def compacted(outcome: Outcome, reply: str) -> str:
    if outcome is not Outcome.COMPLETED:
        raise TurnFailed(f"The compaction ended as {outcome}. {reply}".strip())
    return COMPACTED

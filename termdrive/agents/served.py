"""What is common to agents that have a real protocol, so that nothing is typed for a message."""

from abc import abstractmethod
from collections.abc import Awaitable, Callable

from termdrive.agents import policy
from termdrive.agents.choices import REJECT
from termdrive.agents.forms import Form
from termdrive.agents.protocol import Agent, Context, View
from termdrive.agents.requests import Permission, Questions, Request
from termdrive.agents.tui import Tui
from termdrive.driver.guard import NotNow
from termdrive.errors import TermdriveError, TimedOut, TurnFailed
from termdrive.recognizers.screen import Screen
from termdrive.values import Dialog, Effect, Json, Outcome, Reason

ANSWER_SECONDS = 30
_STALE_SECONDS = 3
COMPACTED = "Compacted."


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
        if not self.busy:
            self._turn_mode = self.mode
        draft = self.context.memory.draft
        composer = "foreign_draft" if draft else "absent"
        if self.tui and self.tui.is_open:
            composer, draft = self.tui.driver.composer_state, self.tui.driver.reading.typed or draft
        return View(
            self.connected,
            self.busy,
            composer,
            draft,
            self.model,
            self.effort,
            self.mode,
            dialog,
            self.pid,
            self._turn_mode,
        )

    def require_idle(self) -> None:
        if reason := self.obstacle():
            raise NotNow(reason)

    def obstacle(self, steering: bool = False) -> Reason | None:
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
        if answer := self._policy_for(request):
            self._by_policy.add(request.id)
            self.report.background(self._follow_policy(request, answer))
        self.changed.notify()

    def withdraw(self, id: str) -> None:
        self.requests.pop(id, None)
        self._by_policy.discard(id)
        self.changed.notify()

    def _policy_for(self, request: Request) -> Callable[[], Awaitable[object]] | None:
        if isinstance(request, Permission):
            decision = policy.permission(self.spec, self.mode, request.tool)
            why = policy.NOT_ALLOWED if decision == REJECT and request.needs_a_reason else None
            return (lambda: request.respond(decision, why)) if decision else None
        if isinstance(request, Questions | Form) and self.spec.questions == "decline":
            return request.decline
        return None

    async def _follow_policy(
        self, request: Request, answer: Callable[[], Awaitable[object]]
    ) -> None:
        try:
            await answer()
            self.withdraw(request.id)
        except TermdriveError:
            # A stale reading can list one that is already answered. Any other is for a person.
            await self.changed.until(lambda: request.id not in self.requests, _STALE_SECONDS)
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
            env, draft = self.context.env | secrets, self.context.memory.draft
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
        drafts = (text, self.context.memory.draft)
        self.report.remember(draft="\n\n".join(filter(None, drafts)))

    async def clear(self, draft: str) -> str:
        if self.context.memory.draft != draft:
            return await super().clear(draft)
        self.report.remember(draft=None)
        return draft


def compacted(outcome: Outcome, reply: str) -> str:
    if outcome is not Outcome.COMPLETED:
        raise TurnFailed(f"The compaction ended as {outcome}. {reply}".strip())
    return COMPACTED

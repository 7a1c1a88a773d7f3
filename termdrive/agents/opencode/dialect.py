"""What termdrive needs of an OpenCode server. V1 and V2 each say it in their own routes."""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import ClassVar

from termdrive.agents.opencode.client import Client
from termdrive.agents.opencode.messages import Said
from termdrive.agents.opencode.rules import Rule
from termdrive.agents.requests import Request
from termdrive.config import McpServer
from termdrive.values import Blocked, Entry, Json, Model

PAGE = 30
IsOurs = Callable[[str], Awaitable[bool]]


@dataclass(frozen=True)
class Selection:
    model: str | None = None
    effort: str | None = None
    agent: str | None = None

    @classmethod
    def of(cls, session: Json) -> "Selection":
        model = session.get("model") or {}
        name = f"{model['providerID']}/{model['id']}" if model else None
        effort = model.get("variant")
        return cls(name, None if effort == "default" else effort, session.get("agent"))

    @property
    def reference(self) -> Json | None:
        if self.model is None:
            return None
        provider, _, id = self.model.partition("/")
        return {
            "providerID": provider,
            "id": id,
            **({"variant": self.effort} if self.effort else {}),
        }


@dataclass(frozen=True)
class Catalog:
    models: list[Model] = field(default_factory=list)
    default_model: str | None = None
    agents: dict[str, list[Rule]] = field(default_factory=dict)
    """Those that a person can choose, the default first, each with its rules."""
    commands: list[str] = field(default_factory=list)


class Dialect(ABC):
    number: ClassVar[int]
    root: ClassVar[str]
    selects_at_once: ClassVar[bool]

    def __init__(self, client: Client, session: str = "") -> None:
        self.client, self.session = client, session

    @property
    def path(self) -> str:
        return f"{self.root}/session/{self.session}"

    async def delete(self) -> None:
        await self.client.request("DELETE", self.path)

    async def history(self, back_to: Callable[[Said], bool]) -> tuple[list[Said], Said | None]:
        """Oldest first, from after the newest message that `back_to` takes. And that message."""
        newest_first: list[Said] = []
        async for said in self.newest_first():
            if back_to(said):
                return newest_first[::-1], said
            newest_first.append(said)
        return newest_first[::-1], None

    @abstractmethod
    async def info(self, session: str) -> Json: ...

    @abstractmethod
    async def create(self, title: str | None) -> str: ...

    @abstractmethod
    async def fork(self, before: str | None) -> str:
        """With the same permission rules."""

    @abstractmethod
    def newest_first(self) -> AsyncIterator[Said]: ...

    @abstractmethod
    async def active(self) -> list[str]:
        """The sessions that are in a turn."""

    @abstractmethod
    async def retrying(self, messages: list[Said]) -> Blocked | None:
        """Why the running turn, which ends with `messages`, is waiting to try again."""

    @abstractmethod
    async def requests(self, is_ours: IsOurs, calls: Mapping[str, Entry]) -> list[Request]: ...

    @abstractmethod
    async def catalog(self) -> Catalog: ...

    @abstractmethod
    async def prompt(self, id: str, text: str, steer: bool, selection: Selection) -> None:
        """A second call with the same id adds nothing."""

    async def waiting(self) -> list[str]:
        """The prompts that the server has, but that are not yet in the conversation."""
        return []

    @abstractmethod
    async def add_context(self, text: str, selection: Selection) -> None:
        """For the model alone, with the next prompt."""

    @abstractmethod
    async def select(self, selection: Selection) -> None:
        """Make the session, and so a TUI that opens on it, use these."""

    @abstractmethod
    async def set_rules(self, rules: list[Rule]) -> None: ...

    @abstractmethod
    async def interrupt(self) -> None: ...

    @abstractmethod
    async def compact(self, selection: Selection) -> None: ...

    @abstractmethod
    async def command(self, name: str, arguments: str, selection: Selection) -> None: ...

    @abstractmethod
    async def add_mcp(self, name: str, server: McpServer) -> None: ...

    @abstractmethod
    async def remove_mcp(self, name: str) -> None: ...

    @abstractmethod
    def tui_arguments(self) -> list[str]: ...

"""Words that were typed in the dashboard and have not gone yet. Leaving a sheet loses none."""

from termdrive import Delivery, Status, aio
from termdrive.api.message import new_id


class Unsent:
    def __init__(self) -> None:
        self.words: dict[tuple[str, str], str] = {}
        """By the session, and then the dialog or held message that they are for, if any."""
        self._ids: dict[tuple[str, str], str] = {}

    async def send(self, name: str, text: str, when: str = "queue") -> aio.Message:
        """A text keeps its id until its fate is known, so that a second try cannot double it."""
        id = self._ids.setdefault((name, text), new_id())
        message = await (await aio.connect(name)).send(text, when, id=id, timeout=2)
        self._ids.pop((name, text), None)
        return message.check()

    def gone(self, key: tuple[str, str], text: str) -> None:
        if self.words.get(key) == text:
            del self.words[key]

    def rescue(self, status: Status) -> None:
        """Words for a closed dialog, or for a message that has gone out, go to the composer."""
        open_ids = {message.id for message in status.pending if message.state is Delivery.HELD}
        open_ids |= {"", status.dialog.id if status.dialog else ""}
        for name, id in list(self.words):
            if name == status.name and id not in open_ids:
                parts = (self.words.get((name, "")), self.words.pop((name, id)))
                self.words[name, ""] = "\n\n".join(filter(None, parts))

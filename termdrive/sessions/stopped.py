"""The transcript of a session with no runner: the agent's files may hold more than the store."""

from termdrive import agents
from termdrive.sessions.history import History
from termdrive.sessions.store import Record, Store


def catch_up(store: Store, record: Record) -> None:
    """A crash leaves the store a little behind, and the agent may have been used on its own."""
    if record.memory.get("moved_to") or (record.spec.pane and record.run is None):
        return  # The conversation goes on elsewhere, and is no longer this session's.
    history = History(store, record.key)
    for entry in agents.adapter(record.spec).saved_entries(record.memory):
        history.put(entry)

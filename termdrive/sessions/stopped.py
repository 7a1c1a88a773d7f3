"""The transcript of a session with no runner: the agent's files may hold more than the store."""

from termdrive import agents
from termdrive.sessions.history import History
from termdrive.sessions.store import Store, StoredSession


def catch_up(store: Store, stored: StoredSession) -> None:
    """A crash leaves the store a little behind, and the agent may have been used on its own."""
    # After a handoff, or in a pane that we have let go, the conversation is no longer ours.
    elsewhere = stored.memory.moved_to or (stored.spec.pane and stored.run is None)
    if not (elsewhere or stored.damaged):
        agents.archive(stored.spec).read_into(History(store, stored.key), stored.memory)

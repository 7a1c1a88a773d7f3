import time

from termdrive.testing import dialog_of, until

__all__ = ["answer", "dialog_of", "said", "throughout", "until"]


def throughout(condition, seconds):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        assert condition()
        time.sleep(0.05)


def said(session, role="user"):
    return [entry.text for entry in session.transcript() if entry.role == role]


def answer(session, *options, kind=None, **more):
    """Answer the next dialog by its id, and return the status after that."""
    return session.answer(*options, dialog=dialog_of(session, kind).id, **more)

import time


def until(condition, timeout=20, every=0.02):
    """The condition's first true value."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(every)
    return value


def throughout(condition, seconds):
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        assert condition()
        time.sleep(0.05)


def dialog_of(session, kind=None):
    def shown():
        dialog = session.status().dialog
        return dialog if dialog and kind in (None, dialog.kind) else None

    return until(shown)


def said(session, role="user"):
    return [entry.text for entry in session.transcript() if entry.role == role]

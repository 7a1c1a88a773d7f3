"""Any order of keys, sends and crashes keeps the promise, on the real Claude."""

import itertools
import random

import psutil
import pytest

from termdrive.testing.waiting import said, until


@pytest.mark.posix
@pytest.mark.parametrize(
    "seed", [1, *(pytest.param(n, marks=pytest.mark.full) for n in range(2, 12))]
)
def test_every_message_and_every_typed_line_is_said_once_and_whole(box, attach, seed):
    chance, numbers = random.Random(seed), itertools.count()
    session = box.start(host="pty")
    person, draft, typed, sent = attach(session), "", [], []

    def submit():
        until(lambda: session.status().draft == draft)
        person.type("\r")
        until(lambda: draft in said(session))
        typed.append(draft)

    for step in chance.choices(
        ["key", "enter", "send", "steer", "stop", "kill"], [6, 2, 4, 2, 1, 1], k=40
    ):
        if step == "key":
            draft += (key := f"k{next(numbers)}")
            person.type(key)
        elif step in ("send", "steer"):
            sent.append(f"m{next(numbers)}" + chance.choice(["", "\t.", " [[slow 0.3]]"]))
            session.send(sent[-1], "queue" if step == "send" else "steer")
        elif step == "enter" and draft:
            draft = submit() or ""
        elif step in ("stop", "kill"):
            until(lambda: session.status().draft == draft or not draft)
            if step == "kill":
                psutil.Process(session.status().pid).kill()
                until(lambda: session.status().state == "exited")
            session.stop()
            session.resume(box.env)
            person = attach(session)
    if draft:
        submit()
    assert session.wait(60).pending == []
    assert sorted(said(session)) == sorted(typed + sent)

"""A person types at random moments around deliveries, and neither harms the other."""

import random
import threading
import time

import pytest

from termdrive.testing.waiting import until

pytestmark = [pytest.mark.full_for("tmux-3.6a"), pytest.mark.timeout(1500)]


def test_no_prompt_is_corrupted_and_no_key_is_lost(host, box, attach, model, rounds):
    session = box.start(host=host)
    race(session, attach(session), model, rounds(12, 200))


@pytest.mark.parametrize("start", ["gemini", "copilot"], indirect=True)
def test_nor_with_the_other_agents_in_a_terminal(start, attach, model, rounds):
    session = start()
    race(session, attach(session), model, rounds(6, 200))


def race(session, person, model, rounds):
    chance, expected = random.Random(1), []
    for n in range(rounds):
        text, keys = f"message {n}" + "\tby editor" * (n % 2), f"k{n:03}"
        typing = threading.Timer(chance.uniform(0, 0.2), person.type, [keys, 0.03])
        sent = []
        sending = threading.Timer(0.05, lambda: sent.append(session.send(text)))
        for timer in (typing, sending) if n else (sending, typing):
            timer.start()
            if n < 2:  # So that each order comes at least once.
                timer.join()
        for timer in (typing, sending):
            timer.join()
        until(lambda: session.status().draft == keys)
        went_first = sent[0].refresh().state != "held"
        until(lambda: session.status().state == "idle")
        time.sleep(0.02)  # With their last pause, more than Gemini takes for a paste.
        person.type("\r")
        expected += [text, keys] if went_first else [keys, text]
        until(lambda: len(model.prompts) >= len(expected))
        session.wait(30)
        assert model.prompts == expected
        time.sleep(0.3)  # Or the last key would hold every message, and nothing would collide.
    assert 0 < sum(prompt.startswith("message") for prompt in expected[::2]) < len(expected) / 2

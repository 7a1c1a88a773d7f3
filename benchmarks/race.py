"""A person types four keys, from 50 ms before a send to 150 ms after it, and then presses Enter."""

import random
import threading
import time

from benchmarks import drivers
from termdrive.hosts.pane import QUIET_SECONDS


def measure(options):
    print("| Driver | Rounds | Messages corrupted or lost | Typed lines corrupted or lost |")
    print("|---|--:|--:|--:|")
    for kind in (*drivers.all_kinds(options), drivers.Adopted):
        with drivers.opened(kind) as (driver,), driver.person() as person:
            person.sees("❯")
            chance = random.Random(1)
            pairs = [_round(driver, person, n, chance) for n in range(options.rounds)]
            time.sleep(2 * QUIET_SECONDS)
            said = driver.model.prompts
        messages, lines = (
            sum(said.count(t) != 1 for t in texts) for texts in zip(*pairs, strict=True)
        )
        print(f"| {driver.name} | {options.rounds} | {messages} | {lines} |", flush=True)


def _round(driver, person, n, chance):
    # Long enough that the last round's keys do not simply hold the message.
    time.sleep(QUIET_SECONDS + 2 if isinstance(driver, drivers.Adopted) else 1)
    text, keys, first = f"message {n}{driver.suffix}", f"k{n:03}", chance.uniform(0, 0.2)
    timers = [threading.Timer(first, person.type, [keys, 0.03])]
    timers.append(threading.Timer(0.05, driver.send, [text]))
    for timer in timers:
        timer.start()
    for timer in timers:
        timer.join()
    time.sleep(0.7)
    person.type("\r")
    if isinstance(driver, drivers.Adopted):
        driver.session.wait(60)
    return text, keys

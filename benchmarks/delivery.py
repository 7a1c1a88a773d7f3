"""From `send` to the model, and from the model's last byte to `wait` returning."""

import random
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

from benchmarks import drivers, report
from termdrive.testing import until

_WARM_UP = 3


def measure(options):
    sending, waiting = defaultdict(list), defaultdict(list)
    order = random.Random(0)
    with drivers.opened(*drivers.all_kinds(options)) as all, ThreadPoolExecutor() as pool:
        for n in range(-_WARM_UP, options.rounds):
            for driver in order.sample(all, len(all)):  # Each is slowed by the one before it.
                driver.model.on("Prompt", "[[wait 0.6]]")
                # Some peers go on sleeping after their Enter.
                sent = pool.submit(driver.send, f"Prompt {n} of the run{driver.suffix}")
                request = driver.model.wait_for(f"Prompt {n} of")
                started = sent.result()
                time.sleep(max(0, request.received_at + 0.3 - time.monotonic()))
                ended = driver.wait() if driver.wait else None
                until(lambda: request.answered_at)
                if n >= 0:
                    sending[driver.name].append(request.received_at - started)
                if n >= 0 and ended:
                    waiting[driver.name].append(ended - request.answered_at)
                time.sleep(0.5)  # Until that Claude is quiet again.
    report.table("Send to model", sending, drivers.Floor.name)
    signed_in = {
        kind.name: sending[kind.name] for kind in (drivers.SignedInFloor, drivers.SignedIn)
    }
    report.table("Send to model, signed in", signed_in, drivers.SignedInFloor.name)
    report.table("Last byte to wait", waiting, drivers.Floor.name)
    early = {name: sum(value < 0 for value in values) for name, values in waiting.items()}
    print(f"Waits that returned early: {early}")
    if options.chart:
        report.chart(options.chart, "From send to the model, median", sending)

"""A runner over time, many sessions at once, and a long history."""

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import psutil

from benchmarks import drivers, report
from termdrive import Delivery, Entry, Outcome, Receipt
from termdrive.home import Home
from termdrive.sessions.history import History
from termdrive.sessions.store import Store
from termdrive.testing.person import TERMDRIVE

_IDLE_SECONDS = 30


def measure(options):
    _runner()
    _many_sessions(options.rounds)
    _long_history(options.rounds)


def _runner():
    print("| Runner, idle after | Resident, MB | Share of a core |\n|---|--:|--:|")
    with drivers.opened(drivers.Termdrive) as (ours,):
        runner = psutil.Process(ours.session.status().runner_pid)
        for turn in range(1, 1001):
            ours.session.ask(f"turn {turn}", timeout=60)
            ours.model.requests.clear()
            if turn in (10, 500, 1000):
                time.sleep(3)
                share = runner.cpu_percent(_IDLE_SECONDS)
                memory = runner.memory_info().rss / 1e6
                print(f"| {turn:,} turns | {memory:.1f} | {share:.1f}% |", flush=True)
    print()


def _many_sessions(rounds):
    with drivers.opened(drivers.Termdrive, drivers.Termdrive) as (one, many):
        sessions = [many.session, *(many.box.start(host="tmux") for _ in range(19))]
        texts = [[f"message {n} for {session.name}" for n in range(5)] for session in sessions]
        with ThreadPoolExecutor(20) as pool:
            list(pool.map(lambda s, own: [s.ask(text) for text in own], sessions, texts))
        exact = sorted(many.model.prompts) == sorted(text for own in texts for text in own)
        print(f"20 sessions, 100 messages, each exactly once: {exact}\n")
        time.sleep(5)

        def ls(driver):
            return lambda: subprocess.run([*TERMDRIVE, "ls"], env=driver.env, capture_output=True)

        samples = report.interleaved({"1 session": ls(one), "20 sessions": ls(many)}, rounds)
        report.table("termdrive ls", samples, "1 session")


def _long_history(rounds):
    """The earlier messages are put straight into the store, so that Claude's own cost is equal."""
    with drivers.opened(drivers.Termdrive, drivers.Termdrive) as pair:
        sizes = dict(zip(("1,000 messages", "10,000 messages"), pair, strict=True))
        for count, driver in zip((1000, 10_000), pair, strict=True):
            home = Home(driver.box.state, driver.box.state / "config.toml")
            with Store(home) as store, store.transaction():
                key = store.named(driver.session.name).key
                for n in range(count):
                    done = Receipt(f"m{n}", "words", Delivery.ACCEPTED, outcome=Outcome.COMPLETED)
                    store.put_message(key, done)
                    History(store, key).add_entry(Entry(f"u{n}", "user", "words " * 20))
                    History(store, key).add_entry(Entry(f"a{n}", "assistant", "words " * 200))
        calls = {
            "send": lambda session: session.send("hello"),
            "status": lambda session: session.status(),
            "transcript page": lambda session: session.transcript(limit=50, before="u500"),
        }
        for title, call in calls.items():
            samples = {name: [] for name in sizes}
            for _ in range(rounds):
                for name, driver in sizes.items():
                    samples[name].append(report.timed(lambda: call(driver.session)))
                    driver.session.wait(30)
                    time.sleep(0.2)
            report.table(title, samples, "1,000 messages")

"""Fifty live sessions: what the dashboard costs, and how soon a dialog is heard of."""

import shlex
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

import termdrive
from benchmarks import drivers, report
from termdrive.testing import Person, until
from termdrive.testing.person import TERMDRIVE

_SESSIONS, _IDLE_SECONDS = 50, 30


def measure(options):
    with drivers.opened(drivers.Termdrive) as (ours,):
        idler = ours.box.home / "idler"
        argv = [sys.executable, "-S", str(Path(__file__).with_name("idler.py"))]
        idler.write_text(f'#!/bin/sh\nexec {shlex.join(argv)} "$@"\n')
        idler.chmod(0o700)
        env = ours.env | {"TERMDRIVE_CLAUDE_PATH": str(idler)}
        others = [ours.box.start(host="pty", env=env) for _ in range(_SESSIONS - 1)]
        for session in others:
            session.send("work").check()
        with Person([*TERMDRIVE, "ui"], ours.env, (160, 45)) as person:
            person.sees(f"Sessions: {_SESSIONS}")
            time.sleep(5)
            dashboard = psutil.Process(person.pid)
            share, memory = dashboard.cpu_percent(_IDLE_SECONDS), dashboard.memory_info().rss
            print(f"The idle dashboard: {share:.1f}% of a core, {memory / 1e6:.0f} MB\n")
            _dialogs(ours, others, person, options.rounds)


def _dialogs(ours, others, person, rounds):
    def single():
        with suppress(termdrive.NeedsInput):
            ours.session.wait(30)

    def first_of_all():
        assert termdrive.wait_any([*others, ours.session], 30) is ours.session

    def dashboard():
        until(lambda: b"1 asking" in person.output, every=0.001)

    ways = {"wait": single, f"wait --any, of {_SESSIONS}": first_of_all, "The dashboard": dashboard}
    samples = {name: [] for name in ways}
    for _ in range(rounds):
        for name, hear in ways.items():
            person.output.clear()
            ours.session.send("[[wait 0.7]] [[bash touch ran]]")
            hear()
            samples[name].append(time.monotonic() - ours.model.requests[-1].answered_at)
            ours.session.answer("once", dialog="any")
            ours.session.wait(30)
            until(lambda: "asking" not in person.screen.text)
    report.table("Model's last byte to a dialog in", samples, "wait")

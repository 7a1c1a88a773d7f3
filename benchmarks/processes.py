"""What a whole command costs, and what starting costs."""

import subprocess
import sys
import time

from benchmarks import drivers, report
from termdrive.testing.person import TERMDRIVE


def measure(options):
    with drivers.opened(drivers.Termdrive, drivers.Floor) as (ours, floor):
        name = ours.session.name

        def run(*argv):
            streams = {"stdin": subprocess.DEVNULL, "capture_output": True}
            return lambda: subprocess.run(
                argv, env=ours.env, cwd=ours.box.project, check=True, **streams
            )

        commands = {
            'python -c "import typer"': run(sys.executable, "-c", "import typer"),
            "termdrive status": run(*TERMDRIVE, "status", name),
            "termdrive send, until Claude accepts it": run(*TERMDRIVE, "send", name, "hello"),
        }
        samples = {label: [] for label in commands}
        for _ in range(options.rounds):
            for label, command in commands.items():
                samples[label].append(report.timed(command))
            ours.session.wait(30)
            time.sleep(0.3)
        report.table("Whole process", samples, next(iter(samples)))

        runs = {
            "claude -p hi": run(ours.env["TERMDRIVE_CLAUDE_PATH"], "-p", "hi"),
            "termdrive run claude hi": run(*TERMDRIVE, "run", "claude", "hi"),
        }
        report.table("One prompt", report.interleaved(runs, options.rounds), next(iter(runs)))

        starts = {"Claude in tmux, until its composer shows": [], "termdrive.start": []}
        for _ in range(options.rounds // 2):
            floor.close()
            starts["Claude in tmux, until its composer shows"].append(report.timed(floor.open))
            time.sleep(1)
            ours.session.stop()
            started = time.monotonic()
            ours.session = ours.box.start(host="tmux")
            starts["termdrive.start"].append(time.monotonic() - started)
            time.sleep(1)
        report.table("Start to ready", starts, next(iter(starts)))

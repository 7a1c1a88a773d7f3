"""Runs in a peer's own environment: calls it for each line of input, and prints the times."""

import json
import sys
import time

name, target = sys.argv[1:]
results, sys.stdout = sys.stdout, sys.stderr
if name == "grove":
    from grove.core.tmux import send_text

    calls = {"send": lambda text: send_text(target, text)}
else:
    from claude_code_tools.tmux_cli_controller import TmuxCLIController

    controller = TmuxCLIController()
    calls = {
        "send": lambda text: controller.send_keys(text, target),
        "wait": lambda _: controller.wait_for_idle(target),
    }
for line in sys.stdin:
    call, text = json.loads(line)
    started = time.monotonic()
    calls[call](text)
    print(json.dumps([started, time.monotonic()]), file=results, flush=True)

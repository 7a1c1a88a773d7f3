"""Stands in for a Claude whose turn never ends, so that fifty cost no more than their runners."""

import json
import os
import subprocess
import sys
import tty
import urllib.request
from pathlib import Path

plugin = Path(next(a for a in sys.argv if a.startswith("--plugin-dir=")).partition("=")[2])
hooks = json.loads((plugin / "hooks/hooks.json").read_text())["hooks"]


def hook(event, **payload):
    known = {"session_id": str(os.getpid()), "transcript_path": str(plugin / "none.jsonl")}
    body = json.dumps({"hook_event_name": event, **known, **payload}).encode()
    if (call := hooks[event][0]["hooks"][0])["type"] == "command":
        subprocess.run(call["command"], shell=True, input=body, capture_output=True)
    else:
        urllib.request.urlopen(urllib.request.Request(call["url"], body, call["headers"])).close()


def draw(draft, footer="? for shortcuts"):
    rows = ["─" * 119, f"❯\xa0{draft}", "─" * 119, f"  {footer}"]
    os.write(1, ("\x1b[2J\x1b[H" + "\r\n".join(rows) + f"\x1b[2;{3 + len(draft)}H").encode())


tty.setraw(0)
hook("SessionStart")
draft = ""
draw(draft)
while "\r" not in (keys := os.read(0, 1024).decode()):
    draw(draft := draft + keys.replace("\x1b[200~", "").replace("\x1b[201~", ""))
draw("", "esc to interrupt")
hook("UserPromptSubmit", prompt=draft)
while os.read(0, 1024):
    pass

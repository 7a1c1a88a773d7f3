"""A line-oriented stand-in for Claude, whose TUI cannot run under Wine.

It draws a composer, takes Ctrl+G and pastes, calls the plugin's hooks and keeps a transcript.
"""

import ctypes
import json
import msvcrt
import os
import subprocess
import sys
import urllib.request
import uuid
from datetime import UTC, datetime
from pathlib import Path

home = Path(os.environ["USERPROFILE"])
sys.stderr = (home / "stand-in.log").open("w", buffering=1)
plugin = Path(next(a for a in sys.argv if a.startswith("--plugin-dir=")).partition("=")[2])
hooks = json.loads((plugin / "hooks/hooks.json").read_text())["hooks"]
transcript = home / "transcript.jsonl"
console = open("CONOUT$", "wb", buffering=0)  # noqa: SIM115
handle, kernel = msvcrt.get_osfhandle(console.fileno()), ctypes.windll.kernel32


def hook(event, **payload):
    known = {"hook_event_name": event, "session_id": "one", "transcript_path": str(transcript)}
    body, call = json.dumps(payload | known).encode(), hooks[event][0]["hooks"][0]
    if call["type"] == "command":
        subprocess.run([call["command"], *call["args"]], input=body, capture_output=True)
    else:
        urllib.request.urlopen(urllib.request.Request(call["url"], body, call["headers"])).close()


def save(role, text):
    row = {"type": role, "uuid": str(uuid.uuid4()), "timestamp": datetime.now(UTC).isoformat()}
    with transcript.open("a") as file:
        print(json.dumps(row | {"message": {"content": text}}), file=file)


def draw(draft):
    width = 119
    lines = draft.expandtabs(4).split("\n")[:5]
    rows = ["─" * width, f"❯\xa0{lines[0]}", *(f"  {line}" for line in lines[1:]), "─" * width]
    kernel.SetConsoleCursorPosition(handle, 0)
    console.write("\r\n".join(row.ljust(width) for row in [*rows, *[""] * 5]).encode())
    kernel.SetConsoleCursorPosition(handle, len(lines) << 16 | 2 + len(lines[-1]))


draft = ""
hook("SessionStart")
subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])  # For `stop` to find.
while True:
    if not msvcrt.kbhit():
        draw(draft)
    key = msvcrt.getwch()
    if key == "\x07":
        file = home / "claude-prompt-1.md"
        file.write_bytes(draft.encode())
        subprocess.run([*os.environ["VISUAL"].split(" "), str(file)], capture_output=True)
        draft = file.read_bytes().decode()
    elif key == "\r" and draft:
        prompt, draft = draft.rstrip(), ""
        hook("UserPromptSubmit", prompt=prompt)
        save("user", prompt)
        if prompt == "never end":
            continue
        save("assistant", reply := f"Got {len(prompt)} characters.")
        hook("Stop", last_assistant_message=reply)
    elif key.isprintable():
        draft += key

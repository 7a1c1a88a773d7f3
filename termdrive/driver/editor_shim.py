"""Run by an agent as `$VISUAL`: swaps the composer's text for the runner, or opens a real editor.

It runs with no site-packages, and imports little, because the agent is frozen meanwhile.
"""

import os
import sys

PERSONAL_EDITOR = "TERMDRIVE_PERSONAL_EDITOR"
FILL, REPLACE, SKIP, FOUND = "fill", "replace", "skip", "found"
"""The runner's requests: put this text in an empty composer, or in any; do nothing, for the key
has come too late. And what was there."""

_END_OF_PREAMBLE = "Write your reply below this line"
_WAITING_FLAGS = {"code": ["-w"], "subl": ["--wait"]}


def swap(folder: str, prompt_file: str) -> bool:
    for request in (SKIP, FILL, REPLACE):
        taken = os.path.join(folder, "taken")
        try:
            os.replace(os.path.join(folder, request), taken)  # So that it is served only once.
        except FileNotFoundError:
            continue
        if request == SKIP:
            return True
        with open(prompt_file, "r+b") as prompt, open(taken, "r+b") as staged:
            found = prompt.read()
            # A setting makes Claude quote its last reply above the draft.
            if found.startswith("# ───".encode()) and _END_OF_PREAMBLE.encode() in found:
                rest = found.partition(_END_OF_PREAMBLE.encode())[2].partition(b"\n")[2]
                found = rest.removeprefix(b"\n")
            text = staged.read() if request == REPLACE or not found else found
            for file, content in ((prompt, text), (staged, found)):
                file.seek(0)
                file.write(content)
                file.truncate()
        os.replace(taken, os.path.join(folder, FOUND))
        return True
    return False


def open_personal_editor(arguments: list[str]) -> int:
    import subprocess

    editor = os.environ.get(PERSONAL_EDITOR, "")
    # The editor's window may outlive the session, and must not be ended with it.
    env = {name: value for name, value in os.environ.items() if name != "TERMDRIVE_RUN"}
    env["VISUAL"] = editor
    arguments = [*_WAITING_FLAGS.get(editor, []), *arguments]
    if sys.platform == "win32":
        return subprocess.call(
            f"{editor} {subprocess.list2cmdline(arguments)}", shell=True, env=env
        )
    else:
        os.execve("/bin/sh", ["sh", "-c", f'exec {editor} "$@"', "sh", *arguments], env)


if __name__ == "__main__":
    _, folder, file_mark, *arguments = sys.argv
    for_composer = bool(arguments) and file_mark in os.path.basename(arguments[-1])
    if not (for_composer and swap(folder, arguments[-1])):
        sys.exit(open_personal_editor(arguments))

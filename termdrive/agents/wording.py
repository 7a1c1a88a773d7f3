"""A tool's input in words, whole, for whoever must approve it."""

import difflib
import json
import signal

from termdrive.values import Json


def describe_input(input: Json) -> str:
    match input:
        case {"command": str(text)} | {"plan": str(text)}:
            return text
        case {"file_path": path, "content": str(content)}:
            return f"{path}\n{content}"
        case {"file_path": path, "old_string": str(old), "new_string": str(new)}:
            lines = old.splitlines(), new.splitlines()
            diff = list(difflib.unified_diff(*lines, n=len(lines[0]), lineterm=""))[3:]
            everywhere = " (every occurrence)" if input.get("replace_all") else ""
            return "\n".join([f"{path}{everywhere}", *diff])
        case {"changes": [*changes]} if all("diff" in change for change in changes):
            return "\n".join(f"{change['path']}\n{change['diff']}" for change in changes)
    return json.dumps(input, ensure_ascii=False, indent=1)


def describe_exit(program: str, status: int) -> str | None:
    """None for a clean one."""
    if status >= 0:
        return f"{program} exited with status {status}." if status else None
    return f"{program} was ended by signal {-status} ({signal.strsignal(-status)})."

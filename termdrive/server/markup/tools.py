"""A tool's input as what it is: a command, a diff or a file. No part of it is left out."""

import difflib
import json
import os
from collections.abc import Iterator

from termdrive.server.markup import code, prose
from termdrive.values import Json

_PATHS = ("file_path", "filePath", "filepath", "path", "fileName", "notebook_path")
_CONTENTS = ("content", "file_text", "new_source")
_PATCHES = ("diff", "patch", "patchText")
_PAIRS = (("old_string", "new_string"), ("oldString", "newString"), ("old_str", "new_str"))
_MOST_COMPARED = 2000
"""Lines. To compare may take the square of their number."""


def path_in(input: Json) -> str:
    return next((input[key] for key in _PATHS if isinstance(input.get(key), str)), "")


def within(folder: str, path: str) -> str:
    """One that may lead out of the session's folder is shown whole."""
    return path if ".." in path else path.removeprefix(os.path.join(folder, ""))


def describe(input: Json, folder: str) -> str:
    rest = dict(input)

    def take(*keys: str) -> str | None:
        key = next((key for key in keys if isinstance(rest.get(key), str)), None)
        return key and rest.pop(key)

    def parts() -> Iterator[str]:
        if path := take(*_PATHS):
            yield f'<p class="path">{code.words(within(folder, path))}</p>'
        if command := take("command", "cmd"):
            yield code.block(command, "bash")
        if plan := take("plan"):
            yield prose.markdown(plan)
        for pair in _PAIRS:
            if all(isinstance(rest.get(key), str) for key in pair):
                yield code.patch(_compared(*(rest.pop(key) for key in pair)))
        if patch := take(*_PATCHES):
            yield code.hunks(patch) if path else code.patch(patch)
        if path and (content := take(*_CONTENTS)) is not None:
            yield code.block(content, file=path)
        for key in ("changes", "edits", "files"):
            if isinstance(some := rest.get(key), list) and all(isinstance(i, dict) for i in some):
                yield from (describe(one, folder) for one in rest.pop(key))
        if facts := "".join(_fact(key, value) for key, value in rest.items()):
            yield f"<dl>{facts}</dl>"

    return "".join(parts())


def _compared(old: str, new: str) -> str:
    before, after = old.split("\n"), new.split("\n")
    if len(before) + len(after) > _MOST_COMPARED:
        return "\n".join([*(f"-{line}" for line in before), *(f"+{line}" for line in after)])
    lines = list(difflib.unified_diff(before, after, n=len(before), lineterm=""))[3:]
    return "\n".join(lines or (f" {line}" for line in before))


def _fact(key: str, value: object) -> str:
    if value is None or value is False or value in ("", [], {}):
        return ""
    if isinstance(value, dict | list):
        shown = code.block(json.dumps(value, ensure_ascii=False, indent=1), "json")
    else:
        shown = prose.plain(value if isinstance(value, str) else json.dumps(value))
    return f"<dt>{code.words(key)}</dt><dd>{shown}</dd>"

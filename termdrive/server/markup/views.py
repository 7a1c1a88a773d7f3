"""Entries, diffs, dialogs and statuses in the form that the page shows."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import asdict

from termdrive import Dialog, Entry, Status, glance
from termdrive.server.markup import code, prose, tools
from termdrive.values import Json

_LONGEST_OUTPUT = 100_000
_MOST_OPEN_LINES = 600
_MOST_DIFF_BYTES = 2_000_000
_NUMBER_AND_SIGN = re.compile(r"^\s*\d*\s*[+-]?")
_ONLY_ASKS = re.compile(r"(Do you want|Would you like|Allow) .*\?")


def entry(entry: Entry, known: set[str], folder: str) -> Json:
    """Only its id and digest, if the page has that already."""
    digest = hashlib.blake2s(ascii(entry).encode(), digest_size=5).hexdigest()
    if digest in known:
        return {"id": entry.id, "digest": digest}
    facts = {key: value for key, value in vars(entry).items() if key not in ("input", "output")}
    text = (entry.input or {}).get("command", entry.text) if entry.role == "tool" else entry.text
    facts["is_running"] = entry.role == "tool" and entry.output is None
    return facts | {"digest": digest, "text": str(text), "html": _html_of(entry, folder)}


def _html_of(entry: Entry, folder: str) -> str:
    if entry.role != "tool":
        return (prose.markdown if entry.role == "assistant" else prose.plain)(entry.text)
    input, output = entry.input or {}, entry.output or ""
    path = tools.within(folder, tools.path_in(input))
    subject = input.get("command") or path or entry.text.partition(": ")[2]
    state = "failed" if entry.failed else "unfinished" if entry.output is None else ""
    if len(output) > _LONGEST_OUTPUT:
        half, left_out = _LONGEST_OUTPUT // 2, len(output) - _LONGEST_OUTPUT
        output = f"{output[:half]}\n… {left_out:,} characters are left out …\n{output[-half:]}"
    return (
        f'<details class="tool"><summary><b>{code.words(entry.tool or "Tool")}</b> '
        f"<code>{code.words(glance.excerpt(str(subject), 200))}</code> <i>{state}</i></summary>"
        f"{tools.describe(input, folder)}{code.output(output) if output.strip() else ''}</details>"
    )


def diff(changes: list[Json]) -> str:
    def files() -> Iterator[str]:
        lines, room = 0, _MOST_DIFF_BYTES
        for change in changes:
            patch = change["patch"]
            lines, room = lines + patch.count("\n"), room - len(patch)
            if "\n@@" not in patch:
                shown = prose.plain("It has no lines to show: it is empty, binary or very large.")
            else:
                shown = code.hunks(patch) if room > 0 else prose.plain("The diff is too long.")
            yield (
                f'<details class="tool"{" open" * (lines <= _MOST_OPEN_LINES)}><summary>'
                f"<code>{code.words(change['file'])}</code> <i>{change['status']}</i> "
                f"<ins>+{change['additions']}</ins> <del>−{change['deletions']}</del>"
                f"</summary>{shown}</details>"
            )

    return "".join(files()) or prose.plain("Nothing has changed since the session began.")


def status(status: Status) -> Json:
    dialog = status.dialog
    return asdict(status) | {
        "dialog": dialog
        and vars(dialog) | {"choices": dialog.choices, "html": _card(dialog, status.cwd)},
        "pending": [
            asdict(message) | {"why": message.reason and message.reason.in_plain_words}
            for message in status.pending
        ],
        "error": status.error and glance.without_commands(status.error),
        "trouble": glance.trouble(status),
        "folder": glance.folder(status, 60),
        "tokens": glance.tokens(status.usage),
        "usage_in_words": glance.describe_usage(status.usage),
    }


def _card(dialog: Dialog, folder: str) -> str:
    if dialog.kind == "question":
        return ""
    if not dialog.input:
        shown = prose.markdown if dialog.kind == "plan" else prose.plain
        return shown(dialog.body) if dialog.body else ""
    # The agent may add a warning or a reason of its own to what the tool was given.
    given = _letters(" ".join(_texts_in(dialog.input)))
    lines = dialog.body.split("\n")
    if len(lines) * len(given) > 10**8:  # A long body is the input itself, and then the rest.
        lines = lines[-20:]
    notes = [
        line
        for line in lines
        if _letters(_NUMBER_AND_SIGN.sub("", line)) not in given and not _ONLY_ASKS.fullmatch(line)
    ]
    input = {key: value for key, value in dialog.input.items() if key != "planFilePath"}
    return tools.describe(input, folder) + (prose.plain("\n".join(notes)) if notes else "")


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from (key, *_texts_in(inner))
    elif isinstance(value, list):
        for inner in value:
            yield from _texts_in(inner)
    else:
        yield str(value)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text)).casefold()

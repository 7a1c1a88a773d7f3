"""A conversation as OpenCode keeps it with no server running: its database, and its exports."""

import asyncio
import json
import os
import sqlite3
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from termdrive.agents.command_line import LATEST
from termdrive.agents.opencode.messages import Said, from_v1, from_v2
from termdrive.agents.protocol import Context
from termdrive.errors import TermdriveError
from termdrive.home import home_in
from termdrive.hosts.shims import unwrap
from termdrive.memory import Memory

_WHERE = "WHERE session_id = ? AND time_created >= ?"
SESSIONS = {1: "session", 2: "session_v2"}
# Without --standalone, V2 leaves a background service running.
EXPORT = {1: ["export"], 2: ["session", "export", "--standalone"]}
_IMPORT = {1: ["import"], 2: ["session", "import", "--standalone"]}


async def take_in(context: Context, dialect: int) -> None:
    """Import a conversation that was handed to this machine."""

    async def run(*arguments: str) -> None:
        argv = [context.program, *arguments]
        await asyncio.to_thread(run_opencode, argv, context.env, context.spec.cwd)

    if not (arrived := context.memory.arrived):
        return
    if arrived["memory"]["dialect"] != dialect:
        raise TermdriveError("OpenCode V1 and V2 cannot read each other; install the same there.")
    file = context.sockets / "conversation.json"
    file.write_text(json.dumps(arrived["export"]), encoding="utf-8")
    if dialect == 2:  # It keeps an older copy, from an earlier stay here, in place of the new.
        delete = ["session", "delete", "--standalone", arrived["memory"]["conversation"]]
        with suppress(TermdriveError):
            await run(*delete)
    await run(*_IMPORT[dialect], str(file))
    file.unlink()
    kept = {key: arrived["memory"][key] for key in ("conversation", "dialect", "inherited")}
    context.report.remember(arrived=None, **kept)


def run_opencode(argv: list[str], env: Mapping[str, str], cwd: str | None) -> bytes:
    with tempfile.TemporaryFile() as output:  # Through a pipe, V1 cuts its output short.
        done = subprocess.run(
            unwrap(argv, env),
            env=env,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.PIPE,
        )
        output.seek(0)
        printed = output.read()
    if done.returncode:
        said = " ".join((done.stderr or printed).decode(errors="replace").split())
        raise TermdriveError(f"`opencode {argv[1]}` failed: {said[-300:]}")
    return printed


def database(env: Mapping[str, str]) -> str:
    data = env.get("XDG_DATA_HOME") or home_in(env) / ".local/share"
    return os.path.join(data, "opencode", env.get("OPENCODE_DB") or "opencode.db")


@contextmanager
def opened(memory: Memory) -> Iterator[sqlite3.Connection | None]:
    path = Path(memory.database or "")
    if not path.is_file():
        yield None
        return
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as db:
            yield db
    except sqlite3.Error as error:
        raise TermdriveError(f"Cannot read OpenCode's history in {path}: {error}.") from None


def read(memory: Memory, since: int = 0) -> list[Said]:
    """The session's own messages, from the time `since` on."""
    with opened(memory) as db:
        return (
            messages(db, memory, memory.conversation, since) if db and memory.conversation else []
        )


def messages(db: sqlite3.Connection, memory: Memory, conversation: str, since: int) -> list[Said]:
    values = (conversation, max(since, int(memory.inherited or 0) + 1))
    return _v1(db, values) if memory.dialect == 1 else _v2(db, values)


def find(wanted: str, cwd: str, env: Mapping[str, str]) -> list[str]:
    """A session of ours may have left a conversation in which nothing was said."""
    with opened(Memory(database=database(env))) as db:
        if db is None:
            return []
        is_v2 = db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [SESSIONS[2]]).fetchone()
        table, said = (SESSIONS[2], "session_message") if is_v2 else (SESSIONS[1], "message")
        latest = (
            "directory = ? AND parent_id IS NULL AND time_archived IS NULL AND EXISTS "
            f"(SELECT 1 FROM {said} WHERE session_id = {table}.id) ORDER BY time_updated DESC"
        )
        where, value = (latest, os.path.realpath(cwd)) if wanted == LATEST else ("id = ?", wanted)
        return [id for (id,) in db.execute(f"SELECT id FROM {table} WHERE {where}", [value])]


def withdraw_unread(memory: Memory, since: int) -> None:
    """V2 keeps a prompt that a crash left in its inbox, and would add it to the next one.
    ACP has no call to take it out."""
    path = Path(memory.database or "")
    if memory.dialect == 2 and memory.conversation and path.is_file():
        try:
            with closing(sqlite3.connect(path)) as db, db:
                unread = f"DELETE FROM session_inbox {_WHERE} AND type = 'user'"
                db.execute(unread, (memory.conversation, since))
        except sqlite3.Error as error:
            raise TermdriveError(f"Cannot empty OpenCode's inbox in {path}: {error}.") from None


def _v1(db: sqlite3.Connection, values: tuple[str, int]) -> list[Said]:
    rows = db.execute(f"SELECT id, data FROM message {_WHERE} ORDER BY time_created, id", values)
    parts = "SELECT data FROM part WHERE message_id = ? ORDER BY id"
    return [
        from_v1(
            {
                "info": json.loads(info) | {"id": id},
                "parts": [json.loads(part) for (part,) in db.execute(parts, [id])],
            }
        )
        for id, info in rows.fetchall()
    ]


def _v2(db: sqlite3.Connection, values: tuple[str, int]) -> list[Said]:
    rows = db.execute(f"SELECT id, type, data FROM session_message {_WHERE} ORDER BY seq", values)
    return [from_v2(json.loads(data) | {"id": id, "type": type}) for id, type, data in rows]

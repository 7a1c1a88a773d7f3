"""Moves a session to another machine, in three exchanges of a JSON line each.

1. The offer: the target checks the name, the folder and the agent. The source runs on meanwhile.
2. The session: the source stops. The target proves that it opens, and keeps it as `arriving`.
3. The release: the source marks its copy as moved, and only then does the target's come alive.

So a cut connection never leaves two live copies, and running it again finishes a half-made move.
"""

import json
import os
import subprocess
import uuid
from contextlib import suppress
from dataclasses import asdict, replace
from typing import IO, Any

from termdrive import agents, config, ssh
from termdrive.agents import registry
from termdrive.api import life
from termdrive.api.launching import launch
from termdrive.api.life import warn
from termdrive.api.link import Link
from termdrive.codec import decode
from termdrive.errors import NoSuchSession, TermdriveError, Unsupported
from termdrive.git.repository import Repository
from termdrive.home import Home
from termdrive.memory import Memory
from termdrive.sessions import lifecycle
from termdrive.sessions.history import History
from termdrive.sessions.store import Store, StoredSession
from termdrive.spec import Spec
from termdrive.values import Delivery, Entry, Json, Receipt, State, Status

_FORMAT = 1
_CARRIED = ("draft", "shown_draft", "draft_in_shell", "seed", "scheduled", "parent", "strategy")


def hand_off(link: Link, to: str, cwd: str | None) -> Status:
    stored = link.load()
    if "handoff" not in registry.runtime(stored.spec).capabilities:
        raise Unsupported("Only a Claude or OpenCode that termdrive started can be handed off.")
    if stored.memory.moved_to not in (None, to):
        raise TermdriveError(f"{link.name!r} was handed off; it is on {stored.memory.moved_to}.")
    was_running = life.status(link).state is not State.EXITED
    try:
        status = _move(link, to, cwd)
    except BaseException as error:
        if not link.load().memory.moved_to:
            if was_running and life.status(link).state is State.EXITED:
                life.resume(link)
            raise
        if stored.memory.moved_to or not isinstance(error, TermdriveError):
            raise
        try:  # The release may not have got through.
            status = _move(link, to, cwd)
        except TermdriveError:
            raise TermdriveError(
                f"{to} has the session, but did not confirm its start ({str(error).rstrip('.')}); "
                "run the same handoff again."
            ) from None
    with link.opened() as (store, stored), store.transaction():
        for message in store.open_messages(stored.key):
            gone = replace(message, state=Delivery.CANCELLED, detail=f"It moved to {to}.")
            store.put_message(stored.key, gone)
    return status


def _move(link: Link, to: str, cwd: str | None) -> Status:
    stored = link.load()
    repeat = bool(stored.memory.moved_to)
    id = (repeat and stored.memory.handoff) or uuid.uuid4().hex
    host = stored.spec.host if stored.spec.host in ("none", "pty") else "auto"
    spec = replace(stored.spec, cwd=cwd or stored.folder, host=host, server_url=None)
    pipe = subprocess.PIPE
    with subprocess.Popen(ssh.command(to, ["import"]), stdin=pipe, stdout=pipe, text=True) as peer:

        def exchange(message: Json) -> Any:
            assert peer.stdin and peer.stdout
            with suppress(BrokenPipeError):
                _write(peer.stdin, message)
            for line in peer.stdout:  # A login script may print before us.
                if line.startswith('{"termdrive"') and line.endswith("\n"):
                    if error := (answer := json.loads(line)).get("error"):
                        raise TermdriveError(f"On {to}: {error}")
                    return answer
            with suppress(BrokenPipeError):
                peer.stdin.close()
            raise ssh.failure(to, peer.wait())

        ready = exchange({"id": id, "name": link.name, "spec": asdict(spec), "repeat": repeat})
        if ready["commit"] != (ours := _commit(stored.folder)):
            theirs = ready["commit"] or "no commit"
            warn(f"The folder on {to} is at {theirs}, and this one at {ours or 'no commit'}.")
        if not ready["has_it"]:
            life.stop(link)
            life.sync(link)
            exchange(_pack(link))
            with link.opened() as (store, stored), store.transaction():
                if lifecycle.is_live(store.keyed(stored.key)):
                    raise TermdriveError(f"{link.name!r} was resumed meanwhile, so it stays here.")
                store.save(stored.key, memory=replace(stored.memory, moved_to=to, handoff=id))
        return decode(Status, exchange({})["status"])


def _pack(link: Link) -> Json:
    with link.opened() as (store, stored):
        spec, settings = stored.spec, config.load(link.home.config)
        program, env = lifecycle.agent_environment(
            spec.agent, spec.profile, settings, os.environ, stored.memory.program
        )
        return {
            "conversation": agents.archive(spec).export(stored.memory, program, env),
            "memory": {key: getattr(stored.memory, key) for key in _CARRIED},
            "entries": [vars(entry) for entry in History(store, stored.key).page()],
            "messages": [vars(message) for message in store.messages(stored.key)],
        }


def receive(reader: IO[str], writer: IO[str]) -> None:
    try:
        offer = _read(reader)
        spec = decode(Spec, offer["spec"])
        spec = replace(spec, cwd=os.path.abspath(os.path.expanduser(spec.cwd)))
        has_it = _make_room(offer["name"], offer["id"], spec, offer["repeat"])
        _write(writer, {"has_it": has_it, "commit": _commit(spec.cwd)})
        if not has_it:
            _unpack(offer["name"], offer["id"], spec, _read(reader))
            _write(writer, {})
        _read(reader)
        _write(writer, {"status": asdict(_release(offer["name"]))})
    except TermdriveError as error:
        _write(writer, {"error": str(error)})


def _make_room(name: str, id: str, spec: Spec, repeat: bool) -> bool:
    """True if this very move has brought the session already."""
    with Store(Home.find()) as store:
        lifecycle.Launch(store, spec, os.environ, warn)
        with suppress(NoSuchSession):
            stored = store.named(name)
            if stored.memory.handoff == id and not stored.memory.moved_to:
                return True
            if repeat and (moved := stored.memory.moved_to):
                raise TermdriveError(f"{name!r} has since moved on to {moved}; look for it there.")
            if stored.memory.moved_to or stored.memory.arriving:
                lifecycle.remove(store, stored.key)
        store.require_free(name)
    return False


def _unpack(name: str, id: str, spec: Spec, packed: Json) -> None:
    def add_history(store: Store, stored: StoredSession) -> None:
        with store.transaction():
            for entry in packed["entries"]:
                History(store, stored.key).add_entry(decode(Entry, entry))

    memory = Memory(arrived=packed["conversation"], arriving=True)
    life.stop(launch(spec, {"name": name}, owned=True, memory=memory, prepare=add_history))
    with Store(Home.find()) as store, store.transaction():
        stored = store.named(name)
        for message in packed["messages"]:
            store.put_message(stored.key, decode(Receipt, message))
        carried = asdict(stored.memory) | packed["memory"] | {"handoff": id}
        store.save(stored.key, memory=decode(Memory, carried))


def _release(name: str) -> Status:
    with Store(Home.find()) as store, store.transaction():
        stored = store.named(name)
        store.save(stored.key, memory=replace(stored.memory, arriving=False))
    link = Link(store.home, stored.key, name)
    return life.status(link) if lifecycle.is_live(stored) else life.resume(link)


def _commit(folder: str) -> str | None:
    with suppress(TermdriveError):
        return (Repository.around(folder).commit_of("HEAD") or "")[:12] or None
    return None


def _write(writer: IO[str], message: Json) -> None:
    writer.write(json.dumps({"termdrive": _FORMAT, **message}) + "\n")
    writer.flush()


def _read(reader: IO[str]) -> Json:
    line = reader.readline()
    if not line.endswith("\n"):
        raise TermdriveError("The connection was cut.")
    if (message := json.loads(line))["termdrive"] != _FORMAT:
        raise TermdriveError("The two termdrives are too far apart; upgrade the older one.")
    return dict(message)

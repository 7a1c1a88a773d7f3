"""Takes on a Claude that is running in the user's own tmux, where it is or behind the relay."""

import asyncio
import os
import shlex
import sys
from dataclasses import replace

from termdrive.agents.claude.adopted import describe_pane
from termdrive.api import life
from termdrive.api.launching import free_name, launch
from termdrive.api.link import Link
from termdrive.errors import TermdriveError
from termdrive.home import Home
from termdrive.sessions.store import Store
from termdrive.spec import Spec, check_name


def adopt(pane: str, socket: str | None, name: str | None) -> Link:
    spec = describe_pane(pane, socket)
    if other := _session_in(spec):
        raise TermdriveError(f"That pane is already the session {other.name!r}; use that.")
    return launch(spec, {"name": name})


def take_over(pane: str, socket: str | None, name: str | None, timeout: float | None) -> Link:
    """A pane that is already adopted keeps its session, with the name and the queue."""
    spec = describe_pane(pane, socket)
    from termdrive.agents.claude import takeover

    known = _session_in(spec)
    if known and (not known.load().spec.pane or name not in (None, known.name)):
        raise TermdriveError(f"That pane is already the session {known.name!r}; use that.")
    link, unnamed = known, known.load().memory.unnamed if known else name is None
    with Store(Home.find()) as store:
        name = known.name if known else check_name(name or free_name(store, spec))
        if not known:
            store.require_free(name)
    if known:
        life.stop(known)

    def reopen(how: takeover.Reopening) -> str:
        nonlocal link
        with Store(Home.find()) as store, store.transaction():
            stored = store.keyed(link.key) if link else store.create(name, how.spec, how.memory)
            memory = replace(how.memory, unnamed=unnamed)
            store.save(stored.key, spec=replace(how.spec, title=stored.spec.title), memory=memory)
        link = Link(store.home, stored.key, name)
        try:
            life.resume(link, how.env)
        except TermdriveError as error:
            raise TermdriveError(f"{error} `termdrive resume {name}` tries again.") from None
        home = [f"TERMDRIVE_HOME={store.home.root}"] if os.environ.get("TERMDRIVE_HOME") else []
        return shlex.join(["env", *home, sys.executable, "-P", "-m", "termdrive", "attach", name])

    try:
        asyncio.run(takeover.take_over(pane, socket, timeout, reopen))
    except BaseException:
        if known and known.load().spec.pane:
            life.resume(known)
        raise
    assert link
    return link


def _session_in(spec: Spec) -> Link | None:
    for other in life.ls():
        if other.terminal and spec.pane and other.terminal.items() <= spec.pane.items():
            with Store(Home.find()) as store:
                return Link(store.home, store.named(other.name).key, other.name)
    return None

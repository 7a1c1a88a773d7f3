"""The one path that makes a session and launches it."""

import itertools
import os
import re
import threading
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from termdrive.api import life
from termdrive.api.link import Link
from termdrive.api.message import new_id
from termdrive.api.options import LaunchOptions, Order
from termdrive.errors import TermdriveError
from termdrive.home import Home
from termdrive.memory import Memory, Worktree
from termdrive.sessions.status import git_folder
from termdrive.sessions.store import Store, StoredSession
from termdrive.spec import Spec, check_name, check_prompt
from termdrive.values import Receipt

_LONGEST_STEM = 40
Step = Callable[[Store, StoredSession], None]


def first_memory(order: Order, options: LaunchOptions) -> Memory:
    """Claude finds a conversation by its own arguments. The other agents must be told."""
    if order.asked.conversation is None or order.asked.opening:
        return Memory(opening=order.asked.opening)
    for found in order.conversations(options):
        return Memory(conversation=found)
    raise TermdriveError(f"{order.spec.agent} has no such conversation; check its arguments.")


def first_prompt(order: Order, id: str | None = None) -> Step:
    """It is a message like any other, and so goes once."""
    text = order.asked.prompt and check_prompt(order.asked.prompt)

    def store_it(store: Store, stored: StoredSession) -> None:
        if text:
            store.put_message(stored.key, Receipt(id or new_id(), text))

    return store_it


def launch(
    spec: Spec,
    options: LaunchOptions,
    owned: bool = False,
    memory: Memory | None = None,
    parent: tuple[int, int] | None = None,
    prepare: Step = lambda store, stored: None,
    on_failure: Callable[[Store, StoredSession, BaseException], None] = lambda *_: None,
    window: tuple[int, int] | None = None,
) -> Link:
    """A session that fails to start is removed, after `on_failure` has had a look at it."""
    from termdrive.sessions import lifecycle

    name = options.get("name")
    env, memory = options.get("env"), replace(memory or Memory(), unnamed=name is None)
    env, timeout = os.environ if env is None else env, options.get("start_timeout")
    with Store(Home.find()) as store:
        if name is not None:
            store.require_free(check_name(name))
        ready = lifecycle.Launch(store, spec, env, life.warn, memory.program, window)
        with _worktree(store, spec, options, carry=parent is not None) as made:
            if made:
                spec, memory = replace(spec, cwd=made[1]), replace(memory, worktree=made[0])
            with store.transaction():
                name = name or free_name(store, spec, made and os.path.basename(made[0].path))
                stored = store.create(name, spec, memory, parent)
            noting = _note_baseline(store, stored)
            try:
                prepare(store, stored)
                ready.start(stored, life.START_SECONDS if timeout is None else timeout, owned)
            except BaseException as error:
                try:
                    on_failure(store, stored, error)
                finally:
                    noting.join()
                    lifecycle.remove(store, stored.key)
                raise
        if not window:
            noting.join()
    return Link(store.home, stored.key, stored.name)


@contextmanager
def _worktree(
    store: Store, spec: Spec, options: LaunchOptions, carry: bool
) -> Iterator[tuple[Worktree, str] | None]:
    """With the session's folder in it. It goes again if the session does not start."""
    if not (branch := options.get("worktree")):
        yield None
        return
    from termdrive.git import worktrees

    with worktrees.one_at_a_time(store.home.private):
        name = options.get("name") or free_name(store, spec)
        made = worktrees.make(spec.cwd, None if branch is True else branch, name, carry)
    try:
        yield made
    except BaseException:
        with worktrees.one_at_a_time(store.home.private):
            worktrees.discard(made[0])
        raise


def _note_baseline(store: Store, stored: StoredSession) -> threading.Thread:
    """While the agent starts. Nobody can ask an unnamed run for its diff afterwards."""

    def note() -> None:
        if not (stored.spec.unattended and stored.memory.unnamed) and git_folder(stored.spec.cwd):
            from termdrive.git.changes import note_baseline

            note_baseline(stored.spec.cwd, store.home.session(stored.key))

    noting = threading.Thread(target=note)
    noting.start()
    return noting


def free_name(store: Store, spec: Spec, wanted: str | None = None) -> str:
    """After its folder. A run leaves the plain name to a session that will be addressed by it."""
    plain = unicodedata.normalize("NFKD", wanted or os.path.basename(spec.cwd)).encode(
        "ascii", "ignore"
    )
    stem = re.sub(r"[^\w.-]+", "-", plain.decode()).strip("._-")[:_LONGEST_STEM] or spec.agent
    if spec.unattended and not wanted:
        stem = f"{stem}-run-{os.urandom(3).hex()}"
    names = (stem if number == 1 else f"{stem}-{number}" for number in itertools.count(1))
    return next(name for name in names if store.is_free(name))

"""The one path that makes a session and launches it."""

import itertools
import os
import re
import unicodedata
from collections.abc import Callable
from dataclasses import replace

from termdrive.api import life
from termdrive.api.link import Link
from termdrive.api.message import new_id
from termdrive.api.options import LaunchOptions, Order
from termdrive.errors import TermdriveError
from termdrive.home import Home
from termdrive.memory import Memory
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
        with store.transaction():
            stored = store.create(name or free_name(store, spec), spec, memory, parent)
        try:
            prepare(store, stored)
            ready.start(stored, life.START_SECONDS if timeout is None else timeout, owned)
        except BaseException as error:
            try:
                on_failure(store, stored, error)
            finally:
                lifecycle.remove(store, stored.key)
            raise
    return Link(store.home, stored.key, stored.name)


def free_name(store: Store, spec: Spec, wanted: str | None = None) -> str:
    """After its folder. A run leaves the plain name to a session that will be addressed by it."""
    plain = unicodedata.normalize("NFKD", wanted or os.path.basename(spec.cwd)).encode(
        "ascii", "ignore"
    )
    stem = re.sub(r"[^\w.-]+", "-", plain.decode()).strip("._-")[:_LONGEST_STEM] or spec.agent
    if spec.unattended:
        stem = f"{stem}-run-{os.urandom(3).hex()}"
    names = (stem if number == 1 else f"{stem}-{number}" for number in itertools.count(1))
    return next(name for name in names if store.is_free(name))

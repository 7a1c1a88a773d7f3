"""Branches a conversation into a new session."""

import itertools
import math
import re
from dataclasses import asdict, dataclass, replace

from termdrive import agents, config
from termdrive.api import life, replay
from termdrive.api.launching import first_prompt, launch
from termdrive.api.life import warn
from termdrive.api.link import Deadline, Link
from termdrive.api.options import LaunchOptions, Order, specify
from termdrive.api.running import Run
from termdrive.errors import SessionExited, TermdriveError, Unsupported, UsageError
from termdrive.memory import Fork, Memory
from termdrive.sessions.history import History
from termdrive.sessions.store import Store, StoredSession
from termdrive.spec import MODES, Spec, one_of
from termdrive.values import Entry

_FOR_ANY_AGENT = ("trust", "large_resume", "permissions", "questions")
_SUMMARISED_CHARACTERS = 200_000
_SUMMARY_SECONDS = 600


@dataclass(frozen=True)
class Plan:
    """Where a fork cuts its parent's transcript, and what it is launched with."""

    parent: StoredSession
    order: Order
    until: int
    """The place of the last entry that the child inherits."""
    as_of: float
    """What became historical then, or later, is not so for the child."""
    kept: list[Entry]
    """What the model had seen by then."""
    draft: str | None
    native: Memory | None
    """The memory with which the agent itself branches there, if it can."""

    @property
    def spec(self) -> Spec:
        return self.order.spec

    @property
    def strategies(self) -> list[str]:
        return ["replay"] if self.native is None else ["native", "replay"]


def plan(link: Link, at: str | None, agent: str | None, options: LaunchOptions) -> Plan:
    life.sync(link)
    with link.opened() as (store, parent):
        if parent.damaged:
            raise TermdriveError(parent.memory.error or "")
        history = History(store, parent.key)
        until, as_of, draft, exact = history.tip(), math.inf, None, False
        if at is not None:
            _, until, entry, as_of = history.locate(at)
            if entry.role == "user":
                until, draft = until - 1, entry.text
            exact = entry.role in ("assistant", "tool")
        inherited = history.up_to(until, as_of=as_of)
        kept = _seen(inherited)
        later = [] if at is None else _seen(history.page()[len(inherited) :])
        titles = {other.spec.title for other in store.sessions()}
        order = _specify(parent, (agent or parent.spec.agent).lower(), options, titles)
        spec = order.spec
        native = Memory() if spec.agent == parent.spec.agent else None
        if kept and native:
            source = store.keyed(history.locate(kept[-1].id).owner)
            following = next(iter(later), None)
            if following is None and source.key != parent.key:
                following = Entry("", "user", "")  # The ancestor may have gone on since.
            archive = agents.archive(spec)
            can = as_of == math.inf and archive.can_fork(kept[-1], following)
            can &= archive.forks_across_folders or not options.get("worktree")
            cut = Fork(asdict(source.memory), kept[-1].id, exact)
            native = Memory(fork=cut) if can and source.spec.agent == spec.agent else None
    return Plan(parent, order, until, as_of, kept, draft, native)


def _seen(entries: list[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry.role != "notice" and not entry.historical]


def _specify(
    parent: StoredSession, agent: str, options: LaunchOptions, titles: set[str | None]
) -> Order:
    spec = parent.spec
    inherited = {key: getattr(spec, key) for key in _FOR_ANY_AGENT}
    # Another agent's own policy could be laxer than the parent's.
    inherited["mode"] = spec.mode if spec.mode in MODES else "default"
    if agent == spec.agent and not spec.pane:
        inherited = asdict(replace(spec, unattended=False))
        if options.get("runtime") not in (None, spec.runtime):
            for key in ("host", "server_url", "thinking_budget", "sdk_options"):
                del inherited[key]
    own = {"cwd": parent.folder, "title": _title(spec.title or parent.name, titles)}
    return specify(agent, options, inherited | own)


def _title(parents: str, taken: set[str | None]) -> str:
    numbered = re.fullmatch(r"(.*) \(fork (\d{1,9})\)", parents, re.S)
    stem, last = (numbered[1], int(numbered[2])) if numbered else (parents, 0)
    titles = (f"{stem} (fork {number})" for number in itertools.count(last + 1))
    return next(title for title in titles if title not in taken)


def fork(link: Link, chosen: Plan, strategy: str, summary: bool, options: LaunchOptions) -> Link:
    strategy = one_of("strategy", strategy, ("native", "replay", "auto"))
    if summary and strategy == "native":
        raise UsageError("A summary is for a replay; leave out --summary or --strategy native.")
    if strategy == "native" and chosen.native is None:
        raise Unsupported(
            f"{chosen.spec.agent} cannot itself fork this conversation there, so nothing was "
            "created; use --strategy replay."
        )
    if chosen.native is not None and strategy != "replay" and not summary:
        patient = options | {"start_timeout": options.get("start_timeout") or math.inf}
        try:
            return _launch(chosen, "native", chosen.native, patient, [])
        except SessionExited as error:
            if strategy == "native":
                raise TermdriveError(f"The fork failed, so nothing was created: {error}") from None
            warn(f"The native fork failed ({str(error).rstrip('.')}); replaying instead.")
    notices, written = [], None
    if summary and chosen.kept:
        try:
            written = _summarise(chosen, options)
        except TermdriveError as error:
            cause = str(error).splitlines()[0].rstrip(".")
            notices.append(f"No summary could be written ({cause}); it has recent messages only.")
            warn(notices[0])
    budget = config.load(link.home.config).replay_budget
    seed = replay.seed(chosen.kept, budget, written) if chosen.kept else None
    return _launch(chosen, "replay", Memory(seed=seed), options, notices)


def _summarise(chosen: Plan, options: LaunchOptions) -> str:
    spec = chosen.spec
    side: LaunchOptions = {
        "cwd": spec.cwd,
        "runtime": spec.runtime,
        "model": spec.model,
        "profile": spec.profile,
        "trust": spec.trust,
        "server_url": spec.server_url,
        "env": options.get("env"),
        "permissions": "reject",
    }
    request = replay.summary_request(chosen.kept, _SUMMARISED_CHARACTERS)
    if reply := Run(side, Deadline(_SUMMARY_SECONDS)).perform(spec.agent, request).receipt.reply:
        return reply
    raise TermdriveError("it was empty")


def _launch(
    chosen: Plan, strategy: str, memory: Memory, options: LaunchOptions, notices: list[str]
) -> Link:
    parent = chosen.parent

    def introduce(store: Store, child: StoredSession) -> None:
        history = History(store, child.key)
        history.inherit_marks(parent.key, chosen.until, chosen.as_of)
        for number, text in enumerate([f"Forked from {parent.name} ({strategy}).", *notices]):
            history.add_entry(Entry(f"fork-{child.key}-{number}", "notice", text))
        if options.get("args"):  # A profile's has gone to the parent.
            first_prompt(chosen.order)(store, child)

    program = parent.memory.program if chosen.spec.agent == parent.spec.agent else None
    memory = replace(
        memory, parent=parent.name, strategy=strategy, draft=chosen.draft, program=program
    )
    memory = replace(memory, opening=chosen.order.asked.opening if options.get("args") else [])
    if chosen.spec.cwd == parent.folder:  # Whichever is removed last takes it along.
        memory = replace(memory, worktree=parent.memory.worktree)
    lineage = (parent.key, chosen.until)
    return launch(chosen.spec, options, memory=memory, parent=lineage, prepare=introduce)

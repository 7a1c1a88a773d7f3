"""Each built-in agent in each runtime, on its pinned program."""

from dataclasses import replace
from functools import partial

from support import tools
from termdrive.testing.contract import Subject

_CLAUDE = Subject("claude", other_model=("sonnet", "sonnet"), goes_on_after_a_cut=True)
_V2 = Subject("opencode", "server", other_model=("scripted/beta", "beta"), goes_on_after_a_cut=True)
# V1's subagents end within the turn.
_V1 = replace(_V2, goes_on_after_a_cut=False, after_a_subagent="launched")
_OVER_ACP = {"runtime": "acp", "takes_a_reason": False}
_CODEX = Subject(
    "codex",
    offers_the_other_model=False,
    keeps_a_steer=False,
    breaks_off_for_a_steer=True,
    after_a_subagent="launched",  # It tells its model only with the next prompt.
)
_GEMINI = Subject(
    "gemini",
    other_model=("gemini-3.8-flash", "gemini-3.8-flash"),
    takes_a_reason=False,
    after_a_subagent="launched",
    lays_out_slowly=True,
    answers=('"0":"B"', '"1":"own words"'),
)
_COPILOT = Subject(
    "copilot",
    lists_its_models=False,  # Not those of a provider of the user's own.
    after_a_subagent='Heard: Agent "side" (general-purpose) has finished processing '
    "and is now idle.",
    dates_a_limit=False,
    asks_for_paths_apart=True,
    answers=("q1=B", "q2=own words"),
)
_v1, _v2 = (partial(tools.opencode, v) for v in (tools.OPENCODE_V1, tools.OPENCODE_V2))

SUBJECTS = {
    "claude": (_CLAUDE, tools.claude),
    "claude-sdk": (replace(_CLAUDE, runtime="sdk"), tools.claude),
    "opencode-v1": (replace(_V1, sets_with_each_prompt=True), _v1),
    "opencode-v2": (_V2, _v2),
    "acp-v1": (replace(_V1, **_OVER_ACP), _v1),
    "acp-v2": (replace(_V2, **_OVER_ACP, withholds_questions=True), _v2),
    "codex": (_CODEX, tools.codex),
    "gemini": (_GEMINI, tools.gemini),
    "copilot": (_COPILOT, tools.copilot),
}


def subject_of(kind):
    subject, program = SUBJECTS[kind]
    return replace(subject, program=program())

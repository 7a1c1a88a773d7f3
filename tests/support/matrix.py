"""The cells of the matrix of tests and agents that only `--full` runs.

OpenCode, Gemini and Copilot take seconds to start, and the usual run has 25 minutes on two cores.
It keeps the core of the contract for each. Most that it leaves out also runs on a quicker agent,
or on another dialect; for Gemini and Copilot, some dialogs and settings run only under `--full`.
"""

_ALIKE_FOR_ALL = (
    "an_answer_names",
    "a_sessions_own_tools",
    "a_failed_turn_shows",
    "a_model_that_is_not_on_offer",
    "racing_answers",
    "a_timeout_ends",
)
_FAILURES = ("an_account_that", "a_usage_limit_burns", "status_says_why")
_OF_A_DAY = ("a_rejection_tells", "a_policy_allows", "a_subagent_asks", "the_reply_is_all")
_OF_THE_BASICS = (
    "an_interrupt_",
    "a_steer_joins",
    "controls_reach",
    "questions_are_answered",
    "after_the_runner",
    "run_prints",
)
_BESIDE_V2 = (
    "each_sees_the_others",
    "with_no_host_attach",
    "a_long_paste_under",
    "a_persons_new",
    "sessions_share",
    "the_users_own_server",
    "a_profiles_mcp_server",
    "stopping_a_crashed",
    "acp_leaves_no_port",
    "a_command_is_waited_for",
)
_SLOWEST = ("stalls_kills", "a_draft_at_the_home", "each_agent_works")
_OF_A_TERMINAL = (
    *_ALIKE_FOR_ALL,
    "an_interrupt_goes_before",
    "the_reply_is_all",
    "status_says_why",
    "a_usage_limit_burns",
    "run_prints",
    "stalls_kills",
    "a_child_has_all",
    "trust_is_asked",
    "the_alias_takes",
    "long_lists",
    "a_long_dialog_keeps",
    "an_answer_never_replaces",
    "a_plan_is_shown",
)

_LEFT_OUT = {
    "opencode-v1": (*_ALIKE_FOR_ALL, *_OF_THE_BASICS, *_BESIDE_V2),
    "opencode-v2": (*_ALIKE_FOR_ALL, *_FAILURES, *_OF_A_DAY, *_SLOWEST),
    "acp-v2": (*_ALIKE_FOR_ALL, *_FAILURES, "run_prints", "a_child_has_all", *_SLOWEST),
    "gemini": (*_OF_A_TERMINAL, "a_rejection_tells", "one_answer_approves", "geminis_own_editor"),
    "copilot": (*_OF_A_TERMINAL, "a_persons_new", "an_account_that", "a_mode_outranks"),
}


def is_left_out(test, parameters):
    starts = [start for kind in _LEFT_OUT if kind in parameters for start in _LEFT_OUT[kind]]
    return test.removeprefix("test_").startswith(tuple(starts))

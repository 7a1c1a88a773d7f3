"""What `run` does once its arguments are parsed."""

from dataclasses import asdict

from termdrive import LaunchOptions, UsageError
from termdrive.api.link import Deadline
from termdrive.api.running import Run, unsent
from termdrive.cli.output import (
    complain,
    exit_code_of,
    print_json,
    report_reply,
    words_for,
)
from termdrive.cli.piped import Piped, is_piped
from termdrive.glance import excerpt
from termdrive.values import Json

_LINE = 160


def run(
    agent: str,
    text: str | None,
    launch: LaunchOptions,
    timeout: float | None = None,
    as_json: bool = False,
    stream: bool = False,
    command: bool = False,
    artifacts: str | None = None,
) -> None:
    deadline, piped = Deadline(timeout), Piped() if is_piped() or text == "-" else None
    going = Run(launch, deadline, artifacts, _Progress().show if stream else None)
    try:
        message = going.perform(agent, _prompt(text, piped, deadline), command)
        if not as_json:
            report_reply(message.receipt, as_json)
        if piped:
            piped.require_nothing_missed()
    except BaseException as error:
        vars(error)["data"] = going.conclude(**failed_result(going.result, error))
        raise
    result = going.conclude(exit_code=0)
    if as_json:
        print_json(result)


def failed_result(so_far: Json | None, error: BaseException) -> Json:
    return (so_far or asdict(unsent(""))) | {
        "error": words_for(error),
        "exit_code": exit_code_of(error),
    }


def _prompt(text: str | None, piped: Piped | None, deadline: Deadline) -> str:
    if piped is None:
        if text is None:
            raise UsageError("Give a prompt, or pipe one in; see `termdrive run --help`.")
        return text
    if text is None or text == "-":
        return piped.whole(deadline)
    if (more := piped.unless_silent(deadline)) is None:
        complain(
            "Standard input is silent, so the run goes on without it; </dev/null skips this wait."
        )
    return f"{text}\n{more}" if more and text else more or text


class _Progress:
    def __init__(self) -> None:
        self._shown: dict[str, str] = {}
        """An entry comes again when it has grown."""

    def show(self, event: Json) -> None:
        match event:
            case {"entry": {"role": "tool", "id": id, "text": text} as tool}:
                if id not in self._shown:
                    complain(f"⚙ {excerpt(text, _LINE)}")
                if tool["output"] is not None and self._shown.get(id) != "ended":
                    complain(f"  {'✗' if tool['failed'] else '✓'} {excerpt(tool['output'], _LINE)}")
                self._shown[id] = "begun" if tool["output"] is None else "ended"
            case {"entry": {"role": "assistant" | "notice" as role, "id": id, "text": text}}:
                news = text.removeprefix(self._shown.get(id, ""))
                sign = "" if id in self._shown else "● " if role == "assistant" else "— "
                self._shown[id] = text
                complain(f"{sign}{news}")
            case {"type": "background", "background": [_, *_] as work}:
                complain(f"— In the background: {', '.join(one['title'] for one in work)}")
            case {"type": "blocked", "blocked": {"reason": reason, "detail": detail}}:
                complain(f"— {reason}: {detail}")

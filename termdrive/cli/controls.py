"""Commands that change how a session goes on."""

from typing import Annotated

import typer

import termdrive
from termdrive import Effect
from termdrive.cli.options import AsJson, Here, Name, Timeout
from termdrive.cli.output import complain, report, report_status


def set_(
    name: Here = None,
    model: Annotated[str | None, typer.Option(help="See `termdrive models`.")] = None,
    effort: Annotated[str | None, typer.Option(help="Such as low, medium or high.")] = None,
    mode: Annotated[str | None, typer.Option(help="Such as default, acceptEdits or plan.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Take a model not on offer.")] = False,
    as_json: AsJson = False,
) -> None:
    """Change the model, effort or permission mode of this session only.

    Example: termdrive set api --model sonnet --mode plan"""
    session = termdrive.connect(name)
    name, results = session.name, session.set(model, effort, mode, force)
    lines = (f"{r.name} {r.value}: {r.outcome}. {r.detail or ''}".strip() for r in results)
    report(results, as_json, "\n".join(lines))
    for result in results:
        if result.outcome in (Effect.NEEDS_RESTART, Effect.UNSUPPORTED):
            restart = f"; it applies after `termdrive stop {name}` and `termdrive resume {name}`."
            advice = restart if result.outcome is Effect.NEEDS_RESTART else f": {result.detail}"
            if result.name == "model" and result.choices and not force:
                advice += " --force takes another."
            raise termdrive.TermdriveError(f"The {result.name} was not applied{advice}")


def command_(
    name: Here = None,
    command: Annotated[
        str | None, typer.Argument(help="Its slash may be left out after a NAME.")
    ] = None,
    arguments: Annotated[list[str] | None, typer.Argument(help="Its arguments.")] = None,
    wait: Annotated[bool, typer.Option("--wait", help="Print the reply of its turn.")] = False,
    timeout: Timeout = None,
    as_json: AsJson = False,
) -> None:
    """Run one of the agent's slash commands.

    Example: termdrive command api review "the last commit" --wait"""
    if name and name.startswith("/"):
        name, command, arguments = None, name, [*filter(None, [command]), *(arguments or ())]
    if command is None:
        raise termdrive.UsageError("Give the command to run; see `termdrive command --help`.")
    session = termdrive.connect(name)
    output = session.command(command, " ".join(arguments or ()), wait, timeout)
    report({"output": output}, as_json, output)
    if dialog := session.status().dialog:
        complain(f"It opened a dialog.\n{dialog.describe(session.name)}")


def compact_(name: Here = None, as_json: AsJson = False) -> None:
    """Have the agent summarise its conversation to free its context.

    Example: termdrive compact api"""
    output = termdrive.connect(name).compact()
    report({"output": output}, as_json, output)


def models_(name: Here = None, as_json: AsJson = False) -> None:
    """List the models that the session can change to.

    Example: termdrive models api"""
    models = termdrive.connect(name).models()
    width = max((len(model.id) for model in models), default=0)
    lines = (f"{'*' if m.current else ' '} {m.id:{width}}  {m.description}" for m in models)
    report(models, as_json, "\n".join(lines))


def rollback_(
    name: Name,
    before: Annotated[str, typer.Option(help="The id of a user message in the transcript.")],
    files: Annotated[bool, typer.Option("--files", help="Put edited files back too.")] = False,
    as_json: AsJson = False,
) -> None:
    """Drop a user message and all after it, and make it the draft.

    Example: termdrive rollback api --before m-3f2a9c1d0b7e"""
    report_status(termdrive.connect(name).rollback(before, files), as_json)

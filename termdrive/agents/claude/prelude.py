"""How Claude's terminal UI is started."""

from dataclasses import replace
from functools import cache, partial

from termdrive.agents.claude import arguments, launch, seed
from termdrive.agents.claude.plugin import Plugin
from termdrive.agents.claude.settings import Settings
from termdrive.agents.prelude import Prelude, Setting, help_of, mcp_servers
from termdrive.driver import editor_program
from termdrive.errors import TermdriveError
from termdrive.values import Json


def prepare(setting: Setting, port: str) -> Prelude:
    spec, memory, sockets = setting.spec, setting.memory, setting.sockets
    config_folder, plugin = launch.config_folder(setting.env), Plugin(sockets)
    settings = Settings(config_folder, spec)
    if file := settings.forbids_plugins:
        raise TermdriveError(
            f"disableSideloadFlags in {file} makes Claude refuse the plugin that termdrive needs; "
            "use --runtime sdk, or `termdrive adopt` on a Claude that you start yourself."
        )
    remember: Json = {}
    conversation = None
    if memory.conversation or memory.fork or memory.arrived:
        from termdrive.agents.claude import archive

        remember = archive.own_copy(memory, spec.cwd, setting.env)
        path = archive.locate(replace(memory, **remember), config_folder)
        conversation = archive.resume_argument(path, spec.cwd)
    ours = {
        "--mcp-config": launch.mcp_config(mcp_servers(setting.profile, setting.env), sockets),
        "--plugin-dir": plugin.folder,
        "--model": spec.model,
        "--effort": spec.effort,
        "--permission-mode": spec.mode,
        "--resume": conversation,
    }
    ask_for_help = cache(partial(help_of, setting.program, setting.env))
    theirs = arguments.for_launch(spec, memory.opening, bool(conversation), ask_for_help)
    argv = [setting.program, *(f"{flag}={value}" for flag, value in ours.items() if value), *theirs]
    env = launch.environment(setting.env, spec)
    env |= editor_program.install(sockets, "claude-prompt-", setting.env)
    if spec.unattended:
        launch.skip_onboarding(env)
    files = plugin.create(port)
    by_http = not settings.sandboxed
    files |= plugin.declare(len(seed.split(memory.seed or "")), by_http)
    return Prelude(argv, env, files, remember)

"""The commands, by the module that has each. An agent's name is a command too."""

from termdrive.agents import registry

COMMANDS = {
    "launching": "run start adopt fork resume handoff import",
    "ending": "stop rm",
    "waiting": "wait reply",
    "messages": "send cancel retry interrupt clear answer",
    "looking": "status ls ui screen transcript events diff attach detach",
    "controls": "set command compact models rollback",
    "tools": "demo doctor classify record install auth serve mcp",
}
AN_AGENT = f"{', '.join(registry.BUILT_IN)}, or one that a package has added."


def is_a_command(word: str) -> bool:
    return word in " ".join(COMMANDS.values()).split()


def is_an_agent(word: str) -> bool:
    return not (is_a_command(word) or word.startswith("-")) and registry.knows(word)


def agents() -> list[str]:
    return list(filter(is_an_agent, registry.names()))

"""The table of capabilities in docs/agents.md. Run as a module, this rewrites it."""

import re
from pathlib import Path

from termdrive.agents.registry import BUILT_IN, Capability

PAGE = Path(__file__).parents[2] / "docs/agents.md"


def page_as_it_should_be():
    runtimes = {
        f"{record.title} `{name}`": runtime
        for record in BUILT_IN.values()
        for name, runtime in record.runtimes.items()
    }
    rows = [["", *runtimes], ["---"] * (len(runtimes) + 1)]
    for capability in Capability:
        marks = ("✓" * (capability in runtime.capabilities) for runtime in runtimes.values())
        rows.append([f"`{capability}`", *marks])
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    return re.sub(r"(?<=-->\n\n)(\|.*\n)+", table, PAGE.read_text("utf-8"), count=1)


if __name__ == "__main__":
    PAGE.write_text(page_as_it_should_be(), "utf-8", newline="\n")

"""Measures termdrive beside the floor and its peers: `python -m benchmarks [PART...]`."""

import argparse
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from benchmarks import delivery, fleet, page, processes, race, relay, scale

PARTS = {
    "delivery": delivery.measure,
    "race": race.measure,
    "processes": processes.measure,
    "relay": relay.measure,
    "scale": scale.measure,
    "fleet": fleet.measure,
    "page": page.measure,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"of: {', '.join(PARTS)}")
parser.add_argument("--rounds", type=int, default=40)
parser.add_argument("--no-peers", action="store_true", help="only termdrive and the floor")
parser.add_argument("--chart", type=Path, help="write the delivery figures to this SVG")
options = parser.parse_args()
for part in options.parts or PARTS:
    print(f"\n## {part}\n", flush=True)
    PARTS[part](options)

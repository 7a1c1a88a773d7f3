"""Figures as Markdown rows, and as a chart."""

import statistics
import time
from html import escape


def timed(action):
    started = time.monotonic()
    action()
    return time.monotonic() - started


def interleaved(actions, rounds):
    """The seconds that each action took, in turns, so that noise falls on all alike."""
    samples = {name: [] for name in actions}
    for _ in range(rounds):
        for name, action in actions.items():
            samples[name].append(timed(action))
    return samples


def table(title, samples, floor=None):
    print(f"| {title} | Median, ms | 95th, ms |" + " × first |" * bool(floor))
    print("|---|--:|--:|" + "--:|" * bool(floor))
    for name, values in samples.items():
        median, tail = statistics.median(values), statistics.quantiles(values, n=20)[-1]
        ratio = f" {median / statistics.median(samples[floor]):.2f} |" if floor else ""
        print(f"| {name} | {_ms(median)} | {_ms(tail)} |{ratio}")
    print(flush=True)


def _ms(seconds):
    return f"{seconds * 1000:,.{2 if abs(seconds) < 0.01 else 0}f}"


def chart(path, title, samples):
    medians = {name: statistics.median(values) for name, values in samples.items()}
    height, scale = 44 + 26 * len(medians), 400 / max(medians.values())
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="720" height="{height}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        f'<text x="12" y="22" font-weight="bold">{escape(title)}</text>',
    ]
    for row, (name, median) in enumerate(sorted(medians.items(), key=lambda item: item[1])):
        y, width = 36 + 26 * row, median * scale
        colour = "#1d5fd1" if name.startswith("termdrive") else "#9aa1ad"
        parts += [
            f'<text x="220" y="{y + 13}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="230" y="{y}" width="{width:.1f}" height="18" fill="{colour}"/>',
            f'<text x="{236 + width:.0f}" y="{y + 13}">{_ms(median)} ms</text>',
        ]
    path.write_text("\n".join([*parts, "</svg>\n"]), encoding="utf-8")

"""The chart of docs/performance.md: a line for each row, with its ratios on a log scale."""

import math
from collections.abc import Mapping, Sequence

from bench.svg import BLUE, INK, ORANGE, document, line, text

WIDTH, LEFT, RIGHT, TOP, LINE = 760, 250, 730, 84, 17
MARKS = (f'fill="{BLUE}"', f'fill="none" stroke="{ORANGE}" stroke-width="1.6"')


def mark(x: float, y: float, style: str) -> str:
    return f'<circle cx="{x:.1f}" cy="{y}" r="4" {style}/>'


def draw(title: str, legend: Sequence[str], ratios: Mapping[str, Sequence[float]]) -> str:
    powers = [math.log2(ratio) for row in ratios.values() for ratio in row]
    low, high = min(-1, math.floor(min(powers))), max(1, math.ceil(max(powers)))
    bottom = TOP + LINE * len(ratios)

    def place(power: float) -> float:
        return LEFT + (power - low) / (high - low) * (RIGHT - LEFT)

    parts = []
    for x, words, style in zip((LEFT, LEFT + 200.0), legend, MARKS, strict=True):
        parts += [mark(x, 40, style), text(x + 10, 40, words)]
    for power in range(low, high + 1):
        x = place(power)
        parts.append(text(x, TOP - 20, f"{2**power:g}x", "middle"))
        parts.append(line(x, TOP - 10, x, bottom - 6, INK if power == 0 else "#ccc"))
    for index, (name, row) in enumerate(ratios.items()):
        y = TOP + LINE * index
        parts += [text(LEFT - 10, y, name, "end"), line(LEFT, y, RIGHT, y, "#eee")]
        parts += [mark(place(math.log2(r)), y, style) for r, style in zip(row, MARKS, strict=True)]
    return document(title, WIDTH, bottom + 8, parts)

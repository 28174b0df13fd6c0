"""The chart of docs/performance.md: a line for each row, with its ratios on a log scale."""

import math
from collections.abc import Mapping, Sequence
from xml.sax.saxutils import escape

WIDTH, LEFT, RIGHT, TOP, LINE = 760, 250, 730, 84, 17
MARKS = ('fill="#1f6fb2"', 'fill="none" stroke="#c8570c" stroke-width="1.6"')


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y + 4}" text-anchor="{anchor}">{escape(words)}</text>'


def line(x1: float, y1: float, x2: float, y2: float, colour: str) -> str:
    return f'<path d="M{x1:.1f} {y1}L{x2:.1f} {y2}" stroke="{colour}"/>'


def mark(x: float, y: float, style: str) -> str:
    return f'<circle cx="{x:.1f}" cy="{y}" r="4" {style}/>'


def draw(title: str, legend: Sequence[str], ratios: Mapping[str, Sequence[float]]) -> str:
    powers = [math.log2(ratio) for row in ratios.values() for ratio in row]
    low, high = min(-1, math.floor(min(powers))), max(1, math.ceil(max(powers)))
    bottom = TOP + LINE * len(ratios)

    def place(power: float) -> float:
        return LEFT + (power - low) / (high - low) * (RIGHT - LEFT)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 8}" '
        'font-family="sans-serif" font-size="12" fill="#222">',
        f"<title>{escape(title)}</title>",
        '<rect width="100%" height="100%" fill="#fff"/>',
        f'<g font-size="14" font-weight="bold">{text(WIDTH / 2, 16, title, "middle")}</g>',
    ]
    for x, words, style in zip((LEFT, LEFT + 200.0), legend, MARKS, strict=True):
        parts += [mark(x, 40, style), text(x + 10, 40, words)]
    for power in range(low, high + 1):
        x = place(power)
        parts.append(text(x, TOP - 20, f"{2**power:g}x", "middle"))
        parts.append(line(x, TOP - 10, x, bottom - 6, "#222" if power == 0 else "#ccc"))
    for index, (name, row) in enumerate(ratios.items()):
        y = TOP + LINE * index
        parts += [text(LEFT - 10, y, name, "end"), line(LEFT, y, RIGHT, y, "#eee")]
        parts += [mark(place(math.log2(r)), y, style) for r, style in zip(row, MARKS, strict=True)]
    return "\n".join([*parts, "</svg>\n"])

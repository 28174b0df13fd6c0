"""The README's chart: blocks of bars that start from a line at 1, all on one log scale."""

import math
import statistics
from collections.abc import Callable, Iterable
from dataclasses import replace

from bench import svg
from bench.headline import comparisons
from bench.headline.comparisons import Comparison, is_loss, show

WIDTH, MARGIN, LEFT, TOP, LINE = 880, 14, 206, 70, 17
LABEL = 36  # The room for a number at either end of a bar.
LEVELS = ("strict", "relaxed")
Block = dict[str, Comparison]  # Columns by their heading. All have the same rows.


def summarized(
    groups: dict[str, Comparison], summary: Callable[[list[float]], float]
) -> Comparison:
    ratios = {title: summary(list(each.ratios.values())) for title, each in groups.items()}
    return replace(comparisons.joined(groups.values()), ratios=ratios)


def blocks(page: str) -> dict[str, Block]:
    def language(name: str, *phases: str) -> Block:
        return {
            f"{phase}, {level}": comparisons.language(page, name, phase, level)
            for phase in phases
            for level in LEVELS
        }

    groups = comparisons.layers(page) | {"classifiers on oneDNN": comparisons.onednn(page)}
    return {
        "ONNX models, against ONNX Runtime": comparisons.models(page),
        "Single layers and the oneDNN backend, against ONNX Runtime": {
            "median case": summarized(groups, statistics.median),
            "worst case": summarized(groups, min),
        },
        "SmolLM2-135M, against llama.cpp": language("llama", "decoding", "prompt"),
        "GPT-2, against llama.cpp": language("gpt2", "decoding"),
    }


def styled(attributes: str, parts: Iterable[str]) -> str:
    return f"<g {attributes}>{''.join(parts)}</g>"


def box(x: float, y: float, width: float) -> str:
    return f'<rect x="{x:.1f}" y="{y - 5}" width="{width:.1f}" height="10"/>'


def bar(origin: float, y: float, ratio: float, scale: float) -> str:
    end = origin + math.log2(ratio) * scale
    shape = box(min(origin, end), y, abs(end - origin))
    if is_loss(ratio):
        label = svg.text(end - 3, y, show(ratio), "end")
        return styled(f'class="loss" fill="{svg.ORANGE}" font-weight="bold"', [shape, label])
    return styled(f'class="win" fill="{svg.BLUE}"', [shape, svg.text(end + 3, y, show(ratio))])


def legend() -> list[str]:
    note = "Each line marks a ratio of 1.0, and the scale is logarithmic."
    return [
        styled(f'fill="{svg.BLUE}"', [box(MARGIN, 42, 14), svg.text(34, 42, "Tenon is ahead")]),
        styled(f'fill="{svg.ORANGE}"', [box(150, 42, 14), svg.text(170, 42, "Tenon is behind")]),
        svg.text(WIDTH - MARGIN, 42, note, "end"),
    ]


def draw(page: str) -> str:
    """The SVG for the text of docs/performance.md."""
    found = blocks(page)
    columns = [column for block in found.values() for column in block.values()]
    powers = [0, *(math.log2(ratio) for column in columns for ratio in column.ratios.values())]
    narrowest = (WIDTH - MARGIN - LEFT) / max(map(len, found.values()))
    scale = (narrowest - 2 * LABEL) / max(max(powers) - min(powers), 1)
    parts, y = legend(), TOP
    for title, block in found.items():
        whole = comparisons.joined(block.values())
        parts.append(svg.line(MARGIN, y - 12, WIDTH - MARGIN, y - 12, "#ccc"))
        parts.append(styled('font-weight="bold" font-size="13"', [svg.text(MARGIN, y + 2, title)]))
        for machine in whole.machines:
            y += LINE
            source = f"{' and '.join(whole.peers)}, on {machine}"
            parts.append(styled('fill="#555"', [svg.text(MARGIN, y + 2, source)]))
        y += LINE + 6
        heights = {name: y + LINE * (1 + index) for index, name in enumerate(whole.ratios)}
        parts += [svg.text(LEFT - 4, height, name, "end") for name, height in heights.items()]
        bottom = max(heights.values())
        for index, (heading, column) in enumerate(block.items()):
            origin = LEFT + index * narrowest + LABEL - min(powers) * scale
            parts.append(styled('font-style="italic"', [svg.text(origin - 8, y, heading)]))
            parts += [bar(origin, heights[name], r, scale) for name, r in column.ratios.items()]
            parts.append(svg.line(origin, y + 9, origin, bottom + 8, svg.INK))
        y = bottom + 2 * LINE
    title = "Tenon against ONNX Runtime and llama.cpp, as ratios of speed and of memory"
    return svg.document(title, WIDTH, y - LINE, parts)

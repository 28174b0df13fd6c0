"""Reads each comparison with ONNX Runtime and llama.cpp out of docs/performance.md.

Every ratio here is above 1 where Tenon is ahead.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from bench import report
from bench.settings import BenchError

# The sections that time single layers: their title, their table's first heading, Tenon's column.
LAYERS = {
    "weights": ("layers with constant weights", "layer", "eager"),
    "products": ("matrix products", "row", "Tenon"),
    "conv": ("convolutions", "work", "Tenon"),
    "int8": ("integer products", "row", "Tenon"),
}


@dataclass(frozen=True)
class Comparison:
    """Ratios by the name of their case, with the peer and the machines that gave them."""

    ratios: dict[str, float]
    peers: tuple[str, ...]
    machines: tuple[str, ...]

    @property
    def worst(self) -> str:
        return min(self.ratios, key=self.ratios.__getitem__)

    @property
    def losses(self) -> list[str]:
        """The cases in which Tenon is behind, from the worst on."""
        lost = (name for name, ratio in self.ratios.items() if is_loss(ratio))
        return sorted(lost, key=self.ratios.__getitem__)


def is_loss(ratio: float) -> bool:
    """The page's times have three digits, so a ratio that rounds to 1.00 is a tie."""
    return round(ratio, 2) < 1


def show(ratio: float) -> str:
    return f"{ratio:.2f}" if ratio < 2 else f"{ratio:.1f}"


def joined(parts: Iterable[Comparison]) -> Comparison:
    """All the cases of the parts. A name that comes twice keeps its lower ratio."""
    ratios: dict[str, float] = {}
    peers: list[str] = []
    machines: list[str] = []
    for part in parts:
        ratios |= {name: min(r, ratios.get(name, r)) for name, r in part.ratios.items()}
        peers += part.peers
        machines += part.machines
    return Comparison(ratios, tuple(dict.fromkeys(peers)), tuple(dict.fromkeys(machines)))


def compared(section: str, ratios: dict[str, float]) -> Comparison:
    peer = re.search(r"(ONNX Runtime|llama-cpp-python) \d+(\.\d+)+", section)
    machine = re.search(r"^Measured on (.*), threads: (\d+)\.$", section, re.MULTILINE)
    if not (peer and machine and ratios):
        raise BenchError(f"expected figures, a peer's version and a machine in:\n{section}")
    threads = "1 thread" if machine[2] == "1" else f"{machine[2]} threads"
    return Comparison(ratios, (peer[0],), (f"{threads} of {machine[1]}",))


def of_ratios(page: str, name: str, table: str, column: str, power: int = 1) -> Comparison:
    section = report.read_section(page, name)
    cells = report.read_column(section, table, column)
    return compared(section, {row: float(x.rstrip("x")) ** power for row, x in cells.items()})


def of_times(page: str, name: str, table: str, column: str) -> Comparison:
    section = report.read_section(page, name)
    ours = report.read_column(section, table, column)
    theirs = report.read_column(section, table, "ONNX Runtime")
    return compared(
        section, {row: report.seconds(x) / report.seconds(ours[row]) for row, x in theirs.items()}
    )


def models(page: str) -> dict[str, Comparison]:
    return {
        "runs after the first": of_ratios(page, "models", "model", "speed"),
        "loading and the first run": of_ratios(page, "models", "first result", "time ratio", -1),
        "peak memory": of_ratios(page, "models", "first result", "peak ratio", -1),
    }


def layers(page: str) -> dict[str, Comparison]:
    return {title: of_times(page, name, *place) for name, (title, *place) in LAYERS.items()}


def onednn(page: str) -> Comparison:
    return of_ratios(page, "onednn", "network", "time ratio", -1)


def language(page: str, name: str, phase: str, level: str) -> Comparison:
    """`name` is the section "llama" or "gpt2", and `phase` is "decoding" or "prompt"."""
    return of_ratios(page, name, f"{phase}, tokens/s", f"{level} ratio")


def perplexity_changes(page: str) -> dict[str, float]:
    """For each file, the larger of the percentages by which the two levels exceed llama.cpp."""
    section = report.read_section(page, "llama")
    strict, relaxed = (
        report.read_column(section, "perplexity", f"{level} change")
        for level in ("strict", "relaxed")
    )
    return {row: max(float(x[row].rstrip("%")) for x in (strict, relaxed)) for row in strict}


def distances(page: str) -> dict[str, float]:
    """How far each model's result lies from ONNX Runtime's."""
    section = report.read_section(page, "models")
    cells = report.read_column(section, "distance from ONNX Runtime", "Tenon")
    return {row: float(cell) for row, cell in cells.items()}

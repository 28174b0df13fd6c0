"""Convolutions and a CNN's training step, beside ONNX Runtime and PyTorch."""

import statistics
from contextlib import ExitStack, closing

from bench import processes, report
from bench.conv.rows import ROWS, Step
from bench.graphs.suite import chosen, measure
from bench.ops.contestant import Contestant
from bench.ops.suite import show_progress
from bench.settings import BenchError, Settings

PEERS = {"onnxruntime": "ONNX Runtime", "torch": "PyTorch", "torch-tuned": "tuned"}


def run(settings: Settings) -> str:
    rows = [row for row in ROWS if chosen(settings.rows, row.name)]
    if not rows:
        raise BenchError(f"'{settings.rows}' matches no row")
    peers = PEERS if settings.peers else {}
    names = ("tenon", *peers)
    pace = (3, 0.01) if settings.quick else (9, 0.02)
    marks, lines, ratios = [], [], []
    with processes.environment(settings) as variables, ExitStack() as stack:
        contestants = [
            stack.enter_context(closing(Contestant(name, variables, "conv"))) for name in names
        ]
        versions = dict.fromkeys(each.ask("version") for each in contestants)
        for row in rows:
            show_progress(row.name)
            times = measure(row.name, row.mode, ROWS.index(row), contestants, pace)
            lines.append(
                [row.name, *(report.duration(times[n]) if n in times else "" for n in names)]
            )
            if not peers:
                continue
            ratio = min(times[peer] for peer in peers if peer in times) / times["tenon"]
            lines[-1].append(f"{ratio:.2f}x")
            if isinstance(row, Step):
                marks.append(report.at_least("training step, speed", ratio, 1.2, "{:.2f}x"))
            elif row.mode == "f32":
                ratios.append(ratio)
        show_progress("")
    if ratios:
        mean = statistics.geometric_mean(ratios)
        marks.append(report.at_least("f32 layers, lowest speed", min(ratios), 0.95, "{:.2f}x"))
        marks.append(report.at_least("f32 layers, geometric mean", mean, 0.95, "{:.2f}x"))
    header = ["work", "Tenon", *peers.values(), *["ratio"] * bool(peers)]
    parts = [report.table(header, lines), ", ".join(versions) + "."]
    return "\n\n".join(([report.targets(marks)] if marks else []) + parts)

"""Convolutions and a CNN's training step, beside ONNX Runtime and PyTorch."""

import statistics

from bench import report
from bench.conv.rows import ROWS, Step
from bench.settings import Settings
from bench.turns import chosen_rows, measure_rows

PEERS = {"onnxruntime": "ONNX Runtime", "torch": "PyTorch", "torch-tuned": "tuned"}


def run(settings: Settings) -> str:
    rows = chosen_rows(settings, ROWS)
    peers = PEERS if settings.peers else {}
    names = ("tenon", *peers)
    pace = (3, 0.01) if settings.quick else (9, 0.02)
    marks, lines, ratios = [], [], []
    timed, versions = measure_rows("conv", rows, names, settings, pace, lambda row: row.mode)
    for row, times in timed:
        lines.append([row.name, *(report.duration(times[n]) if n in times else "" for n in names)])
        if not peers:
            continue
        ratio = min(times[peer] for peer in peers if peer in times) / times["tenon"]
        lines[-1].append(f"{ratio:.2f}x")
        if isinstance(row, Step):
            marks.append(report.at_least("training step, speed", ratio, 1.2, "{:.2f}x"))
        elif row.mode == "f32":
            ratios.append(ratio)
    if ratios:
        mean = statistics.geometric_mean(ratios)
        marks.append(report.at_least("f32 layers, lowest speed", min(ratios), 0.95, "{:.2f}x"))
        marks.append(report.at_least("f32 layers, geometric mean", mean, 0.95, "{:.2f}x"))
    header = ["work", "Tenon", *peers.values(), *["ratio"] * bool(peers)]
    parts = [report.table(header, lines), versions]
    return "\n\n".join(([report.targets(marks)] if marks else []) + parts)

"""Products in f32, bf16 and quantized, beside ONNX Runtime and PyTorch."""

import statistics

from bench import report
from bench.products.rows import BITS, ROWS, Row
from bench.settings import Settings
from bench.turns import chosen_rows, measure_rows

PEERS = {"onnxruntime": "ONNX Runtime", "torch-tuned": "PyTorch"}


def agreement(row: Row) -> str:
    return row.form if row.precision == "strict" and row.form not in BITS else "bf16"


def run(settings: Settings) -> str:
    rows = chosen_rows(settings, ROWS)
    peers = PEERS if settings.peers else {}
    pace = (3, 0.01) if settings.quick else (11, 0.03)
    lines, marks, quantized = [], [], []
    timed, versions = measure_rows("products", rows, ("tenon", *peers), settings, pace, agreement)
    for row, times in timed:
        cells = [report.duration(times[n]) if n in times else "" for n in ("tenon", *peers)]
        lines.append([row.name, *cells])
        if peers:
            ratio = min(times[name] for name in peers if name in times) / times["tenon"]
            lines[-1].append(f"{ratio:.2f}x")
            marks += [(ratio, row.name)] * row.marked
            quantized += [ratio] * (row.marked and row.form in BITS)
    targets = []
    if marks:
        ratio, name = min(marks)
        targets.append(report.at_least(f"the lowest marked ratio: {name}", ratio, 0.95, "{:.2f}x"))
    if quantized:
        mean = statistics.geometric_mean(quantized)
        targets.append(
            report.at_least("the marked quantized rows, geometric mean", mean, 1.15, "{:.2f}x")
        )
    header = ["row", "Tenon", *peers.values(), *(["ratio"] if peers else [])]
    parts = [report.table(header, lines), versions]
    return "\n\n".join(([report.targets(targets)] if targets else []) + parts)

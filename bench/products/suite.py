"""Products in f32, bf16 and quantized, beside ONNX Runtime and PyTorch."""

import statistics
from contextlib import ExitStack, closing

from bench import processes, report
from bench.graphs.suite import chosen, measure
from bench.ops.contestant import Contestant
from bench.ops.suite import show_progress
from bench.products.rows import BITS, ROWS
from bench.settings import BenchError, Settings

PEERS = {"onnxruntime": "ONNX Runtime", "torch-tuned": "PyTorch"}


def run(settings: Settings) -> str:
    rows = [row for row in ROWS if chosen(settings.rows, row.name)]
    if not rows:
        raise BenchError(f"'{settings.rows}' matches no row")
    peers = PEERS if settings.peers else {}
    pace = (3, 0.01) if settings.quick else (11, 0.03)
    lines, marks, quantized = [], [], []
    with processes.environment(settings) as variables, ExitStack() as stack:
        contestants = [
            stack.enter_context(closing(Contestant(name, variables, "products")))
            for name in ("tenon", *peers)
        ]
        versions = dict.fromkeys(each.ask("version") for each in contestants)
        for row in rows:
            show_progress(row.name)
            agreement = row.form if row.precision == "strict" and row.form not in BITS else "bf16"
            times = measure(row.name, agreement, ROWS.index(row), contestants, pace)
            cells = [report.duration(times[n]) if n in times else "" for n in ("tenon", *peers)]
            lines.append([row.name, *cells])
            if peers:
                ratio = min(times[name] for name in peers if name in times) / times["tenon"]
                lines[-1].append(f"{ratio:.2f}x")
                marks += [(ratio, row.name)] * row.marked
                quantized += [ratio] * (row.marked and row.form in BITS)
        show_progress("")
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
    parts = [report.table(header, lines), ", ".join(versions) + "."]
    return "\n\n".join(([report.targets(targets)] if targets else []) + parts)

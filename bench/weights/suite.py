"""Layers with constant weights, eager and replayed, beside ONNX Runtime."""

from contextlib import ExitStack, closing

from bench import processes, report
from bench.graphs.suite import chosen, measure
from bench.ops.contestant import Contestant
from bench.ops.suite import show_progress
from bench.settings import BenchError, Settings
from bench.weights.rows import MARKED, ROWS

PEER = "onnxruntime"
RATED = {"eager": "eager", "replay": "replayed"}


def run(settings: Settings) -> str:
    rows = [row for row in ROWS if chosen(settings.rows, row.name)]
    if not rows:
        raise BenchError(f"'{settings.rows}' matches no row")
    rated = RATED if settings.peers else {}
    names = ("unpacked", *RATED, *([PEER] if rated else []))
    pace = (3, 0.01) if settings.quick else (15, 0.03)
    marks, lines = [], []
    with processes.environment(settings) as variables, ExitStack() as stack:
        contestants = [
            stack.enter_context(closing(Contestant(name, variables, "weights"))) for name in names
        ]
        versions = dict.fromkeys(each.ask("version") for each in contestants)
        for row in rows:
            show_progress(row.name)
            times = measure(row.name, "f32", ROWS.index(row), contestants, pace)
            lines.append([row.name, *(report.duration(times[name]) for name in names)])
            for name, word in rated.items():
                ratio = times[PEER] / times[name]
                lines[-1].append(f"{ratio:.2f}x")
                figure = f"speed over ONNX Runtime's, {row.name}, {word}"
                marks += [report.at_least(figure, ratio, 0.95, "{:.2f}x")] * (row == MARKED)
        show_progress("")
    header = ["layer", "unpacked", *RATED.values()]
    header += ["ONNX Runtime", "eager ratio", "replayed ratio"] if rated else []
    parts = [report.table(header, lines), ", ".join(versions) + "."]
    return "\n\n".join(([report.targets(marks)] if marks else []) + parts)

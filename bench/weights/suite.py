"""Layers with constant weights, eager and replayed, beside ONNX Runtime."""

from bench import report
from bench.settings import Settings
from bench.turns import chosen_rows, measure_rows
from bench.weights.rows import MARKED, ROWS

PEER = "onnxruntime"
RATED = {"eager": "eager", "replay": "replayed"}


def run(settings: Settings) -> str:
    rows = chosen_rows(settings, ROWS)
    rated = RATED if settings.peers else {}
    names = ("unpacked", *RATED, *([PEER] if rated else []))
    pace = (3, 0.01) if settings.quick else (15, 0.03)
    marks, lines = [], []
    timed, versions = measure_rows("weights", rows, names, settings, pace)
    for row, times in timed:
        lines.append([row.name, *(report.duration(times[name]) for name in names)])
        for name, word in rated.items():
            ratio = times[PEER] / times[name]
            lines[-1].append(f"{ratio:.2f}x")
            figure = f"speed over ONNX Runtime's, {row.name}, {word}"
            marks += [report.at_least(figure, ratio, 0.95, "{:.2f}x")] * (row == MARKED)
    header = ["layer", "unpacked", *RATED.values()]
    header += ["ONNX Runtime", "eager ratio", "replayed ratio"] if rated else []
    parts = [report.table(header, lines), versions]
    return "\n\n".join(([report.targets(marks)] if marks else []) + parts)

"""ResNet and its kin on the oneDNN backend, beside ONNX Runtime."""

from bench import report
from bench.onednn.rows import ROWS
from bench.settings import BUILD_DIR, BenchError, Settings
from bench.turns import chosen_rows, measure_rows

TITLES = {"onednn": "onednn", "cpu": "cpu", "onnxruntime": "ONNX Runtime"}


def run(settings: Settings) -> str:
    rows = chosen_rows(settings, ROWS)
    if not (BUILD_DIR / "lib/tenon/libtenon-onednn.so").exists():
        raise BenchError("this build has no oneDNN plugin; docs/onednn.md says how to get one")
    names = [name for name in TITLES if settings.peers or name != "onnxruntime"]
    pace = (3, 0.02) if settings.quick else (11, 0.1)
    marks, lines = [], []
    timed, versions = measure_rows("onednn", rows, names, settings, pace)
    for row, times in timed:
        lines.append([row.name, *(report.duration(times[name]) for name in names)])
        if settings.peers:
            ratio = times["onednn"] / times["onnxruntime"]
            lines[-1].append(f"{ratio:.2f}x")
            figure = f"time over ONNX Runtime's, {row.name}"
            marks += [report.at_most(figure, ratio, 1.1, "{:.2f}x")] * ("ResNet-18" in row.name)
    header = ["network", *map(TITLES.__getitem__, names), *["time ratio"] * bool(settings.peers)]
    parts = [report.table(header, lines), versions]
    return "\n\n".join(([report.targets(marks)] if marks else []) + parts)

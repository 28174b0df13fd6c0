"""ResNet and its kin on the oneDNN backend, beside ONNX Runtime."""

from contextlib import ExitStack, closing

from bench import processes, report
from bench.graphs.suite import chosen, measure
from bench.onednn.rows import ROWS
from bench.ops.contestant import Contestant
from bench.ops.suite import show_progress
from bench.settings import BUILD_DIR, BenchError, Settings

TITLES = {"onednn": "onednn", "cpu": "cpu", "onnxruntime": "ONNX Runtime"}


def run(settings: Settings) -> str:
    rows = [row for row in ROWS if chosen(settings.rows, row.name)]
    if not rows:
        raise BenchError(f"'{settings.rows}' matches no row")
    if not (BUILD_DIR / "lib/tenon/libtenon-onednn.so").exists():
        raise BenchError("this build has no oneDNN plugin; docs/onednn.md says how to get one")
    names = [name for name in TITLES if settings.peers or name != "onnxruntime"]
    pace = (3, 0.02) if settings.quick else (11, 0.1)
    marks, lines = [], []
    with processes.environment(settings) as variables, ExitStack() as stack:
        contestants = [
            stack.enter_context(closing(Contestant(name, variables, "onednn"))) for name in names
        ]
        versions = [each.ask("version") for each in contestants]
        for row in rows:
            show_progress(row.name)
            times = measure(row.name, "f32", ROWS.index(row), contestants, pace)
            lines.append([row.name, *(report.duration(times[name]) for name in names)])
            if settings.peers:
                ratio = times["onednn"] / times["onnxruntime"]
                lines[-1].append(f"{ratio:.2f}x")
                figure = f"time over ONNX Runtime's, {row.name}"
                marks += [report.at_most(figure, ratio, 1.1, "{:.2f}x")] * ("ResNet-18" in row.name)
        show_progress("")
    header = ["network", *map(TITLES.__getitem__, names), *["time ratio"] * bool(settings.peers)]
    parts = [report.table(header, lines), ", ".join(versions) + "."]
    return "\n\n".join(([report.targets(marks)] if marks else []) + parts)

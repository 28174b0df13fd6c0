"""Products of 8-bit ints, beside the same in f32 and beside ONNX Runtime."""

from contextlib import ExitStack, closing

from bench import processes, report
from bench.graphs.suite import chosen, measure
from bench.int8.rows import ROWS
from bench.ops.contestant import Contestant
from bench.ops.suite import show_progress
from bench.settings import BenchError, Settings

TITLES = {"floats": "Tenon in f32", "onnxruntime": "ONNX Runtime"}


def run(settings: Settings) -> str:
    rows = [row for row in ROWS if chosen(settings.rows, row.name)]
    if not rows:
        raise BenchError(f"'{settings.rows}' matches no row")
    others = list(TITLES) if settings.peers else ["floats"]
    pace = (3, 0.01) if settings.quick else (9, 0.03)
    lines = []
    with processes.environment(settings) as variables, ExitStack() as stack:
        contestants = [
            stack.enter_context(closing(Contestant(name, variables, "int8")))
            for name in ("bytes", *others)
        ]
        versions = dict.fromkeys(each.ask("version") for each in contestants)
        for row in rows:
            show_progress(row.name)
            times = measure(row.name, "f32", ROWS.index(row), contestants, pace)
            lines.append([row.name, report.duration(times["bytes"])])
            for name in others:
                lines[-1] += [report.duration(times[name]), f"{times[name] / times['bytes']:.2f}x"]
        show_progress("")
    header = ["row", "Tenon", *(cell for name in others for cell in (TITLES[name], "ratio"))]
    return "\n\n".join([report.table(header, lines), ", ".join(versions) + "."])

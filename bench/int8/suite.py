"""Products of 8-bit ints, beside the same in f32 and beside ONNX Runtime."""

from bench import report
from bench.int8.rows import ROWS
from bench.settings import Settings
from bench.turns import chosen_rows, measure_rows

TITLES = {"floats": "Tenon in f32", "onnxruntime": "ONNX Runtime"}


def run(settings: Settings) -> str:
    rows = chosen_rows(settings, ROWS)
    others = list(TITLES) if settings.peers else ["floats"]
    pace = (3, 0.01) if settings.quick else (9, 0.03)
    lines = []
    timed, versions = measure_rows("int8", rows, ("bytes", *others), settings, pace)
    for row, times in timed:
        lines.append([row.name, report.duration(times["bytes"])])
        for name in others:
            lines[-1] += [report.duration(times[name]), f"{times[name] / times['bytes']:.2f}x"]
    header = ["row", "Tenon", *(cell for name in others for cell in (TITLES[name], "ratio"))]
    return "\n\n".join([report.table(header, lines), versions])

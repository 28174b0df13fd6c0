"""Real ONNX models beside ONNX Runtime: results, speed, start and memory."""

import statistics
import sys
from collections.abc import Mapping
from pathlib import Path

from bench import processes, report
from bench.models.rows import ROWS, Row
from bench.settings import BUILD_DIR, Settings
from bench.turns import chosen_rows, measure_rows

TIMES = "{:.2f}x"
Timed = list[tuple[Row, dict[str, float]]]


def figures(module: str, variables: Mapping[str, str], *arguments: str | int) -> list[float]:
    command: processes.Command = [sys.executable, "-m", f"bench.models.{module}", *arguments]
    return [float(word) for word in processes.run(command, variables).stdout.split()]


def agreement(rows: Mapping[int, Row], variables: Mapping[str, str]) -> str:
    lines = []
    for number, row in rows.items():
        ours, own, *beside = figures("agreement", variables, number)
        lines.append([row.name, f"{ours:.1e}", f"{own:.1e}"])
        lines += [[f"{row.name}, given the peer's STFT", f"{each:.1e}", ""] for each in beside]
    return report.table(["distance from ONNX Runtime", "Tenon", "ONNX Runtime, unoptimized"], lines)


def starts(
    rows: Mapping[int, Row], variables: Mapping[str, str], rounds: int
) -> tuple[str, list[list[str]]]:
    lines, times, peaks = [], [], []
    for number, row in rows.items():
        samples = [
            [
                *figures("start", variables, "tenon", number),
                *figures("start", variables, "onnxruntime", number),
            ]
            for _ in range(rounds)
        ]
        ours, our_peak, theirs, their_peak = map(statistics.median, zip(*samples, strict=True))
        shares = ours / theirs, our_peak / their_peak
        lines.append(
            [row.name, report.duration(ours), report.duration(theirs), TIMES.format(shares[0])]
        )
        lines[-1] += [f"{our_peak:.0f} MB", f"{their_peak:.0f} MB", TIMES.format(shares[1])]
        if row.marked:
            times.append(shares[0])
            peaks.append(shares[1])
    marks = [
        report.at_most(name, summary(values), limit, TIMES)
        for name, summary, values, limit in (
            ("time to the first result, geometric mean", statistics.geometric_mean, times, 0.5),
            ("time to the first result, highest", max, times, 0.5),
            ("peak of memory, highest", max, peaks, 1),
        )
        if values
    ]
    header = ["first result", "Tenon", "ONNX Runtime", "time ratio"]
    header += ["Tenon's peak", "ONNX Runtime's peak", "peak ratio"]
    return report.table(header, lines), marks


def speed_marks(timed: Timed) -> list[list[str]]:
    def ratios(slower: str, faster: str) -> list[float]:
        return [
            t[slower] / t[faster] for row, t in timed if row.marked and {slower, faster} <= set(t)
        ]

    marks = []
    if speeds := ratios("onnxruntime", "tenon"):
        mean = statistics.geometric_mean(speeds)
        marks.append(report.at_least("speed, geometric mean", mean, 1.15, TIMES))
        marks.append(report.at_least("speed, lowest", min(speeds), 1, TIMES))
    for row, times in timed:
        if row.decodes:
            marks.append(
                report.at_least("decoder, speed", times["onnxruntime"] / times["tenon"], 1, TIMES)
            )
    if gains := ratios("tenon", "reduced"):
        marks.append(report.at_least("reduced over f32, mean", statistics.mean(gains), 1.6, TIMES))
    if costs := ratios("provider", "tenon"):
        marks.append(report.at_most("provider, highest time over Tenon's", max(costs), 1.05, TIMES))
    return marks


def run(settings: Settings) -> str:
    rows = chosen_rows(settings, ROWS)
    columns = {"tenon": "Tenon", "onnxruntime": "ONNX Runtime"}
    if "avx512_bf16" in Path("/proc/cpuinfo").read_text(encoding="utf-8"):
        columns["reduced"] = "reduced"
    if (BUILD_DIR / "lib" / "libtenon-onnxruntime.so").exists():
        columns["provider"] = "provider"
    pace = (3, 0.05) if settings.quick else (15, 0.2)
    timed, versions = measure_rows("models", rows, list(columns), settings, pace, lambda _: "bf16")
    lines = [
        [
            row.name,
            *(report.duration(times[name]) if name in times else "" for name in columns),
            TIMES.format(times["onnxruntime"] / times["tenon"]),
        ]
        for row, times in timed
    ]
    with processes.environment(settings) as variables:
        start_table, start_marks = starts(rows, variables, 1 if settings.quick else 5)
        distances = agreement(rows, variables)
    marks = speed_marks(timed) + start_marks
    tables = [report.table(["model", *columns.values(), "speed"], lines), start_table, distances]
    return "\n\n".join([report.targets(marks)] * bool(marks) + tables + [versions])

"""The knn example beside the same algorithm in NumPy."""

import statistics
import sys
from collections.abc import Mapping
from typing import NamedTuple

from bench import processes, report
from bench.settings import BUILD_DIR, BenchError, Settings


class Outcome(NamedTuple):
    seconds: float
    peak: float
    answer: str


def classify(command: processes.Command, variables: Mapping[str, str]) -> Outcome:
    finished, peak = processes.run_for_peak(command, variables)
    lines = dict(line.split(": ", 1) for line in finished.stdout.splitlines())
    return Outcome(float(lines["time"].removesuffix(" s")), peak, lines["correct"])


def typical(runs: list[Outcome]) -> Outcome:
    seconds = statistics.median(each.seconds for each in runs)
    return Outcome(seconds, max(each.peak for each in runs), runs[0].answer)


def run(settings: Settings) -> str:
    rounds, limit = (1, 2_000) if settings.quick else (3, 10_000)
    commands: dict[str, processes.Command] = {
        "Tenon": [BUILD_DIR / "bin" / "knn", "--limit", limit],
        "NumPy": [sys.executable, "-m", "bench.knn_numpy", limit],
    }
    runs: dict[str, list[Outcome]] = {name: [] for name in commands}
    with processes.environment(settings) as variables:
        for name, command in rounds * list(commands.items()):
            runs[name].append(classify(command, variables))
    if len({each.answer for outcomes in runs.values() for each in outcomes}) != 1:
        raise BenchError(f"expected one answer, got {runs}")

    results = {name: typical(outcomes) for name, outcomes in runs.items()}
    figures = report.table(
        ["library", "time", "peak resident", "correct"],
        [[n, report.duration(r.seconds), f"{r.peak:.0f} MB", r.answer] for n, r in results.items()],
    )
    tenon, numpy = results.values()
    rows = [
        report.at_least("speed over NumPy", numpy.seconds / tenon.seconds, 1, "{:.2f}x"),
        report.at_most("peak resident", tenon.peak, 600, "{:.0f} MB"),
    ]
    return f"{figures}\n\n{report.targets(rows)}"

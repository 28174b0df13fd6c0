"""The knn example beside the same algorithm in NumPy."""

import sys

from bench import classifiers, processes, report
from bench.settings import BUILD_DIR, BenchError, Settings


def run(settings: Settings) -> str:
    rounds, limit = (1, 2_000) if settings.quick else (3, 10_000)
    commands: dict[str, processes.Command] = {
        "Tenon": [BUILD_DIR / "bin" / "knn", "--limit", limit],
        "NumPy": [sys.executable, "-m", "bench.knn_numpy", limit],
    }
    with processes.environment(settings) as variables:
        results = classifiers.take_turns(commands, rounds, variables)
    tenon, numpy = results.values()
    if tenon.answer != numpy.answer:
        raise BenchError(f"expected one answer, got {results}")

    rows = [
        report.at_least("speed over NumPy", numpy.seconds / tenon.seconds, 1, "{:.2f}x"),
        report.at_most("peak resident", tenon.peak, 600, "{:.0f} MB"),
    ]
    return f"{classifiers.table(results)}\n\n{report.targets(rows)}"

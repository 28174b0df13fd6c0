"""Instructions for a tiny op, two threads against one, and start-up."""

import re
import statistics
import tempfile
from collections.abc import Mapping
from pathlib import Path

from bench import processes, report
from bench.settings import PROGRAMS, BenchError, Settings

# The program's name for each op, what the report calls it, and the most instructions it may take.
TINY_OPS = [
    ("add", "`tn_add` of one element", 430),
    ("mul_scalar", "`tn_mul_scalar` of one element", 600),
    ("add_row", "`tn_add` of a 4x4 and a row", 1000),
    ("transpose", "`tn_transpose` of a 1x1", 200),
    ("reshape", "`tn_reshape` of a 4x4", 400),
    ("slice", "`tn_slice` of a 4x4", 400),
]


def instructions(command: processes.Command, variables: Mapping[str, str]) -> int:
    with tempfile.TemporaryDirectory() as folder:
        valgrind = ["valgrind", "--tool=callgrind", f"--callgrind-out-file={Path(folder, 'out')}"]
        log = processes.run([*valgrind, *command], variables).stderr
    total = re.search(r"Collected : (\d+)", log)
    if not total:
        raise BenchError(f"expected a count from callgrind, got:\n{log}")
    return int(total[1])


def instructions_per_call(op: str, variables: Mapping[str, str]) -> float:
    """The difference between two runs leaves start-up out."""
    few, many = (
        instructions([PROGRAMS / "tiny_ops", op, n, 1], variables) for n in (1000, 101_000)
    )
    return (many - few) / 100_000


def add_rate(threads: int, calls: int, variables: Mapping[str, str]) -> float:
    seconds = processes.run([PROGRAMS / "tiny_ops", "add", calls, threads], variables).stdout
    return threads * calls / float(seconds)


def start_up(device: str, runs: int, variables: Mapping[str, str]) -> list[list[str]]:
    command = [PROGRAMS / "first_result"]
    variables = {**variables, "TENON_DEVICE": device}
    _, peak = processes.run_for_peak(command, variables)
    seconds = statistics.median(processes.run(command, variables).seconds for _ in range(runs))
    return [
        report.at_most(f"start to exit, `device = {device}`", seconds * 1e3, 3, "{:.1f} ms"),
        report.at_most(f"resident, `device = {device}`", peak, 10, "{:.1f} MB"),
    ]


def run(settings: Settings) -> str:
    rounds, calls = (3, 1_000_000) if settings.quick else (9, 5_000_000)
    with processes.environment(settings) as env:
        counts = [
            report.at_most(f"instructions, {what}", instructions_per_call(op, env), most, "{:.0f}")
            for op, what, most in TINY_OPS
        ]
        rates = [(add_rate(1, calls, env), add_rate(2, calls, env)) for _ in range(rounds)]
        one, two = map(statistics.median, zip(*rates, strict=True))
        rows = [
            *counts,
            report.at_least("adds a second, two threads over one", two / one, 1.7, "{:.2f}x"),
            *start_up("cpu", 5 * rounds, env),
            *start_up("auto", 5 * rounds, env),
        ]
    return (
        f"{report.targets(rows)}\n\nOn one thread an add and its release take {1e9 / one:.0f} ns."
    )

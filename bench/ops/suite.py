"""Ops on the CPU beside NumPy and PyTorch, and against the machine's limits."""

import itertools
import re
import statistics
import sys
from contextlib import ExitStack, closing

import numpy as np

from bench import processes, report
from bench.ops import results
from bench.ops.contestant import Contestant
from bench.ops.limits import Limits
from bench.ops.rows import HALF_MATMUL_BASE, HALF_MATMULS, ROWS, Row
from bench.settings import DOCS, BenchError, Settings

PLAIN_PEERS = (*results.PLAIN, "openblas")
PEERS = (*PLAIN_PEERS, *results.TUNED)


def choose_groups(pattern: str) -> list[list[Row]]:
    """Rows that are compared with each other form a group, and take turns within each round."""
    try:
        rows = [row for row in ROWS if re.search(pattern, row.name)]
    except re.error as error:
        raise BenchError(f"--rows: {error}") from error
    if not rows:
        raise BenchError(f"'{pattern}' matches none of: {', '.join(row.name for row in ROWS)}")
    together = [HALF_MATMUL_BASE, *HALF_MATMULS]
    return [list(g) for _, g in itertools.groupby(rows, lambda row: row in together or row.name)]


def prepare(name: str, dtype: str, row: int, contestants: list[Contestant]) -> list[Contestant]:
    """Gives those that can run the row, once their results agree with Tenon's, which is first."""
    answers = {each: each.ask("prepare", row) for each in contestants}
    able = [each for each in contestants if answers[each] is not None]
    ours = np.array(answers[able[0]])
    tolerance = (1e-4 if dtype == "f32" else 1e-2) * np.abs(ours).max()
    for peer in able[1:]:
        if not np.allclose(answers[peer], ours, rtol=0, atol=tolerance):
            raise BenchError(f"{name}: Tenon and {peer.name} give different results")
    return able


def measure(
    group: list[Row], contestants: list[Contestant], limits: Limits, quick: bool
) -> list[results.Result]:
    rounds, seconds = (3, 0.01) if quick else (9, 0.03)
    turns = [
        (row, each)
        for row in group
        for each in prepare(row.name, row.dtype, ROWS.index(row), contestants)
    ]
    samples: dict[str, dict[str, list[float]]] = {row.name: {} for row in group}
    for _ in range(rounds):
        for row, each in turns:
            sample = each.ask("sample", ROWS.index(row), seconds)
            samples[row.name].setdefault(each.name, []).append(sample)
        turns = turns[1:] + turns[:1]
    for each in contestants:
        each.ask("forget")
    return [
        results.Result(
            row,
            {name: statistics.median(times) for name, times in samples[row.name].items()},
            *limits.least_time(row),
        )
        for row in group
    ]


def run(settings: Settings) -> str:
    groups = choose_groups(settings.rows)
    found: list[results.Result] = []
    with processes.environment(settings) as variables, ExitStack() as stack:
        names = ("tenon", *settings.peers)
        contestants = [stack.enter_context(closing(Contestant(name, variables))) for name in names]
        versions = dict.fromkeys(each.ask("version") for each in contestants)
        limits = Limits(settings.threads, samples=1 if settings.quick else 7)
        for index, group in enumerate(groups):
            show_progress(f"{index + 1} of {len(groups)}: {group[0].name}")
            found += measure(group, contestants, limits, settings.quick)
        show_progress("")

    if settings.write:
        (DOCS / "performance.svg").write_text(results.draw(found), encoding="utf-8")
    targets = results.targets(found)
    parts = [report.targets(targets)] if targets else []
    return "\n\n".join([*parts, results.table(found), limits.describe(), ", ".join(versions) + "."])


def show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\033[K{text}", end="", file=sys.stderr, flush=True)

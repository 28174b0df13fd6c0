"""Choosing a suite's rows, and timing them in several libraries that take turns."""

import re
import statistics
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from typing import Protocol, TypeVar

from bench import processes
from bench.ops.contestant import Contestant
from bench.ops.suite import prepare, show_progress
from bench.settings import BenchError, Settings


class Named(Protocol):
    @property
    def name(self) -> str: ...


Row = TypeVar("Row", bound=Named)


def chosen(pattern: str, name: str) -> bool:
    try:
        return re.search(pattern, name) is not None
    except re.error as error:
        raise BenchError(f"--rows: {error}") from error


def measure(
    name: str, dtype: str, row: int, contestants: list[Contestant], pace: tuple[int, float]
) -> dict[str, float]:
    """The pace is a count of rounds, and the seconds of each."""
    rounds, seconds = pace
    turns = prepare(name, dtype, row, contestants)
    samples: dict[str, list[float]] = {each.name: [] for each in turns}
    for _ in range(rounds):
        for each in turns:
            samples[each.name].append(each.ask("sample", row, seconds))
        turns = turns[1:] + turns[:1]
    for each in contestants:
        each.ask("forget")
    return {library: statistics.median(times) for library, times in samples.items()}


def chosen_rows(settings: Settings, rows: Sequence[Row]) -> dict[int, Row]:
    """By their numbers in the suite."""
    found = {number: row for number, row in enumerate(rows) if chosen(settings.rows, row.name)}
    if not found:
        raise BenchError(f"'{settings.rows}' matches no row")
    return found


def measure_rows(
    suite: str,
    rows: Mapping[int, Row],
    libraries: Sequence[str],
    settings: Settings,
    pace: tuple[int, float],
    dtype_of: Callable[[Row], str] = lambda _: "f32",
) -> tuple[list[tuple[Row, dict[str, float]]], str]:
    """Each row with its times, and a line of versions. Results must agree as its dtype's do."""
    timed = []
    with processes.environment(settings) as variables, ExitStack() as stack:
        contestants = [
            stack.enter_context(closing(Contestant(name, variables, suite))) for name in libraries
        ]
        versions = dict.fromkeys(each.ask("version") for each in contestants)
        for number, row in rows.items():
            show_progress(row.name)
            timed.append((row, measure(row.name, dtype_of(row), number, contestants, pace)))
        show_progress("")
    return timed, ", ".join(versions) + "."

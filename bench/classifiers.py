"""Runs programs that print the lines `time: S s` and `correct: N of M`, side by side."""

import statistics
from collections.abc import Mapping
from typing import NamedTuple

from bench import processes, report
from bench.settings import BenchError


class Outcome(NamedTuple):
    seconds: float
    peak: float
    answer: str


def classify(command: processes.Command, variables: Mapping[str, str]) -> Outcome:
    finished, peak = processes.run_for_peak(command, variables)
    lines = dict(line.split(": ", 1) for line in finished.stdout.splitlines())
    return Outcome(float(lines["time"].removesuffix(" s")), peak, lines["correct"])


def typical(runs: list[Outcome]) -> Outcome:
    if len({each.answer for each in runs}) != 1:
        raise BenchError(f"expected a program to repeat its answer, got {runs}")
    seconds = statistics.median(each.seconds for each in runs)
    return Outcome(seconds, max(each.peak for each in runs), runs[0].answer)


def take_turns(
    commands: Mapping[str, processes.Command], rounds: int, variables: Mapping[str, str]
) -> dict[str, Outcome]:
    runs: dict[str, list[Outcome]] = {name: [] for name in commands}
    for name, command in rounds * list(commands.items()):
        runs[name].append(classify(command, variables))
    return {name: typical(outcomes) for name, outcomes in runs.items()}


def table(results: Mapping[str, Outcome]) -> str:
    return report.table(
        ["library", "time", "peak resident", "correct"],
        [[n, report.duration(r.seconds), f"{r.peak:.0f} MB", r.answer] for n, r in results.items()],
    )

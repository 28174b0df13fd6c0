"""One speed of an example beside llama.cpp's, measured in turns."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from bench import processes, report
from bench.language.peer import Peer
from bench.settings import BenchError

LEVELS = ("relaxed", "strict")
ATTENTIONS = {"flash": True, "plain": False}


def at_level(level: str, variables: Mapping[str, str]) -> dict[str, str]:
    return {**variables, "TENON_PRECISION": level}


@dataclass(frozen=True)
class Course:
    """The speed that is measured, "prompt" or "decoding", and over what."""

    phase: str
    text: str
    tokens: list[int]  # llama.cpp's for the text
    wanted: int

    def tenon(self, command: processes.Command, variables: Mapping[str, str]) -> float:
        flags: processes.Command = ["--prompt", self.text, "--tokens", self.wanted, "--ids"]
        finished = processes.run([*command, *flags], variables)
        given = list(map(int, finished.stdout.split()))
        count = len(self.tokens)
        if given[:count] != self.tokens or len(given) != count + self.wanted:
            raise BenchError(f"expected llama.cpp's {count} tokens and {self.wanted} more: {given}")
        return processes.figure(rf"{self.phase}: .* (\S+) tokens/s", finished.stderr)

    def llama_cpp(self, peer: Peer, flash: bool) -> float:
        more: dict[str, Any] = {"wanted": self.wanted} if self.phase == "decoding" else {}
        return float(
            peer.ask(method=f"{self.phase}_speed", tokens=self.tokens, flash=flash, **more)
        )


@dataclass(frozen=True)
class Result:
    """The speeds of each round, by Tenon's level and by llama.cpp's attention."""

    speeds: Mapping[str, list[float]]

    def median(self, name: str) -> float:
        return statistics.median(self.speeds[name])

    @property
    def best_attention(self) -> str:
        return max(ATTENTIONS, key=self.median)

    def ratio(self, level: str) -> float:
        pairs = zip(self.speeds[level], self.speeds[self.best_attention], strict=True)
        return statistics.median(ours / theirs for ours, theirs in pairs)


def run(
    course: Course,
    command: processes.Command,
    peer: Peer,
    variables: Mapping[str, str],
    rounds: int,
) -> Result:
    """The peer has the model loaded. Each round starts with another runner."""
    runners: list[tuple[str, Callable[[], float]]] = []
    for level, (attention, flash) in zip(LEVELS, ATTENTIONS.items(), strict=True):
        runners.append((level, partial(course.tenon, command, at_level(level, variables))))
        runners.append((attention, partial(course.llama_cpp, peer, flash)))
    speeds: dict[str, list[float]] = {name: [] for name, _ in runners}
    for _ in range(rounds):
        for name, runner in runners:
            speeds[name].append(runner())
        runners = runners[1:] + runners[:1]
    return Result(speeds)


def table(what: str, results: Sequence[tuple[str, Result]]) -> str:
    header = [f"{what}, tokens/s", "llama.cpp", "its attention"]
    return report.table(
        header + [word for level in LEVELS for word in (f"Tenon, {level}", f"{level} ratio")],
        [
            [name, f"{each.median(each.best_attention):.0f}", each.best_attention]
            + [
                cell
                for level in LEVELS
                for cell in (f"{each.median(level):.0f}", f"{each.ratio(level):.2f}x")
            ]
            for name, each in results
        ],
    )

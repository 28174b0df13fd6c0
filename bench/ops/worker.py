"""One library in a process of its own. It answers each line of JSON on stdin with one on stdout."""

import ctypes
import importlib
import json
import signal
import sys
import time
from collections.abc import Sequence
from types import ModuleType

import numpy as np

from bench.ops.library import Way

PR_SET_PDEATHSIG = 1
SAMPLED_ELEMENTS = 101


def seconds_per_call(way: Way, calls: int) -> float:
    began = time.perf_counter()
    way.repeat(calls)
    return (time.perf_counter() - began) / calls


def estimate(way: Way) -> float:
    first = seconds_per_call(way, 1)
    return min(first, seconds_per_call(way, 2)) if first < 0.05 else first


class Timer:
    def __init__(self, library: ModuleType, rows: Sequence[object]) -> None:
        self.rows = rows
        self.library = library
        self.prepared: dict[int, tuple[float, Way]] = {}

    def version(self) -> str:
        return str(self.library.version())

    def prepare(self, row: int) -> list[float] | None:
        """Gives elements from all over the result, or None if the library cannot run the row."""
        ways = [(estimate(way), way) for way in self.library.ways(self.rows[row])]
        if not ways:
            return None
        self.prepared[row] = min(ways, key=lambda pair: pair[0])
        result = self.prepared[row][1].result().reshape(-1)
        places = np.linspace(0, result.size - 1, SAMPLED_ELEMENTS).astype(int)
        return [float(value) for value in result[places]]

    def sample(self, row: int, seconds: float) -> float:
        """The time of one call, after a warm-up that wakes the threads and fills the caches."""
        expected, way = self.prepared[row]
        calls = max(1, round(seconds / expected))
        if expected < 2 * seconds:
            way.repeat(max(1, calls // 4))
        measured = seconds_per_call(way, calls)
        self.prepared[row] = measured, way
        return measured

    def forget(self) -> None:
        self.prepared.clear()


def main(suite: str, name: str) -> None:
    # A worker spends most of its life stopped, and would not notice that stdin has closed.
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    library = importlib.import_module(f"bench.{suite}.with_{name}")
    timer = Timer(library, importlib.import_module(f"bench.{suite}.rows").ROWS)
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        print(json.dumps(getattr(timer, method)(*arguments)), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

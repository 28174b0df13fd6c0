"""In a new process: the seconds from opening a row's file to its first result, and the MB by
which that raises the peak of the process's memory."""

import importlib
import sys
import time
from pathlib import Path

from bench.models.rows import ROWS
from bench.processes import figure


def megabytes(field: str) -> float:
    status = Path("/proc/self/status").read_text(encoding="utf-8")
    return figure(rf"{field}:\s+(\d+)", status) * 1024 / 1e6


def main(library: str, row: int) -> None:
    opened = importlib.import_module(f"bench.models.with_{library}").opened
    ROWS[row].inputs()  # loads NumPy's generator
    before, began = megabytes("VmRSS"), time.perf_counter()
    work = opened(ROWS[row])
    result = work()
    print(time.perf_counter() - began, megabytes("VmHWM") - before)
    del result


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))

"""The machine's bandwidth and FMA peak, and the least time that they allow a row."""

import ctypes
import mmap
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from bench.ops.rows import Row
from bench.settings import PROGRAMS

BYTES_PER_SAMPLE = 2**30
PAGES = 12 * mmap.PAGESIZE  # a size that every loop can cut evenly


@dataclass
class Limits:
    threads: int
    samples: int

    def __post_init__(self) -> None:
        self.library = ctypes.CDLL(str(PROGRAMS / "liblimits.so"))
        self.bandwidths: dict[int, float] = {}
        self.flops = self.best_rate(["fma"], PAGES * self.threads)

    def best_rate(self, loops: list[str], total_bytes: float) -> float:
        """The highest rate of any of these loops, with the bytes shared out among the threads."""
        size = max(1, round(total_bytes / self.threads / PAGES)) * PAGES
        passes = max(1, BYTES_PER_SAMPLE // (size * self.threads))
        buffers = [np.full(size + mmap.PAGESIZE, 0, np.uint8) for _ in range(self.threads)]
        starts = [each.ctypes.data + -each.ctypes.data % mmap.PAGESIZE for each in buffers]
        best = 0.0
        with ThreadPoolExecutor(self.threads) as pool:
            for name in loops * self.samples:
                loop = self.library[f"limit_{name}"]
                loop.restype = ctypes.c_double
                loop.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int64)
                began = time.perf_counter()
                jobs = [pool.submit(loop, start, size, passes) for start in starts]
                best = max(best, sum(job.result() for job in jobs) / (time.perf_counter() - began))
        return best

    def bandwidth(self, working_set: float) -> float:
        """Bytes a second over about this much memory, which decides the cache that serves it."""
        size = 2 ** round(np.log2(working_set))
        if size not in self.bandwidths:
            self.bandwidths[size] = self.best_rate(["read", "copy", "stream"], size)
        return self.bandwidths[size]

    def least_time(self, row: Row) -> tuple[float, str]:
        """The seconds, and which of the limits sets them."""
        moving = row.bytes_moved / self.bandwidth(row.bytes_moved) if row.bytes_moved else 0
        return max((moving, "bandwidth"), (row.flops / self.flops, "FMA"))

    def describe(self) -> str:
        sizes = sorted(self.bandwidths.items())
        rates = [f"{rate / 1e9:.0f} GB/s over {size / 2**20:g} MiB" for size, rate in sizes]
        return "Limits: " + ", ".join([f"{self.flops / 1e9:.0f} GFLOP/s in f32", *rates]) + "."

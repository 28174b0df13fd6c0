"""The networks as programs on the oneDNN backend, which is strict and may not fall back."""

import os
from functools import cache, partial

import tenon

from bench.graphs import rows as chains
from bench.graphs.with_tenon import Program, Traced
from bench.onednn.rows import Row
from bench.onednn.spellings import TenonOps
from bench.ops.library import Way
from tests.python.arrays import open_device, tensor

__all__ = ["version", "ways"]

CONFIG = f"[tenon]\nfallback = error\n[backend.onednn]\nthreads = {os.environ['OMP_NUM_THREADS']}"


@cache
def onednn() -> tenon.Device:
    """It is kept, since a device whose runtime has been released caches no memory."""
    return open_device(CONFIG, "onednn")


def version() -> str:
    """The device's model, which names oneDNN's version and instruction set."""
    return onednn().model


def ways_on(device: tenon.Device, row: Row) -> list[Way]:
    """A chain draws the same input as a network does."""
    ops = TenonOps(row.spelling, tenon.op, partial(tensor, device=device))
    chain = chains.Row(lambda x: Traced(row.record(ops, x.tensor)), (row.shape,))
    program = Program(chain, device=device)

    def repeat(calls: int) -> None:
        program.run(calls)

    return [Way(repeat, lambda: program.run(1).numpy())]


def ways(row: Row) -> list[Way]:
    return ways_on(onednn(), row)

"""The same programs on the CPU backend."""

from bench.onednn.rows import Row
from bench.onednn.with_onednn import ways_on
from bench.ops.library import Way
from bench.ops.with_tenon import DEVICE, version

__all__ = ["version", "ways"]


def ways(row: Row) -> list[Way]:
    return ways_on(DEVICE, row)

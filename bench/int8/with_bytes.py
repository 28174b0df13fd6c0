"""The rows as Tenon's integer products."""

from bench.int8.rows import Row
from bench.ops.library import Way
from bench.ops.with_tenon import DEVICE, version, way_of
from tests.python.arrays import tensor

__all__ = ["version", "ways"]


def ways(row: Row) -> list[Way]:
    x, weight, *zeros = (tensor(array, DEVICE) for array in row.arrays())
    no_bias = [None] if row.op == "conv2d" else []
    return [way_of(f"{row.op}_int8", [x, weight, *no_bias, *zeros], row.attributes)]

"""The rows as Tenon's f32 ops, on operands from which the zero points are already taken."""

import numpy as np

from bench.int8.rows import Row
from bench.ops.library import Way
from bench.ops.with_tenon import DEVICE, version, way_of
from tests.python.arrays import tensor

__all__ = ["version", "ways"]


def ways(row: Row) -> list[Way]:
    x, weight, x_zero, weight_zero = (array.astype(np.float32) for array in row.arrays())
    inputs = [tensor(array, DEVICE) for array in (x - x_zero, weight - weight_zero)]
    return [way_of(row.op, inputs, row.attributes)]

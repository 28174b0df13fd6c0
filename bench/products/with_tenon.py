"""The rows as Tenon's eager ops, each on a device of its precision level."""

import tenon

from bench.ops.library import Way
from bench.ops.with_tenon import device_at, version, way_of
from bench.products.rows import BITS, BLOCK, Row
from tests.python.arrays import tensor

__all__ = ["version", "ways"]


def ways(row: Row) -> list[Way]:
    inputs = [tensor(array, device_at(row.precision)) for array in row.arrays()]
    if row.form in BITS:
        inputs[1] = tenon.op("quantize", inputs[1], scheme=row.form, block=BLOCK)
    elif row.form == "f16 weight":
        inputs[1] = tenon.op("cast", inputs[1], dtype="f16")
    else:
        inputs = [tenon.op("cast", x, dtype=row.form) for x in inputs]
    return [way_of(row.op, inputs, {})]

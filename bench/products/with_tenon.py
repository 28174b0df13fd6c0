"""The rows as Tenon's eager ops, each on a device of its precision level."""

import os
from functools import cache
from pathlib import Path

from bench.ops.library import Way
from bench.ops.with_tenon import DEVICE, version, way_of
from bench.products.rows import BITS, BLOCK, Row
from tests.python import binding

__all__ = ["version", "ways"]


@cache
def device_at(precision: str) -> binding.Device:
    config = Path(os.environ["TENON_CONFIG"]).read_text(encoding="utf-8")
    if precision == "strict":
        return DEVICE
    return binding.Device(f"{config}[device.cpu]\nprecision = {precision}")


def ways(row: Row) -> list[Way]:
    inputs = [binding.tensor(array, device_at(row.precision)) for array in row.arrays()]
    if row.form in BITS:
        inputs[1] = binding.op("quantize", inputs[1], scheme=row.form, block=BLOCK)
    elif row.form == "f16 weight":
        inputs[1] = binding.op("cast", inputs[1], dtype="f16")
    else:
        inputs = [binding.op("cast", x, dtype=row.form) for x in inputs]
    return [way_of(row.op, inputs, {})]

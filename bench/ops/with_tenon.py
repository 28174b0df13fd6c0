"""The rows in Tenon, called by name from a loop in C."""

import ctypes
import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import tenon

from bench.ops.library import Way
from bench.ops.rows import Row
from bench.settings import PROGRAMS
from tests.python import c_abi
from tests.python.arrays import open_device, tensor

CONFIG = Path(os.environ["TENON_CONFIG"]).read_text(encoding="utf-8")
DEVICE = open_device(CONFIG)
REPEAT = ctypes.CDLL(str(PROGRAMS / "librepeat.so")).repeat


def version() -> str:
    return f"Tenon {tenon.__version__}"


@cache
def device_at(precision: str) -> tenon.Device:
    if precision == "strict":
        return DEVICE
    return open_device(f"{CONFIG}[device.cpu]\nprecision = {precision}")


def way_of(op: str, inputs: Sequence[tenon.Array | None], attributes: dict[str, Any]) -> Way:
    call = c_abi.invocation(op, *inputs, **attributes)

    def repeat(calls: int) -> None:
        c_abi.check(REPEAT(ctypes.byref(call), ctypes.c_int64(calls)))

    return Way(repeat, lambda: tenon.op(op, *inputs, **attributes).numpy())


def ways(row: Row) -> list[Way]:
    inputs = [tensor(array, DEVICE) for array in row.arrays()]
    if row.dtype != "f32":
        inputs = [tenon.op("cast", x, dtype=row.dtype) for x in inputs]
    if row.op == "contiguous":
        inputs = [tenon.op("transpose", x, axis0=0, axis1=1) for x in inputs]
    return [way_of(row.op, inputs, row.attributes)]

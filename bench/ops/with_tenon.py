"""The rows in Tenon, called by name from a loop in C."""

import ctypes
import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

from bench.ops.library import Way
from bench.ops.rows import Row
from bench.settings import PROGRAMS
from tests.python import binding

CONFIG = Path(os.environ["TENON_CONFIG"]).read_text(encoding="utf-8")
DEVICE = binding.Device(CONFIG)
REPEAT = ctypes.CDLL(str(PROGRAMS / "librepeat.so")).repeat


def version() -> str:
    return f"Tenon {binding.function('tn_version', ctypes.c_char_p)().decode()}"


@cache
def device_at(precision: str) -> binding.Device:
    if precision == "strict":
        return DEVICE
    return binding.Device(f"{CONFIG}[device.cpu]\nprecision = {precision}")


def way_of(op: str, inputs: Sequence[binding.Tensor | None], attributes: dict[str, Any]) -> Way:
    call = binding.invocation(op, *inputs, **attributes)

    def repeat(calls: int) -> None:
        binding.check(REPEAT(ctypes.byref(call), ctypes.c_int64(calls)))

    return Way(repeat, lambda: binding.op(op, *inputs, **attributes).numpy())


def ways(row: Row) -> list[Way]:
    inputs = [binding.tensor(array, DEVICE) for array in row.arrays()]
    if row.dtype != "f32":
        inputs = [binding.op("cast", x, dtype=row.dtype) for x in inputs]
    if row.op == "contiguous":
        inputs = [binding.op("transpose", x, axis0=0, axis1=1) for x in inputs]
    return [way_of(row.op, inputs, row.attributes)]

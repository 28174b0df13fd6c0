"""The networks as programs on the oneDNN backend, which is strict and may not fall back."""

import ctypes
import os
from ctypes import c_char_p, c_int32, c_uint32, c_void_p
from functools import cache, partial

from bench.graphs import rows as chains
from bench.graphs.with_tenon import Program, Traced
from bench.onednn.rows import Row
from bench.onednn.spellings import TenonOps
from bench.ops.library import Way
from tests.python import binding
from tests.python.binding import Device

__all__ = ["version", "ways"]

CONFIG = f"[tenon]\nfallback = error\n[backend.onednn]\nthreads = {os.environ['OMP_NUM_THREADS']}"


class DeviceInfo(ctypes.Structure):
    """The start of tn_device_info."""

    _fields_ = (("size", c_uint32), ("index", c_int32), ("model", c_char_p))


@cache
def onednn() -> Device:
    """It is kept, since a device whose runtime has been released caches no memory."""
    return Device(CONFIG, "onednn")


def version() -> str:
    """The device's model, which names oneDNN's version and instruction set."""
    info = DeviceInfo(ctypes.sizeof(DeviceInfo))
    describe = binding.function("tn_device_describe", c_int32, c_void_p, c_void_p)
    binding.check(describe(onednn(), ctypes.byref(info)))
    return str(info.model.decode())


def ways_on(device: Device, row: Row) -> list[Way]:
    """A chain draws the same input as a network does."""
    ops = TenonOps(row.spelling, binding.op, partial(binding.tensor, device=device))
    chain = chains.Row(lambda x: Traced(row.record(ops, x.tensor)), (row.shape,))
    program = Program(chain, 0, device)

    def repeat(calls: int) -> None:
        program.run(calls)

    return [Way(repeat, lambda: program.run(1).numpy())]


def ways(row: Row) -> list[Way]:
    return ways_on(onednn(), row)

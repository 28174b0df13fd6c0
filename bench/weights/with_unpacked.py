"""The same eager ops, on a device that keeps no packed weights."""

from ctypes import c_int32, c_uint64

from bench.ops.with_tenon import DEVICE
from bench.weights.with_eager import version, ways
from tests.python.c_abi import Handle, check, function

__all__ = ["version", "ways"]

check(function("tn_device_set_attachment_budget", c_int32, Handle, c_uint64)(DEVICE, 0))

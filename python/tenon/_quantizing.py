"""Quantized arrays, and arrays that never change."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from tenon import _core
from tenon._core import Array, DType

__all__ = [
    "Quantization",
    "dequantize",
    "freeze",
    "from_quantized",
    "quantization",
    "quantize",
    "quantized_parts",
]

_op: Callable[..., Array] = _core.op


class Quantization(NamedTuple):
    """How an array is quantized. A block of 0 means one scale for all of it."""

    scheme: str
    axis: int = -1
    block: int = 32
    bits: int | None = None
    scale_dtype: DType | None = None


def quantize(
    x: Array,
    scheme: str,
    *,
    block: int = 32,
    bits: int | None = None,
    scale_dtype: DType | None = None,
) -> Array:
    """Quantizes along the last axis, by a scheme such as "q8", "q4", "mxfp4" or "affine"."""
    return _op("quantize", x, scheme=scheme, block=block, bits=bits, scale_dtype=scale_dtype)


def dequantize(x: Array, dtype: DType = _core.float32) -> Array:
    """The elements of a quantized array, as plain floats."""
    return _op("dequantize", x, dtype=dtype)


def quantization(x: Array) -> Quantization | None:
    """How `x` is quantized, or None if it is not."""
    found = _core.quantization(x)
    return None if found is None else Quantization(*found)


def quantized_parts(x: Array) -> tuple[Array, Array]:
    """The values and the scales of a quantized array, with the quantized axis last."""
    return _core.quantized_parts(x)


def from_quantized(
    values: Array, scales: Array, shape: Sequence[int], quantization: Quantization
) -> Array:
    """The reverse of quantized_parts: a quantized array on the memory of both."""
    scheme, axis, block, bits, _ = quantization
    return _core.from_quantized(values, scales, shape, scheme, axis, block, bits or 0)


def freeze(x: Array) -> Array:
    """Makes the memory of `x` read-only for good, so that it can be packed or folded. Gives `x`."""
    _core.freeze(x)
    return x

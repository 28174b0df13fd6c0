"""Random arrays. Each element depends only on the seed and its index, on every device.

There is no hidden generator. A seed is an int, or an int array of one element, which can change
between the calls of a compiled function.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence

from tenon._core import Array, Device, DeviceMismatchError, DType, get_device, op

__all__ = ["normal", "permutation", "uniform"]

_op: Callable[..., Array] = op


def __dir__() -> list[str]:
    return __all__


def _draw(
    name: str,
    shape: int | Sequence[int],
    seed: int | Array,
    dtype: DType | None,
    device: Device | str | None,
) -> Array:
    dims = tuple(shape) if isinstance(shape, Sequence) else (shape,)
    if isinstance(seed, Array):
        if device is not None and get_device(device) is not seed.device:
            raise DeviceMismatchError(f"expected a seed on {device}, got one on {seed.device}")
        return _op(f"{name}_from", seed, shape=dims, dtype=dtype or seed.device.default_float)
    place = get_device(device)
    number = operator.index(seed)
    if not -(2**63) <= number < 2**64:
        raise ValueError(f"expected a seed that fits 64 bits, got {number}")
    return _op(
        name, shape=dims, seed=number % 2**64, dtype=dtype or place.default_float, device=place
    )


def uniform(
    shape: int | Sequence[int] = (),
    *,
    seed: int | Array,
    low: float = 0.0,
    high: float = 1.0,
    dtype: DType | None = None,
    device: Device | str | None = None,
) -> Array:
    """low + (high - low) * u, where u is uniform in [0, 1)."""
    x = _draw("uniform", shape, seed, dtype, device)
    return x if (low, high) == (0, 1) else x * (high - low) + low


def normal(
    shape: int | Sequence[int] = (),
    *,
    seed: int | Array,
    mean: float = 0.0,
    std: float = 1.0,
    dtype: DType | None = None,
    device: Device | str | None = None,
) -> Array:
    """Normal values with this mean and standard deviation."""
    x = _draw("normal", shape, seed, dtype, device)
    return x if (mean, std) == (0, 1) else x * std + mean


def permutation(count: int, *, seed: int | Array, device: Device | str | None = None) -> Array:
    """The numbers below `count`, shuffled."""
    return _op("argsort", _draw("uniform", (count,), seed, DType("f32"), device))

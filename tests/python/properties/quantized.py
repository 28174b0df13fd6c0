"""The five quantization schemes, calculated from their definitions, and the ops on them."""

from dataclasses import dataclass

import numpy as np
import tenon

import casts
from arrays import DTYPES, tensor
from comparing import assert_rounded_once, assert_same
from properties.trial import rule, wide

LIMITS = {"q8": 127, "q4": 7}
# The values' dtype, and the exponent of its largest power of two.
MICROSCALING = {"mxfp8": ("f8e4m3", 8), "mxfp6": ("f6e2m3", 2), "mxfp4": ("f4e2m1", 2)}
SCHEMES = [*LIMITS, *MICROSCALING]


@dataclass
class Quantized:
    values: np.ndarray
    scales: np.ndarray
    elements: np.ndarray


def block_maxima(x, block):
    if block == 0:
        return np.abs(x).max(initial=0)
    starts = np.arange(0, x.shape[-1], block)
    if x.size == 0:
        return np.zeros((*x.shape[:-1], starts.size), x.dtype)
    return np.maximum.reduceat(np.abs(x), starts, axis=-1)


def quantize(x, scheme, block):
    """Values and scales are given as f32."""
    x = x.astype(np.float32)
    largest = block_maxima(x, block)
    if scheme in LIMITS:
        scales = largest / np.float32(LIMITS[scheme])
    else:
        exponents = np.floor(np.log2(largest.astype(np.float64))) - MICROSCALING[scheme][1]
        scales = np.exp2(np.maximum(exponents, -127))
    scales = np.where(np.isfinite(largest), scales, np.nan).astype(np.float32)
    each = scales[..., np.arange(x.shape[-1]) // block] if block else scales
    ratios = np.where(each > 0, x / each, np.float32(0))
    if scheme in LIMITS:
        values = np.clip(np.rint(ratios), -LIMITS[scheme], LIMITS[scheme]).astype(np.int8)
    else:
        values = casts.cast(ratios, MICROSCALING[scheme][0])
    values = values.astype(np.float32)
    return Quantized(values, scales, values * each)


def stored_values(weight, scheme):
    """With the padding at the end of each row."""
    values = tenon.quantized_parts(weight)[0].numpy()
    if scheme == "q4":
        nibbles = np.stack([values << 4, values], -1).view(np.int8) >> 4
        values = nibbles.reshape(*values.shape[:-1], 2 * values.shape[-1])
    return values.astype(np.float32)


def draw(t, shape, values, blocks=(0, 1, 2, 3, 7, 32, 32, 64, 1000, 5000)):
    """A quantized tensor, its scheme, and what it should hold."""
    x = np.array(t.array(shape, values=values))
    if t.chance(0.2):
        x[..., : t.pick(32, 70)] = 0
    scheme, block = t.pick(*SCHEMES), t.pick(*blocks)
    hidden = t.hide(x)
    t.call = f"{t.op} on {hidden} as {scheme} in blocks of {block}"
    weight = tenon.op("quantize", hidden.tensor, scheme=scheme, block=block)
    return weight, scheme, quantize(x, scheme, block)


@rule("quantize")
def values_and_scales(t):
    shape = t.shape(min_rank=1)
    weight, scheme, expected = draw(t, shape, t.pick("any", "special", "ties"))
    assert (weight.dtype, weight.shape) == (tenon.qfloat, shape)
    stored = stored_values(weight, scheme)
    assert_same(stored[..., : shape[-1]], expected.values)
    assert not stored[..., shape[-1] :].any()
    if expected.values.size:
        assert_same(tenon.quantized_parts(weight)[1].numpy().astype(np.float32), expected.scales)


@rule("dequantize")
def elements_through_views(t):
    shape = t.shape(min_rank=1)
    weight, _, expected = draw(t, shape, t.pick("any", "special", "tame"))
    elements = expected.elements
    if t.chance(0.4):
        axes = tuple(t.rng.permutation(len(shape)).tolist())
        weight, elements = tenon.op("permute", weight, axes=axes), elements.transpose(axes)
    axis = t.axis(len(shape))
    size = elements.shape[axis]
    if size and t.chance(0.4):
        indices = t.indices((t.between(1, 5),), size)
        taken = tenon.op("take", weight, tensor(indices, t.device), axis=axis)
        assert_same(taken.numpy(), elements.take(indices.astype(np.int64), axis))
    if t.chance(0.4):
        start, step = t.between(0, size), t.pick(1, 2, -1)
        weight = tenon.op("slice", weight, axis=axis, start=start, step=step)
        elements = elements.take(np.arange(size)[start::step], axis)
    if weight.dtype is tenon.qfloat:
        got = tenon.op("dequantize", weight, dtype=t.dtype).numpy()
        assert_same(got, elements.astype(DTYPES[t.dtype]))
    else:
        assert_same(weight.numpy(), elements)


def product(t, m, k, n, blocks):
    """linear or matmul, as t.op says, with a weight of [n, k] or [k, n]."""
    is_linear = t.op == "linear"
    stored, _, expected = draw(t, (n, k) if is_linear else (k, n), "special", blocks)
    weight = wide(expected.elements.T if is_linear else expected.elements)
    x = t.array((m, k), values="tame")
    bias = t.array((n,), values="tame") if is_linear and t.chance(0.6) else None
    exact, magnitudes = wide(x) @ weight, np.abs(wide(x)) @ np.abs(weight)
    inputs = [t.hide(x).tensor, stored]
    if bias is not None:
        exact, magnitudes = exact + wide(bias), magnitudes + np.abs(wide(bias))
        inputs.append(t.hide(bias).tensor)
    got = tenon.op(t.op, *inputs).numpy()
    assert got.dtype == x.dtype
    assert_rounded_once(got, exact, t.sum_error(magnitudes, k))

"""The functions of neural networks. Each is one op of Tenon, and has a gradient.

They do not promote dtypes. Images are [batch, channels, ...] with one to three more axes, and an
int stands for the same value on each of those.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal, TypeAlias

from tenon._asarray import asarray
from tenon._core import Array, int64, op

__all__ = [
    "attention", "avg_pool", "batch_norm", "conv", "conv_transpose", "cross_entropy", "dropout",
    "embedding", "erf", "gelu", "grid_sample", "group_norm", "layer_norm", "leaky_relu", "linear",
    "log_softmax", "max_pool", "mish", "pad", "relu", "resize", "rms_norm", "rope", "sigmoid",
    "silu", "softmax", "softplus", "topk",
]  # fmt: skip

_Ints: TypeAlias = int | Sequence[int]
_Interpolation: TypeAlias = Literal["nearest", "linear", "cubic"]
_Coordinates: TypeAlias = Literal["half_pixel", "corners", "asymmetric"]
_Border: TypeAlias = Literal["constant", "edge", "reflect", "wrap"]

_op: Callable[..., Array] = op


def __dir__() -> list[str]:
    return __all__


def _ints_beside(value: int | Array, x: Array) -> Array:
    if isinstance(value, Array):
        return value
    return asarray(value, dtype=int64, device=x.device if isinstance(x, Array) else None)


def relu(x: Array) -> Array:
    """max(x, 0)."""
    return _op("relu", x)


def leaky_relu(x: Array, alpha: float = 0.01) -> Array:
    """x where it is positive, and elsewhere alpha * x."""
    return _op("leaky_relu", x, alpha=alpha)


def gelu(x: Array, *, approximate: bool = False) -> Array:
    """x times the normal distribution function of x; `approximate` takes the form with tanh."""
    return _op("gelu", x, approximate=approximate)


def sigmoid(x: Array) -> Array:
    """1 / (1 + exp(-x))."""
    return _op("sigmoid", x)


def silu(x: Array) -> Array:
    """x * sigmoid(x)."""
    return _op("silu", x)


def softplus(x: Array) -> Array:
    """log(1 + exp(x))."""
    return _op("softplus", x)


def mish(x: Array) -> Array:
    """x * tanh(softplus(x))."""
    return _op("mish", x)


def erf(x: Array) -> Array:
    """The error function."""
    return _op("erf", x)


def softmax(x: Array, axis: int = -1) -> Array:
    """exp(x), divided by its sum along an axis."""
    return _op("softmax", x, axis=axis)


def log_softmax(x: Array, axis: int = -1) -> Array:
    """The logarithm of softmax, without its underflow."""
    return _op("log_softmax", x, axis=axis)


def topk(x: Array, k: int, *, axis: int = -1, largest: bool = True) -> tuple[Array, Array]:
    """The k largest or smallest elements along an axis, in order, and their indices."""
    values, indices = op("topk", x, k=k, axis=axis, largest=largest)
    return values, indices


def linear(x: Array, weight: Array, bias: Array | None = None) -> Array:
    """x @ weight.T + bias. The weight is [outputs, inputs], and may be quantized."""
    return _op("linear", x, weight, bias)


def embedding(indices: Array, table: Array) -> Array:
    """The rows of a table, which may be quantized. The indices may have any shape."""
    return _op("take", table, indices, axis=0)


def layer_norm(
    x: Array, weight: Array | None = None, bias: Array | None = None, *, eps: float = 1e-5
) -> Array:
    """Gives the last axis a mean of 0 and a variance of 1, and then scales and shifts it."""
    return _op("layer_norm", x, weight, bias, eps=eps)


def rms_norm(x: Array, weight: Array | None = None, *, eps: float = 1e-5) -> Array:
    """Divides the last axis by its root mean square, and then scales it."""
    return _op("rms_norm", x, weight, eps=eps)


def batch_norm(
    x: Array,
    mean: Array,
    variance: Array,
    weight: Array | None = None,
    bias: Array | None = None,
    *,
    eps: float = 1e-5,
) -> Array:
    """Normalises each channel by the given statistics, and then scales and shifts it."""
    return _op("batch_norm", x, mean, variance, weight, bias, eps=eps)


def group_norm(
    x: Array,
    weight: Array | None = None,
    bias: Array | None = None,
    *,
    groups: int = 1,
    eps: float = 1e-5,
) -> Array:
    """Normalises each group of channels of each image, and then scales and shifts each channel."""
    return _op("group_norm", x, weight, bias, groups=groups, eps=eps)


def attention(
    q: Array,
    k: Array,
    v: Array,
    mask: Array | None = None,
    *,
    scale: float | None = None,
    causal: bool = False,
    length: int | Array | None = None,
) -> Array:
    """Scaled dot-product attention on [batch, heads, length, size]; k and v may have fewer heads.

    A bool mask keeps where it is true, and a float mask is added to the scores. With `length`, only
    that many keys count. `causal` is aligned to the last key that counts.
    """
    if length is None:
        return _op("attention", q, k, v, mask, scale=scale, causal=causal)
    return _op(
        "attention_up_to", q, k, v, _ints_beside(length, q), mask, scale=scale, causal=causal
    )


def rope(
    x: Array,
    positions: Array,
    *,
    base: float = 10000.0,
    rotary_size: int = 0,
    interleaved: bool = False,
) -> Array:
    """Rotary position embedding of the last axis, or of its first `rotary_size` elements."""
    return _op("rope", x, positions, base=base, rotary_size=rotary_size, interleaved=interleaved)


def dropout(x: Array, probability: float = 0.5, *, seed: int | Array) -> Array:
    """Zeroes each element with this probability, and scales the others up to keep the mean."""
    return _op("dropout", x, _ints_beside(seed, x), probability=probability)


def conv(
    x: Array,
    weight: Array,
    bias: Array | None = None,
    *,
    stride: _Ints = 1,
    padding: _Ints = 0,
    dilation: _Ints = 1,
    groups: int = 1,
) -> Array:
    """A convolution with a weight of [filters, channels / groups, ...].

    `padding` may have two ints for each axis: all those before the image, then all those after it.
    """
    return _op(
        "conv", x, weight, bias, stride=stride, padding=padding, dilation=dilation, groups=groups
    )


def conv_transpose(
    x: Array,
    weight: Array,
    bias: Array | None = None,
    *,
    stride: _Ints = 1,
    padding: _Ints = 0,
    output_padding: _Ints = 0,
    dilation: _Ints = 1,
    groups: int = 1,
) -> Array:
    """A transposed convolution with a weight of [channels, filters / groups, ...]."""
    return _op(
        "conv_transpose", x, weight, bias, stride=stride, padding=padding,
        output_padding=output_padding, dilation=dilation, groups=groups,
    )  # fmt: skip


def max_pool(
    x: Array,
    kernel: _Ints,
    *,
    stride: _Ints | None = None,
    padding: _Ints = 0,
    dilation: _Ints = 1,
    ceil_mode: bool = False,
) -> Array:
    """The maximum of each window. The stride is by default the kernel."""
    return _op(
        "max_pool", x, kernel=kernel, stride=stride, padding=padding, dilation=dilation,
        ceil_mode=ceil_mode,
    )  # fmt: skip


def avg_pool(
    x: Array,
    kernel: _Ints,
    *,
    stride: _Ints | None = None,
    padding: _Ints = 0,
    dilation: _Ints = 1,
    ceil_mode: bool = False,
    count_padding: bool = True,
) -> Array:
    """The mean of each window. The stride is by default the kernel."""
    return _op(
        "avg_pool", x, kernel=kernel, stride=stride, padding=padding, dilation=dilation,
        ceil_mode=ceil_mode, count_padding=count_padding,
    )  # fmt: skip


def pad(
    x: Array,
    before: Sequence[int],
    after: Sequence[int],
    *,
    value: float = 0,
    border: _Border = "constant",
) -> Array:
    """Adds elements before and after each axis."""
    return _op("pad", x, before=before, after=after, value=value, border=border)


def resize(
    x: Array,
    size: Sequence[int],
    *,
    interpolation: _Interpolation = "linear",
    coordinates: _Coordinates = "half_pixel",
    antialias: bool = False,
) -> Array:
    """Resamples the last two axes to (height, width), or the last one to (width,)."""
    return _op(
        "resize", x, size=size, interpolation=interpolation, coordinates=coordinates,
        antialias=antialias,
    )  # fmt: skip


def grid_sample(
    x: Array,
    grid: Array,
    *,
    interpolation: _Interpolation = "linear",
    coordinates: _Coordinates = "half_pixel",
    border: _Border = "constant",
) -> Array:
    """Samples x at the points of `grid`, whose coordinates run from -1 to 1, last axis first."""
    return _op(
        "grid_sample", x, grid, interpolation=interpolation, coordinates=coordinates, border=border
    )


def cross_entropy(logits: Array, classes: Array, *, ignore_index: int = -100) -> Array:
    """The mean loss of logits [rows, classes], without the rows whose class is `ignore_index`."""
    return _op("cross_entropy", logits, classes, ignore_index=ignore_index)

"""Matrix products and the neural-network ops, by their definitions in plain NumPy."""

from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from properties.indexing import maybe_refuse
from properties.reductions import along
from properties.trial import rule, wide


def optional(t, shape):
    return t.array(shape, values="tame") if t.chance(0.6) else None


def product_sizes(t):
    if t.large:
        return t.pick((131, 270, 259), (1, 700, 523), (523, 700, 1), (3, 600, 301), (300, 3, 400))
    return t.size(65), t.size(130), t.size(65)


def expect_bilinear(t, inputs, attributes, function, terms):
    """For a function that adds up `terms` products of its inputs."""
    arrays = [wide(each) for each in inputs]
    if t.is_float:
        magnitudes = function(*(each if each is None else np.abs(each) for each in arrays))
        t.expect_near(inputs, attributes, function(*arrays), t.sum_error(magnitudes, terms))
    else:
        t.expect(inputs, attributes, function(*arrays))


@rule("matmul")
def matmul(t):
    m, k, n = product_sizes(t)
    batch = () if t.large else tuple(t.size(3) for _ in range(t.pick(0, 0, 1, 2)))
    left = (k,) if t.chance(0.12) else (*t.narrowed(batch), m, k)
    right = (k,) if t.chance(0.12) else (*t.narrowed(batch), k, n)
    inputs = [t.array(left, values="special"), t.array(right, values="tame")]
    expect_bilinear(t, inputs, {}, np.matmul, k)


@rule("linear")
def linear(t):
    m, k, n = product_sizes(t)
    rows = (m,) if t.large else t.pick((), (m,), (m,), (2, m))
    inputs = [t.array((*rows, k), values="tame"), t.array((n, k), values="tame"), optional(t, (n,))]
    expect_bilinear(t, inputs, {}, lambda x, w, b: x @ w.T if b is None else x @ w.T + b, k)


def log_softmax(x, axis):
    shifted = x - x.max(axis, keepdims=True, initial=-np.inf)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))


@rule("softmax", "log_softmax")
def softmax(t):
    x, attributes, axis = along(t, "special")
    x = (wide(x) * t.pick(1, 1, 10, 1e3, 1e30 if t.dtype != "f16" else 1)).astype(x.dtype)
    logs = log_softmax(wide(x), axis)
    error = t.tolerance * (1 + np.abs(logs) / 10)
    if t.op == "softmax":
        smallest = 4 * float(np.finfo(t.compute).tiny)
        t.expect_near([x], attributes, np.exp(logs), np.exp(logs) * error + smallest)
    else:
        t.expect_near([x], attributes, logs, error)


@rule("layer_norm", "rms_norm")
def norm(t):
    x = t.array(t.shape(min_rank=1), values="special")
    x = (wide(x) * t.pick(1, 1e-3, 300) + t.pick(0, 0, 50)).astype(x.dtype)
    size, eps = x.shape[-1], t.pick(None, 1e-3, 1e-12)
    inputs = [x, *(optional(t, (size,)) for _ in range(2 if t.op == "layer_norm" else 1))]
    weight, bias = (wide(each) for each in [*inputs, None][1:3])

    mean = wide(x).sum(-1, keepdims=True) / size if t.op == "layer_norm" else 0
    spread = np.sqrt(np.square(wide(x) - mean).sum(-1, keepdims=True) / size + (eps or 1e-5))
    exact = (wide(x) - mean) / spread
    error = (t.tolerance + 8 * t.eps * np.abs(mean) / spread) * (1 + np.abs(exact))
    if weight is not None:
        exact, error = exact * weight, error * np.abs(weight)
    if bias is not None:
        exact, error = exact + bias, error + t.eps * np.abs(bias)
    t.expect_near(inputs, {"eps": eps}, exact, error)


@rule("cross_entropy")
def cross_entropy(t):
    rows, classes = (301, 457) if t.large else (t.size(33), t.size(empty=0))
    logits = wide(t.array((rows, classes), values="special")) * t.pick(1, 30)
    inputs = [logits.astype(t.array(()).dtype), t.indices((rows,), classes)]
    losses = -log_softmax(wide(inputs[0]), 1)[np.arange(rows), inputs[1].astype(np.int64)]
    ignored = t.pick(None, None, 0, -1)
    counted = inputs[1].astype(np.int64) != (-100 if ignored is None else ignored)
    exact = losses[counted].sum() / np.float64(counted.sum())
    t.expect_near(inputs, {"ignore_index": ignored}, exact, t.tolerance * (1 + exact))
    maybe_refuse(t, inputs, {"ignore_index": "none"}, 1, classes)


def attention_mask(t, shape):
    shape, kind = t.narrowed(shape), t.pick("none", "none", "bool", "added")
    if kind != "added":
        return t.array(shape, "bool") if kind == "bool" else None
    mask = t.array(shape, values="tame")
    return np.where(t.rng.random(shape) < t.pick(0, 0.3, 0.9), mask.dtype.type(-np.inf), mask)


def draw_lengths(t, batch, keys):
    """One for all or one for each, and now and then out of range."""
    dtype = np.dtype(t.pick(np.int64, np.int64, np.int32, np.int16, np.uint64))
    lengths = t.rng.integers(0, keys, t.pick((), (1,), (batch,), (batch,)), dtype, endpoint=True)
    outside = t.pick(np.iinfo(np.int16).max, np.iinfo(dtype).min, keys + 1)
    return np.where(t.rng.random(np.shape(lengths)) < 0.1, dtype.type(outside), lengths)


@rule("attention", "attention_up_to")
def attention(t):
    batch, groups, shared = t.size(2), t.size(3, empty=0), t.pick(1, 1, 2)
    length, keys = t.pick((150, 600), (1, 900), (300, 290)) if t.large else (t.size(33), t.size(65))
    size, heads = t.size(33, empty=0), groups * shared
    shapes = [(heads, length, size), (groups, keys, size), (groups, keys, t.pick(size, t.size(17)))]
    inputs = [t.array((batch, *shape), values="tame") for shape in shapes]
    mask = attention_mask(t, (batch, heads, length, keys))
    scale, causal = t.pick(None, None, 0.05, 1.0, -0.5), t.pick(None, True)

    q, k, v = wide(inputs[0]), *(wide(each).repeat(shared, axis=1) for each in inputs[1:])
    scores = q @ k.mT * (scale or size**-0.5)
    reach = 1 + np.abs(scores).max(-1, keepdims=True, initial=0)
    if mask is not None:
        scores = np.where(mask, scores, -np.inf) if mask.dtype == bool else scores + wide(mask)
    used = np.full((1, 1, 1, 1), keys)
    if t.op == "attention_up_to":
        lengths = draw_lengths(t, batch, keys)
        used = lengths.astype(np.int64).clip(0, keys).reshape(lengths.size, 1, 1, 1)
        unused = np.arange(keys)[:, None] >= used
        junk = inputs[0].dtype.type(t.pick(np.nan, np.inf, 6e4))
        inputs[1:] = [*(np.where(unused, junk, each) for each in inputs[1:]), lengths]
    later = np.arange(length)[::-1, None] if causal else 0
    scores = np.where(np.arange(keys) < used - later, scores, -np.inf)
    weights = np.nan_to_num(np.exp(log_softmax(scores, -1)))  # a row without keys gives zeros
    error = t.tolerance * reach * (weights @ np.abs(v))
    t.expect_near([*inputs, mask], {"scale": scale, "causal": causal}, weights @ v, error)


@rule("rope")
def rope(t):
    x = t.array(t.shape(min_rank=1), values="tame")
    size, base, interleaved = x.shape[-1], t.pick(None, 1, 77.5, 5e5), t.pick(None, True)
    pairs = size // 2 if t.chance(0.6) else t.between(min(size // 2, 1), size // 2)
    positions = t.indices(t.narrowed(x.shape[:-1]), t.pick(5, 4096, 2**24))
    attributes = {"base": base, "interleaved": interleaved}
    attributes["rotary_size"] = None if 2 * pairs == size and t.chance(0.7) else 2 * pairs
    if size == 1:
        t.expect_error([x, positions], attributes, "TN_ERR_SHAPE")
        return

    angles = positions[..., None] * float(base or 10000) ** (-np.arange(pairs) / pairs)
    first = slice(0, 2 * pairs, 2) if interleaved else slice(pairs)
    second = slice(1, 2 * pairs, 2) if interleaved else slice(pairs, 2 * pairs)
    exact, error = wide(x).copy(), np.zeros(x.shape)
    turned = (exact[..., first] + 1j * exact[..., second]) * np.exp(1j * angles)
    exact[..., first], exact[..., second] = turned.real, turned.imag
    angle_error = 8 * t.eps + 4 * np.finfo(float).eps * np.abs(wide(positions)[..., None] * 1.0)
    error[..., first] = error[..., second] = np.abs(turned) * angle_error
    t.expect_near([x, positions], attributes, exact, error)


def pair(t, *choices):
    """The value of an attribute for both image axes, and the height and width that it means."""
    height, width = t.pick(*choices), t.pick(*choices)
    return ((height, width),) * 2 if t.chance(0.5) else (height, (height, height))


def image_shape(t, channels, kernel, padding, dilation):
    least = np.maximum(
        1, np.multiply(np.subtract(kernel, 1), dilation) + 1 - np.multiply(padding, 2)
    )
    extra = (40, 53) if t.large else (t.pick(0, 1, 4, 9), t.pick(0, 1, 7, 20))
    return (t.size(3), channels, *(least + extra).tolist())


def windows(x, fill, kernel, stride, padding, dilation):
    """[batch, channels, out height, out width, kernel height, kernel width]"""
    padded = np.pad(x, [(0, 0), (0, 0), *((each, each) for each in padding)], constant_values=fill)
    span = [(size - 1) * gap + 1 for size, gap in zip(kernel, dilation, strict=True)]
    steps = (slice(None, None, step) for step in (*stride, *dilation))
    return sliding_window_view(padded, span, axis=(2, 3))[(..., *steps)]


def draw_convolution(t, depthwise=False):
    """The shapes of x and of the weight, the op's attributes, and those of `convolve`."""
    drawn = {
        "stride": pair(t, 1, 1, 2, 3),
        "padding": pair(t, 0, 1, 1, 3),
        "dilation": pair(t, 1, 1, 2),
    }
    geometry = {name: both for name, (_, both) in drawn.items()}
    kernel, groups = pair(t, 1, 2, 3, 3, 3, 5)[1], t.pick(1, 1, 2, 3)
    channels, filters = (17, 19) if t.large else (t.size(9, empty=0), t.size(17, empty=0))
    if depthwise:
        groups, channels, filters = channels, 1, t.pick(1, 1, 2)
    x = image_shape(t, groups * channels, kernel, geometry["padding"], geometry["dilation"])
    attributes = {name: given for name, (given, _) in drawn.items()} | {"groups": groups}
    return x, (groups * filters, channels, *kernel), attributes, geometry | {"groups": groups}


def convolve(x, weight, bias, groups, **geometry):
    parts = zip(
        np.split(windows(x, 0, weight.shape[2:], **geometry), groups, 1),
        np.split(weight, groups),
        strict=True,
    )
    y = np.concat([np.tensordot(a, w, [(1, 4, 5), (1, 2, 3)]) for a, w in parts], axis=-1)
    return np.moveaxis(y if bias is None else y + bias, -1, 1)


@rule("conv2d")
def conv2d(t):
    x_shape, weight_shape, attributes, geometry = draw_convolution(t)
    x, weight = t.array(x_shape, values="tame"), t.array(weight_shape, values="tame")
    inputs = [x, weight, optional(t, weight_shape[:1])]
    expect_bilinear(t, inputs, attributes, partial(convolve, **geometry), weight[0].size)


def draw_pool(t, is_max):
    """The shape of x, the op's attributes, and those of `windows`."""
    given, kernel = pair(t, 1, 2, 2, 3, 4)
    padding = tuple(t.between(0, size // 2) for size in kernel)
    given_stride, stride = pair(t, 1, 2, 3) if t.chance(0.6) else (None, kernel)
    given_dilation, dilation = pair(t, 1, 1, 2) if is_max else (None, (1, 1))
    attributes = {
        "kernel": given,
        "stride": given_stride,
        "padding": padding,
        "dilation": given_dilation,
    }
    shape = image_shape(t, 31 if t.large else t.size(5, empty=0), kernel, padding, dilation)
    geometry = {"kernel": kernel, "stride": stride, "padding": padding, "dilation": dilation}
    return shape, attributes, geometry


@rule("max_pool2d", "avg_pool2d")
def pool(t):
    is_max = t.op == "max_pool2d"
    shape, attributes, geometry = draw_pool(t, is_max)
    x = t.array(shape, values="special")
    seen = windows(wide(x), -np.inf if is_max else 0, **geometry)
    if is_max:
        t.expect([x], attributes, seen.max((4, 5)).astype(x.dtype), signed_zeros=False)
    else:
        t.expect_near(
            [x], attributes, seen.mean((4, 5)), t.sum_error(np.abs(seen).mean((4, 5)), 16)
        )

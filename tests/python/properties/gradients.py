"""The gradient ops, by their definitions in plain NumPy."""

from functools import partial

import numpy as np

from comparing import assert_rounded_once
from properties.networks import (
    attention_mask,
    draw_convolution,
    draw_pool,
    expect_bilinear,
    log_softmax,
    windows,
)
from properties.trial import rule, wide


def add_to_pixels(shape, shares, kernel, stride, padding, dilation):
    """The reverse of `windows`: each share is added to the pixel that its tap meets."""
    places = np.arange(np.prod(shape)).reshape(shape)
    places = windows(places, -1, kernel, stride, padding, dilation)
    total = np.zeros(np.prod(shape) + 1)
    np.add.at(total, places, np.broadcast_to(shares, places.shape))
    return total[:-1].reshape(shape)


def input_gradient(gradient, weight, shape, groups, **geometry):
    parts = zip(np.split(gradient, groups, 1), np.split(weight, groups), strict=True)
    shares = np.concat([np.tensordot(g, w, (1, 0)) for g, w in parts], axis=3)
    return add_to_pixels(shape, np.moveaxis(shares, 3, 1), weight.shape[2:], **geometry)


def weight_gradient(gradient, x, kernel, groups, **geometry):
    seen = windows(x, 0, kernel, **geometry)
    parts = zip(np.split(gradient, groups, 1), np.split(seen, groups, 1), strict=True)
    return np.concat([np.tensordot(g, a, [(0, 2, 3)] * 2) for g, a in parts])


@rule("conv2d_input_gradient", "conv2d_weight_gradient")
def conv2d_gradient(t):
    x_shape, weight_shape, attributes, geometry = draw_convolution(t, depthwise=t.chance(0.2))
    window = {name: geometry[name] for name in ("stride", "padding", "dilation")}
    size = windows(np.zeros((1, 1, *x_shape[2:])), 0, weight_shape[2:], **window).shape[2:4]
    gradient = t.array((x_shape[0], weight_shape[0], *size), values="tame")
    if t.op == "conv2d_input_gradient":
        inputs, given = [gradient, t.array(weight_shape, values="tame")], {"size": x_shape[2:]}
        function, terms = partial(input_gradient, shape=x_shape, **geometry), inputs[1][:, 0].size
    else:
        inputs, given = [gradient, t.array(x_shape, values="tame")], {"kernel": weight_shape[2:]}
        function, terms = partial(weight_gradient, **given, **geometry), gradient[:, 0].size
    expect_bilinear(t, inputs, attributes | given, function, terms)


def winning_taps(x, geometry):
    """True at each window's last NaN, or else at its first maximum that is no padding."""
    seen = windows(wide(x), -np.inf, **geometry)
    inside = windows(np.ones(x.shape, bool), False, **geometry)
    flat = seen.reshape(*seen.shape[:4], seen.shape[4] * seen.shape[5])
    taps, inside = np.arange(flat.shape[4]), inside.reshape(flat.shape)
    first = np.where(inside & (flat == flat.max(4, keepdims=True)), taps, taps.size).min(4)
    last_nan = np.where(np.isnan(flat), taps, -1).max(4)
    return (taps == np.where(last_nan < 0, first, last_nan)[..., None]).reshape(seen.shape)


@rule("max_pool2d_gradient", "avg_pool2d_gradient")
def pool_gradient(t):
    is_max = t.op == "max_pool2d_gradient"
    shape, attributes, geometry = draw_pool(t, is_max)
    x = t.array(shape, values="special")
    x = np.round(wide(x)).astype(x.dtype) if t.chance(0.5) else x  # for ties
    wins = winning_taps(x, geometry)
    gradient = t.array(wins.shape[:4], values="tame")
    shares = wide(gradient)[..., None, None] * (wins if is_max else 1 / np.prod(wins.shape[4:]))
    exact, sizes = (add_to_pixels(shape, each, **geometry) for each in (shares, np.abs(shares)))
    inputs, given = ([gradient, x], {}) if is_max else ([gradient], {"size": shape[2:]})
    t.expect_near(inputs, attributes | given, exact, t.sum_error(sizes, 16))


@rule("attention_gradient")
def attention_gradient(t):
    batch, groups, shared = t.size(2), t.size(3, empty=0), t.pick(1, 1, 2)
    length, keys = t.pick((150, 200), (2, 6000), (99, 90)) if t.large else (t.size(65), t.size(65))
    size, value_size, heads = t.size(33), t.size(17), groups * shared
    key_batch = t.pick(batch, batch, 1)
    shapes = [(batch, heads, length, each) for each in (value_size, size)]
    shapes += [(key_batch, groups, keys, each) for each in (size, value_size)]
    inputs = [t.array(shape, values="tame") for shape in shapes]
    mask = attention_mask(t, (batch, heads, length, keys))
    given_scale = t.pick(None, 0.05, 1.0, -0.5) if size else 1.0
    scale, causal = given_scale or size**-0.5, t.pick(None, True)

    g, q = wide(inputs[0]), wide(inputs[1])
    k, v = (wide(each).repeat(shared, axis=1) for each in inputs[2:])
    scores = q @ k.mT * scale
    reach = 1 + np.abs(scores).max(initial=0)
    if mask is not None:
        scores = np.where(mask, scores, -np.inf) if mask.dtype == bool else scores + wide(mask)
    later = np.arange(length)[::-1, None] if causal else 0
    scores = np.where(np.arange(keys) < keys - later, scores, -np.inf)
    weights = np.nan_to_num(np.exp(log_softmax(scores, -1)))

    def by_key(x):
        x = x.reshape(batch, groups, shared, *x.shape[2:]).sum(2)
        return x if key_batch == batch else x.sum(0, keepdims=True)

    def gradients(g, q, k, v, scale, sign):
        of_weights = g @ v.mT
        of_scores = weights * (of_weights + sign * (weights * of_weights).sum(-1, keepdims=True))
        return of_scores @ k * scale, by_key(of_scores.mT @ q * scale), by_key(weights.mT @ g)

    results = t.run([*inputs, mask], {"scale": given_scale, "causal": causal})
    sizes = gradients(*map(np.abs, (g, q, k, v, scale)), 1)
    for got, exact, size in zip(results, gradients(g, q, k, v, scale, -1), sizes, strict=True):
        assert got.dtype == inputs[0].dtype
        assert_rounded_once(got, exact, t.tolerance * reach * size)

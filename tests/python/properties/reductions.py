"""Reductions, scans and orderings."""

import math

import numpy as np

from properties.trial import rule, wide


def reduction(t, values):
    """An input, the attributes, the same for NumPy, and how many elements make one result."""
    x = t.array(t.shape(), values=values)
    axes, keepdims = None if t.chance(0.25) else t.axes(x.ndim), t.pick(None, False, True)
    count = x.size if axes is None else math.prod(x.shape[axis] for axis in axes)
    return (
        x,
        {"axes": axes, "keepdims": keepdims},
        {"axis": axes, "keepdims": bool(keepdims)},
        count,
    )


def accumulator(x):
    return np.uint64 if x.dtype.kind == "u" else np.int64


def factors(t, x):
    """Floats near 1 or -1 and odd ints, whose products neither overflow nor end as 0."""
    if t.is_float:
        return np.asarray(np.sign(wide(x)) * np.exp((np.abs(wide(x)) - 0.8) / 50)).astype(x.dtype)
    return np.asarray(x | x.dtype.type(1)) if t.chance(0.7) else x


@rule("sum")
def total(t):
    x, attributes, where, count = reduction(t, "special")
    if t.is_float:
        error = t.sum_error(np.abs(wide(x)).sum(**where), min(count, 1000))
        t.expect_near([x], attributes, wide(x).sum(**where), error)
    else:
        t.expect([x], attributes, x.sum(dtype=accumulator(x), **where))


@rule("prod")
def product(t):
    x, attributes, where, count = reduction(t, "special")
    x = factors(t, x)
    if t.is_float:
        exact = wide(x).prod(**where)
        t.expect_near([x], attributes, exact, t.eps * count * np.abs(exact))
    else:
        t.expect([x], attributes, x.prod(dtype=accumulator(x), **where))


@rule("mean")
def mean(t):
    x, attributes, where, count = reduction(t, "special")
    error = t.sum_error(np.abs(wide(x)).sum(**where), min(count, 1000))
    t.expect_near([x], attributes, wide(x).sum(**where) / count, error / count)


@rule("var")
def variance(t):
    x, attributes, where, count = reduction(t, "special")
    offset = t.pick(0, 0, 300)  # defeats the mean of squares less the squared mean
    x = np.asarray(wide(x) + offset).astype(x.dtype)
    correction = t.pick(None, 0, 1, 1, 2.5)
    centre = wide(x).sum(where["axis"], keepdims=True) / count
    squares = np.square(wide(x) - centre).sum(**where)
    slip = 8 * t.eps * (1 + offset)  # of the mean
    error = t.sum_error(squares, count) + slip * np.sqrt(squares * count) + slip**2 * count
    divisor = np.float64(max(0, count - (correction or 0)))
    t.expect_near([x], {**attributes, "correction": correction}, squares / divisor, error / divisor)


@rule("max", "min")
def extreme(t):
    x, attributes, where, count = reduction(t, t.pick("any", "special"))
    if count == 0:
        t.expect_error([x], attributes, "TN_ERR_SHAPE")
    else:
        expected = np.asarray(getattr(wide(x), t.op)(**where)).astype(x.dtype)
        t.expect([x], attributes, expected, signed_zeros=False)


@rule("any", "all")
def truth(t):
    x, attributes, where, count = reduction(t, "any")
    rare = t.rng.random(x.shape) < 0.7 / max(1, count)
    x = np.where(rare == (t.op == "any"), x, x.dtype.type(0))
    t.expect([x], attributes, getattr(np, t.op)(wide(x) != 0, **where))


def along(t, values):
    """An input, the attribute `axis`, and the axis that it means."""
    x = t.array(t.shape(min_rank=1), values=values)
    axis = None if t.chance(0.3) else t.axis(x.ndim)
    return x, {"axis": axis}, -1 if axis is None else axis


@rule("argmax", "argmin")
def arg_extreme(t):
    x, attributes, axis = along(t, t.pick("ties", "special", "any"))
    attributes["keepdims"] = keepdims = t.chance(0.5)
    if x.shape[axis] == 0:
        t.expect_error([x], attributes, "TN_ERR_SHAPE")
    else:
        t.expect([x], attributes, getattr(wide(x), t.op)(axis, keepdims=keepdims))


@rule("cumsum", "cumprod")
def scan(t):
    x, attributes, axis = along(t, "special")
    x, function = factors(t, x) if t.op == "cumprod" else x, getattr(np, t.op)
    if t.is_float:
        error = t.sum_error(function(np.abs(wide(x)), axis), 4 * x.shape[axis])
        t.expect_near([x], attributes, function(wide(x), axis), error)
    else:
        t.expect([x], attributes, function(x, axis, dtype=accumulator(x)))


def stable_order(x, axis, descending):
    ranks = np.unique(wide(x), return_inverse=True)[1].reshape(x.shape)
    return np.argsort(-ranks if descending else ranks, axis, kind="stable")


@rule("sort", "argsort")
def sort(t):
    x, attributes, axis = along(t, t.pick("ties", "any"))
    attributes["descending"] = descending = t.pick(None, False, True, True)
    order = stable_order(x, axis, descending)
    t.expect([x], attributes, order if t.op == "argsort" else np.take_along_axis(x, order, axis))


@rule("searchsorted")
def searchsorted(t):
    kind, right = t.pick("ties", "any"), t.pick(None, False, True, True)
    elements, values = t.array((t.size(),), values=kind), t.array(t.shape(), values=kind)
    if elements.size and t.chance(0.5):
        values = np.asarray(t.rng.choice(elements, values.shape))
    elements = elements[np.argsort(wide(elements))]
    places = np.searchsorted(wide(elements), wide(values), "right" if right else "left")
    t.expect([elements, values], {"right": right}, np.asarray(places))
    t.expect_error([elements[None], values], {}, "TN_ERR_SHAPE")


@rule("topk")
def topk(t):
    x, attributes, axis = along(t, t.pick("ties", "any"))
    size = x.shape[axis]
    k, largest = t.pick(min(1, size), min(5, size), t.between(0, size), size), t.pick(None, False)
    order = stable_order(x, axis, largest is None).take(np.arange(k), axis)
    attributes |= {"k": k, "largest": largest}
    t.expect([x], attributes, np.take_along_axis(x, order, axis), order)

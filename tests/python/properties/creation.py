"""Ops without inputs, and those that draw from a seed."""

import functools
import math

import numpy as np
import tenon

import casts
from arrays import DTYPES, open_device
from comparing import assert_rounded_once, assert_same
from properties.elementwise import erf
from properties.trial import INTS, rule, wide


@rule("empty")
def empty(t):
    shape = t.shape()
    made = tenon.op("empty", device=t.device, shape=shape, dtype=t.dtype)
    assert (made.dtype.short_name, made.shape) == (t.dtype, shape)


@rule("zeros", "ones", "full")
def filled(t):
    attributes = {"shape": t.shape(), "dtype": t.dtype}
    if t.op == "full":
        attributes["value"] = t.array((), "f64").item() if t.is_float else t.scalar()
    value = np.array(attributes.get("value", t.op == "ones"), float if t.is_float else t.compute)
    t.expect([], attributes, np.full(attributes["shape"], casts.cast(value, t.dtype)))


@rule("arange")
def arange(t):
    if t.is_float:
        start, step = t.pick(0, -2.5, 0.1, 7), t.pick(1, 0.25, 0.1, -0.3, -2)
        stop = start + step * (t.pick(-3, 0, 1, 17, 1000) - t.pick(0, 0.5))
        exact = start + step * np.arange(max(0, math.ceil((stop - start) / step)))
        attributes = {"start": start, "stop": stop, "step": step, "dtype": t.dtype}
        t.expect_near([], attributes, exact, 2 * t.eps * (abs(start) + np.abs(exact)))
        return
    limits, step = np.iinfo(t.compute), t.pick(1, 2, 7, -1, -3)
    low = t.pick(int(limits.min), 0, int(limits.max) - 100)
    start, stop = (low + t.between(0, 100) for _ in "ab")
    attributes = {"start": start, "stop": stop, "step": step, "dtype": t.dtype}
    t.expect([], attributes, np.array(range(start, stop, step), t.compute))


@functools.cache
def plain_device():
    return open_device("[backend.cpu]\nisa = baseline\nthreads = 1")


@rule("uniform", "normal")
def random(t):
    shape, seed = t.shape(), t.pick(0, 1, 2**32, 2**64 - 1, t.between(2, 2**62))
    (got,) = t.run([], {"shape": shape, "seed": seed, "dtype": t.dtype})
    assert (got.dtype, got.shape) == (DTYPES[t.dtype], shape)

    def draw(seed):
        flat = {"shape": got.size + 5, "seed": seed, "dtype": t.dtype}
        return tenon.op(t.op, device=plain_device(), **flat).numpy()

    # An element depends on the seed and its index alone.
    longer, values = draw(seed), np.sort(wide(got), axis=None)
    if t.op == "uniform":
        assert_same(got.ravel(), longer[: got.size])
        assert np.all((values >= 0) & (values < 1))
    else:
        slack = 2**-7 if got.itemsize == 2 else t.tolerance
        assert_rounded_once(got.ravel(), wide(longer[: got.size]), slack * 6)
    assert longer.tobytes() != draw(seed ^ t.pick(1, 2**40)).tobytes()

    # Kolmogorov and Smirnov's test, which a right generator fails once in 10^8 times.
    if got.size:
        shares = values if t.op == "uniform" else (1 + erf(values / math.sqrt(2))) / 2
        gap = np.abs(shares - (np.arange(got.size) + 0.5) / got.size).max()
        assert gap < 3.1 / math.sqrt(got.size) + (2**-8 if got.itemsize == 2 else 0)


def draw_seed(t):
    """A tensor's seed, and the number that it stands for."""
    seed = t.array(t.pick((), (1,), (1, 1)), t.pick("i64", "i64", *INTS))
    return seed, seed.item() % 2**64


@rule("uniform_from", "normal_from")
def random_from(t):
    (seed, number), attributes = draw_seed(t), {"shape": t.shape(), "dtype": t.dtype}
    name = t.op.removesuffix("_from")
    t.expect([seed], attributes, tenon.op(name, device=t.device, seed=number, **attributes).numpy())


@rule("dropout")
def dropout(t):
    x, (seed, number) = t.array(t.shape()), draw_seed(t)
    given = t.pick(None, 0, 1, 0.1, 0.9)
    probability = 0.5 if given is None else given
    chances = tenon.op("uniform", device=plain_device(), shape=x.shape, seed=number).numpy()
    scaled = x.astype(t.compute) * t.compute.type(1 / np.float64(1 - probability))
    expected = np.where(chances < np.float32(probability), 0, scaled).astype(x.dtype)
    t.expect([x, seed], {"probability": given}, expected)

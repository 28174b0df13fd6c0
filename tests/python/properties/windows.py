"""Convolutions and pools over 1 to 3 spatial axes, one tap at a time."""

from dataclasses import dataclass
from functools import partial
from math import prod

import numpy as np

from properties.networks import expect_bilinear, optional
from properties.trial import rule, wide


@dataclass
class Axis:
    taps: int
    stride: int
    dilation: int
    before: int
    after: int

    @property
    def span(self):
        return (self.taps - 1) * self.dilation + 1

    def places(self, size, ceil_mode=False):
        room = size + self.before + self.after - self.span
        count = (-(-room // self.stride) if ceil_mode else room // self.stride) + 1
        return count - (ceil_mode and (count - 1) * self.stride >= size + self.before)

    def met_by(self, tap, places):
        """The part of the padded image that a tap meets."""
        first = tap * self.dilation
        return slice(first, first + (places - 1) * self.stride + 1, self.stride)


def draw_axes(t, is_pool=False):
    """One to three axes, and the attributes that say them."""
    symmetric, axes = t.chance(0.3), []
    for _ in range(t.between(1, 3)):
        axis = Axis(t.pick(1, 2, 3, 3, 4), t.pick(1, 1, 2, 3), t.pick(1, 1, 1, 2), 0, 0)
        most = axis.span - 1 if is_pool else 4
        axis.before = t.between(0, most)
        axis.after = axis.before if symmetric else t.between(0, most)
        axes.append(axis)
    padding = [axis.before for axis in axes] + ([] if symmetric else [axis.after for axis in axes])
    strides, dilations = [axis.stride for axis in axes], [axis.dilation for axis in axes]
    return axes, {"stride": strides, "padding": padding, "dilation": dilations}


def draw_sizes(t, axes, least):
    most = (3000, 50, 12)[len(axes) - 1] if t.large else t.pick(0, 1, 5, 40 // len(axes) ** 2)
    return [max(1, least(axis)) + t.between(most // 2, most) for axis in axes]


def least_image(axis):
    return axis.span - axis.before - axis.after


def taps_of(axes, places):
    """Each tap's position, and the index of what it meets in the padded images."""
    for tap in np.ndindex(*(axis.taps for axis in axes)):
        met = (axis.met_by(*each) for axis, *each in zip(axes, tap, places, strict=True))
        yield tap, (..., *met)


def padded(x, axes, fill):
    return np.pad(x, [(0, 0)] * 2 + [(a.before, a.after) for a in axes], constant_values=fill)


def biased(y, bias):
    return y if bias is None else y + bias.reshape(-1, *[1] * (y.ndim - 2))


def in_groups(x, groups):
    return x.reshape(x.shape[0], groups, x.shape[1] // groups, *x.shape[2:])


def convolve(x, weight, bias, axes, groups):
    places = [axis.places(size) for axis, size in zip(axes, x.shape[2:], strict=True)]
    x, filters = in_groups(padded(x, axes, 0), groups), in_groups(weight[None], groups)[0]
    y = sum(
        np.einsum("bgc...,gfc->bgf...", x[met], filters[(..., *tap)])
        for tap, met in taps_of(axes, places)
    )
    return biased(y.reshape(len(x), len(weight), *places), bias)


def spread(x, weight, bias, axes, groups, extra):
    places, filters = x.shape[2:], in_groups(weight[None], groups)[0]
    sizes = [(n - 1) * a.stride + a.span + e for a, n, e in zip(axes, places, extra, strict=True)]
    y = np.zeros((len(x), groups, weight.shape[1], *sizes), x.dtype)
    for tap, met in taps_of(axes, places):
        y[met] += np.einsum("bgc...,gcf->bgf...", in_groups(x, groups), filters[(..., *tap)])
    kept = (slice(axis.before, size - axis.after) for axis, size in zip(axes, sizes, strict=True))
    return biased(y.reshape(len(x), groups * weight.shape[1], *sizes)[(..., *kept)], bias)


@rule("conv", "conv_transpose")
def conv(t):
    axes, attributes = draw_axes(t)
    groups = attributes["groups"] = t.pick(1, 1, 2, 3)
    channels, filters = (9, 17) if t.large else (t.size(9, empty=0), t.size(17, empty=0))
    taps = [axis.taps for axis in axes]
    if t.op == "conv":
        sizes, shape = draw_sizes(t, axes, least_image), (groups * filters, channels, *taps)
        exact = partial(convolve, axes=axes, groups=groups)
    else:
        sizes = draw_sizes(t, axes, lambda axis: -least_image(axis) // axis.stride + 2)
        shape = (groups * channels, filters, *taps)
        extra = attributes["output_padding"] = [t.pick(0, 0, 1, 4) for _ in axes]
        exact = partial(spread, axes=axes, groups=groups, extra=extra)
    x = t.array((1 if t.large else t.size(3), groups * channels, *sizes), values="tame")
    inputs = [x, t.array(shape, values="tame"), optional(t, (groups * filters,))]
    expect_bilinear(t, inputs, attributes, exact, channels * prod(taps))


@rule("max_pool", "avg_pool")
def pool(t):
    axes, attributes = draw_axes(t, is_pool=True)
    ceil_mode, count_padding = t.chance(0.4), t.chance(0.5)
    attributes |= {"kernel": [axis.taps for axis in axes], "ceil_mode": ceil_mode}
    sizes = draw_sizes(t, axes, least_image)
    x = t.array((t.size(3), t.size(5, empty=0), *sizes), values="special")
    places = [axis.places(size, ceil_mode) for axis, size in zip(axes, sizes, strict=True)]

    def seen(image, in_padding, beyond):
        past_padding = [(0, 0)] * 2 + [(0, axis.stride) for axis in axes]
        whole = np.pad(padded(image, axes, in_padding), past_padding, constant_values=beyond)
        return np.stack([whole[met] for _, met in taps_of(axes, places)])

    if t.op == "max_pool":
        largest = seen(wide(x), -np.inf, -np.inf).max(0)
        t.expect([x], attributes, largest.astype(x.dtype), signed_zeros=False)
        return
    terms, counts = seen(wide(x), 0, 0), seen(np.ones(x.shape), count_padding, 0).sum(0)
    error = t.sum_error(np.abs(terms).sum(0) / counts, len(terms))
    t.expect_near([x], attributes | {"count_padding": count_padding}, terms.sum(0) / counts, error)

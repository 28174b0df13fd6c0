"""resize, grid_sample and the norms of channels, by their definitions in plain NumPy."""

import itertools
import math

import numpy as np

from properties.networks import optional
from properties.trial import rule, wide

INTERPOLATIONS = ["nearest", "linear", "cubic"]


def filtered(distance, interpolation, a=-0.75):
    d = np.abs(distance)
    if interpolation == "linear":
        return np.maximum(1 - d, 0)
    near, far = np.polyval([a + 2, -a - 3, 0, 1], d), np.polyval([a, -5 * a, 8 * a, -4 * a], d)
    return np.where(d < 1, near, np.where(d < 2, far, 0))


def resize_matrix(old, new, scale, shift, how):
    """[new, old], with the weight of each element in each result."""
    length, i = old * scale if scale else new, np.arange(new)
    places = {
        "half_pixel": (i + 0.5) * old / length - 0.5,
        "corners": i * (old - 1) / (length - 1) if length > 1 else 0.0 * i,
        "asymmetric": i * old / length,
    }[how["coordinates"]] + shift
    if how["interpolation"] == "nearest":
        cells = np.floor(places + (0 if how["coordinates"] == "asymmetric" else 0.5))
        return np.eye(old)[np.clip(cells.astype(int), 0, old - 1)]
    width = max(1, old / length) if how["antialias"] else 1
    margin = 0 if how["exclude_outside"] else math.ceil(np.abs(places).max() + 2 * width) + 1
    taps = np.arange(-margin, old + margin)
    weights = filtered((taps - places[:, None]) / width, how["interpolation"], how["alpha"])
    weights /= weights.sum(1, keepdims=True)
    return weights @ np.eye(old)[np.clip(taps, 0, old - 1)]


@rule("resize")
def resize(t):
    old = [t.size(65, empty=0) for _ in range(t.pick(1, 2, 2))]
    new = [t.pick(size, 2 * size, (size + 1) // 2, t.size(65, empty=0)) for size in old]
    planes = tuple(t.size(3) for _ in range(t.between(0, 2)))
    if t.large:
        planes, old, new = (7,), [61, 130], t.pick([122, 260], [90, 41], [23, 301])
    how = {
        "interpolation": t.pick(*INTERPOLATIONS),
        "coordinates": t.pick("half_pixel", "corners", "asymmetric"),
        "antialias": t.chance(0.3),
        "exclude_outside": t.chance(0.3),
        "alpha": t.pick(-0.75, -0.5),
    }
    x = t.array((*planes, *old), values="tame")
    exact, sizes = wide(x), np.abs(wide(x))
    for axis, name in zip(range(-1, -len(old) - 1, -1), "xy", strict=False):
        scale = how[f"scale_{name}"] = t.pick(0, 0, (new[axis] + 0.4) / old[axis])
        shift = how[f"shift_{name}"] = 0 if how["exclude_outside"] else t.pick(0, 0, 0.25, -3.1)
        matrix = resize_matrix(old[axis], new[axis], scale, shift, how).T
        exact = (exact.swapaxes(axis, -1) @ matrix).swapaxes(axis, -1)
        sizes = sizes.max(axis, keepdims=True)
    error = 0 if how["interpolation"] == "nearest" else 4 * t.tolerance * sizes
    t.expect_near([x], {"size": new, **how}, exact, error + np.zeros_like(exact))


def axis_taps(coordinates, size, how):
    """Pairs of indices and weights, the index `size` standing for a zero."""
    corners = how["coordinates"] == "corners"
    places = (coordinates + 1) / 2 * (size - corners) - (0 if corners else 0.5)
    mode = {"reflect": "reflect" if corners else "symmetric"}.get(how["border"], how["border"])
    margin = 2 * size + 4
    extended = np.pad(np.arange(size) - size, margin, mode) + size
    if how["interpolation"] == "nearest":
        return [(extended[np.rint(places).astype(int) + margin], np.ones_like(places))]
    offsets = (0, 1) if how["interpolation"] == "linear" else (-1, 0, 1, 2)
    taps = [np.floor(places).astype(int) + offset for offset in offsets]
    return [(extended[tap + margin], filtered(tap - places, how["interpolation"])) for tap in taps]


@rule("grid_sample")
def grid_sample(t):
    sizes = [t.size(17, empty=0) for _ in range(t.pick(1, 2, 2, 3))]
    batch, channels = t.size(3), t.size(5)
    points = (67, 31) if t.large else t.pick((), (t.size(130),), (t.size(9), t.size(9)))
    how = {
        "interpolation": t.pick(*INTERPOLATIONS),
        "coordinates": t.pick("half_pixel", "corners"),
        "border": t.pick("constant", "edge", "reflect"),
    }
    x = t.array((batch, channels, *sizes), values="tame")
    # Every dtype holds these, and finds their places exactly, ties included.
    grid = (t.rng.integers(-200, 201, (batch, *points, len(sizes))) / 64).astype(x.dtype)
    padded = np.moveaxis(np.pad(wide(x), [(0, 0), (0, 0), *[(0, 1)] * len(sizes)]), 1, -1)
    members = np.arange(batch).reshape(batch, *[1] * len(points))
    exact = np.zeros((batch, *points, channels))
    taps = [axis_taps(wide(grid)[..., -1 - i], size, how) for i, size in enumerate(sizes)]
    for combination in itertools.product(*taps):
        indices, weights = zip(*combination, strict=True)
        exact += padded[(members, *indices)] * math.prod(weights)[..., None]
    error = 0 if how["interpolation"] == "nearest" else t.tolerance * np.abs(padded).max(initial=0)
    exact = np.moveaxis(exact, -1, 1)
    t.expect_near([x, grid], how, exact, error + np.zeros_like(exact))


@rule("batch_norm", "group_norm")
def channel_norm(t):
    x = t.array(t.shape(min_rank=2), values="special")
    x = (wide(x) * t.pick(1, 1e-3, 300) + t.pick(0, 0, 50)).astype(x.dtype)
    channels, eps = x.shape[1], t.pick(None, 1e-3)
    column = (channels, *[1] * (x.ndim - 2))
    weight, bias = optional(t, (channels,)), optional(t, (channels,))
    if t.op == "batch_norm":
        statistics = [t.array((channels,), values="tame") for _ in "mv"]
        statistics[1] = np.abs(statistics[1])
        mean, variance = (wide(each).reshape(column) for each in statistics)
        groups = None
    else:
        groups = t.pick(1, *(n for n in (2, 3, 4, channels) if n and channels % n == 0))
        statistics, count = [], math.prod(x.shape[1:]) // groups
        rows = wide(x).reshape(len(x), groups, count)
        mean = rows.sum(-1, keepdims=True) / count
        variance = np.square(rows - mean).sum(-1, keepdims=True) / count
        mean, variance = (np.broadcast_to(m, rows.shape).reshape(x.shape) for m in (mean, variance))
    spread = np.sqrt(variance + (eps or 1e-5))
    exact = (wide(x) - mean) / spread
    error = (t.tolerance + 8 * t.eps * np.abs(mean) / spread) * (1 + np.abs(exact))
    factor = 1 if weight is None else wide(weight).reshape(column)
    term = 0 if bias is None else wide(bias).reshape(column)
    t.expect_near(
        [x, *statistics, weight, bias],
        {"eps": eps, "groups": groups},
        exact * factor + term,
        error * np.abs(factor) + t.eps * np.abs(term),
    )

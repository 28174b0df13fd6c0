"""Ops that take or give indices."""

import numpy as np

import binding
from binding import DTYPES
from comparing import assert_same
from properties.trial import rule, wide


def replaced(shape, axis, *sizes):
    axis %= len(shape)
    return (*shape[:axis], *sizes, *shape[axis + 1 :])


def indexed(t, values="any"):
    """An input, an axis, and a count of indices into it."""
    x = t.array(t.shape(min_rank=1), values=values)
    axis = t.axis(x.ndim)
    size = x.shape[axis]
    return x, axis, size and (size if t.large else t.size(most=33))


def spoiled(t, indices, size):
    """The same indices with one out of range, by a little or by a lot."""
    signed = [size, -size - 1, 2**32, 2**63 - 1, -(2**63)]
    dtype, index = t.pick(*((np.int64, index) for index in signed), (np.uint64, 2**64 - 1))
    indices = (
        (indices.astype(np.int64) % size).astype(dtype).reshape(-1).copy().reshape(indices.shape)
    )
    indices.flat[t.between(0, indices.size - 1)] = index
    return indices


def maybe_refuse(t, inputs, attributes, position, size):
    if t.chance(0.25) and all(each.size for each in inputs):
        inputs = [*inputs]
        inputs[position] = spoiled(t, inputs[position], size)
        t.expect_error(inputs, attributes, "TN_ERR_INDEX")


@rule("take")
def take(t):
    x, axis, count = indexed(t)
    shape = (count,) if t.large or not count else t.pick((count,), (count,), (), (2, count))
    indices = t.indices(shape, x.shape[axis])
    attributes = {"axis": axis or None}
    t.expect([x, indices], attributes, np.take(x, indices.astype(np.int64), axis))
    maybe_refuse(t, [x, indices], attributes, 1, x.shape[axis])


def indices_along(t, x, axis, count):
    others = x.shape if t.chance(0.7) else tuple(t.pick(size, 1) for size in x.shape)
    return t.indices(replaced(others, axis, count), x.shape[axis])


@rule("gather")
def gather(t):
    x, axis, count = indexed(t)
    indices = indices_along(t, x, axis, count)
    t.expect([x, indices], {"axis": axis}, np.take_along_axis(x, indices.astype(np.int64), axis))
    maybe_refuse(t, [x, indices], {"axis": axis}, 1, x.shape[axis])


def expect_added(t, inputs, attributes, places):
    def added(x, values):
        x = x.copy()
        np.add.at(x, places, values)
        return x

    x, _, values = map(wide, inputs)
    if t.is_float:
        error = t.sum_error(added(np.abs(x), np.abs(values)), 64)
        t.expect_near(inputs, attributes, added(x, values), error)
    else:
        t.expect(inputs, attributes, added(x, values))


@rule("scatter")
def scatter(t):
    add = (DTYPES[t.dtype].kind in "iu" or DTYPES[t.dtype].itemsize > 1) and t.chance(0.5)
    kind = "special" if add else "any"
    x, axis, count = indexed(t, kind)
    indices = indices_along(t, x, axis, count)
    values = t.array(t.narrowed(replaced(x.shape, axis, count)), values=kind)
    inputs, attributes = [x, indices, values], {"axis": axis, "add": add or None}
    if add:
        grid = np.indices(x.shape, sparse=True)
        expect_added(t, inputs, attributes, replaced(grid, axis, indices.astype(np.int64)))
    else:
        expected = x.copy()
        np.put_along_axis(expected, indices.astype(np.int64), values, axis)
        t.expect(inputs, attributes, expected)
    maybe_refuse(t, inputs, attributes, 1, x.shape[axis])


@rule("index_add")
def index_add(t):
    x, axis, count = indexed(t, "special")
    indices = t.indices((count,), x.shape[axis])
    inputs = [x, indices, t.array(replaced(x.shape, axis, count), values="special")]
    places = replaced((slice(None),) * x.ndim, axis, indices.astype(np.int64))
    expect_added(t, inputs, {"axis": axis}, places)
    maybe_refuse(t, inputs, {"axis": axis}, 1, x.shape[axis])


@rule("index_assign")
def index_assign(t):
    x, axis, count = indexed(t)
    indices = t.indices(() if count == 1 and t.chance(0.5) else (count,), x.shape[axis])
    hidden = t.hide(np.array(x))
    base = hidden.base.copy()
    if t.chance(0.25) and count <= x.shape[axis]:  # the values are a part of the destination
        values = np.take(x, range(count), axis)
        source = binding.op("slice", hidden.tensor, axis=axis, stop=count)
    else:
        values = t.array(t.narrowed(replaced(x.shape, axis, count)))
        source = t.hide(values).tensor
    t.call = f"index_assign to {hidden} on axis {axis} from {source.shape}, {source.strides}"
    binding.op("index_assign", hidden.tensor, t.hide(indices).tensor, source, axis=axis or None)
    places = replaced((slice(None),) * x.ndim, axis, indices.astype(np.int64).ravel())
    hidden.numpy_view(base)[places] = np.broadcast_to(values, replaced(x.shape, axis, count))
    assert_same(hidden.base_tensor.numpy(), base)
    maybe_refuse(t, [np.array(x), indices, values], {"axis": axis}, 1, x.shape[axis])


@rule("nonzero")
def nonzero(t):
    x = t.array(t.shape(), values="ties")
    t.expect([x], {}, np.argwhere(wide(x) != 0))

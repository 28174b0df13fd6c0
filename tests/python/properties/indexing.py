"""Ops that take or give indices."""

import numpy as np
import tenon

from arrays import DTYPES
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


def with_tuples(t, values, has_batch):
    """An input, its batch axes, tuples of indices into it, and NumPy's form of those."""
    x = t.array(t.shape(min_rank=1), values=values)
    batch = t.between(0, x.ndim - 1) if has_batch and t.chance(0.5) else 0
    sizes = x.shape[batch : t.between(batch + 1, x.ndim)]
    count = min(sizes) and (sizes[0] if t.large and not batch else t.size(most=9))
    shape = (*x.shape[:batch], *t.pick((count,), (2, count), () if count else (0,)))
    columns = [t.indices(shape, size).astype(np.int64) for size in sizes]
    indices = np.stack(columns, -1).astype(t.pick(np.int64, np.int32))
    return x, batch, indices, (*np.indices(shape, sparse=True)[:batch], *columns)


def maybe_refuse_tuple(t, inputs, attributes, sizes):
    if t.chance(0.25) and all(each.size for each in inputs):
        indices = inputs[1].astype(np.int64)
        column = t.between(0, indices.shape[-1] - 1)
        indices[..., column].flat[-1] = t.pick(sizes[column], -sizes[column] - 1, 2**32, -(2**63))
        t.expect_error([inputs[0], indices, *inputs[2:]], attributes, "TN_ERR_INDEX")


@rule("gather_nd")
def gather_nd(t):
    x, batch, indices, places = with_tuples(t, "any", True)
    t.expect([x, indices], {"batch_axes": batch or None}, np.asarray(x[places]))
    maybe_refuse_tuple(t, [x, indices], {"batch_axes": batch}, x.shape[batch:])


@rule("scatter_nd")
def scatter_nd(t):
    orders = ["max", "min"] if DTYPES[t.dtype].itemsize > 1 or not t.is_float else []
    computes = ["add", "mul"] if orders and t.dtype != "bool" else []
    reduction = t.pick(None, *orders, *computes)
    kind = "special" if reduction in computes else "any"
    x, _, indices, places = with_tuples(t, kind, False)
    values = t.array(t.narrowed(np.shape(x[places])), values=kind)
    inputs, attributes = [x, indices, values], {"reduction": reduction}
    expected = (wide(x) if reduction == "mul" else x).copy()
    if reduction == "add":
        expect_added(t, inputs, attributes, places)
    elif reduction == "mul" and t.is_float:
        np.multiply.at(expected, places, wide(values))
        error = t.tolerance * np.abs(expected) + float(np.finfo(t.compute).tiny)
        t.expect_near(inputs, attributes, expected, error)
    elif reduction:
        function = {"mul": np.multiply, "max": np.maximum, "min": np.minimum}[reduction]
        function.at(expected, places, values)
        t.expect(inputs, attributes, expected, signed_zeros=False)
    else:
        expected[places] = values
        t.expect(inputs, attributes, expected)
    maybe_refuse_tuple(t, inputs, attributes, x.shape)


@rule("index_assign")
def index_assign(t):
    x, axis, count = indexed(t)
    indices = t.indices(() if count == 1 and t.chance(0.5) else (count,), x.shape[axis])
    hidden = t.hide(np.array(x))
    base = hidden.base.copy()
    if t.chance(0.25) and count <= x.shape[axis]:  # the values are a part of the destination
        values = np.take(x, range(count), axis)
        source = tenon.op("slice", hidden.tensor, axis=axis, stop=count)
    else:
        values = t.array(t.narrowed(replaced(x.shape, axis, count)))
        source = t.hide(values).tensor
    t.call = f"index_assign to {hidden} on axis {axis} from {source.shape}, {source.strides}"
    tenon.op("index_assign", hidden.tensor, t.hide(indices).tensor, source, axis=axis or None)
    places = replaced((slice(None),) * x.ndim, axis, indices.astype(np.int64).ravel())
    hidden.numpy_view(base)[places] = np.broadcast_to(values, replaced(x.shape, axis, count))
    assert_same(hidden.base_tensor.numpy(), base)
    maybe_refuse(t, [np.array(x), indices, values], {"axis": axis}, 1, x.shape[axis])


@rule("nonzero")
def nonzero(t):
    x = t.array(t.shape(), values="ties")
    t.expect([x], {}, np.argwhere(wide(x) != 0))

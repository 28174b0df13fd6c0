"""Ops that move elements, or only look at them in another way."""

import math

import numpy as np
import pytest
import tenon

import casts
from arrays import PACKED_BITS, tensor
from comparing import assert_same
from properties.indexing import replaced
from properties.trial import rule
from properties.views import NUMPY_VIEWS


def new_shape(t, shape):
    """Merges, splits and adds axes."""
    dims = []
    for size in shape:
        factor = t.pick(*(f for f in (1, 2, 3, 4) if size % f == 0))
        if dims and t.chance(0.4):
            dims[-1] *= size
        else:
            dims += [factor, size // factor] if t.chance(0.5) else [size]
    if t.chance(0.3):
        dims.reverse()
    if dims and math.prod(dims) and t.chance(0.4):
        dims[t.axis(len(dims))] = -1
    return tuple(dims)


def slicing(t, shape):
    axis = t.axis(len(shape))
    reach = shape[axis] + 3
    start, stop = (
        t.pick(None, *(t.between(-reach, reach),) * 4, 2**63 - 1, -(2**63)) for _ in "ab"
    )
    return {"axis": axis, "start": start, "stop": stop, "step": t.pick(1, 1, 2, 3, -1, -2, 2**62)}


def squeezing(t, shape):
    ones = [t.signed(axis, len(shape)) for axis, size in enumerate(shape) if size == 1]
    return {"axes": None if t.chance(0.4) else tuple(axis for axis in ones if t.chance(0.7))}


def unsqueezing(t, shape):
    rank = len(shape) + t.between(1, 3)
    places = t.rng.permutation(rank)[len(shape) :].tolist()
    return {"axes": tuple(t.signed(axis, rank) for axis in places)}


VIEW_ATTRIBUTES = {
    "reshape": lambda t, shape: {"shape": new_shape(t, shape)},
    "broadcast_to": lambda t, shape: {
        "shape": t.pick((), (1,), (2,), (0,)) + tuple(t.pick(1, 3) if s == 1 else s for s in shape)
    },
    "permute": lambda t, shape: {
        "axes": tuple(t.signed(a, len(shape)) for a in t.rng.permutation(len(shape)).tolist())
    },
    "transpose": lambda t, shape: {"axis0": t.axis(len(shape)), "axis1": t.axis(len(shape))},
    "slice": slicing,
    "flip": lambda t, shape: {"axes": None if t.chance(0.3) else t.axes(len(shape))},
    "squeeze": squeezing,
    "unsqueeze": unsqueezing,
}


def is_dense_from_a_byte(view, base, bits):
    offset = view.ctypes.data - base.ctypes.data
    return view.size == 0 or (view.flags.c_contiguous and offset * bits % 8 == 0)


@rule(*VIEW_ATTRIBUTES)
def view(t):
    hidden = t.hide(t.array(t.shape(min_rank=int(t.op in ("transpose", "slice")))))
    base = np.array(hidden.base, order="C")
    x = hidden.numpy_view(base)
    attributes = VIEW_ATTRIBUTES[t.op](t, x.shape)
    t.call = f"{t.op} of {hidden} with {attributes}"
    expected = NUMPY_VIEWS[t.op](x, **attributes)
    if t.dtype in PACKED_BITS and not is_dense_from_a_byte(expected, base, PACKED_BITS[t.dtype]):
        with pytest.raises(tenon.Error, match=t.dtype):
            tenon.op(t.op, hidden.tensor, **attributes)
        return

    got = tenon.op(t.op, hidden.tensor, **attributes)
    assert_same(got.numpy(), expected)
    # Where NumPy made a view and not a copy, a later write shows in both.
    base[...] = t.array(base.shape)
    tenon.op("assign", hidden.base_tensor, tensor(base, t.device))
    assert_same(got.numpy(), expected)


@rule("contiguous")
def contiguous(t):
    x = t.array(t.shape())
    if t.is_float and t.dtype not in PACKED_BITS:  # every kind of NaN
        x = t.random_bits(x.shape)
    (got,) = t.run([x], {})
    assert (got.dtype, got.shape, got.tobytes()) == (x.dtype, x.shape, x.tobytes())


def overlapping_source(t, tensor, array):
    """Another view of the same elements, in Tenon and in NumPy."""
    name, attributes = "flip", {"axes": t.axes(array.ndim)}
    if twins := [
        (a, b) for a in range(array.ndim) for b in range(a) if array.shape[a] == array.shape[b]
    ]:
        name, attributes = "transpose", dict(zip(("axis0", "axis1"), t.pick(*twins), strict=True))
    return tenon.op(name, tensor, **attributes), NUMPY_VIEWS[name](array, **attributes)


@rule("assign")
def assign(t):
    hidden = t.hide(np.array(t.array(t.shape())))
    base, packed = hidden.base.copy(), t.dtype in PACKED_BITS
    to, to_array = hidden.tensor, hidden.numpy_view(base)
    way = "apart" if packed or not to_array.ndim else t.pick("apart", "apart", "turned", "shifted")
    if way == "apart":
        from_array = t.array(to_array.shape if packed else t.narrowed(to_array.shape))
        source = t.hide(from_array).tensor
    elif way == "turned":
        source, from_array = overlapping_source(t, to, to_array)
    else:
        common = {"axis": t.axis(to_array.ndim), "step": 1}
        ends = [{"start": 1, "stop": None}, {"start": None, "stop": -1}][:: t.pick(1, -1)]
        to, source = (tenon.op("slice", hidden.tensor, **common, **end) for end in ends)
        to_array, from_array = [NUMPY_VIEWS["slice"](to_array, **common, **end) for end in ends]
    t.call = f"assign to {hidden} from {way} {source.shape} with strides {source.strides}"
    tenon.op("assign", to, source)
    to_array[...] = from_array.copy()
    assert_same(hidden.base_tensor.numpy(), base)


@rule("concat", "stack")
def join(t):
    shape, count = t.shape(min_rank=int(t.op == "concat")), 2 if t.large else t.pick(1, 2, 3, 9)
    axis = t.axis(len(shape) + (t.op == "stack"))
    shapes = [shape] * count
    if t.op == "concat":
        shapes[1:] = [replaced(shape, axis, t.size(most=5, empty=0.1)) for _ in shapes[1:]]
    parts = [t.array(each) for each in shapes]
    t.expect(parts, {"axis": axis or None}, getattr(np, t.op)(parts, axis))


@rule("pad")
def pad(t):
    x = t.array(t.shape(min_rank=1))
    before, after = (tuple(t.pick(0, 0, 1, 2) for _ in x.shape) for _ in "ab")
    if x.size and t.chance(0.5):
        border = t.pick("edge", "reflect", "wrap")
        before, after = ((*counts[:-1], t.pick(0, 1, 5, 40)) for counts in (before, after))
        widths = zip(x.shape, before, after, strict=True)
        sources = [np.pad(np.arange(size), (b, a), border) for size, b, a in widths]
        t.expect([x], {"before": before, "after": after, "border": border}, x[np.ix_(*sources)])
        return
    value = t.pick(None, t.scalar())
    fill = np.array(value or 0, np.float64 if t.is_float else x.dtype)
    expected = np.full(np.add(x.shape, before) + after, casts.cast(fill, t.dtype))
    expected[tuple(slice(b, b + size) for b, size in zip(before, x.shape, strict=True))] = x
    t.expect([x], {"before": before, "after": after, "value": value}, expected, signed_zeros=False)


@rule("tril", "triu")
def triangle(t):
    x = t.array(t.shape(min_rank=2))
    rows, columns = x.shape[-2:]
    diagonal = t.pick(None, 1, -1, t.between(-rows - 2, columns + 2), 2**63 - 1, -(2**63))
    above = np.arange(columns) - np.arange(rows)[:, None]
    keep = above <= (diagonal or 0) if t.op == "tril" else above >= (diagonal or 0)
    t.expect([x], {"diagonal": diagonal}, np.where(keep, x, casts.cast(np.array(0.0), t.dtype)))

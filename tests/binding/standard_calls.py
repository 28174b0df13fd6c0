"""For each function of the standard that is not elementwise, a strategy of valid calls."""

from dataclasses import dataclass
from math import prod

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from tests.binding.standard import (
    ALL,
    BOOL,
    FAMILIES,
    FLOATS,
    INTS,
    NUMBERS,
    PLAIN_FLOATS,
    arrays,
    broadcastable,
    shapes,
    values,
)

KINDS = ["bool", "signed integer", "unsigned integer", "integral", "real floating", "numeric"]
KINDS += ["complex floating"]


@dataclass
class Calls:
    strategy: st.SearchStrategy
    exact: bool = True  # else floats may be rounded otherwise, and a zero may have either sign
    view: bool = False  # the result may share memory with an argument
    traceable: bool = True


CALLS = {}


def calls_of(*names, **traits):
    """The function takes `draw`, and gives a tuple of the arguments that ends with the keywords."""

    def register(function):
        for name in names:
            CALLS[name] = Calls(st.composite(function)(), **traits)
        return function

    return register


def one(choices):
    return st.sampled_from(choices)


def axis_in(rank):
    return st.integers(-rank, rank - 1)


def axes_in(rank):
    return hnp.valid_tuple_axes(rank) | axis_in(rank) if rank else st.just(())


def some(draw, **keywords):
    """Each keyword, or its default."""
    return draw(st.fixed_dictionaries({}, optional=keywords))


# Creation. The default float differs, so the calls name a dtype.


@calls_of("zeros", "ones")
def _(draw):
    return draw(shapes() | st.integers(0, 5)), {"dtype": draw(one(ALL))}


@calls_of("full")
def _(draw):
    dtype = draw(one(ALL))
    return draw(shapes()), draw(one(values(dtype))), {"dtype": dtype}


@calls_of("zeros_like", "ones_like")
def _(draw):
    return draw(arrays()), some(draw, dtype=one(ALL))


@calls_of("full_like")
def _(draw):
    x, keywords = draw(arrays()), some(draw, dtype=one(ALL))
    return x, draw(one(values(keywords.get("dtype", x.dtype)))), keywords


@calls_of("arange")
def _(draw):
    dtype = draw(one(NUMBERS))
    ends, steps = st.integers(0, 40), st.integers(-9, 9).filter(bool)
    if dtype.kind == "f":
        ends, steps = ends | one([-7.5, 0.25, 3.5]), steps | one([0.25, -1.5])
    elif dtype.kind == "u":
        steps = steps.map(abs)
    return draw(ends), some(draw, stop=ends, step=steps) | {"dtype": dtype}


@calls_of("linspace", exact=False)
def _(draw):
    ends = st.floats(-4, 4) | st.integers(-4, 4)
    keywords = some(draw, endpoint=st.booleans()) | {"dtype": draw(one(FLOATS))}
    return draw(ends), draw(ends), draw(st.integers(0, 9)), keywords


@calls_of("eye")
def _(draw):
    sizes = draw(shapes(1, 2))
    return *sizes, some(draw, k=st.integers(-6, 6)) | {"dtype": draw(one(ALL))}


@calls_of("meshgrid")
def _(draw):
    vectors = st.lists(arrays([draw(one(NUMBERS))], min_dims=1, max_dims=1), max_size=3)
    return *draw(vectors), some(draw, indexing=one(["xy", "ij"]))


@calls_of("tril", "triu")
def _(draw):
    return draw(arrays(min_dims=2)), some(draw, k=st.integers(-6, 6))


# Data types.


@calls_of("astype")
def _(draw):
    x, dtype = draw(arrays()), draw(one(ALL))
    if x.dtype.kind == "f" and dtype in INTS:
        x = np.where(np.isfinite(x), np.abs(x), x.dtype.type(0))
    return x, dtype, {}


@calls_of("can_cast", traceable=False)
def _(draw):
    return draw(one(ALL) | arrays()), draw(one(ALL)), {}


@calls_of("isdtype", traceable=False)
def _(draw):
    kind = one(KINDS) | one(ALL)
    return draw(one(ALL)), draw(kind | st.lists(kind).map(tuple)), {}


@calls_of("result_type", traceable=False)
def _(draw):
    family = draw(one(FAMILIES))
    typed = one(family) | arrays(family)
    numbers = one({"f": [1, 2.5], "b": [True]}.get(family[0].kind, [1]))
    return draw(typed), *draw(st.lists(typed | numbers, max_size=3)), {}


# Indexing and products.


@calls_of("take")
def _(draw):
    x = draw(arrays(min_dims=1, min_side=1))
    axis = draw(axis_in(x.ndim))
    choices = range(-x.shape[axis], x.shape[axis])
    indices = draw(arrays(INTS[:4], choices=choices, min_dims=1, max_dims=1))
    return x, indices, {"axis": axis} if x.ndim > 1 else {}


@calls_of("take_along_axis")
def _(draw):
    x = draw(arrays(min_dims=1, min_side=1))
    keywords = some(draw, axis=axis_in(x.ndim))
    axis = keywords.get("axis", -1)
    shape = [draw(one([size, 1])) for size in x.shape]
    shape[axis] = draw(st.integers(0, 4))
    return x, draw(arrays(INTS[:4], shape, range(-x.shape[axis], x.shape[axis]))), keywords


@calls_of("matrix_transpose", view=True)
def _(draw):
    return draw(arrays(min_dims=2)), {}


def factors(draw, *factor_shapes):
    family = draw(one(FAMILIES[:3]))
    choices = PLAIN_FLOATS if family is FLOATS else None
    return [draw(arrays(family, shape, choices)) for shape in factor_shapes]


@calls_of("matmul", exact=False)
def _(draw):
    signature = np.matmul.signature
    found = hnp.mutually_broadcastable_shapes(signature=signature, min_side=0, max_side=3)
    return *factors(draw, *draw(found).input_shapes), {}


@calls_of("tensordot", exact=False)
def _(draw):
    left, shared, right = (draw(shapes(max_dims=2)) for _ in range(3))
    x1, x2 = factors(draw, left + shared, shared + right)
    if draw(st.booleans()):
        return x1, x2, {"axes": len(shared)}
    order1, order2 = (draw(st.permutations(range(x.ndim))) for x in (x1, x2))
    axes1 = [order1.index(len(left) + axis) - x1.ndim for axis in range(len(shared))]
    axes2 = [order2.index(axis) for axis in range(len(shared))]
    return x1.transpose(order1), x2.transpose(order2), {"axes": (axes1, axes2)}


@calls_of("vecdot", exact=False)
def _(draw):
    pair, length = [list(shape) for shape in draw(broadcastable(2))], draw(st.integers(0, 4))
    after = draw(st.integers(0, min(map(len, pair))))
    for shape in pair:
        shape.insert(len(shape) - after, length)
    return *factors(draw, *pair), {"axis": -1 - after}


# Manipulation.


@calls_of("broadcast_shapes", traceable=False)
def _(draw):
    return *draw(st.just(()) | st.integers(1, 3).flatmap(broadcastable)), {}


@calls_of("broadcast_arrays", view=True)
def _(draw):
    return *(draw(arrays(shape=shape)) for shape in draw(broadcastable(3))), {}


@calls_of("broadcast_to", view=True)
def _(draw):
    pair = draw(broadcastable(2))
    return draw(arrays(shape=pair[0])), np.broadcast_shapes(*pair), {}


@calls_of("concat")
def _(draw):
    family, shape = draw(one(FAMILIES)), list(draw(shapes(1)))
    axis, parts = draw(st.none() | axis_in(len(shape))), []
    for length in draw(shapes(1)):
        shape[axis or 0] = length
        parts.append(draw(arrays(family, None if axis is None else shape)))
    return parts, {"axis": axis}


@calls_of("stack")
def _(draw):
    family, shape = draw(one(FAMILIES)), draw(shapes())
    parts = draw(st.lists(arrays(family, shape), min_size=1, max_size=3))
    return tuple(parts), some(draw, axis=axis_in(len(shape) + 1))


@calls_of("unstack", view=True)
def _(draw):
    x = draw(arrays(min_dims=1))
    return x, some(draw, axis=axis_in(x.ndim))


@calls_of("expand_dims", view=True)
def _(draw):
    x, count = draw(arrays()), draw(st.integers(0, 2))
    several = hnp.valid_tuple_axes(x.ndim + count, min_size=count, max_size=count)
    return x, draw(axis_in(x.ndim + 1) | several), {}


@calls_of("squeeze", view=True)
def _(draw):
    shape = list(draw(shapes()))
    axis = draw(axes_in(len(shape)))
    for each in axis if isinstance(axis, tuple) else (axis,):
        shape[each] = 1
    return draw(arrays(shape=shape)), axis, {}


@calls_of("flip", view=True)
def _(draw):
    x = draw(arrays())
    return x, some(draw, axis=axes_in(x.ndim))


@calls_of("permute_dims", view=True)
def _(draw):
    x = draw(arrays())
    return x, draw(hnp.valid_tuple_axes(x.ndim, min_size=x.ndim)), {}


@calls_of("moveaxis", view=True)
def _(draw):
    x = draw(arrays(min_dims=1, max_dims=4))
    count = draw(st.integers(0, x.ndim))
    axes = draw(
        one([axis_in(x.ndim), hnp.valid_tuple_axes(x.ndim, min_size=count, max_size=count)])
    )
    return x, draw(axes), draw(axes), {}


@st.composite
def other_shapes(draw, shape):
    """Shapes of as many elements."""
    primes = [prime for size in shape for prime in ([2, 2] if size == 4 else [size])]
    sizes = [1] * draw(st.integers(prod(shape) != 1, 4))
    for prime in primes if sizes else ():
        sizes[draw(axis_in(len(sizes)))] *= prime
    if sizes and prod(shape) and draw(st.booleans()):
        sizes[draw(axis_in(len(sizes)))] = -1
    return tuple(sizes)


@calls_of("reshape", view=True)
def _(draw):
    x = draw(arrays())
    return x, draw(other_shapes(x.shape)), some(draw, copy=one([None, True]))


@calls_of("roll")
def _(draw):
    x, shift = draw(arrays()), st.integers(-7, 7)
    if x.ndim == 0 or draw(st.booleans()):
        return x, draw(shift), some(draw, **{"axis": axis_in(x.ndim)} if x.ndim else {})
    axes = tuple(draw(st.lists(axis_in(x.ndim), min_size=1, max_size=3)))
    return x, draw(shift | st.tuples(*[shift] * len(axes))), {"axis": axes}


@calls_of("repeat", traceable=False)
def _(draw):
    x = draw(arrays())
    axis = draw(st.none() | axis_in(x.ndim)) if x.ndim else None
    length = draw(one([x.size if axis is None else x.shape[axis], 1]))
    return x, draw(st.integers(0, 3) | arrays(INTS, (length,), range(4))), {"axis": axis}


@calls_of("tile")
def _(draw):
    return draw(arrays()), tuple(draw(st.lists(one([2, 1, 3, 0]), max_size=4))), {}


# Searching, sets and sorting.


@calls_of("argmax", "argmin")
def _(draw):
    x = draw(arrays(NUMBERS, min_side=1))
    axis = st.none() | axis_in(x.ndim) if x.ndim else st.none()
    return x, some(draw, axis=axis, keepdims=st.booleans())


@calls_of("count_nonzero", "all", "any")
def _(draw):
    x = draw(arrays())
    return x, some(draw, axis=axes_in(x.ndim), keepdims=st.booleans())


@calls_of("nonzero", traceable=False)
def _(draw):
    return draw(arrays(min_dims=1)), {}


@calls_of("searchsorted")
def _(draw):
    family = draw(one(FAMILIES[:3]))
    x1 = draw(arrays(family, (draw(st.integers(0, 9)),)))
    x2 = draw(arrays(family) | one(values(x1.dtype)))
    keywords = some(draw, side=one(["left", "right"]), sorter=st.just(np.argsort(x1)))
    return x1 if "sorter" in keywords else np.sort(x1), x2, keywords


def arrays_or_a_number(draw, family, *pair):
    operands = [draw(arrays(family, shape)) for shape in pair]
    if (place := draw(one([None, 0, 1]))) is not None:
        operands[place] = draw(one(values(operands[1 - place].dtype)))
    return operands


@calls_of("where")
def _(draw):
    condition, *pair = draw(broadcastable(3))
    return draw(arrays(BOOL, condition)), *arrays_or_a_number(draw, draw(one(FAMILIES)), *pair), {}


@calls_of("isin")
def _(draw):
    """array-api-strict ignores `invert`, so the calls leave it out."""
    return *arrays_or_a_number(draw, draw(one(FAMILIES[1:3])), None, None), {}


@calls_of("unique_all", "unique_counts", exact=False, traceable=False)
def _(draw):
    return draw(arrays()), {}


@calls_of("sort", exact=False)
@calls_of("argsort")
def _(draw):
    x = draw(arrays(NUMBERS, min_dims=1))
    return x, some(draw, axis=axis_in(x.ndim), descending=st.booleans())


# Statistics and utilities.


@calls_of("sum", "prod", exact=False)
def _(draw):
    family = draw(one([FLOATS, INTS]))
    x = draw(arrays(family))
    return x, some(draw, axis=axes_in(x.ndim), dtype=one(family), keepdims=st.booleans())


@calls_of("cumulative_sum", "cumulative_prod", exact=False)
def _(draw):
    family = draw(one([FLOATS, INTS]))
    x = draw(arrays(family, min_dims=1))
    keywords = some(draw, dtype=one(family), include_initial=st.booleans())
    return x, keywords | ({"axis": draw(axis_in(x.ndim))} if x.ndim > 1 else {})


@calls_of("max", "min", exact=False)
def _(draw):
    x = draw(arrays(NUMBERS, min_side=1))
    return x, some(draw, axis=axes_in(x.ndim), keepdims=st.booleans())


@calls_of("mean", exact=False)
def _(draw):
    x = draw(arrays(FLOATS))
    return x, some(draw, axis=axes_in(x.ndim), keepdims=st.booleans())


@calls_of("var", "std", exact=False)
def _(draw):
    x = draw(arrays(FLOATS))
    keywords = some(draw, axis=axes_in(x.ndim), keepdims=st.booleans())
    count = np.ones(x.shape).sum(keywords.get("axis")).min(initial=2)
    return x, keywords | some(draw, correction=one([0, 0.5, 1] if count > 1 else [0, 0.5]))


@calls_of("diff")
def _(draw):
    x = draw(arrays(NUMBERS, min_dims=1))
    keywords = some(draw, axis=axis_in(x.ndim), n=st.integers(1, 6))
    shape = list(x.shape)
    shape[keywords.get("axis", -1)] = draw(st.integers(0, 2))
    edge = arrays([x.dtype], shape)
    return x, keywords | some(draw, prepend=edge, append=edge)

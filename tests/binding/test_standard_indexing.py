"""Reading and writing by index gives array-api-strict's results."""

from functools import partial

import numpy as np
import pytest
import tenon
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from tests.binding.standard import (
    BOOL,
    SIGNED,
    arrays,
    assert_same,
    broadcastable,
    for_examples,
    for_strict,
    for_tenon,
    values,
)


@st.composite
def slices(draw, size):
    """Those within the bounds that the standard specifies."""
    step = draw(st.sampled_from([None, 1, -1, 2, -2, 7]))
    backward = step is not None and step < 0
    stops = st.integers(-size, max(size - 1, 0) if backward else size)
    return slice(draw(st.none() | st.integers(-size, size)), draw(st.none() | stops), step)


@st.composite
def basic_keys(draw, shape, new_axes=2):
    key = [
        draw(slices(size) | st.integers(-size, size - 1) if size else slices(0)) for size in shape
    ]
    if draw(st.booleans()):
        start = draw(st.integers(0, len(key)))
        key[start : draw(st.integers(start, len(key)))] = [...]
    for _ in range(draw(st.integers(0, new_axes))):
        key.insert(draw(st.integers(0, len(key))), None)
    return key[0] if len(key) == 1 and draw(st.booleans()) else tuple(key)


@st.composite
def masks(draw, shape):
    return draw(arrays(BOOL, shape[: draw(st.integers(0, len(shape)))]))


@st.composite
def index_arrays(draw, shape):
    if not shape or 0 in shape:
        return ...
    return tuple(
        draw(st.integers(-size, size - 1) | arrays(SIGNED, own, range(-size, size)))
        for size, own in zip(shape, draw(broadcastable(len(shape))), strict=True)
    )


@pytest.mark.parametrize("keys", [basic_keys, masks, index_arrays])
def test_reading(pytestconfig, keys):
    device = pytestconfig.getoption("device")

    def check(data):
        x = data.draw(arrays())
        key = data.draw(keys(x.shape))
        ours = for_tenon(x, device, strided=data.draw(st.booleans()))
        assert_same(ours[for_tenon(key, device)], for_strict(x)[for_strict(key)])

    for_examples(pytestconfig, st.data(), check, 60)


@pytest.mark.parametrize("keys", [partial(basic_keys, new_axes=0), masks])
def test_writing(pytestconfig, keys):
    device = pytestconfig.getoption("device")

    def check(data):
        x = data.draw(arrays())
        key = data.draw(keys(x.shape))
        picked = np.shape(x[key])
        shape = [data.draw(st.sampled_from([size, 1])) for size in picked]
        shape = shape[data.draw(st.integers(0, len(shape))) :]
        value = data.draw(st.sampled_from(values(x.dtype)) | arrays([x.dtype], shape))
        ours, theirs = for_tenon(x, device, strided=data.draw(st.booleans())), for_strict(x)
        ours[for_tenon(key, device)] = for_tenon(value, device)
        theirs[for_strict(key)] = for_strict(value)
        assert_same(ours, theirs)

    for_examples(pytestconfig, st.data(), check, 60)


def test_a_mask_of_another_shape_is_refused_unless_that_size_is_0(pytestconfig):
    def check(pair):
        shape, own = pair
        x, mask = tenon.ones(shape), tenon.ones(own, dtype=tenon.bool)
        if len(own) <= len(shape) and all(a in (b, 0) for a, b in zip(own, shape, strict=False)):
            assert x[mask].shape == (mask.size, *shape[len(own) :])
        else:
            with pytest.raises(IndexError):
                x[mask]

    shapes = hnp.array_shapes(min_dims=0, max_dims=2, min_side=0, max_side=2)
    for_examples(pytestconfig, st.tuples(shapes, shapes), check, 60)

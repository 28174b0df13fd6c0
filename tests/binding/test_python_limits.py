"""The limits of the package that docs/limits.md states."""

import functools

import pytest
import tenon


def test_lists_nest_16_deep():
    nested = functools.reduce(lambda inner, _: [inner], range(16), 1.0)
    assert tenon.asarray(nested).shape == (1,) * 16
    with pytest.raises(tenon.Error, match="nested more than 16 deep"):
        tenon.asarray([nested])


def test_an_index_has_33_parts():
    x, key = tenon.ones((1,) * 16), (0,) * 16 + (None,) * 16 + (...,)
    assert x[key].shape == (1,) * 16
    with pytest.raises(IndexError, match="at most 33 indices, got 34"):
        x[(*key, None)]


def test_unstack_names_its_limit():
    with pytest.raises(tenon.Error, match="at most 4194304 slices, got 4194305"):
        tenon.unstack(tenon.broadcast_to(tenon.ones(1), (2**22 + 1,)))


def test_compile_watches_every_item_of_a_list_of_1024():
    factors = [1.0] * 1024
    scale = tenon.compile(lambda x: x * factors[-1])
    assert float(scale(tenon.ones(()))) == 1
    factors[-1] = 2.0
    assert float(scale(tenon.ones(()))) == 2


def test_compile_watches_the_length_of_a_longer_list():
    factors = [1.0] * 1025
    scale = tenon.compile(lambda x: x * factors[-1])
    assert float(scale(tenon.ones(()))) == 1
    factors.append(3.0)
    assert float(scale(tenon.ones(()))) == 3

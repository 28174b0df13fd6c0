"""The namespace has the standard's names and signatures, and array-api-strict's results."""

import inspect
import math

import array_api_strict as strict
import ml_dtypes
import numpy as np
import pytest
import tenon
from hypothesis import strategies as st
from hypothesis.extra.array_api import make_strategies_namespace

from tests.binding.standard import (
    ALL,
    FAMILIES,
    INTS,
    arrays,
    assert_same,
    converted,
    for_examples,
    for_strict,
    for_tenon,
)
from tests.binding.standard_calls import CALLS, KINDS, other_shapes

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's, about NaN

LEFT_OUT = {"complex64", "complex128", "fft", "linalg"}
NAMES = sorted(
    name
    for name in strict.__all__
    if name not in LEFT_OUT and "strict" not in name.lower() and name != "__version__"
)


@pytest.fixture(scope="module")
def target(pytestconfig):
    return tenon.get_device(pytestconfig.getoption("device"))


def parameters(function):
    """The standard's None is a private marker in some of array-api-strict's defaults."""
    return [
        (each.name, each.kind, None if "UNDEF" in repr(each.default) else each.default)
        for each in inspect.signature(function).parameters.values()
    ]


def test_every_name_is_listed():
    assert set(NAMES) <= set(dir(tenon))
    assert {name for name in NAMES if not name.startswith("_")} <= set(tenon.__all__)
    assert tenon.__array_api_version__ == strict.__array_api_version__ == "2025.12"


def test_every_function_has_the_standards_signature():
    for name in NAMES:
        if inspect.isfunction(getattr(strict, name)):
            assert parameters(getattr(tenon, name)) == parameters(getattr(strict, name)), name
            assert getattr(tenon, name).__doc__, name


def test_an_array_has_the_standards_members():
    ours, theirs = tenon.ones((2, 2)), strict.ones((2, 2))
    private = {"__annotations__", "__dict__", "__slots__", "__weakref__", "__module__"}
    private.add("__buffer__")  # Python 3.11 has no name for the buffer protocol
    members = [name for name in vars(type(theirs)) if name[0] != "_" or name[-1] == "_"]
    assert [name for name in members if name not in private and not hasattr(ours, name)] == []
    for name in ("__array_namespace__", "__dlpack__", "__dlpack_device__"):
        assert parameters(getattr(ours, name)) == parameters(getattr(theirs, name)), name
    assert str(inspect.signature(ours.to_device)) == "(device, /, *, stream=None)"
    assert ours.__array_namespace__(api_version="2025.12") is tenon


def test_the_constants():
    assert (tenon.e, tenon.pi, tenon.inf, tenon.newaxis) == (np.e, np.pi, np.inf, None)
    assert type(tenon.nan) is float
    assert np.isnan(tenon.nan)


def arrays_in(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, (tuple, list)):
        return [array for each in value for array in arrays_in(each)]
    return [value] if isinstance(value, (tenon.Array, np.ndarray)) else []


def assert_fresh(results, inputs):
    for place, result in enumerate(results):
        assert result.writable
        if result.device.host_memory:
            others = inputs + results[:place]
            assert not any(np.shares_memory(np.asarray(result), np.asarray(x)) for x in others)


def traced(function, call, inputs):
    """The result of a program that records the call."""

    def record(*given):
        remaining = iter(given)
        *arguments, keywords = converted(call, tenon, lambda _: next(remaining))
        return function(*arguments, **keywords)

    return tenon.compile(record)(*inputs)


@pytest.mark.parametrize("name", CALLS)
def test_results(pytestconfig, target, name):
    calls, function = CALLS[name], getattr(tenon, name)

    def check(example):
        call, strided = example
        *arguments, keywords = for_strict(call)
        expected = getattr(strict, name)(*arguments, **keywords)
        *arguments, keywords = given = for_tenon(call, target, strided)
        inputs = arrays_in(given)
        if "device" in inspect.signature(function).parameters and not inputs:
            keywords["device"] = target
        actual = function(*arguments, **keywords)
        assert_same(actual, expected, calls.exact)
        assert all(result.device is target for result in arrays_in(actual))
        if not calls.view:
            assert_fresh(arrays_in(actual), inputs)
        if calls.traceable and inputs and arrays_in(actual):
            assert_same(traced(function, call, inputs), expected, calls.exact)
        assert_same(tuple(inputs), tuple(arrays_in(call)))

    for_examples(pytestconfig, st.tuples(calls.strategy, st.booleans()), check)


def test_unique_values_ascend_and_nans_keep_their_order(pytestconfig, target):
    """For these two, array-api-strict's order is arbitrary. That of its unique_all is not."""

    def check(x):
        expected = strict.unique_all(for_strict(x))
        assert_same(tenon.unique_values(for_tenon(x, target)), expected.values)
        actual = tenon.unique_inverse(for_tenon(x, target))
        assert_same(actual.values, expected.values)
        assert_same(actual.inverse_indices, expected.inverse_indices)

    for_examples(pytestconfig, arrays(), check)


def test_isin_of_any_dtypes_and_inverted(pytestconfig, target):
    def check(data):
        family, invert = data.draw(st.sampled_from(FAMILIES)), data.draw(st.booleans())
        pair = data.draw(arrays(family)), data.draw(arrays(family))
        actual = tenon.isin(*for_tenon(pair, target), invert=invert)
        assert_same(actual, np.isin(*pair, invert=invert))

    for_examples(pytestconfig, st.data(), check)


def test_linspace_between_any_floats(pytestconfig):
    def check(example):
        start, stop, count = example
        closed = tenon.linspace(start, stop, count + 1, dtype=tenon.float64).numpy()
        assert (closed.size, closed[0], closed[-1]) == (count + 1, start, stop)
        steps = np.arange(count + 1, dtype=np.longdouble) / count
        error = 4 * math.ulp(max(abs(start), abs(stop))) + count * math.ulp(0)
        assert np.abs(closed - (start * (1 - steps) + stop * steps)).max() <= error
        half_open = tenon.linspace(start, stop, count, dtype=tenon.float64, endpoint=False)
        assert_same(half_open, closed[:-1])

    ends = st.floats(allow_nan=False, allow_infinity=False) | st.sampled_from([2.0**53, 2.0**64])
    near = st.tuples(st.floats(-1e300, 1e300), st.integers(-300, 300))
    pairs = st.tuples(ends, ends) | near.map(lambda x: (x[0], x[0] + x[1] * math.ulp(x[0])))
    examples = st.builds(lambda pair, count: (*pair, count), pairs, st.integers(1, 40))
    for_examples(pytestconfig, examples, check, 60)


def test_reshape_copies_exactly_where_numpy_must(pytestconfig):
    def check(data):
        x = data.draw(arrays(INTS[:1], min_dims=2, min_side=1))
        order = tuple(data.draw(st.permutations(range(x.ndim))))
        key = tuple(slice(None, None, data.draw(st.sampled_from([1, -1, 2]))) for _ in x.shape)
        ours, theirs = tenon.permute_dims(for_tenon(x), order)[key], x.transpose(order)[key]
        shape = data.draw(other_shapes(theirs.shape))
        if np.shares_memory(theirs.reshape(shape), x):
            view = tenon.reshape(ours, shape, copy=False)
            assert np.shares_memory(np.asarray(view), np.asarray(ours))
        else:
            with pytest.raises(ValueError, match="has no view"):
                tenon.reshape(ours, shape, copy=False)
        assert_fresh([tenon.reshape(ours, shape, copy=True)], [ours])

    for_examples(pytestconfig, st.data(), check, 100)


def test_every_pair_of_dtypes_is_promoted_by_the_standards_table():
    for pair in [(a, b) for a in ALL for b in ALL]:
        promotes = strict.can_cast(*for_strict(pair))
        assert tenon.can_cast(*for_tenon(pair)) is promotes
        try:
            expected = strict.result_type(*for_strict(pair))
        except TypeError:
            continue
        assert_same(tenon.result_type(*for_tenon(pair)), expected)


def test_the_limits_of_every_dtype():
    for dtype in tenon._core.dtypes:
        if dtype.kind in "iu":
            ours, theirs, fields = tenon.iinfo(dtype), np.iinfo(dtype.name), []
        elif dtype.kind == "f" and dtype is not tenon.qfloat:
            ours, fields = tenon.finfo(dtype), ["eps", "smallest_normal"]
            theirs = ml_dtypes.finfo(getattr(ml_dtypes, dtype.name, dtype.name))
        else:
            continue
        number = float if fields else int
        assert (ours.dtype, ours.bits) == (dtype, theirs.bits)
        for field in ["min", "max", *fields]:
            assert_same(getattr(ours, field), number(getattr(theirs, field)))
    assert tenon.finfo(tenon.ones(1)).dtype is tenon.float32
    assert tenon.iinfo(tenon.arange(1)).dtype is tenon.int64


def test_inspection():
    info, theirs = tenon.__array_namespace_info__(), strict.__array_namespace_info__()
    assert info.capabilities() == theirs.capabilities() | {"max dimensions": 16}
    assert tenon.ones((1,) * 16).ndim == 16
    with pytest.raises(ValueError, match="16"):
        tenon.ones((1,) * 17)
    assert isinstance(info.devices(), tuple)
    assert info.default_device() is tenon.ones(1).device
    assert info.default_device() in info.devices()
    assert info.default_dtypes() == {
        "real floating": tenon.asarray(1.0).dtype,
        "integral": tenon.asarray(1).dtype,
        "indexing": tenon.argmax(tenon.ones(1)).dtype,
    }
    for kind in [None, *KINDS, ("bool", "real floating")]:
        names = set(theirs.dtypes(kind=kind)) - LEFT_OUT
        assert info.dtypes(kind=kind) == {name: getattr(tenon, name) for name in names}


def test_hypothesis_makes_arrays_of_the_namespace(pytestconfig):
    strategies = make_strategies_namespace(tenon)

    def check(x):
        assert isinstance(x, tenon.Array)
        assert_same(tenon.asarray(x.tolist(), dtype=x.dtype), x.numpy())

    dtypes = strategies.real_dtypes() | strategies.boolean_dtypes()
    for_examples(pytestconfig, strategies.arrays(dtypes, strategies.array_shapes()), check)

"""The standard's elementwise functions and operators, against array-api-strict.

They run on the CPU's plainest and fastest kernels, or on the device that --device names.
"""

import inspect
import itertools
import operator
from math import inf, nan, pi

import array_api_strict as strict
import hypothesis
import ml_dtypes
import numpy as np
import pytest
import tenon
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from command import POCL

FLOATS = ["float32", "float64"]
SIGNED = ["int8", "int16", "int32", "int64"]
UNSIGNED = ["uint8", "uint16", "uint32", "uint64"]
INTS = SIGNED + UNSIGNED
# Within each of these the standard promotes every pair.
FAMILIES = [FLOATS, SIGNED + UNSIGNED[:3], UNSIGNED, ["bool"]]

ROUNDED = "acos acosh asin asinh atan atan2 atanh cos cosh exp expm1 hypot log log10 log1p log2"
ROUNDED += " logaddexp pow sin sinh tan tanh"
DTYPES = {
    name: dtypes
    for names, dtypes in [
        (f"{ROUNDED} copysign divide nextafter reciprocal signbit sqrt", FLOATS),
        ("abs add ceil conj floor floor_divide greater greater_equal isfinite", FLOATS + INTS),
        ("isinf isnan less less_equal maximum minimum multiply negative positive", FLOATS + INTS),
        ("pow real remainder round sign square subtract trunc", FLOATS + INTS),
        ("equal not_equal", [*FLOATS, *INTS, "bool"]),
        ("bitwise_and bitwise_invert bitwise_or bitwise_xor", [*INTS, "bool"]),
        ("bitwise_left_shift bitwise_right_shift", INTS),
        ("logical_and logical_not logical_or logical_xor", ["bool"]),
    ]
    for name in names.split()
}
BINARY = [name for name in DTYPES if "x2" in inspect.signature(getattr(strict, name)).parameters]
UNARY = [name for name in DTYPES if name not in BINARY]
OPERATORS = {
    **{"abs": "abs", "negative": "neg", "positive": "pos", "bitwise_invert": "invert"},
    **{"add": "add", "subtract": "sub", "multiply": "mul", "divide": "truediv", "pow": "pow"},
    **{"floor_divide": "floordiv", "remainder": "mod", "equal": "eq", "not_equal": "ne"},
    **{"less": "lt", "less_equal": "le", "greater": "gt", "greater_equal": "ge"},
    **{"bitwise_and": "and", "bitwise_or": "or", "bitwise_xor": "xor"},
    **{"bitwise_left_shift": "lshift", "bitwise_right_shift": "rshift"},
}


def pytest_generate_tests(metafunc):
    if "place" in metafunc.fixturenames:
        given = metafunc.config.getoption("device")
        places = [given] if given else ["baseline", "cpu"]
        metafunc.parametrize("place", places, indirect=True, scope="module")


@pytest.fixture(scope="module")
def place(request):
    overrides = {"tenon": {"fallback": "allow"}}
    if request.param == "baseline":
        return tenon.Runtime(overrides=overrides | {"backend.cpu": {"isa": "baseline"}}).device(
            "cpu"
        )
    with pytest.MonkeyPatch.context() as patch:
        for variable, value in POCL.items() if request.param == "opencl" else ():
            patch.setenv(variable, str(value))
        return tenon.Runtime(overrides=overrides).device(request.param)


def special_values(dtype):
    if dtype == "bool":
        return np.array([False, True])
    if dtype in INTS:
        info = np.iinfo(dtype)
        values = [0, 1, 2, 3, info.bits - 1, info.bits, info.bits + 1, info.max - 1, info.max]
        return np.array(values + [-1, -2, -3, info.min + 1, info.min] * (info.min < 0), dtype)
    info = np.finfo(dtype)
    whole = 2 / float(info.eps)  # the first of the floats that are all even
    sizes = [0, 0.5, 1, 1.5, 2, 2.5, 3, pi / 2, 1000, inf, nan, 1 - info.epsneg, 1 + info.eps]
    sizes += [info.smallest_subnormal, info.tiny, info.max, whole / 2 - 0.5, whole - 1, whole]
    return np.concatenate([np.array(sizes, dtype), -np.array(sizes, dtype)])


def reference(name, *operands):
    """What the standard asks for, which in a few places is not what NumPy gives."""
    dtype = np.result_type(*operands)
    shape = np.broadcast_shapes(*map(np.shape, operands))
    # Dense vectors, since NumPy takes a shortcut for a repeated exponent that is wrong at -inf.
    arrays = [np.broadcast_to(np.asarray(x, dtype), shape).flatten() for x in operands]
    divides_floats = name == "floor_divide" and dtype.kind == "f"
    given = [x.astype(np.float64) for x in arrays] if divides_floats else arrays  # to round once
    with np.errstate(all="ignore"):
        result = np.from_dlpack(getattr(strict, name)(*map(strict.asarray, given)))
        if divides_floats:
            a, b = arrays
            result = np.where(np.isinf(a) | np.isinf(b), a / b, result.astype(dtype))
    return result.reshape(shape)


def assert_agrees(name, got, want, operands):
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    if got.tobytes() == want.tobytes():
        return
    agrees = got == want
    if want.dtype.kind == "f":
        agrees |= np.isnan(got) & np.isnan(want)
        if name not in ("maximum", "minimum"):  # of two zeros they may give either
            agrees &= (np.signbit(got) == np.signbit(want)) | (
                np.isnan(want) & (name != "copysign")
            )
    if want.dtype.kind == "f" and name in ROUNDED.split():
        info = np.finfo(want.dtype)
        floor = info.eps if name == "logaddexp" else info.smallest_subnormal
        with np.errstate(invalid="ignore"):
            close = abs(got - want) <= 8 * np.maximum(info.eps * abs(want), floor)
        is_special = [np.isin(abs(np.asarray(x)), [0, 1, inf]) for x in operands]
        is_stated = np.isin(abs(want), [0, 1]) & sum(is_special).astype(bool)
        agrees |= close & np.isfinite(want) & ~is_stated
    columns = np.broadcast_arrays(*operands, got, want)
    assert [[x[tuple(at)].item() for x in columns] for at in np.argwhere(~agrees)[:8]] == []


def forms_of(name, first, result_like_first):
    """The function, its operator, and where that can keep the result, the in-place operator."""
    forms = [getattr(tenon, name)]
    if name in OPERATORS:
        forms.append(getattr(operator, f"__{OPERATORS[name]}__"))
        in_place = getattr(operator, f"__i{OPERATORS[name]}__", None)
        if in_place and isinstance(first, np.ndarray) and result_like_first:
            forms.append(in_place)
    return forms


def check(name, place, *operands):
    """The operands are NumPy arrays and Python numbers."""
    first, want = np.asarray(operands[0]), reference(name, *operands)
    fits = (first.dtype, first.shape) == (want.dtype, want.shape)
    for form in forms_of(name, operands[0], fits):
        given = [
            tenon.asarray(x, device=place, copy=True) if isinstance(x, np.ndarray) else x
            for x in operands
        ]
        got = form(*given)
        assert got.device is place
        assert (got is given[0]) == (form.__name__ == f"i{OPERATORS.get(name)}")
        assert_agrees(name, got.numpy(), want, operands)


def defined_for(name, x2):
    """The standard has no negative shifts, and no negative powers of ints."""
    is_count = "shift" in name or (name == "pow" and x2.dtype.kind == "i")
    return np.asarray(np.where(x2 < 0, ~x2, x2)) if is_count else x2


def test_every_elementwise_function_of_the_standard_is_tested():
    module = inspect.getmodule(strict.clip)
    names = {name for name in strict.__all__ if name in vars(module)}
    names -= {"asarray", "broadcast_to", "iinfo"}  # which that module imports
    assert names == {*DTYPES, "clip", "imag"}
    for name in names:
        ours, theirs = (inspect.signature(getattr(xp, name)).parameters for xp in (tenon, strict))
        assert [(p.name, p.kind) for p in ours.values()] == [
            (p.name, p.kind) for p in theirs.values()
        ]


@pytest.mark.parametrize("name", UNARY)
def test_special_values(name, place):
    for dtype in DTYPES[name]:
        check(name, place, special_values(dtype))
    for value in special_values(DTYPES[name][0]):  # one element takes a way of its own
        check(name, place, np.asarray(value))


@pytest.mark.parametrize("name", BINARY)
def test_every_pair_of_special_values(name, place):
    for dtype in DTYPES[name]:
        values = special_values(dtype)
        check(name, place, *np.meshgrid(values, defined_for(name, values)))


@pytest.mark.parametrize("name", BINARY)
def test_special_values_as_python_numbers(name, place):
    for dtype in set(DTYPES[name]) & {*FLOATS, "int8", "int64", "uint64", "bool"}:
        values = special_values(dtype)
        seconds = defined_for(name, values)
        for x1, x2 in zip(values.tolist(), seconds.tolist(), strict=True):
            check(name, place, values, x2)
            check(name, place, x1, seconds)


def for_examples(pytestconfig, count, test):
    """The same examples on every run, unless --seed or --rounds asks for others."""
    settings = hypothesis.settings(
        max_examples=count * pytestconfig.getoption("rounds"),
        database=None,
        deadline=None,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    settings(hypothesis.seed(pytestconfig.getoption("seed"))(hypothesis.given(st.data())(test)))()


def draw_shapes(data, count):
    shapes = hnp.mutually_broadcastable_shapes(num_shapes=count, min_side=0, max_side=3, max_dims=3)
    return data.draw(shapes).input_shapes


@pytest.mark.parametrize("name", DTYPES)
def test_any_values_with_broadcasting_and_promotion(name, pytestconfig):
    place = tenon.get_device("cpu")
    families = [[dtype for dtype in family if dtype in DTYPES[name]] for family in FAMILIES]

    def test(data):
        dtypes = st.sampled_from(data.draw(st.sampled_from([each for each in families if each])))
        shapes = draw_shapes(data, 2 if name in BINARY else 1)
        arrays = [data.draw(hnp.arrays(dtypes.map(np.dtype), shape)) for shape in shapes]
        check(name, place, *arrays[:1], *(defined_for(name, x) for x in arrays[1:]))

    for_examples(pytestconfig, 12, test)


def test_clip_with_any_bounds(place, pytestconfig):
    def test(data):
        dtype = np.dtype(data.draw(st.sampled_from(FLOATS + INTS)))
        shapes = draw_shapes(data, 3)
        x = data.draw(hnp.arrays(dtype, shapes[0]))
        numbers = hnp.from_dtype(dtype).map(lambda number: number.item())
        low, high = (data.draw(st.none() | numbers | hnp.arrays(dtype, s)) for s in shapes[1:])
        want = x if low is None else reference("maximum", x, low)
        want = want if high is None else reference("minimum", want, high)
        given = [
            tenon.asarray(each, device=place) if isinstance(each, np.ndarray) else each
            for each in (x, low, high)
        ]
        np.testing.assert_array_equal(tenon.clip(*given).numpy(), want, strict=True)

    for_examples(pytestconfig, 60, test)


@pytest.mark.parametrize("dtype", FLOATS)
def test_clip_gives_nan_for_nan_in_any_operand(place, dtype):
    for values in itertools.product([nan, 1.0], repeat=3):
        x, low, high = (tenon.asarray(np.array(v, dtype), device=place) for v in values)
        for bounds in itertools.product([low, values[1]], [high, values[2]]):
            np.testing.assert_equal(tenon.clip(x, *bounds).item(), np.prod(values))


@pytest.mark.parametrize(
    ("dtype", "low", "high", "want"),
    [
        ("int8", -1000, 2**200, [0, 5, 100]),
        ("uint8", -1, 7, [0, 5, 7]),
        ("int8", np.array([-300, 7, 0]), np.array(300), [0, 7, 100]),
        ("int8", np.array([0, 300, 0]), None, [0, 127, 100]),
        ("uint8", None, np.array([-1, 4, 100], np.int8), [0, 4, 100]),
        ("int8", 9, 2, [2, 2, 2]),
        ("int8", np.int64(9), 2, [2, 2, 2]),
        ("float32", 1, 2**200, [1, 5, 100]),
        ("float32", np.array(0.5), np.array(7), [0.5, 5, 7]),
    ],
)
def test_the_bounds_of_clip_never_change_the_dtype(dtype, low, high, want):
    got = tenon.clip(tenon.asarray(np.array([0, 5, 100], dtype)), min=low, max=high)
    np.testing.assert_array_equal(got.numpy(), np.array(want, dtype), strict=True)


@pytest.mark.parametrize("name", ["clip", "positive", "conj", "ceil", "floor", "round", "trunc"])
def test_an_unchanged_result_is_a_copy(name):
    x = tenon.asarray([1, 2])
    getattr(tenon, name)(x)[0] = 7
    assert x.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: tenon.clip([1], 0), TypeError, "tenon.Array"),
        (lambda x: tenon.clip(x, "0"), TypeError, "as min"),
        (lambda x: tenon.clip(x, max=[1]), TypeError, "as max"),
        (lambda x: tenon.clip(x, 0.5), TypeError, "astype"),
        (lambda x: tenon.clip(x, max=tenon.asarray(0.5)), TypeError, "astype"),
        (lambda x: tenon.clip(x, 2**63), OverflowError, "min"),
        (lambda x: tenon.clip(x > 0, False, True), TypeError, "bools"),
        (lambda x: tenon.clip(x, tenon.asarray([1, 2, 3])), ValueError, "broadcast"),
        (lambda x: tenon.hypot(3, 4), TypeError, "hypot"),
        (lambda x: tenon.hypot(x), TypeError, "hypot"),
        (lambda x: tenon.isfinite(1.0), TypeError, "Array"),
        (lambda x: tenon.logical_and(x, None), TypeError, "logical_and"),
        (lambda x: tenon.logical_or(x, tenon.asarray([1, 2, 3])), ValueError, "broadcast"),
        (lambda x: (x / 1) // tenon.asarray([1.0, 2, 3]), ValueError, "broadcast"),
        (lambda x: (x / 1) << 1, TypeError, "shl"),
        (lambda x: x + 2**63, OverflowError, "int64"),
    ],
)
def test_bad_calls_are_refused(call, error, words):
    with pytest.raises(error, match=words):
        call(tenon.asarray([1, 2]))


def test_beyond_the_standard_numbers_have_a_truth_and_no_imaginary_part():
    x = tenon.asarray([0.0, -0.0, 0.25, nan])
    assert tenon.logical_not(x).tolist() == [True, True, False, False]
    assert tenon.logical_and(tenon.asarray([1, 2, 0]), 4).tolist() == [True, True, False]
    assert tenon.logical_xor(x, True).tolist() == [True, True, False, False]
    np.testing.assert_array_equal(tenon.imag(x).numpy(), np.zeros(4, np.float32), strict=True)
    assert tenon.hypot(tenon.asarray([3, 5]), tenon.asarray([4, 12])).tolist() == [5.0, 13.0]


def test_an_int_is_finite_where_the_default_float_is_narrow():
    cpu = tenon.Runtime(overrides={"device.cpu": {"float_dtype": "f16"}}).device("cpu")
    x = tenon.asarray([100_000], device=cpu)
    assert cpu.default_float is tenon.float16
    assert [f(x).item() for f in (tenon.isfinite, tenon.isinf, tenon.isnan)] == [True, False, False]


def test_a_number_too_large_for_the_dtype_divides_as_an_infinity():
    assert repr((tenon.asarray([-1.0, 1.0, inf]) // 1e300).tolist()) == "[-0.0, 0.0, nan]"


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_nextafter_steps_through_every_code_of_a_16_bit_float(place, dtype):
    end = int(np.array(inf, dtype).view(np.uint16))
    codes = np.concatenate([np.arange(end, 0, -1) | 0x8000, np.arange(end + 1)]).astype(np.uint16)
    ladder = codes.view(dtype)
    x = tenon.asarray(ladder, device=place)
    assert (tenon.nextafter(x, inf).numpy()[:-1] == ladder[1:]).all()
    assert (tenon.nextafter(x, -inf).numpy()[1:] == ladder[:-1]).all()


@pytest.mark.parametrize("name", DTYPES)
def test_a_compiled_function_agrees_too(name):
    values = special_values(DTYPES[name][0])
    operands = np.meshgrid(values, defined_for(name, values)) if name in BINARY else [values]
    got = tenon.compile(getattr(tenon, name))(*map(tenon.asarray, operands))
    assert_agrees(name, got.numpy(), reference(name, *operands), operands)


def gradients_of(function, *lists):
    arrays = [tenon.asarray(each) for each in lists]
    _, gradients = tenon.value_and_grad(lambda given: tenon.sum(function(*given)))(arrays)
    return [each.tolist() for each in gradients]


def test_clip_gives_the_gradient_to_x_unless_a_bound_cuts_it():
    x = [0.0, 1.0, 2.0, 3.0, 4.0]
    assert gradients_of(lambda x: tenon.clip(x, 1, 3), x) == [[0, 1, 1, 1, 0]]
    assert gradients_of(tenon.clip, x, 1.0, [3.0]) == [[0, 1, 1, 1, 0], 1, [1]]


def test_floor_divide_has_a_gradient_of_zero_everywhere():
    x = [1.0, inf, 0.0, 3.0]
    assert gradients_of(tenon.floor_divide, x, [0.0, 2.0, inf, 2.0]) == [[0] * 4] * 2
    for number in (0, 2, inf):
        assert gradients_of(lambda x, number=number: x // number, x) == [[0] * 4]


def test_imag_and_real_take_part_in_gradients_and_programs():
    assert gradients_of(lambda x: tenon.real(x) + tenon.imag(x), [1.0, nan]) == [[1, 1]]
    assert tenon.compile(tenon.imag)(tenon.asarray([1.0, nan])).tolist() == [0, 0]

"""tn_compare passes plain f32 arithmetic on data of any magnitude, and fails small faults there."""

import ctypes
from ctypes import POINTER, c_int32, c_int64, c_uint32, c_void_p

import numpy as np
import pytest
import tenon

import c_abi
from arrays import NAMES, tensor
from errors import refused

F32 = np.float32
MAGNITUDES = [1e-12, 1e-4, 1, 1e4, 1e12]


class View(ctypes.Structure):
    _fields_ = (("dtype", c_int32), ("data", c_void_p), ("length", c_int64))


class Comparison(ctypes.Structure):
    _fields_ = (
        ("size", c_uint32),
        ("op", c_int32),
        ("inputs", POINTER(c_void_p)),
        ("input_count", c_int32),
        ("attrs", c_void_p),
        ("axes", POINTER(c_abi.Shape)),
        ("terms", c_int64),
        ("attributes", POINTER(ctypes.c_char_p)),
        ("precision", c_int32),
    )


class Difference(ctypes.Structure):
    _fields_ = (
        ("size", c_uint32),
        ("count", c_int64),
        ("first", c_int64),
        ("expected", c_abi.Scalar),
        ("got", c_abi.Scalar),
    )


def op_number(name):
    name_of = c_abi.function("tn_op_name", ctypes.c_char_p, c_int32)
    return next(op for op in range(1, 1000) if name_of(op) == name.encode())


def compare(op, expected, got, inputs=(), axes=(-1,), **fields):
    tensors = [tensor(each) for each in inputs]
    call = Comparison(
        ctypes.sizeof(Comparison),
        op_number(op) if isinstance(op, str) else op,
        c_abi.handles(tensors),
        len(tensors),
        axes=ctypes.pointer(c_abi.Shape.of(axes)),
    )
    for name, value in fields.items():
        setattr(call, name, value)
    arrays = [np.ascontiguousarray(each) for each in (expected, got)]
    views = [
        View(c_abi.dtype_number(NAMES[each.dtype]), each.ctypes.data, each.size) for each in arrays
    ]
    found = Difference(ctypes.sizeof(Difference))
    function = c_abi.function("tn_compare", c_int32, c_void_p, View, View, c_void_p)
    c_abi.check(function(ctypes.byref(call), *views, ctypes.byref(found)))
    return found


# Each of these is a plain loop in its inputs' dtype, since NumPy's cumsum adds one term at a time.


def total(x):
    return np.cumsum(x, -1)[..., -1:]


def mean(x):
    return total(x) / x.shape[-1]


def var(x):
    return mean((x - mean(x)) ** 2)


def linear(x, weight):
    return total(x[..., None, :] * weight)[..., 0]


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / total(powers)


def log_softmax(x):
    top = x.max(-1, keepdims=True)
    return x - (top + np.log(total(np.exp(x - top))))


def attention(q, k, v):
    return linear(softmax(linear(q, k) * q.shape[-1] ** -0.5), v.T)


def index_add(x, indices, values):
    x = x.copy()
    np.add.at(x, indices, values)
    return x


ROWS = (8, 1000)
LOOPS = {
    "sum": (total, [ROWS]),
    "mean": (mean, [ROWS]),
    "var": (var, [ROWS]),
    "cumsum": (lambda x: np.cumsum(x, -1), [ROWS]),
    "linear": (linear, [ROWS, ROWS]),
    "layer_norm": (lambda x: (x - mean(x)) / np.sqrt(var(x) + 1e-5), [ROWS]),
    "rms_norm": (lambda x: x / np.sqrt(mean(x * x) + 1e-5), [ROWS]),
    "softmax": (softmax, [ROWS]),
    "log_softmax": (log_softmax, [ROWS]),
    "silu": (lambda x: x * (1 + np.tanh(x / 2)) / 2, [ROWS]),
    "attention": (attention, [(30, 64), (50, 64), (50, 64)]),
    "index_add": (index_add, [(5, 40), None, (3000, 40)]),
}


def run_loop(op, magnitude, offset=0):
    """The inputs, the f64 loop's result rounded to f32, and the f32 loop's."""
    loop, shapes = LOOPS[op]
    random = np.random.default_rng(0)
    inputs = [
        (random.normal(offset, 1, shape) * magnitude).astype(F32)
        if shape
        else random.integers(0, 2, 3000)
        for shape in shapes
    ]
    wide = [each.astype(np.float64) if each.dtype == F32 else each for each in inputs]
    return inputs, loop(*wide).astype(F32), loop(*inputs)


@pytest.mark.parametrize("op", LOOPS)
def test_a_plain_loop_passes_at_any_magnitude_and_offset(op):
    for magnitude in MAGNITUDES:
        for offset in [0, 3, 1e4]:
            inputs, expected, got = run_loop(op, magnitude, offset)
            assert compare(op, expected, got, inputs).count == 0, (magnitude, offset)


@pytest.mark.parametrize("op", LOOPS)
def test_an_error_of_one_in_a_thousand_fails_at_any_magnitude(op):
    # These give about 0 or about 1 on tiny inputs, or are ill-conditioned on large ones.
    narrower = {"silu": [1, 1e4, 1e12], "log_softmax": [1e-12, 1, 1e4], "attention": [1e-12, 1]}
    for magnitude in narrower.get(op, MAGNITUDES):
        inputs, expected, got = run_loop(op, magnitude)
        worst = np.abs(expected).argmax()
        got.flat[worst] *= 1.001
        found = compare(op, expected, got, inputs)
        assert (found.count, found.first) == (1, worst), magnitude
        assert (found.expected.real, found.got.real) == (expected.flat[worst], got.flat[worst])


@pytest.mark.parametrize("op", ["sum", "mean", "var", "cumsum", "linear", "layer_norm"])
def test_a_plain_loop_passes_on_equal_terms_whose_roundings_all_go_one_way(op):
    loop, shapes = LOOPS[op]
    random = np.random.default_rng(0)
    for length in [37, 1000, 30000]:
        inputs = [random.uniform(-1, 1, (8, 1)).astype(F32).repeat(length, 1) for _ in shapes]
        expected = loop(*(each.astype(np.float64) for each in inputs)).astype(F32)
        assert compare(op, expected, loop(*inputs), inputs).count == 0, length


@pytest.mark.parametrize("op", ["var", "layer_norm", "rms_norm", "softmax", "log_softmax"])
def test_a_plain_loop_passes_on_long_rows_of_few_values(op):
    loop, random = LOOPS[op][0], np.random.default_rng(0)
    for length in [1000, 8000, 60000]:
        x = random.uniform(-1, 1, (16, 2)).astype(F32)[:, random.integers(0, 2, length)]
        assert compare(op, loop(x.astype(np.float64)).astype(F32), loop(x), [x]).count == 0, length


def test_a_plain_softmax_may_lose_the_small_terms_after_a_peak():
    x = np.full((1, 50000), -17.5, F32)
    x[0, 0] = 0
    expected = softmax(x.astype(np.float64)).astype(F32)
    assert compare("softmax", expected, softmax(x), [x]).count == 0
    assert compare("softmax", expected, expected * F32(1.003), [x]).count == 1


def test_a_bias_that_cancels_equal_terms_may_come_first_or_last():
    random = np.random.default_rng(0)
    x = np.ones((1, 131), F32)
    weight = random.uniform(-1, 1, (2000, 1)).astype(F32).repeat(131, 1)
    exact = weight.sum(-1, dtype=np.float64)
    for share in [-1, -0.5, -30, 30]:
        bias = (exact * share).astype(F32)
        for terms in ([weight, bias[:, None]], [bias[:, None], weight]):
            got = total(np.hstack(terms))
            found = compare("linear", (exact + bias).astype(F32), got, [x, weight, bias])
            assert found.count == 0, share


def test_a_product_is_judged_by_its_own_row_and_column():
    random = np.random.default_rng(0)
    sizes = F32([[1e6], [1]])
    x, weight = (random.normal(3, 1, (2, 100)).astype(F32) * sizes for _ in range(2))
    wrong = linear(x, weight) * F32([[1, 1], [1, 1.001]])
    assert compare("linear", linear(x, weight), wrong, [x, weight]).count == 1
    assert compare("matmul", linear(x, weight), wrong, [x, weight.T]).count == 1


def test_attributes_may_be_given_as_text():
    x = np.random.default_rng(0).normal(3, 1, (100, 2)).astype(F32) * F32([1e6, 1])
    texts = (ctypes.c_char_p * 2)(b"axes=0", None)
    assert compare("sum", x.sum(0), x.sum(0) * F32([1, 1.001]), [x], attributes=texts).count == 1
    texts[0] = b"axs=0"
    with pytest.raises(tenon.Error, match="axs"):
        compare("sum", x.sum(0), x.sum(0), [x], attributes=texts)


def test_relaxed_leaves_open_only_what_involves_an_unusual_value():
    x = F32([np.nan, np.inf, 1e-40, 1, -1])
    found = compare("sqrt", np.sqrt(x, where=x != -1, out=x * np.nan), x * 0 + 7, [x], precision=1)
    assert (found.count, found.first) == (1, 3)
    masked = F32([[0, -np.inf]])
    assert compare("softmax", F32([1, 0]), F32([np.nan] * 2), [masked], precision=1).count == 2


def test_a_large_row_does_not_hide_a_fault_in_a_small_one():
    x = np.random.default_rng(0).normal(3, 1, (2, 100)).astype(F32) * F32([[1e6], [1]])
    for op, loop in [("sum", total), ("mean", mean), ("var", var)]:
        assert compare(op, loop(x), loop(x) * F32([[1], [1.001]]), [x]).count == 1
        assert compare(op, loop(x), loop(x) * F32([[1], [1.001]]), [x.T], axes=[0]).count == 1


def test_a_variance_in_one_pass_fails_beside_a_large_mean():
    inputs, expected, _ = run_loop("var", 1, offset=1e3)
    one_pass = mean(inputs[0] ** 2) - mean(inputs[0]) ** 2
    assert compare("var", expected, one_pass, inputs).count > 0


def test_each_kind_of_match():
    nan, other_nan = np.array([[0x7FC00000], [0x7FC00001]], np.uint32).view(F32)
    zero, minus_zero, one, next_up = F32([[0], [-0.0], [1], [1 + 2**-23]])
    pairs = [(nan, other_nan), (zero, minus_zero), (one, next_up), (one, nan)]
    wrong = {
        op: [compare(op, *pair).count for pair in pairs]
        for op in ["concat", "add", "max", "exp", "empty"]
    }
    assert wrong == {
        "concat": [1, 1, 1, 1],
        "add": [0, 1, 1, 1],
        "max": [0, 0, 1, 1],
        "exp": [0, 0, 0, 1],
        "empty": [0, 0, 0, 0],
    }
    assert compare("sum", np.int64([2**62]), np.int64([2**62 + 1])).count == 1


def test_without_inputs_a_sum_gets_two_eps_for_each_term():
    counts = [compare("sum", F32([0]), F32([200 * 2**-23]), terms=n).count for n in (99, 100)]
    assert counts == [1, 0]


def test_a_gated_op_may_give_nan_for_minus_infinity_alone():
    x = F32([-np.inf, np.inf, -1e30])
    found = compare("silu", F32([-0.0, np.inf, -0.0]), F32([np.nan] * 3), [x])
    assert (found.count, found.first) == (2, 1)


def test_a_custom_op_gets_the_bound_of_a_chain():
    x = F32([1, 1])
    assert compare(0, x, x + F32([1e-5, 1e-4]), [x]).count == 1


@pytest.mark.parametrize(
    ("op", "got", "more", "message"),
    [
        ("sum", F32([1, 2, 3]), {}, "one length"),
        ("sum", np.float64([1, 2]), {}, "TN_ERR_DTYPE_MISMATCH"),
        (9999, F32([1, 2]), {}, "an op's number"),
        (-1, F32([1, 2]), {}, "an op's number"),
        ("sum", F32([1, 2]), {"size": 0}, "its size set"),
        ("sum", F32([1, 2]), {"precision": 3}, "a precision level"),
        ("sum", F32([1, 2]), {"terms": -1}, "0 or more"),
        ("sum", F32([1, 2]), {"inputs": [F32([1, 2, 3])]}, "a result of this length"),
        ("sum", F32([1, 2]), {"inputs": [F32([1, 2])], "axes": [4]}, "axis"),
        ("layer_norm", F32([1, 2]), {"inputs": [F32([1, 2]), F32([1])]}, "a result of this length"),
        ("conv2d", F32([1, 2]), {"inputs": [F32([1, 2])]}, "a result of this length"),
    ],
)
def test_a_call_that_makes_no_sense_is_an_error(op, got, more, message):
    with refused(message):
        compare(op, F32([0, 0]), got, **more)


@pytest.mark.parametrize("op", ["log", "log2", "log10"])
def test_a_relaxed_logarithm_may_be_that_of_a_slightly_other_input(op):
    """Near 1 the result is tiny, so no relative bound covers that."""
    x = np.linspace(0.99, 1.01, 1001, dtype=F32)

    def wrong_count(error, level):
        exact, got = (getattr(np, op)(x * np.float64(1 + e)).astype(F32) for e in (0, error))
        return compare(op, exact, got, [x], precision=level).count

    assert wrong_count(4e-6, level=1) == 0
    assert wrong_count(4e-6, level=0) == wrong_count(1e-4, level=1) == x.size

"""The array object: making one, promotion, assignment, conversions and printing."""

import array
import copy
import ctypes
import itertools
import math
import operator
import pickle

import ml_dtypes
import numpy as np
import pytest
import tenon

INTS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
STANDARD = ["bool", *INTS, "float16", "float32", "float64"]
SMALL_FLOATS = ["bfloat16", "float8_e4m3fn", "float8_e5m2", "float6_e2m3fn", "float4_e2m1fn"]


def assert_same(got, wanted):
    np.testing.assert_array_equal(got.numpy(), wanted, strict=True)


@pytest.mark.parametrize(
    ("numbers", "dtype"),
    [
        (True, "bool"),
        (3, "int64"),
        (0.5, "float32"),
        ([], "float32"),
        ([[], []], "float32"),
        ([True, 2], "int64"),
        (([1, 2], (3, 4.5)), "float32"),
        (range(4), "int64"),
        ([np.int16(1), 2], "int16"),
        ([np.ones(2), [0, 1]], "float64"),
        ([tenon.asarray(1), tenon.asarray(2.5)], "float32"),
    ],
    ids=str,
)
def test_numbers_get_the_default_dtype_of_their_kind(numbers, dtype):
    assert_same(tenon.asarray(numbers), np.asarray(numbers, dtype))


def test_the_config_chooses_the_default_dtypes():
    runtime = tenon.Runtime(
        overrides={"device.cpu": {"float_dtype": tenon.float64, "int_dtype": "i16"}}
    )
    device = runtime.device("cpu")
    ints = tenon.asarray([1], device=device)
    assert (ints.dtype, (ints / 2).dtype, (ints + 0.5).dtype) == (
        tenon.int16,
        tenon.float64,
        tenon.float64,
    )
    assert runtime.config()["device.cpu", "int_dtype"] == "i16"
    assert ints.device is device
    assert device != tenon.get_device("cpu")


@pytest.mark.parametrize("name", INTS)
def test_an_int_dtype_takes_exactly_its_range(name):
    dtype, limits = tenon.DType(name), np.iinfo(name)
    x = tenon.asarray([limits.min, limits.max], dtype=dtype)
    assert x.tolist() == [limits.min, limits.max]
    for number in (limits.min - 1, limits.max + 1, 10**400):
        with pytest.raises(OverflowError, match=name):
            tenon.asarray([number], dtype=dtype)
        with pytest.raises(OverflowError, match=name):
            x + number
        with pytest.raises(OverflowError, match=name):
            x[0] = number


def test_numbers_are_rounded_once():
    above_a_tie = 1 + 2**-11 + 2**-40
    assert tenon.asarray([above_a_tie], dtype=tenon.float16).tolist() == [1 + 2**-10]
    assert tenon.asarray([2**60 + 2**36 + 1], dtype=tenon.float32).tolist() == [2**60 + 2**37]
    assert tenon.asarray([1e300, -(10**30)], dtype=tenon.float32)[0].item() == math.inf


@pytest.mark.parametrize("name", STANDARD)
def test_numpy_shares_memory_both_ways(name):
    source = np.zeros((4, 6), name)[::-1, 1::2]
    for x in (tenon.asarray(source, copy=False), tenon.from_dlpack(source, copy=False)):
        for back in (np.asarray(x), np.from_dlpack(x), x.__array__(copy=False)):
            assert (back.dtype, back.strides) == (source.dtype, source.strides)
            assert back.ctypes.data == source.ctypes.data
    x[0, 1] = True
    assert source[0, 1] == 1
    for copied in (tenon.asarray(source, copy=True), tenon.from_dlpack(source, copy=True)):
        assert not np.shares_memory(np.asarray(copied), source)
        assert_same(copied, source)


@pytest.mark.parametrize("name", SMALL_FLOATS)
def test_the_floats_of_ml_dtypes_cross_by_a_copy(name):
    source = np.array([[0.5, -1.5, 4], [0, 1, 2]], getattr(ml_dtypes, name)).T
    x = tenon.asarray(source)
    assert x.dtype is tenon.DType(name)
    assert x.tolist() == source.astype(float).tolist()
    assert np.asarray(x).dtype == source.dtype
    assert np.asarray(x).tobytes() == source.tobytes()


def awkward_arrays():
    records = np.array([(1, 2.5), (3, 4.5)], [("a", "u1"), ("b", "f4")])
    unaligned = np.frombuffer(b"\0" + np.arange(3.0).tobytes(), np.float64, offset=1)
    return [np.arange(6, dtype=">i4").reshape(2, 3).T, records["b"], unaligned]


@pytest.mark.parametrize("source", awkward_arrays(), ids=["big-endian", "field", "unaligned"])
def test_memory_that_cannot_be_shared_is_copied(source):
    assert tenon.asarray(source).tolist() == source.tolist()
    with pytest.raises(ValueError, match="copy is False"):
        tenon.asarray(source, copy=False)


def test_any_buffer_is_an_array():
    assert_same(tenon.asarray(array.array("h", [1, -2])), np.array([1, -2], np.int16))
    assert_same(tenon.asarray((ctypes.c_double * 2 * 1)((1, 2))), np.array([[1.0, 2.0]]))
    assert_same(tenon.asarray(np.float64(0.1)), np.array(0.1))
    data = bytearray(b"ab")
    x = tenon.asarray(data)
    with pytest.raises(BufferError):
        data.clear()
    assert x.tolist() == [97, 98]
    del x
    data.clear()


def test_read_only_memory_stays_so():
    x = tenon.asarray(b"ab")
    with pytest.raises(tenon.ReadOnlyError):
        x[0] = 1
    with pytest.raises(tenon.ReadOnlyError):
        x += 1
    with pytest.raises(BufferError):
        x.__dlpack__()
    assert not np.asarray(x).flags.writeable
    assert not np.from_dlpack(x).flags.writeable


@pytest.mark.parametrize("key", [0, (0, 1), slice(1), ..., ([0], [1]), (0, [1])], ids=repr)
def test_no_key_writes_through_a_broadcast(key):
    row = tenon.asarray([1, 2])
    with pytest.raises(tenon.ReadOnlyError):
        tenon.broadcast_to(row, (3, 2))[key] = 0
    assert row.tolist() == [1, 2]


def test_an_array_gives_its_bytes_but_is_no_buffer():
    x = tenon.asarray([[1, 2], [3, 4]], dtype=tenon.uint8)
    assert x.T.tobytes() == b"\1\3\2\4"
    with pytest.raises(TypeError):
        memoryview(x)


def test_a_producer_of_the_older_dlpack_is_understood():
    class Old:
        def __dlpack__(self, stream=None):
            return source.__dlpack__()

        def __dlpack_device__(self):
            return (1, 0)

    source = np.arange(3)
    assert np.shares_memory(np.asarray(tenon.asarray(Old())), source)


def test_promotion_within_a_kind_is_numpys():
    for kind in (INTS, STANDARD[-3:]):
        for a, b in itertools.product(kind, kind):
            x, y = np.array([100], a), np.array([101], b)
            if (x + y).dtype.kind == "f" and kind is INTS:
                with pytest.raises(TypeError, match="no dtype holds both"):
                    tenon.asarray(x) + tenon.asarray(y)
            else:
                assert_same(tenon.asarray(x) + tenon.asarray(y), x + y)


@pytest.mark.parametrize(
    ("a", "b", "common"),
    [
        ("float16", "bfloat16", "float32"),
        ("int64", "float16", "float16"),
        ("bool", "uint8", "uint8"),
        ("float8_e5m2", "float16", "float16"),
        ("float8_e5m2", "float8_e4m3fn", "float32"),
    ],
)
def test_promotion_beyond_the_standard(a, b, common):
    x, y = (tenon.asarray([1], dtype=tenon.DType(name)) for name in (a, b))
    for total in (x + y, y + x):
        assert (total.dtype.name, total.tolist()) == (common, [2])


def test_a_half_equals_the_number_that_it_was_made_of():
    assert tenon.asarray(0.1, dtype=tenon.float16) == 0.1


def test_an_operand_of_numpy_gives_an_array_on_either_side():
    x, other = tenon.asarray([1.0, 2.0]), np.array([3, 5], np.float32)
    for got, wanted in [(x - other, [-2, -3]), (other - x, [2, 3]), (other[0] * x, [3, 6])]:
        assert_same(got, np.array(wanted, np.float32))


@pytest.mark.parametrize("name", ["add", "sub", "mul", "floordiv", "mod", "pow", "xor", "lshift"])
def test_an_operator_in_place_writes_through_its_view(name):
    wanted = np.arange(1, 7).reshape(2, 3)
    x = tenon.asarray(wanted, copy=True)
    for each in (x, wanted):
        view = each[:, 1:]
        assert getattr(operator, f"i{name}")(view, each[:, :2]) is view
    assert_same(x, wanted)


def test_an_operator_in_place_changes_neither_the_shape_nor_the_kind():
    x = tenon.asarray([1, 2])
    with pytest.raises(tenon.ShapeError):
        x += tenon.asarray([[1, 2]])
    with pytest.raises(TypeError, match="cannot take floats"):
        x /= 2
    with pytest.raises(TypeError, match="cannot take floats"):
        x[[0]] = [0.5]
    assert x.tolist() == [1, 2]


def random_part(random, size):
    choices = [
        lambda: int(random.integers(-size, size)),
        lambda: slice(
            *(random.choice([None, *range(-5, 6)]) for _ in "ab"), random.choice([1, 2, -1])
        ),
        lambda: random.integers(-size, size, [(), (2,), (3, 1), (1,)][random.integers(4)]),
        lambda: random.permutation(size)[:2].tolist(),
        lambda: random.permutation(size) < 2,
    ]
    return choices[random.integers(len(choices))]()


def random_key(random, shape):
    parts = [random_part(random, size) for size in shape]
    start, stop = sorted(random.integers(0, len(shape) + 1, 2))
    parts[start:stop] = [...] if random.random() < 0.5 or stop < len(shape) else []
    for extra in (None, None, True):
        if random.random() < 0.2:
            parts.insert(random.integers(len(parts) + 1), extra)
    return tuple(parts)


def test_indexing_is_numpys():
    random = np.random.default_rng(0)
    for _ in range(1500):
        shape = random.integers(2, 5, random.integers(0, 5))
        wanted = np.arange(math.prod(shape)).reshape(shape)
        x, key = tenon.asarray(wanted, copy=True), random_key(random, shape)
        assert_same(x[key], wanted[key])
        # An element's new value depends on it alone, so equal indices agree.
        x[key] = -x[key]
        wanted[key] = -wanted[key]
        assert_same(x, wanted)
        x[key] = wanted[key] = 7
        assert_same(x, wanted)


@pytest.mark.parametrize(
    "key",
    [
        2,
        -3,
        10**30,
        (0, 0, 0),
        (..., ...),
        [0, 2],
        ([0, 1], [0, 3]),
        ([0, 1], [0, 1, 2]),
        [True, False, True],
        np.array([2**64 - 1], np.uint64),
        0.0,
        [0.5],
        "a",
        {},
        (None,) * 40,
    ],
    ids=repr,
)
def test_a_bad_key_is_an_index_error_and_writes_nothing(key):
    x = tenon.asarray([[1, 2, 3], [4, 5, 6]])
    with pytest.raises(IndexError):
        x[key]
    with pytest.raises(IndexError):
        x[key] = 0
    assert x.tolist() == [[1, 2, 3], [4, 5, 6]]


def test_an_array_is_a_container():
    x = tenon.asarray([[1, 2], [3, 4]])
    assert [row.tolist() for row in x] == [[1, 2], [3, 4]]
    assert [row.tolist() for row in reversed(x)] == [[3, 4], [1, 2]]
    assert (len(x), 3 in x, 5 in x, "abcd"[x[0, 1]]) == (2, True, False, "c")
    for refused in (len, iter):
        with pytest.raises(TypeError, match="rank 0"):
            refused(x[0, 0])
    with pytest.raises(ValueError, match="one element"):
        bool(x)
    with pytest.raises(TypeError, match="list"):
        operator.eq(x, [1, 2])
    with pytest.raises(TypeError, match="complex"):
        operator.eq(x, 1 + 0j)


def test_an_assigned_value_may_have_leading_axes_of_one():
    x = tenon.zeros(3)
    x[[0, 2]] = tenon.asarray([[[1.0, 2.0]]])
    assert x.tolist() == [1, 0, 2]


def test_numbers_beside_arrays_in_a_list_are_rounded_once():
    wide = tenon.ones(2, dtype=tenon.float64)
    assert tenon.asarray([[0.1, 0.2], wide]).tolist() == [[0.1, 0.2], [1, 1]]


def test_copies_and_pickles_have_memory_of_their_own():
    x = tenon.asarray([[1.5, math.inf]], dtype=tenon.bfloat16).T
    copies = [copy.copy(x), copy.deepcopy(x), pickle.loads(pickle.dumps(x)), +x]
    x[...] = 0
    for each in copies:
        assert (each.dtype, each.device, each.tolist()) == (x.dtype, x.device, [[1.5], [math.inf]])


RANDOM = np.random.default_rng(0)
PRINTED = [
    np.array([[1, 2.5], [-30, 0.125]]),
    np.array([1e-5, 1, np.nan, -np.inf], np.float32),
    np.array([0.1, np.nan, -0.0], np.float32),
    np.array([[True, True]]),
    np.zeros((2, 0)),
    np.zeros(0),
    np.arange(100, dtype=np.int16),
    np.arange(24, dtype=np.float32).reshape(2, 3, 2, 2),
    np.arange(7000).reshape(7, 10, 100),
    RANDOM.uniform(1, 9, (3, 13)),
    RANDOM.normal(size=2000).astype(np.float32),
    *(np.array(x) for x in (1.0, 1e20, np.nan, -3, True)),
]


@pytest.mark.parametrize("source", PRINTED, ids=range(len(PRINTED)))
def test_it_prints_as_numpy_does(source):
    x = tenon.asarray(source, device="cpu")
    assert str(x) == f"{x}" == str(source)
    elements = np.array2string(source, separator=", ", prefix="array(", suffix=")")
    assert repr(x).startswith(f"Array({elements},")
    assert repr(x).endswith(f"dtype={source.dtype}, device='cpu:0')")


def test_each_status_has_an_exception_of_its_own():
    x = tenon.asarray([1.0, 2.0])
    elsewhere = tenon.asarray(x, device=tenon.Runtime().device("cpu"))
    failures = {
        "TN_ERR_SHAPE": (ValueError, lambda: x + tenon.asarray([1.0, 2.0, 3.0])),
        "TN_ERR_KIND_MISMATCH": (TypeError, lambda: tenon.op("add", x, x > 0)),
        "TN_ERR_UNSUPPORTED_OP": (NotImplementedError, lambda: tenon.op("ad", x)),
        "TN_ERR_INDEX": (IndexError, lambda: x[2]),
        "TN_ERR_OUT_OF_MEMORY": (MemoryError, lambda: tenon.op("ones", shape=[2**50])),
        "TN_ERR_CONFIG": (ValueError, lambda: tenon.Runtime(overrides={"tenon": {"log": "x"}})),
        "TN_ERR_BACKEND_MISMATCH": (ValueError, lambda: x + elsewhere),
    }
    for status, (builtin, fail) in failures.items():
        with pytest.raises(builtin) as raised:
            fail()
        assert pickle.loads(pickle.dumps(raised.value)).status == status
    statuses = [each.status for each in tenon.Error.__subclasses__()]
    assert len(set(statuses)) == 19


def test_a_message_quotes_a_path_as_it_is(tmp_path):
    for opens in (tenon.load, tenon.Runtime):
        with pytest.raises(tenon.Error, match="tn_cast with cast"):
            opens(tmp_path / "tn_cast with cast")

"""What the namespace does where the standard leaves a choice, and what it refuses."""

import math

import numpy as np
import pytest
import tenon
from tenon import float16, float32, float64, int8, int32, int64, uint8, uint32, uint64

from tests.binding.standard import assert_same

VECTOR = np.array([3.0, 1.0, 2.0], np.float32)
MATRIX = np.array([[3.0, 1.0, 2.0], [0.5, 4.0, -1.0]])


def holds(x, dtype, elements):
    assert_same(x, np.array(elements, dtype.name))


def test_default_dtypes():
    holds(tenon.zeros(1), float32, [0])
    holds(tenon.full(1, True), tenon.bool, [True])
    holds(tenon.full(1, 2), int64, [2])
    holds(tenon.full(1, np.float64(2)), float32, [2])
    holds(tenon.full(1, np.int8(2)), int64, [2])
    holds(tenon.arange(2), int64, [0, 1])
    holds(tenon.arange(2.0), float32, [0, 1])
    holds(tenon.linspace(0, 1, 3), float32, [0, 0.5, 1])
    holds(tenon.mean(tenon.asarray([1, 2])), float32, 1.5)
    holds(tenon.std(tenon.asarray([1, 3])), float32, 1)
    holds(tenon.sum(tenon.asarray([True, True])), int64, 2)
    holds(tenon.where(tenon.asarray([True, False]), 1, 2.5), float32, [1, 2.5])
    assert (tenon.empty((2, 0)).dtype, tenon.empty_like(tenon.arange(2)).dtype) == (float32, int64)


def test_a_policy_changes_the_defaults_and_the_accumulators():
    keys = {"float_dtype": "f64", "int_dtype": "i32"}
    device = tenon.Runtime(overrides={"device.cpu": keys}).device("cpu")
    defaults = tenon.__array_namespace_info__().default_dtypes(device=device)
    assert defaults == {"real floating": float64, "integral": int32, "indexing": int64}
    holds(tenon.eye(1, device=device), float64, [[1]])
    holds(tenon.full(1, 2, device=device), int32, [2])
    holds(tenon.arange(0.5, device=device), float64, [0])
    for given, expected in [(int8, int32), (uint8, uint32), (int64, int64), (uint64, uint64)]:
        holds(tenon.sum(tenon.full(3, 100, dtype=given, device=device)), expected, 300)
    assert tenon.result_type(tenon.arange(1, device=device), 1.5) is float64


def test_result_type_agrees_with_the_operators():
    dtypes = [tenon.bool, int8, uint8, int64, float16, tenon.bfloat16, float32, float64]
    operands = [tenon.ones(1, dtype=dtype) for dtype in dtypes]
    for x in operands:
        for other in [*operands, True, 1, 1.5]:
            assert tenon.result_type(x, other) is tenon.maximum(x, other).dtype
    assert tenon.result_type(uint64, int8, float16) is float16
    assert not tenon.can_cast(int8, float32)
    assert not tenon.can_cast(float16, tenon.bfloat16)


def test_astype_copies_unless_it_is_told_not_to():
    x = tenon.asarray(VECTOR)
    assert tenon.astype(x, float32, copy=False) is x
    assert tenon.astype(x, float32, copy=False, device="cpu") is x
    other = tenon.Runtime().device("cpu")
    for dtype in (float32, int8):
        moved = tenon.astype(x, dtype, device=other)
        moved[0] = 0
        assert (moved.device, moved.tolist(), x.tolist()) == (other, [0, 1, 2], [3, 1, 2])


def test_ranges_at_the_ends_of_their_dtypes():
    top = 2**64 - 1
    holds(tenon.arange(top - 2, top, dtype=uint64), uint64, [top - 2, top - 1])
    holds(tenon.arange(1, top, top - 2, dtype=uint64), uint64, [1, top - 1])
    holds(tenon.arange(-(2**63), 2**63 - 1, 2**63 - 1), int64, [-(2**63), -1, 2**63 - 2])
    holds(tenon.arange(3, -1, -1, dtype=uint8), uint8, [3, 2, 1, 0])
    holds(tenon.arange(0, 2**70, 2**69, dtype=float64), float64, [0, 2.0**69])
    holds(tenon.full(1, 2**70, dtype=float32), float32, [2.0**70])
    for dtype in (float16, float32, float64):
        largest = tenon.finfo(dtype).max
        holds(tenon.linspace(-largest, largest, 3, dtype=dtype), dtype, [-largest, 0, largest])
    holds(tenon.linspace(-1, 2, 5, dtype=int8), int8, [-1, -1, 0, 1, 2])
    longer = tenon.linspace(0.1, 0.7, 8, dtype=float64)
    assert_same(tenon.linspace(0.1, 0.7, 7, dtype=float64, endpoint=False), longer.numpy()[:-1])
    assert float(longer[-1]) == 0.7


def test_a_variance_without_degrees_of_freedom_is_nan():
    x = tenon.asarray(MATRIX)
    for function in (tenon.var, tenon.std):
        for correction in (3, 4.5):
            holds(function(x, axis=1, correction=correction), float64, [math.nan] * 2)
        holds(function(x[:0], axis=0), float64, [math.nan] * 3)


def test_float16_does_not_overflow_midway():
    x = tenon.asarray([1000, -1000], dtype=float16)
    holds(tenon.std(x), float16, 1000)
    holds(tenon.vecdot(x, tenon.abs(x)), float16, 0)


def test_choices_beyond_the_standard():
    x = tenon.asarray(VECTOR)
    holds(tenon.diff(tenon.asarray([True, True, False])), tenon.bool, [False, True])
    holds(tenon.diff(x, n=0, append=x[:1]), float32, [3, 1, 2, 3])
    holds(tenon.cumulative_sum(x[0], include_initial=True), float32, [0, 3])
    holds(tenon.concat([x[:1], tenon.arange(1)]), float32, [3, 0])
    holds(tenon.take(x, tenon.asarray([[1], [0]], dtype=uint8)), float32, [[1], [3]])
    holds(tenon.full(2, x[0], dtype=int8), int8, [3, 3])
    holds(tenon.sum(x, dtype=tenon.bool), tenon.bool, True)
    holds(tenon.searchsorted(x[1:], np.float32(1.5)), int64, 1)
    holds(tenon.unique_values(tenon.asarray([-0.0, 0.0])), float32, [-0.0])


def test_huge_arguments_that_have_a_small_result():
    x, huge = tenon.asarray(VECTOR), 10**30
    holds(tenon.roll(x, huge), float32, [2, 3, 1])
    holds(tenon.diff(x, n=huge), float32, [])
    holds(tenon.eye(1, k=-huge), float32, [[0]])
    holds(tenon.tril(tenon.ones((1, 1)), k=huge), float32, [[1]])
    assert tenon.diff(tenon.empty((0, 10**15)), n=10**14).shape == (0, 9 * 10**14)
    assert tenon.tile(x[:0], (10**15,)).shape == (0,)
    assert tenon.repeat(x[:0], 10**15).shape == (0,)
    assert tenon.eye(10**15, 0).shape == (10**15, 0)
    assert tenon.stack([x] * 5000).shape == (5000, 3)


def test_the_highest_rank_is_no_obstacle():
    x = np.arange(4).reshape((2,) + (1,) * 14 + (2,))
    assert_same(tenon.tile(tenon.asarray(x), (2, 2)), np.tile(x, (2, 2)))
    assert_same(tenon.repeat(tenon.asarray(x), 2, axis=0), np.repeat(x, 2, axis=0))


REFUSALS = {
    TypeError: [
        "sum([1, 2])",
        "mean(numpy.ones(2))",
        "concat(m)",
        "stack([v, 1])",
        "zeros(2.5)",
        "zeros((2, None))",
        "zeros(range(10**12))",
        "zeros(2, dtype='float32')",
        "zeros(2, dtype=numpy.float32)",
        "full(2, 1j)",
        "full(2, '1')",
        "full_like(v, None)",
        "arange('3')",
        "linspace(0, 1, 2.5)",
        "sum(v, axis=0.0)",
        "sum(v, dtype=float)",
        "astype(v, None)",
        "finfo(int8)",
        "finfo(qfloat)",
        "iinfo(float32)",
        "iinfo(bool)",
        "isdtype('float32', 'numeric')",
        "isdtype(int8, ['numeric'])",
        "can_cast(1, int8)",
        "result_type(uint64, int8)",
        "result_type(v, 1j)",
        "take(v, v)",
        "take(v, [0])",
        "repeat(v, v)",
        "repeat(v, 1.5)",
        "where(v, v, v)",
        "isin(1, 2)",
        "isin(v, [1])",
        "var(v, correction=None)",
    ],
    IndexError: [
        "expand_dims(v, 2)",
        "expand_dims(v, (0, -4))",
        "sum(v, axis=1)",
        "sum(v, axis=10**30)",
        "sort(v[0])",
        "stack([v], axis=2)",
        "take(v, asarray([3]))",
        "take(v, asarray([2**64 - 1], dtype=uint64))",
        "take_along_axis(v, asarray([-4]))",
        "searchsorted(v, 1, sorter=asarray([0, 1, 3]))",
    ],
    ValueError: [
        "zeros(-1)",
        "zeros((2**40, 2**40))",
        "full(1, 300, dtype=int8)",
        "full(1, 0.5, dtype=int8)",
        "arange(0, 1, 0)",
        "arange(inf)",
        "arange(nan)",
        "arange(300, dtype=int8)",
        "linspace(0, 1, -1)",
        "eye(-1)",
        "meshgrid(m)",
        "meshgrid(v, indexing='yx')",
        "meshgrid(*[v] * 17)",
        "tril(v)",
        "isdtype(int8, ('integral', 'integer'))",
        "result_type()",
        "result_type(1, 2.0)",
        "__array_namespace_info__().dtypes(kind='float')",
        "take(m, asarray([0]))",
        "take_along_axis(m, asarray([0]))",
        "matrix_transpose(v)",
        "tensordot(m, m, axes=1)",
        "tensordot(m, m, axes=-1)",
        "tensordot(m, m, axes=10**30)",
        "tensordot(m, m, axes=([0], [0, 1]))",
        "tensordot(m, m[:1], axes=([0], [0]))",
        "vecdot(v, v[:1])",
        "vecdot(m, ones((4, 3)))",
        "vecdot(m, v, axis=0)",
        "vecdot(m, v, axis=-2)",
        "broadcast_shapes((2,), (3,))",
        "broadcast_shapes((-1,))",
        "broadcast_arrays(m, m.T)",
        "broadcast_to(m, (3,))",
        "concat([])",
        "concat([m, v])",
        "concat([v[0]])",
        "stack([v, v[:1]])",
        "unstack(v[0])",
        "unstack(broadcast_to(v, (10**12, 3)))",
        "expand_dims(v, (0, -3))",
        "squeeze(m, 0)",
        "flip(m, axis=(0, -2))",
        "permute_dims(m, (0,))",
        "moveaxis(m, (0, 1), 0)",
        "reshape(m, (4,))",
        "reshape(m.T, (4, -1), copy=False)",
        "reshape(m, (-1, -1), copy=False)",
        "roll(m, (1, 2))",
        "roll(m, (1,), axis=(0, 1))",
        "repeat(v, -1)",
        "repeat(v, asarray([1, -1, 1]))",
        "repeat(v, asarray([1, 1]))",
        "repeat(v, asarray([2**63 - 1, 2**63 - 1, 3]))",
        "repeat(v, asarray([2**64 - 1, 1, 1], dtype=uint64))",
        "tile(v, (-1,))",
        "tile(v, (1,) * 17)",
        "argmax(v[:0])",
        "max(v[:0])",
        "nonzero(v[0])",
        "searchsorted(m, 1)",
        "searchsorted(v, 1, side='up')",
        "searchsorted(v, 1, sorter=asarray([0]))",
        "cumulative_sum(m)",
        "diff(v, n=-1)",
        "diff(m, prepend=v)",
    ],
    (MemoryError, ValueError, OverflowError): [
        "zeros(10**30)",
        "ones(10**15)",
        "full(1, 10**30)",
        "arange(10**15)",
        "arange(10**30)",
        "linspace(0, 1, 10**15)",
        "eye(10**8)",
        "tile(v, (10**7, 10**8))",
        "tile(v, (10**30,))",
        "repeat(v, 10**15)",
        "repeat(v, asarray([1, 10**15, 1]))",
        "meshgrid(*[arange(10**4)] * 4)",
        "unique_values(broadcast_to(v, (10**15, 3)))",
    ],
}


@pytest.mark.parametrize(
    ("call", "error"), [(call, error) for error, calls in REFUSALS.items() for call in calls]
)
def test_a_refusal(call, error):
    names = {name: getattr(tenon, name) for name in [*tenon.__all__, "__array_namespace_info__"]}
    names |= {"v": tenon.asarray(VECTOR), "m": tenon.asarray(MATRIX), "numpy": np}
    with pytest.raises(error, match=r"\w+ \w+"):
        eval(call, names)


DIFFERENTIABLE = [
    "astype(x, float64)",
    "full_like(x, x[0, 0])",
    "x * ones_like(x)",
    "meshgrid(x[0, :], x[1, :2])[1]",
    "triu(x)",
    "take(x, asarray([2, 2]), axis=1)",
    "take_along_axis(x, argsort(x))",
    "tensordot(x, x, axes=([0], [0]))",
    "vecdot(x, x[0, :])",
    "concat([x, flip(x)], axis=None)",
    "stack(unstack(x, axis=1))",
    "reshape(moveaxis(x, 0, 1), (6,), copy=True)",
    "roll(x, (1, 2), axis=(0, 1))",
    "repeat(x, 2, axis=1)",
    "repeat(x, asarray([2, 0, 1]), axis=1)",
    "tile(x, (2, 1, 3))",
    "where(x > 1.5, x, 0.0)",
    "unique_all(x).values",
    "unique_values(x)",
    "sort(x, descending=True)",
    "prod(x, axis=0)",
    "cumulative_prod(x, axis=1, include_initial=True)",
    "max(x, axis=1) + mean(x)",
    "std(x, axis=1, correction=1)",
    "diff(x, n=2, prepend=x)",
    "x * astype(isin(x, x) & (searchsorted(x[0, :1], x + 9) > 0), float64)",
]


@pytest.mark.parametrize("call", DIFFERENTIABLE)
def test_a_gradient_agrees_with_differences(call):
    names = {name: getattr(tenon, name) for name in tenon.__all__}

    def loss(x):
        result = tenon.reshape(eval(call, names | {"x": x}), (-1,))
        return tenon.sum(result * tenon.arange(1, result.size + 1, dtype=float64))

    def slope(step):
        return float(loss(tenon.asarray(MATRIX + step)) - loss(tenon.asarray(MATRIX - step))) / 2e-6

    expected = [slope(step.reshape(MATRIX.shape)) for step in np.eye(MATRIX.size) * 1e-6]
    _, gradient = tenon.value_and_grad(loss)(tenon.asarray(MATRIX))
    np.testing.assert_allclose(gradient.numpy().ravel(), expected, rtol=1e-6, atol=1e-6)


def test_the_gradient_of_std_is_0_without_spread():
    _, gradient = tenon.value_and_grad(tenon.std)(tenon.ones(3))
    holds(tenon.abs(gradient), float32, [0, 0, 0])


def test_a_program_may_write_to_what_it_makes_like_an_input():
    @tenon.compile
    def program(x):
        first, second = tenon.zeros_like(x), tenon.zeros_like(x)
        third = tenon.full_like(x, 7, dtype=float64)
        first[0] += x[1]
        third[2] = x[0]
        return first, second, third, tenon.repeat(x, 2)

    for scale in (1, 2):
        first, second, third, twice = program(tenon.asarray(VECTOR * scale))
        holds(first, float32, [scale, 0, 0])
        holds(second, float32, [0, 0, 0])
        holds(third, float64, [7, 7, 3 * scale])
        holds(twice, float32, np.repeat(VECTOR * scale, 2))


@pytest.mark.parametrize(
    "function", [tenon.nonzero, tenon.unique_values, lambda x: tenon.repeat(x, x)]
)
def test_a_shape_that_depends_on_values_cannot_be_traced(function):
    with pytest.raises(tenon.PhantomError):
        tenon.compile(function)(tenon.arange(3))

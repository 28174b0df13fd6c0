"""Rules for results that random trials would seldom meet."""

import numpy as np
import pytest
from tenon import Error, op

from arrays import DTYPES, open_device, tensor
from comparing import assert_same

HALVES = ["f16", "bf16"]
BINARY = ["add", "maximum", "eq", "matmul", "concat", "assign"]


def status_of(name, *inputs, **attributes):
    with pytest.raises(Error) as failure:
        op(name, *inputs, **attributes)
    assert name in str(failure.value)
    return failure.value.status


def ones(device, dtype, *shape):
    return op("ones", device=device, shape=shape, dtype=dtype)


@pytest.mark.parametrize("name", BINARY)
@pytest.mark.parametrize(
    ("left", "right", "status"),
    [
        ("f32", "f64", "TN_ERR_DTYPE_MISMATCH"),
        ("f16", "bf16", "TN_ERR_DTYPE_MISMATCH"),
        ("i32", "u32", "TN_ERR_DTYPE_MISMATCH"),
        ("f32", "i32", "TN_ERR_KIND_MISMATCH"),
        ("u8", "bool", "TN_ERR_KIND_MISMATCH"),
    ],
)
def test_nothing_is_promoted(cpu, name, left, right, status):
    assert status_of(name, ones(cpu, left, 2, 2), ones(cpu, right, 2, 2)) == status


@pytest.mark.parametrize("name", ["exp", "gelu", "mean", "var", "softmax", "layer_norm"])
def test_float_ops_refuse_ints(cpu, name):
    assert status_of(name, ones(cpu, "i32", 2, 2)) == "TN_ERR_KIND_MISMATCH"


@pytest.mark.parametrize(
    ("dtype", "value"), [("u8", 256), ("u8", -1), ("i8", -129), ("i32", 0.5), ("i64", 2**63)]
)
def test_a_scalar_that_the_dtype_cannot_hold_is_refused(cpu, dtype, value):
    with pytest.raises(Error, match=dtype):
        op("add_scalar", ones(cpu, dtype, 2), value=value)


def test_a_broadcast_destination_is_refused(cpu):
    x = ones(cpu, "f32", 3)
    with pytest.raises(Error):
        op("assign", op("broadcast_to", x, shape=(2, 3)), op("neg", x))
    assert_same(x.numpy(), np.ones(3, np.float32))


def test_empty_products_are_zeros_over_reused_memory(device):
    for dtype in ("f32", "f16", "i32"):
        ones(device, dtype, 2, 3)  # it is released at once
        got = op("matmul", ones(device, dtype, 2, 0), ones(device, dtype, 0, 3))
        assert_same(got.numpy(), np.zeros((2, 3), DTYPES[dtype]))
    assert (
        status_of("matmul", ones(device, "f32", 0, 3), ones(device, "f32", 4, 5)) == "TN_ERR_SHAPE"
    )


@pytest.mark.parametrize("dtype", HALVES)
def test_halves_accumulate_in_f32(device, dtype):
    assert op("mean", ones(device, dtype, 70_000)).numpy() == 1
    for shape, axis in (((4096, 3), 0), ((3, 4096), 1)):
        x = ones(device, dtype, *shape)
        assert op("sum", x, axes=axis).numpy().tolist() == [4096] * 3
        assert op("cumsum", x, axis=axis).numpy().take(-1, axis).tolist() == [4096] * 3
    assert op("matmul", ones(device, dtype, 4096), ones(device, dtype, 4096)).numpy() == 4096


def test_a_sum_of_100_million_is_as_good_as_pairwise(device):
    row = np.random.default_rng(0).random(10_000, np.float32)
    x = op("broadcast_to", tensor(row, device), shape=(10_000, 10_000))
    exact = 10_000 * row.sum(dtype=np.float64)
    assert float(op("sum", op("contiguous", x)).numpy()) == pytest.approx(exact, rel=1e-6)


def test_a_long_column_is_as_good_as_pairwise(device):
    x = np.full((3_000_000, 2), 0.1, np.float32)
    got = op("sum", tensor(x, device), axes=0).numpy()
    assert got.tolist() == pytest.approx(x.sum(0, np.float64).tolist(), rel=2e-6)


@pytest.mark.parametrize("dtype", ["f32", "f64", *HALVES])
def test_nan_is_seen_at_every_boundary(device, dtype):
    count = 2**17 + 3
    edges = {*range(70), *(2**power + step for power in range(7, 18) for step in (-1, 0))}
    x = tensor(np.linspace(-1, 1, count).astype(DTYPES[dtype]), device)
    nan = op("full", device=device, shape=(), value=np.nan, dtype=dtype)
    # Going backwards leaves later NaNs in place, so the first one must win.
    for place in sorted({*edges, count // 3, count // 2, count - 1}, reverse=True):
        alone = op("zeros", device=device, shape=count, dtype=dtype)
        for target in (x, alone):
            op("assign", op("slice", target, start=place, stop=place + 1), nan)
        assert [op(name, x).numpy() for name in ("argmax", "argmin")] == [place, place]
        assert all(np.isnan(op(name, alone).numpy()) for name in ("max", "min"))


@pytest.mark.parametrize("name", ["sum", "mean", "var", "prod"])
@pytest.mark.parametrize("shape", [(700_001,), (300_007, 3), (1021, 515), (3, 200_003)])
def test_reductions_give_the_same_bits_for_any_thread_count(name, shape):
    x = 1 + np.random.default_rng(1).standard_normal(shape, np.float32) / 1000
    devices = [open_device(f"[backend.cpu]\nthreads = {count}") for count in (1, 2, 5)]
    for axes in (None, 0, -1):
        assert (
            len({op(name, tensor(x, each), axes=axes).numpy().tobytes() for each in devices}) == 1
        )


def test_a_default_dtype_does_not_reach_results():
    device = open_device("[device.cpu]\nfloat_dtype = f64\nint_dtype = i8")
    x = ones(device, "f16", 2)
    dtypes = [op("concat", x, x).dtype, op("mean", x).dtype, op("argmax", x).dtype]
    assert [dtype.short_name for dtype in dtypes] == ["f16", "f16", "i64"]

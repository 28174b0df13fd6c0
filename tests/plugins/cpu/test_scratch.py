"""A kernel's scratch memory does not grow with its input, and the bound changes no value."""

import numpy as np
import pytest
from tenon import Error, op

from arrays import DTYPES, as_tuple, open_device, tensor

MIB = 1 << 20
THREADS = 2
BOUND = (4 * THREADS + 0.25) * MIB


@pytest.fixture
def fresh():
    """A device whose peak is this test's alone."""
    return open_device(f"[backend.cpu]\nthreads = {THREADS}")


def run_within(bound, device, name, *inputs, **attributes):
    results = as_tuple(op(name, *inputs, **attributes))
    stats = device.memory_stats()
    assert stats["peak"] - stats["in_use"] <= bound
    return [result.numpy() for result in results]


def ints(shape, dtype, limit=100, seed=0):
    return np.random.default_rng(seed).integers(0, limit, shape, np.int32).astype(DTYPES[dtype])


def transposed(x):
    return op("transpose", x, axis0=0, axis1=1)


def crowded_indices(length, shape):
    """A few rows from all over the axis, each so often that a second rounding would show."""
    rows = np.linspace(-length, length - 1, 12).astype(np.int64)
    return np.random.default_rng(1).choice(rows, shape)


@pytest.mark.parametrize("dtype", ["f16", "bf16"])
@pytest.mark.parametrize("is_list", [True, False])
@pytest.mark.parametrize(
    ("shape", "count"),
    [
        ((1, 1000, 4099), 200),
        ((1, 3_000_001, 1), 999),
        ((2, 400_001, 5), 999),
        ((1, 100_001, 37), 999),
        ((1, 2, 1_500_001), 1),
        ((300_001, 5, 2), 2),
    ],
)
def test_halves_are_added_block_by_block_and_rounded_once(fresh, dtype, is_list, shape, count):
    outer, length, inner = shape
    x, values = ints(shape, dtype), ints((outer, count, inner), dtype, seed=2)
    indices = crowded_indices(length, count if is_list else values.shape)
    expected = x.astype(np.float32)
    rows = indices[:, None] if is_list else indices
    where = np.arange(outer)[:, None, None], rows, np.arange(inner)
    np.add.at(expected, where, values.astype(np.float32))
    inputs = [tensor(each, fresh) for each in (x, indices, values)]
    name, attributes = ("index_add", {}) if is_list else ("scatter", {"add": True})
    (got,) = run_within(BOUND, fresh, name, *inputs, axis=1, **attributes)
    assert got.tobytes() == expected.astype(x.dtype).tobytes()


@pytest.mark.parametrize("inner", [1, 3, 20])
@pytest.mark.parametrize("index", [7, -8])
def test_adding_halves_refuses_an_index_out_of_range(fresh, inner, index):
    x, values = (tensor(ints((rows, inner), "f16"), fresh) for rows in (7, 2))
    indices = np.array([0, index])
    with pytest.raises(Error, match=f"index {index} is out of range"):
        op("index_add", x, tensor(indices, fresh), values)
    with pytest.raises(Error, match=f"index {index} is out of range"):
        op("scatter", x, tensor(indices[:, None].repeat(inner, 1), fresh), values, add=True)


@pytest.mark.parametrize("dtype", ["f16", "f32", "f64"])
@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
@pytest.mark.parametrize("shape", [(70_001, 35), (1_200_001, 2)])
def test_long_columns_give_what_rows_do(fresh, cpu, name, dtype, shape):
    a = ints(shape, dtype) / 16
    a[:5000, 0], a[-1, 1], a[9000, 2:3] = -np.inf, 20, np.nan
    x = tensor(a, fresh)
    (got,) = run_within(BOUND, fresh, name, x, axis=0)
    assert np.array_equal(got.T, op(name, tensor(a.T, cpu), axis=1).numpy(), equal_nan=True)


@pytest.mark.parametrize("name", ["layer_norm", "rms_norm", "softmax", "log_softmax"])
@pytest.mark.parametrize(
    ("shape", "dtype"), [((200_001, 15), "f16"), ((200_001, 15), "f32"), ((2049, 2051), "f32")]
)
def test_transposed_lines_give_what_dense_ones_do(fresh, cpu, name, shape, dtype):
    a = ints(shape, dtype) / 16
    x = tensor(a, fresh)
    (got,) = run_within(BOUND, fresh, name, transposed(x))
    assert np.array_equal(got, op(name, tensor(a.T, cpu)).numpy())


def test_the_loss_of_many_rows(fresh):
    rows = 1_500_001
    logits, classes = ints((rows, 2), "f32") / 16, ints((rows, 2), "i64", limit=3)
    x, both = tensor(logits, fresh), tensor(classes, fresh)
    second = op("reshape", op("slice", both, axis=1, start=1), shape=[rows])
    (got,) = run_within(BOUND, fresh, "cross_entropy", x, second, ignore_index=2)
    kept = classes[:, 1] != 2
    exact = logits[kept].astype(np.float64)
    losses = np.logaddexp(*exact.T) - exact[np.arange(len(exact)), classes[kept, 1]]
    np.testing.assert_allclose(got, losses.mean(), rtol=1e-6)


@pytest.mark.parametrize("dtype", ["u8", "f16", "f32", "i64"])
@pytest.mark.parametrize("largest", [True, False])
def test_topk_reads_long_columns_where_they_lie(fresh, dtype, largest):
    a = ints((2, 1_100_001, 2), dtype) + 10
    rare = np.random.default_rng(1).integers(0, a.size, 24)
    a.flat[rare] = np.resize([1, 2, 120, 121], rare.size)
    x = tensor(a, fresh)
    values, indices = run_within(MIB / 4, fresh, "topk", x, k=5, axis=1, largest=largest)
    keys = a.astype(np.int8)
    expected = np.argsort(-keys if largest else keys, axis=1, kind="stable")[:, :5]
    assert np.array_equal(indices, expected)
    assert np.array_equal(values, np.take_along_axis(a, expected, 1))


def test_sorting_columns_takes_three_lines_for_each_thread(fresh):
    a = ints((300_001, 4), "f32")
    x = tensor(a, fresh)
    (got,) = run_within(THREADS * 3 * a[:, 0].nbytes + MIB, fresh, "sort", x, axis=0)
    assert np.array_equal(got, np.sort(a, axis=0))


def taps_of(image, stride, dilation, fill):
    """The nine taps of every 3x3 window, with a padding of 1."""
    padded = np.pad(
        image.astype(np.float32), [(0, 0), (0, 0), (1, 1), (1, 1)], constant_values=fill
    )
    height, width = (size - 2 * dilation for size in padded.shape[2:])
    starts = range(0, 3 * dilation, dilation)
    return [
        padded[..., y : y + height : stride, x : x + width : stride] for y in starts for x in starts
    ]


@pytest.mark.parametrize("dtype", ["f16", "f32", "f64"])
@pytest.mark.parametrize(("stride", "dilation"), [(1, 1), (2, 1), (3, 2)])
@pytest.mark.parametrize("shape", [(1, 1, 5, 400_001), (2, 6, 5, 60_001)])
def test_very_wide_images_are_padded_in_parts(fresh, dtype, stride, dilation, shape):
    image, weight = ints(shape, dtype, limit=6), ints((2, shape[1], 3, 3), dtype, limit=6)
    x, w = tensor(image, fresh), tensor(weight, fresh)
    geometry = {"stride": stride, "dilation": dilation, "padding": 1}
    (got,) = run_within(BOUND, fresh, "conv2d", x, w, **geometry)
    filters = weight.reshape(2, -1, 9).astype(np.float32)
    taps = taps_of(image, stride, dilation, 0)
    expected = sum(np.einsum("fc,ncyx->nfyx", filters[..., i], taps[i]) for i in range(9))
    assert np.array_equal(got, expected)


@pytest.mark.parametrize("dtype", ["f16", "f32"])
def test_pools_of_very_wide_images(fresh, dtype):
    image = ints((1, 2, 5, 400_001), dtype)
    x = tensor(image, fresh)
    (got,) = run_within(BOUND, fresh, "max_pool2d", x, kernel=3, stride=2, padding=1)
    assert np.array_equal(got, np.max(taps_of(image, 2, 1, -np.inf), axis=0))


@pytest.mark.parametrize("dtype", ["f16", "f32"])
def test_the_mean_of_a_large_plane(fresh, dtype):
    image = ints((1, 1, 1500, 1500), dtype)
    x = tensor(image, fresh)
    (got,) = run_within(MIB / 4, fresh, "avg_pool2d", x, kernel=1500)
    assert got.item() == image.mean(dtype=np.float64).astype(image.dtype)


@pytest.mark.parametrize(("groups", "filters"), [(1, 1201), (2, 601)])
def test_winograd_transforms_a_large_weight_in_slices(fresh, groups, filters):
    """Whole numbers keep both methods exact."""
    channels = 450
    shapes = (2, groups * channels, 8, 30), (groups * filters, channels, 3, 3), groups * filters
    arrays = [ints(shape, "f32", limit=4) for shape in shapes]
    inputs = [tensor(each, fresh) for each in arrays]
    (got,) = run_within(16 * MIB + BOUND, fresh, "conv2d", *inputs, padding=1, groups=groups)
    direct = open_device("[backend.cpu]\nwinograd = false")
    expected = op("conv2d", *(tensor(each, direct) for each in arrays), padding=1, groups=groups)
    assert np.array_equal(got, expected.numpy())

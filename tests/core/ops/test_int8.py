"""The integer products: what they refuse, how they reach a backend, and their large calls."""

import numpy as np
import pytest
from tenon import Error, Graph, op

from arrays import DTYPES, open_device, tensor
from command import tenon
from properties.networks import convolve
from tree import BUILD_DIR

RNG = np.random.default_rng(0)
IMAGES = [((1, 2, 4, 4), "u8"), ((3, 2, 1, 1), "i8")]
MATRICES = [((2, 3), "u8"), ((3, 4), "i8")]


def draw(shape, dtype):
    return RNG.integers(0, 256, shape).astype(DTYPES[dtype])


def eagerly(name, arrays, device, **attributes):
    inputs = [None if each is None else tensor(each, device) for each in arrays]
    return op(name, *inputs, **attributes).numpy()


def replayed(name, arrays, device, **attributes):
    first, *others = (tensor(each, device) for each in arrays)
    with Graph(device) as graph:
        result = op(name, graph.input(first.shape, first.dtype), *others, **attributes)
        return graph.compile(result).run(first)[0].numpy()


@pytest.mark.parametrize(
    ("name", "inputs", "status", "words"),
    [
        ("matmul", [((2, 3), "f32"), MATRICES[1]], "KIND_MISMATCH", "i8 or u8 as input 1, got f32"),
        ("matmul", [MATRICES[0], ((3, 4), "i32")], "UNSUPPORTED_DTYPE", "input 2, got i32"),
        ("matmul", [MATRICES[0], ((4, 4), "i8")], "SHAPE", "equal inner sizes"),
        ("matmul", [*MATRICES, ((), "i8")], "DTYPE_MISMATCH", "zero point of input 1 to be u8"),
        ("matmul", [*MATRICES, ((3,), "u8")], "SHAPE", "one for each row of a"),
        ("matmul", [*MATRICES, ((2, 3), "u8")], "SHAPE", "got [2, 3] for [2, 3]"),
        ("matmul", [*MATRICES, ((5, 2, 1), "u8")], "SHAPE", "one for each row of a"),
        ("matmul", [*MATRICES, None, ((3, 1), "i8")], "SHAPE", "one for each column of b"),
        ("matmul", [*MATRICES, None, ((0,), "i8")], "SHAPE", "one for each column of b"),
        ("conv2d", [*IMAGES, ((3,), "i8")], "DTYPE_MISMATCH", "a bias of i32, got i8"),
        ("conv2d", [*IMAGES, ((2,), "i32")], "SHAPE", "a bias of shape [3]"),
        ("conv2d", [*IMAGES, None, ((2,), "u8")], "SHAPE", "an x_zero of one element"),
        ("conv2d", [*IMAGES, None, None, ((2,), "i8")], "SHAPE", "one element or of shape [3]"),
        ("conv2d", [*IMAGES, None, None, ((), "u8")], "DTYPE_MISMATCH", "input 2 to be i8"),
    ],
)
def test_a_bad_call_says_what_was_expected(name, inputs, status, words, cpu):
    with pytest.raises(Error) as failure:
        eagerly(f"{name}_int8", [each and draw(*each) for each in inputs], cpu)
    assert failure.value.status == f"TN_ERR_{status}"
    assert words in str(failure.value)


@pytest.mark.parametrize(("terms", "total"), [(33_025, -2_147_450_625), (33_026, 2_147_451_646)])
def test_sums_are_exact_up_to_the_range_of_i32_and_then_wrap(terms, total, device):
    arrays = [np.full(terms, 255, np.uint8), np.full(terms, -128, np.int8)]
    assert eagerly("matmul_int8", [*arrays, None, np.int8(127)], device) == total


def test_matmul_still_wraps_in_its_own_dtype(cpu):
    product = eagerly("matmul", [np.full(3, 100, np.int8)] * 2, cpu)
    assert (product.dtype, product) == (np.int8, 30_000 % 256)


@pytest.fixture(scope="module")
def few_mixes():
    library = BUILD_DIR / "tests" / "libfew_mixes.so"
    return open_device(f"[tenon]\nfallback = error\n[backend.few]\nlibrary = {library}", "few")


@pytest.mark.parametrize("run", [eagerly, replayed])
@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ([((2, 3), "u8"), ((3, 4), "u8")], "no kernel for matmul_int8 on u8 by u8"),
        ([((2, 3), "i8"), ((3, 4), "u8")], "no kernel for matmul_int8 on i8 by u8"),
        ([((2, 3), "i8"), ((3, 4), "i8")], "it was offered"),
        ([*MATRICES, ((), "u8")], "no kernel for matmul_int8 on u8 by i8"),
    ],
)
def test_a_backend_gets_only_the_mixes_that_it_names(inputs, words, run, few_mixes):
    with pytest.raises(Error, match=words):
        run("matmul_int8", [draw(*each) for each in inputs], few_mixes)


@pytest.mark.parametrize("run", [eagerly, replayed])
def test_a_product_kernel_serves_convolutions_a_few_images_at_a_time(run, few_mixes):
    x, weight = draw((5, 8, 90, 80), "u8"), draw((4, 4, 3, 3), "i8")
    geometry = {"stride": (1, 1), "padding": (1, 2), "dilation": (1, 1), "groups": 2}
    expected = convolve(x.astype(np.int64), weight.astype(np.int64), None, **geometry)
    assert np.array_equal(run("conv2d_int8", [x, weight], few_mixes, **geometry), expected)


@pytest.mark.parametrize("zeros", [(), (2100,), (3, 1, 1), (3, 2100, 1)])
def test_a_large_view_is_cut_together_with_its_zero_points(zeros, cpu):
    """No one view has the rows of all the batch, so the product is copied in pieces."""
    stored, b = draw((2100, 3, 1400), "u8"), draw((1400, 2), "i8")
    a_zero, b_zero = draw(zeros, "u8"), draw((2,), "i8")
    a = op("transpose", tensor(stored, cpu), axis0=0, axis1=1)
    got = op("matmul_int8", a, *(tensor(x, cpu) for x in (b, a_zero, b_zero)))
    rows = stored.swapaxes(0, 1).astype(float) - (a_zero[:, None] if a_zero.ndim == 1 else a_zero)
    assert np.array_equal(got.numpy(), rows @ (b.astype(float) - b_zero))


def test_the_command_runs_a_product_of_files(tmp_path):
    arrays = {"a": draw((2, 5), "u8"), "b": draw((5, 3), "i8"), "zero": np.uint8(7)}
    for name, array in arrays.items():
        np.save(tmp_path / name, array)
    tenon(
        "op",
        "matmul_int8",
        *(tmp_path / f"{name}.npy" for name in arrays),
        "-o",
        tmp_path / "c.npy",
    )
    result = np.load(tmp_path / "c.npy")
    assert result.dtype == np.int32
    assert np.array_equal(result, (arrays["a"].astype(int) - 7) @ arrays["b"])

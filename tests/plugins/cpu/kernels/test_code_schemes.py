"""The schemes that have codes, against their definitions as NumPy calculates them."""

import numpy as np
import pytest
import tenon

from arrays import DTYPES, tensor
from comparing import assert_rounded_once, assert_same
from properties import Trial, codes
from properties.trial import wide

ANY_BLOCK = (0, 1, 3, 16, 32, 32, 50, 1000, 5000)
WHOLE_GRANULES = (0, 16, 32, 32, 32, 48, 64, 256)


@pytest.fixture(autouse=True)
def _quiet_numpy():
    with np.errstate(all="ignore"):
        yield


def trials(op, dtype, device, count):
    for index in range(count):
        yield Trial(op, dtype, device, np.random.default_rng([index, len(op)]), large=False)


@pytest.mark.parametrize("dtype", ["f32", "bf16"])
def test_values_scales_and_elements_follow_the_definitions(dtype, device):
    for t in trials("quantize", dtype, device, 150):
        shape = (*[t.between(1, 3)] * t.between(0, 2), t.pick(t.between(1, 600), 4500))
        x = np.array(t.array(shape, values=t.pick("any", "special", "ties", "tame")))
        x[..., : t.pick(0, 0, 32, 300)] = t.pick(0, 3)
        form = codes.draw_format(t, ANY_BLOCK)
        values, scales, elements = codes.quantize(x, form)
        weight = form.apply(tensor(x, device))
        for part, stored in zip(tenon.quantized_parts(weight), (values, scales), strict=True):
            assert_same(part.numpy(), stored)
        wanted = t.pick("f32", "f32", "f64", "f16")
        got = tenon.op("dequantize", weight, dtype=wanted).numpy()
        assert_same(got, elements.astype(DTYPES[wanted]))


@pytest.mark.parametrize("dtype", ["f32", "f64", "f16"])
@pytest.mark.parametrize("op", ["linear", "matmul"])
def test_products_use_the_quantized_elements(op, dtype, device):
    for t in trials(op, dtype, device, 120 if dtype == "f32" else 20):
        along = t.pick(32 * t.between(1, 20), t.between(1, 700), 4400)
        across, rows = t.between(1, 70), t.pick(1, 1, 2, 3, 4, 9, 20)
        form = codes.draw_format(t, t.pick(ANY_BLOCK, WHOLE_GRANULES, WHOLE_GRANULES))
        matrix = t.array((across, along), values=t.pick("tame", "tame", "special"))
        weight = wide(codes.quantize(matrix, form)[2])
        weight = weight.T if op == "linear" else weight
        x = t.rng.standard_normal((rows, len(weight))).astype(DTYPES[dtype])  # errors of mixed sign
        got = tenon.op(op, t.hide(x).tensor, form.apply(tensor(matrix, device))).numpy()
        error = t.sum_error(np.abs(wide(x)) @ np.abs(weight), len(weight))
        assert_rounded_once(got, wide(x) @ weight, error)


def test_an_offset_and_finer_levels_lose_less_than_q4(device):
    x = np.random.default_rng(0).standard_normal((64, 512)).astype(np.float32)

    def error(scheme):
        weight = tenon.op("quantize", tensor(x, device), scheme=scheme)
        return np.square(tenon.op("dequantize", weight).numpy() - x).mean()

    assert max(error("affine"), error("nested")) < 0.7 * error("q4")
    assert max(error("centered"), error("nl4")) < 0.85 * error("q4")

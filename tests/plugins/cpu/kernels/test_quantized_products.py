"""linear and matmul with a quantized weight, against its elements as NumPy calculates them."""

import numpy as np
import pytest
import tenon

import casts
from arrays import DTYPES, tensor
from comparing import assert_same
from properties import Trial, quantized

ANY_BLOCK = (0, 1, 3, 32, 50, 1000)
WHOLE_GROUPS = (0, 32, 32, 64, 96)


@pytest.mark.parametrize("dtype", ["f32", "f64", "f16", "bf16"])
@pytest.mark.parametrize("op", ["linear", "matmul"])
def test_products_use_the_quantized_elements(op, dtype, device):
    for index in range(60):
        t = Trial(op, dtype, device, np.random.default_rng([index, len(op)]), large=False)
        if index < 6:
            sizes = t.pick(1, 3, 40), t.pick(800, 1001), t.between(270, 300), ANY_BLOCK
        elif index % 2:
            sizes = t.size(33), t.size(130), t.size(65), ANY_BLOCK
        else:
            along, across = 32 * t.between(1, 9), t.size(257)
            k, n = (along, across) if op == "linear" else (across, along)
            sizes = t.between(1, 7), k, n, WHOLE_GROUPS
        try:
            with np.errstate(all="ignore"):
                quantized.product(t, *sizes)
        except AssertionError as error:
            raise AssertionError(f"trial {index}, {sizes}, {t.call}: {error}") from error


@pytest.mark.parametrize("scheme", quantized.MICROSCALING)
@pytest.mark.parametrize("with_nan", [False, True])
def test_one_row_product_reads_every_code_in_every_place(scheme, with_nan, device):
    """Row r of the weight has code r at place r % 32, and zeros elsewhere. x numbers the places."""
    codes = casts.every_code(quantized.MICROSCALING[scheme][0])
    codes = np.resize(codes if with_nan else codes[~np.isnan(codes.astype(np.float32))], 257 * 8)
    codes = np.delete(codes, np.arange(0, codes.size, 67))
    places = np.arange(codes.size) % 32
    values = np.zeros((codes.size, 32), codes.dtype)
    values[np.arange(codes.size), places] = codes
    scales = np.full((codes.size, 1), 4.0).astype(DTYPES["f8e8m0"])
    layout = tenon.Quantization(scheme, axis=1, block=32)
    parts = [tensor(each, device) for each in (values, scales)]
    weight = tenon.from_quantized(*parts, values.shape, layout)
    x = np.arange(1, 33, dtype=np.float32)
    got = tenon.op("linear", tensor(x, device), weight).numpy()
    assert_same(got, codes.astype(np.float32) * 4 * x[places], signed_zeros=False)


@pytest.mark.parametrize("op", ["linear", "matmul"])
def test_large_inputs_with_small_scales_do_not_overflow(op, device):
    weight = tensor(np.full((32, 32), 127 / 2**20, np.float32), device)
    x = tensor(np.full(32, 2.0**126, np.float32), device)
    got = tenon.op(op, x, tenon.op("quantize", weight, scheme="q8")).numpy()
    assert_same(got, np.full(32, 127 * 2.0**111, np.float32))

"""At `relaxed`, linear with a quantized weight is the exact product of x as it was rounded."""

import ctypes

import numpy as np
import pytest
import tenon

import c_abi
from arrays import tensor
from comparing import assert_rounded_once
from properties import Trial, codes
from properties.trial import wide

PRECISION = "relaxed"
CPU_KEYS = ["", "vnni = false"]


def rounds_x(device):
    """A build without byte products has nothing that needs this level."""
    wanted = c_abi.function("tn_device_precision_wanted", ctypes.c_int32, c_abi.Handle)
    return wanted(device) > 0


def rounded(x, granule):
    x = x.astype(np.float32)
    scales = np.maximum.reduceat(np.abs(x), np.arange(0, x.shape[1], granule), 1)
    scales = codes.by_block(scales * np.float32(1 / 127), granule, x.shape[1])
    inverses = np.divide(np.float32(1), scales, out=np.zeros_like(scales), where=scales > 0)
    return np.rint(wide(x) * wide(inverses)) * wide(scales)


def check(t, x, matrix, form):
    weight = form.apply(tensor(matrix, t.device))
    elements = wide(tenon.op("dequantize", weight).numpy())
    bias = t.array(matrix.shape[:1], values="tame") if t.chance(0.5) else None
    inputs = t.hide(x).tensor, weight, None if bias is None else t.hide(bias).tensor
    got = tenon.op("linear", *inputs).numpy()
    whole_row = form.scheme != "nested" and not 0 < form.block < x.shape[1]
    granule = 32 if form.block % 32 == 0 or whole_row else 16
    seen = rounded(x, granule) if rounds_x(t.device) else wide(x)
    added = 0 if bias is None else wide(bias)
    # An offset and its levels may cancel, so each term counts as the largest of its row.
    sizes = np.abs(seen).sum(1, keepdims=True) * np.abs(elements).max(1) + np.abs(added)
    assert_rounded_once(got, seen @ elements.T + added, 8 * t.eps * sizes)


def draw_format(t):
    blocks = (0, 16, 32, 32, 32, 48, 128)
    if t.chance(0.3):
        return codes.Format(t.pick("q8", "q4", "mxfp6", "mxfp4"), t.pick(*blocks))
    return codes.draw_format(t, blocks)


@pytest.mark.parametrize("dtype", ["f32", "bf16"])
def test_any_sizes_and_formats(dtype, device):
    for index in range(200 if dtype == "f32" else 30):
        t = Trial("linear", dtype, device, np.random.default_rng(index), large=False)
        m = t.pick(1, 1, 2, 3, t.between(4, 13), t.between(14, 130))
        k = t.pick(32 * t.between(1, 20), t.between(1, 700), 2300 if m < 9 else 64)
        n = t.pick(t.between(1, 70), t.between(1, 70), 700 if k < 200 else 33)
        x = np.array(t.array((m, k), values="tame"))
        x[:, : t.pick(0, 0, 40)] = 0
        check(t, x, t.array((n, k), values="tame"), draw_format(t))


@pytest.mark.parametrize("bits", range(2, 9))
@pytest.mark.parametrize("rows", [1, 6])
def test_the_largest_terms_do_not_saturate(rows, bits, device):
    t = Trial("linear", "f32", device, np.random.default_rng(bits), large=False)
    matrix = np.ones((4, 256), np.float32)
    matrix[1::2, ::32] = -1
    x = np.ones((rows, 256), np.float32)
    x[:, 128:192] = -1
    for scheme in ("centered", "affine"):
        check(t, x, matrix, codes.Format(scheme, 32, bits))
        check(t, x, -matrix, codes.Format(scheme, 32, bits))


def test_more_rows_than_are_rounded_at_once(device):
    t = Trial("linear", "f32", device, np.random.default_rng(0), large=False)
    x, matrix = (t.rng.standard_normal((rows, 4096), np.float32) for rows in (250, 40))
    check(t, x, matrix, codes.Format("affine", 32))


@pytest.mark.parametrize("rows", [2, 7])
@pytest.mark.parametrize("scheme", ["centered", "affine"])
def test_a_nan_spoils_only_its_own_row_or_column(scheme, rows, device):
    x, matrix = np.ones((rows, 96), np.float32), np.ones((9, 96), np.float32)
    x[1, 70] = matrix[4, 0] = np.nan
    weight = codes.Format(scheme, 32).apply(tensor(matrix, device))
    got = tenon.op("linear", tensor(x, device), weight).numpy()
    np.testing.assert_allclose(got, x @ matrix.T, rtol=1e-5)

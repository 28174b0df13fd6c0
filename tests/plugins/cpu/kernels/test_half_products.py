"""f32 beside 16-bit weights and caches, and products in bf16, against NumPy in f64."""

import ctypes

import numpy as np
import pytest
import tenon

import c_abi
from arrays import DTYPES
from comparing import assert_rounded_once
from properties import Trial
from properties.trial import wide

PRECISION = "reduced"
CPU_KEYS = ["", "bf16 = false"]
MOST_ROWS_IN_F32 = 16


def trials(dtype, device, count):
    for index in range(count):
        yield Trial("linear", dtype, device, np.random.default_rng(index), large=False)


def as_seen(array, device, rows):
    """Only a device that multiplies f32 in bf16 has a kernel that needs this level."""
    wanted = c_abi.function("tn_device_precision_wanted", ctypes.c_int32, c_abi.Handle)
    rounds = wanted(device) == 2 and rows > MOST_ROWS_IN_F32
    return wide(array.astype(DTYPES["bf16"]) if rounds else array)


@pytest.mark.parametrize(
    ("dtype", "weights"), [("f32", "f16"), ("f32", "bf16"), ("f32", "f32"), ("bf16", "bf16")]
)
def test_linear_rounds_its_operands_only_where_the_manual_says(dtype, weights, device):
    for t in trials(dtype, device, 30):
        m = t.pick(1, t.between(2, 16), t.between(17, 60))
        k, n = t.pick(t.between(5, 100), t.between(380, 1600)), t.between(2, 200)
        x, weight = t.array((m, k), values="tame"), t.array((n, k), weights, "tame")
        bias = t.array((n,), t.pick(dtype, weights), "tame")
        inputs = [t.hide(each).tensor for each in (x, weight, bias)]
        a, b = as_seen(x, device, m), as_seen(weight, device, m).T
        error = t.sum_error(np.abs(a) @ np.abs(b) + np.abs(wide(bias)), k)
        results = [tenon.op("linear", *inputs).numpy() for _ in range(3)]  # the last is packed
        assert_rounded_once(results[0], a @ b + wide(bias), error)
        assert results[0].tobytes() == results[2].tobytes()


@pytest.mark.parametrize("cache", ["f32", "f16", "bf16"])
def test_attention_over_a_long_cache(cache, device):
    for t in trials("f32", device, 20):
        groups, heads, queries = t.between(1, 3), t.between(1, 7), t.pick(1, 1, 2, 12)
        size, value_size, keys = t.pick(16, 64, 80, 24), t.pick(16, 64, 80, 7), t.between(12, 900)
        q = t.array((2, groups * heads, queries, size), values="tame")
        k, v = (np.array(t.array((2, groups, keys, n), cache, "tame")) for n in (size, value_size))
        lengths = np.array([keys, t.between(queries, keys)])
        k[1, :, lengths[1] :] = v[1, :, lengths[1] :] = np.nan
        mask = t.rng.random(keys) < t.pick(1, 0.5)
        mask[100:400], mask[0] = t.chance(0.5), True  # whole stretches may be hidden
        inputs = (t.hide(each).tensor for each in (q, k, v, lengths, mask))
        got = tenon.op("attention_up_to", *inputs, causal=True).numpy()
        for member, length in enumerate(lengths):
            own_k, own_v = (wide(x[member, :, :length]).repeat(heads, 0) for x in (k, v))
            seen = mask[:length] & np.tri(queries, length, length - queries, bool)
            scores = np.where(seen, wide(q[member]) @ own_k.mT / np.sqrt(size), -np.inf)
            weights = np.exp(scores - scores.max(-1, keepdims=True))
            expected = weights @ own_v / weights.sum(-1, keepdims=True)
            np.testing.assert_allclose(got[member], expected, rtol=0, atol=1e-5)

"""Libraries that are written for the standard work on Tenon's arrays, on the CPU or on --device."""

import os

import numpy as np
import pytest
import tenon

os.environ["SCIPY_ARRAY_API"] = "1"  # read once, when SciPy is imported

import einops
import sklearn
from einops import array_api
from sklearn.preprocessing import MinMaxScaler

from command import POCL

IMAGES = np.random.default_rng(0).normal(size=(2, 4, 6, 3)).astype(np.float32)


@pytest.fixture(scope="module")
def target(pytestconfig):
    """A device that may not hand its work to another."""
    name = pytestconfig.getoption("device") or "cpu"
    with pytest.MonkeyPatch.context() as patch:
        for variable, value in POCL.items() if name == "opencl" else ():
            patch.setenv(variable, str(value))
        yield tenon.Runtime(overrides={"tenon": {"fallback": "error"}}).device(name)


def assert_close(actual, expected, device):
    assert isinstance(actual, tenon.Array)
    assert actual.device is device
    np.testing.assert_allclose(actual.numpy(), expected, rtol=1e-6, atol=1e-6, strict=True)


@pytest.mark.parametrize(
    ("name", "arguments", "sizes"),
    [
        ("rearrange", ["b (h p) w c -> b h (w p c)"], {"p": 2}),
        ("repeat", ["b h w c -> b (h 2) w n c"], {"n": 3}),
        ("reduce", ["b (h 2) (w 2) c -> b c h w", "max"], {}),
        ("reduce", ["b h w c -> b c", "mean"], {}),
        ("reduce", ["b h w c -> ", "sum"], {}),
    ],
)
def test_an_einops_pattern(target, name, arguments, sizes):
    actual = getattr(array_api, name)(tenon.asarray(IMAGES, device=target), *arguments, **sizes)
    expected = getattr(einops, name)(IMAGES.astype(np.float64), *arguments, **sizes)
    assert_close(actual, np.asarray(expected, np.float32), target)


def test_einops_packs_and_unpacks(target):
    parts = [IMAGES, IMAGES[:, 0, 0], IMAGES[:, 0]]
    packed, shapes = array_api.pack([tenon.asarray(x, device=target) for x in parts], "b * c")
    assert_close(packed, einops.pack(parts, "b * c")[0], target)
    for actual, expected in zip(array_api.unpack(packed, shapes, "b * c"), parts, strict=True):
        assert_close(actual, expected, target)


@pytest.mark.parametrize("clip", [False, True])
def test_min_max_scaler(target, clip):
    rows = IMAGES.reshape(-1, 6).copy()
    rows[3, 1], rows[:, 2] = np.nan, 5
    theirs = MinMaxScaler((-1, 2), clip=clip).fit(rows[:10]).partial_fit(rows[10:20])
    expected = theirs.transform(rows)
    restored = theirs.inverse_transform(expected)
    x = tenon.asarray(rows, device=target, copy=True)
    with sklearn.config_context(array_api_dispatch=True):
        ours = MinMaxScaler((-1, 2), clip=clip).fit(x[:10]).partial_fit(x[10:20])
        scaled = ours.transform(x)
        assert_close(ours.inverse_transform(scaled), restored, target)
    assert_close(scaled, expected, target)
    assert_close(ours.scale_, theirs.scale_, target)
    assert_close(x, rows, target)


def test_creating_arrays_needs_no_float64_on_the_device(target):
    expected = np.linspace(0, 10, 5001, dtype=np.float32)
    assert_close(tenon.linspace(0, 10, 5001, device=target), expected, target)
    assert_close(tenon.linspace(2, 2, 3, device=target), np.full(3, 2, np.float32), target)
    assert_close(tenon.eye(3, k=1, device=target), np.eye(3, k=1, dtype=np.float32), target)

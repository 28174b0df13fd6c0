"""Every op against NumPy, over random shapes, views, dtypes and special values.

For a longer search: pytest tests/python/test_properties.py --rounds 20 --seed 7 -k matmul
"""

import ctypes
import itertools
import zlib

import numpy as np
import pytest
import tenon

import c_abi
from arrays import DTYPES, open_device
from properties import RULES, Trial
from properties.replay import Replayer
from tree import BUILD_DIR

TRIALS = 32
REPLAYED_TRIALS = 12
# These have no input that could be traced, or a shape that depends on values.
RUN_AT_ONCE = {"empty", "zeros", "ones", "full", "arange", "uniform", "normal", "nonzero"}
NPU = f"""[tenon]
fallback = allow
compile_cache = none
[backend.npu]
library = {BUILD_DIR}/tests/libtenon-npu.so
dtypes = all
launch_us = 0
compile_us = 0"""


class OpInfo(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_uint32),
        ("op_and_family", ctypes.c_int32 * 2),
        ("dtypes", ctypes.c_uint64),
        ("inputs_and_attributes", ctypes.c_char_p * 2),
        ("counts", ctypes.c_int32 * 3),
    )


def dtypes_of(name):
    """None for a name that is no op."""
    info = OpInfo(ctypes.sizeof(OpInfo))
    describe = c_abi.function("tn_op_describe", ctypes.c_int32, ctypes.c_char_p, ctypes.c_void_p)
    if describe(name.encode(), ctypes.byref(info)) != 0:
        return None
    return [dtype for dtype in DTYPES if info.dtypes >> c_abi.dtype_number(dtype) & 1]


def op_names():
    """The library's own table, with the scalar forms."""
    name_of = c_abi.function("tn_op_name", ctypes.c_char_p, ctypes.c_int32)
    names = [name.decode() for name in itertools.takewhile(bool, map(name_of, itertools.count(1)))]
    forms = (form for name in names for form in (name, f"{name}_scalar", f"scalar_{name}"))
    return [form for form in forms if dtypes_of(form) is not None]


def test_every_op_has_a_rule():
    assert sorted(op_names()) == sorted(RULES)


def run_trials(op, device, pytestconfig, count):
    dtypes = dtypes_of("quantize" if op == "dequantize" else op)  # there, of the result
    large = [("f32" if "f32" in dtypes else "i32", True), (None, True)]
    small = [(dtype, False) for dtype in itertools.islice(itertools.cycle(dtypes), count)]
    for index, (dtype, is_large) in enumerate((small + large) * pytestconfig.getoption("rounds")):
        rng = np.random.default_rng(
            [pytestconfig.getoption("seed"), zlib.crc32(op.encode()), index]
        )
        trial = Trial(op, dtype or str(rng.choice(dtypes)), device, rng, is_large)
        try:
            with np.errstate(all="ignore"):
                RULES[op](trial)
        except (AssertionError, tenon.Error, pytest.fail.Exception) as error:
            raise AssertionError(f"trial {index}, {trial.call}: {error}") from error


@pytest.mark.parametrize("op", RULES)
def test_op_agrees_with_numpy(op, device, pytestconfig):
    run_trials(op, device, pytestconfig, TRIALS)


def pytest_generate_tests(metafunc):
    if "replaying_device" in metafunc.fixturenames:
        given = metafunc.config.getoption("device")
        specs = [given] if given else ["cpu", "npu"]
        metafunc.parametrize("replaying_device", specs, indirect=True, scope="module")


@pytest.fixture(scope="module")
def replaying_device(request):
    """The CPU and the test NPU; or what --device names."""
    config = "[tenon]\nfallback = error" if request.config.getoption("device") else NPU
    return open_device(config, request.param)


@pytest.mark.parametrize("op", RULES)
def test_op_agrees_with_numpy_when_it_is_replayed(op, replaying_device, pytestconfig, monkeypatch):
    replayer = Replayer(np.random.default_rng(pytestconfig.getoption("seed")))
    monkeypatch.setattr(tenon, "op", replayer)
    run_trials(op, replaying_device, pytestconfig, REPLAYED_TRIALS)
    assert op in replayer.replayed or op in RUN_AT_ONCE

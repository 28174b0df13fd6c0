"""A plugin that was built from the headers of ABI 1.0 works in this release."""

import numpy as np
import pytest
from tenon import op

from arrays import open_device, tensor
from command import tenon, tenon_json
from tree import BUILD_DIR

SECTION = f"[backend.frozen]\nlibrary = {BUILD_DIR}/tests/libtenon-frozen-1.0.so\n"


@pytest.fixture
def flags(tmp_path):
    def with_keys(keys=""):
        config = tmp_path / "tenon.ini"
        config.write_text(f"{SECTION}{keys}\n")
        return "--config", config, "--device", "frozen"

    return with_keys


def test_its_kernels_and_its_memory_pass_the_check(flags):
    cases = "memory,*sub*/f32,leaky_relu/f32,clip/f32,dequantize/f32/q8"
    report = tenon_json(*flags(), "check", "--filter", cases, env={"TENON_FALLBACK": "error"})
    ran = {"memory", "sub", "sub_scalar", "scalar_sub", "leaky_relu", "clip", "dequantize"}
    assert (report["ops"].keys(), report["skipped"]) == (ran, 0)


def test_its_keys_and_its_description_arrive(flags):
    keys = "mebibytes = 3\ncolour = green\nshared = true\nuuid = abc"
    result = tenon(*flags(keys), "devices", env={"TENON_LOG": "info"})
    assert "found a green card" in result.stderr
    devices = {each["name"]: each for each in tenon_json(*flags(keys), "devices")["devices"]}
    facts = [devices["frozen:0"][key] for key in ("model", "uuid", "memory_bytes", "host_memory")]
    assert facts == ["green", "abc", 3 << 20, True]
    assert "tenon.ini:3" in tenon(*flags('uuid = ""'), "ops", status=1).stderr


def test_its_dtypes_and_its_custom_op_are_listed(flags):
    ops = tenon_json(*flags(), "ops")["ops"]
    assert "f64" not in ops["sub"]
    assert ops["frozen.affine"] == {"f32": "native"}


def test_its_custom_op_runs():
    x = tensor(np.float32([[1, 2], [3, 4]]), open_device(SECTION, "frozen"))
    assert op("frozen.affine", x, factor=3).numpy().tolist() == [4, 7, 10, 13]

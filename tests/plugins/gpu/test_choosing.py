"""What a user is told when a GPU cannot be used, and which device is chosen then."""

import ctypes.util
from pathlib import Path

import pytest

from command import tenon, tenon_json
from tree import BUILD_DIR

DRIVER = BUILD_DIR / "sim" / "driver"


def chosen(env, spec):
    return tenon_json("--device", spec, "devices", env=env)["chosen"]


def assert_passed_over(backend, env, *reasons):
    refusal = tenon("--device", backend, "devices", status=1, env=env).stderr
    diagnosis = tenon("doctor", env=env).stdout
    for reason in reasons:
        assert reason in refusal
        assert reason in diagnosis
    assert chosen(env, f"{backend}, cpu") == "cpu:0"
    assert tenon("devices", env=env).stderr == ""


def test_a_gpu_comes_before_the_cpu(backend):
    assert chosen({}, "auto") in ("cuda:0", f"{backend}:0")


def test_a_device_is_found_by_index_or_by_uuid(backend):
    uuid = {"cuda": "GPU-00112233-4455-6677-8899-aabbccddee01", "hip": "GPU-0123456789abcde1"}
    assert chosen({}, f"{backend}:1") == chosen({}, f"{backend}:{uuid[backend]}") == f"{backend}:1"
    tenon("--device", f"{backend}:2", "devices", status=1)


def test_mig_instances_have_their_own_uuids_and_cards_without_an_id_have_none(backend):
    env = {"TENON_SIM_UUIDS": {"cuda": "mig", "hip": "none"}[backend]}
    mig = [f"MIG-00112233-4455-6677-8899-aabbccddee0{index}" for index in range(2)]
    devices = tenon_json("devices", env=env)["devices"]
    uuids = [device["uuid"] for device in devices if device["backend"] == backend]
    assert uuids == {"cuda": mig, "hip": ["", ""]}[backend]
    assert chosen(env, f"{backend}:{uuids[1] or 1}") == f"{backend}:1"


@pytest.mark.skipif(
    bool(ctypes.util.find_library("cuda"))
    or Path("/dev/kfd").exists()
    or Path("/dev/dxg").exists(),
    reason="this machine has a GPU driver",
)
def test_without_a_driver_the_cpu_is_chosen_and_no_runtime_is_loaded(backend):
    env = {"LD_LIBRARY_PATH": "", "ROCM_PATH": "", "HIP_PATH": ""}
    reason = {"cuda": "no NVIDIA driver", "hip": "no AMD GPU driver"}[backend]
    assert_passed_over(backend, env, reason, "install")
    assert chosen(env, "auto") == "cpu:0"
    loaded = tenon("devices", env={**env, "LD_DEBUG": "files"}).stderr
    assert f"libtenon-{backend}.so" in loaded
    assert not [line for line in loaded.splitlines() if "calling init" in line and "amdhip" in line]


def test_a_library_that_is_no_driver_is_named(backend, cmake_cache, tmp_path):
    if backend == "cuda":
        stub = next(Path(cmake_cache["TENON_CUDA_INCLUDE"]).parent.glob("lib*/stubs/libcuda.so"))
        (tmp_path / "libcuda.so.1").symlink_to(stub)
        reason = "stub"
    else:
        name = next(DRIVER.glob("libamdhip64.so.*")).name
        (tmp_path / name).symlink_to(DRIVER / "libtenon-sim.so")
        reason = "no function hipInit"
    assert_passed_over(backend, {"LD_LIBRARY_PATH": str(tmp_path)}, reason)


def test_a_driver_older_than_the_kernels_is_named(backend):
    version = {"cuda": "11080", "hip": "40500000"}[backend]
    assert_passed_over(backend, {"TENON_SIM_VERSION": version}, "older than the plugin's kernels")


def test_an_architecture_without_an_image_is_named(backend):
    env = {"TENON_SIM_TARGETS": "sm_70 sm_70 gfx803 gfx803"}
    flag = {"cuda": "CUDA_ARCHITECTURES=70", "hip": "HIP_ARCHITECTURES=gfx803"}[backend]
    assert_passed_over(backend, env, "no kernels for the architecture", flag)


def test_one_such_device_keeps_its_index_and_leaves_the_other_usable(backend):
    env = {"TENON_SIM_TARGETS": "sm_61 sm_90 gfx803 gfx90a"}
    assert "no kernels" in tenon("--device", f"{backend}:0", "devices", status=1, env=env).stderr
    assert chosen(env, f"{backend}:0, {backend}:1") == chosen(env, backend) == f"{backend}:1"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("blas = fast", "auto, off"),
        ("blas = /absent.so", "readable"),
        ("index_errors = never", "sync"),
    ],
)
def test_a_bad_option_is_refused_with_its_line(backend, tmp_path, line, expected):
    config = tmp_path / "tenon.ini"
    config.write_text(f"[backend.{backend}]\n{line}\n")
    message = tenon("--config", config, "--device", backend, "devices", status=1).stderr
    assert f"{config}:2" in message
    assert expected in message

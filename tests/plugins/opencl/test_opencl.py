"""The OpenCL plugin, built alone against an installed Tenon and run on PoCL."""

import json
import shutil

import pytest

import outsider
from command import POCL, succeed, tenon, tenon_json
from tree import SOURCE_DIR


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("outside")
    prefix = outsider.install(folder)
    source = shutil.copytree(SOURCE_DIR / "plugins" / "opencl", folder / "source")
    outsider.build_plugin(source, folder / "build", prefix)
    succeed("cmake", "--install", folder / "build", "--prefix", prefix)
    return prefix


@pytest.fixture
def no_platform(tmp_path):
    return {"OCL_ICD_VENDORS": tmp_path}


def report_of(prefix, *words, **env):
    return tenon_json(*words, program=prefix / "bin" / "tenon", env=env)


def complaint_of(prefix, *words, **env):
    return tenon(*words, program=prefix / "bin" / "tenon", env=env, status=1).stderr


def test_it_passes_the_check(prefix):
    report = report_of(prefix, "check", "--timeout", "300", **POCL)
    assert (report["device"], report["skipped"]) == ("opencl:0", 0)
    assert min(counts["passed"] for counts in report["routes"].values()) > 0


def test_it_passes_the_check_in_a_helper_process(prefix, tmp_path):
    config = tmp_path / "tenon.ini"
    config.write_text("[tenon]\nisolate = opencl\n")
    report = report_of(prefix, "--config", config, "check", "--quick", "--timeout", "300", **POCL)
    assert (report["device"], report["isolated"], report["skipped"]) == ("opencl:0", True, 0)


def test_knn_runs_on_it_without_a_fallback(prefix):
    _, answer = outsider.knn(prefix, TENON_DEVICE="cpu")
    assert outsider.knn(prefix, TENON_FALLBACK="error", **POCL) == ("opencl:0", answer)


def test_ops_are_native_composed_or_fall_back(prefix):
    ops = report_of(prefix, "ops", **POCL)["ops"]
    routes = [ops[op]["f32"] for op in ("matmul", "softmax", "sort")]
    assert routes == ["native", "composed", "fallback"]


def test_choosing_the_cpu_never_loads_it(prefix):
    result = tenon("--json", "ops", program=prefix / "bin" / "tenon", env={"LD_DEBUG": "files"})
    assert json.loads(result.stdout)["device"] == "cpu:0"
    assert "libtenon-cpu.so" in result.stderr
    assert "opencl" not in result.stderr.lower().replace(str(prefix).lower(), "")


def test_devices_that_have_no_uuid_are_listed_without_one(prefix):
    devices = report_of(prefix, "devices", **POCL, POCL_DEVICES="pthread basic")["devices"]
    uuids = [device["uuid"] for device in devices if device["name"].startswith("opencl:")]
    assert uuids == ["", ""]


def test_no_platform_is_absent_hardware(prefix, no_platform):
    backends = report_of(prefix, "doctor", **no_platform)["backends"]
    assert {each["name"]: each["state"] for each in backends}["opencl"] == "no_device"
    assert "pocl-opencl-icd" in complaint_of(prefix, "--device", "opencl", "devices", **no_platform)


@pytest.mark.parametrize(("kind", "complaint"), [("gpu", "of type `gpu`"), ("fpga", "tenon.ini:2")])
def test_the_key_type_chooses_among_devices(prefix, tmp_path, kind, complaint):
    config = tmp_path / "tenon.ini"
    config.write_text(f"[backend.opencl]\ntype = {kind}\n")
    assert complaint in complaint_of(prefix, "ops", TENON_CONFIG=config, **POCL)


FORK_AFTER_LISTING = """
#include <stdio.h>
#include <sys/wait.h>
#include <tenon/tenon.h>
#include <unistd.h>

int main(void)
{
    tn_runtime *runtime = tn_runtime_default();
    int status = tn_backend_device_count(tn_runtime_backend(runtime, "opencl")) < 1;
    if (status == 0 && fork() == 0) {
        alarm(60);
        tn_ones(TN_SHAPE(1), TN_OPTIONS(.device = tn_runtime_device(runtime, "opencl")));
        puts(tn_last_error());
        return 0;
    }
    wait(&status);
    return status != 0;
}
"""


def test_a_child_forked_after_the_driver_started_gets_an_error(prefix, tmp_path):
    source, program = tmp_path / "forks.c", tmp_path / "forks"
    source.write_text(FORK_AFTER_LISTING)
    paths = f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"
    succeed("cc", source, "-o", program, *paths, "-ltenon")
    assert "after fork" in tenon(program=program, env=POCL | {"TENON_DEVICE": "cpu"}).stdout


def test_a_tensor_moves_between_two_of_its_devices(prefix):
    flags = "check", "--filter", "memory/transfers"
    two = POCL | {"POCL_DEVICES": "pthread basic", "TENON_DEVICE": "opencl:1"}
    assert report_of(prefix, *flags, **two)["ops"]["memory"]["passed"] == 1

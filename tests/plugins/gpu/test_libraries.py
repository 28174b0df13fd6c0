"""Where a plugin finds the vendor's libraries at run time."""

import shutil

import pytest

from command import tenon, tenon_json
from toolkits import link, product, write
from tree import BUILD_DIR

SIM = BUILD_DIR / "sim"
VARIABLES = {"cuda": ["CUDA_HOME", "CUDA_PATH"], "hip": ["ROCM_PATH", "HIP_PATH"]}
NO_TOOLKIT = {name: "" for names in VARIABLES.values() for name in names}


def put_blas(backend, folder, kind="blas"):
    name = {"cuda": "libcublas.so.*", "hip": "librocblas.so.*"}[backend]
    write(folder / "rocblas/library/TensileLibrary.dat")
    return shutil.copy(next((SIM / kind).glob(name)), folder)


def loaded(backend, folder, path="", **env):
    """The files that a product loads, in the loader's words."""
    env = {**NO_TOOLKIT, "LD_LIBRARY_PATH": f"{SIM}/driver{path}", "LD_DEBUG": "libs", **env}
    said = tenon("--device", backend, *product(folder), env=env, cwd=folder).stderr
    return [line.partition("calling init: ")[2] for line in said.splitlines()]


@pytest.mark.parametrize(
    ("variable", "folder"), [(0, "lib64"), (1, "lib"), (0, "targets/x86_64-linux/lib")]
)
def test_blas_is_found_in_the_toolkit_that_the_environment_names(
    backend, tmp_path, variable, folder
):
    blas = put_blas(backend, tmp_path / "a toolkit" / folder)
    assert blas in loaded(
        backend, tmp_path, **{VARIABLES[backend][variable]: f"{tmp_path}/a toolkit"}
    )


def test_the_library_path_comes_before_the_toolkit(backend, tmp_path):
    first, second = put_blas(backend, tmp_path / "first"), put_blas(backend, tmp_path / "lib")
    files = loaded(
        backend, tmp_path, path=f":{tmp_path}/first", **{VARIABLES[backend][0]: tmp_path}
    )
    assert first in files
    assert second not in files


@pytest.mark.parametrize("root", [".", "/" + "x" * 5000, "/absent"])
def test_a_relative_or_absent_toolkit_is_passed_over(backend, tmp_path, root):
    here, other = put_blas(backend, tmp_path / "lib"), put_blas(backend, tmp_path / "other/lib")
    env = dict(zip(VARIABLES[backend], (root, tmp_path / "other"), strict=True))
    files = loaded(backend, tmp_path, **env)
    assert other in files
    assert here not in files


def test_hips_runtime_is_taken_from_the_toolkit_but_nvidias_driver_is_not(backend, tmp_path):
    link(tmp_path / "lib", SIM / "driver")
    env = {**NO_TOOLKIT, "LD_LIBRARY_PATH": "", VARIABLES[backend][0]: tmp_path}
    devices = tenon_json("devices", env=env)["devices"]
    models = [device["model"] for device in devices if device["backend"] == backend]
    assert any(model.startswith("Stand-in") for model in models) == (backend == "hip")

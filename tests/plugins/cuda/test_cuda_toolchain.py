"""Finding the CUDA Toolkit in its layouts, and what a user hears when it will not do."""

import pytest

from command import tenon
from toolkits import Configured, link, read_cache, script, write
from tree import BUILD_DIR

TARGETS = "targets/x86_64-linux"


def toolkit(root, under=".", release=12, headers=12, compiling="true"):
    """Its nvcc, which like the real one looks for its parts beside the path that started it."""
    write(root / under / "include/cuda.h", f"#define CUDA_VERSION {headers}040\n")
    write(root / under / "include/cublas_api.h")
    write(root / under / "lib/libcublas.so.12")
    body = f"""here=$(dirname "$0")
    case "$*" in
    --version) echo 'Cuda compilation tools, release {release}.4, V{release}.4.131' ;;
    *compute_120*) echo "nvcc fatal   : Unsupported gpu architecture 'compute_120'"; exit 1 ;;
    --dryrun*) echo "#$ _HERE_=$here"; echo "#$ INCLUDES=\\"-I$here/../{under}/include\\"" ;;
    *) test "$here" = {root}/bin && {compiling} ;;
    esac"""
    return script(root / "bin/nvcc", body)


@pytest.mark.parametrize("way", ["CUDA_HOME", "link", "script"])
def test_condas_headers_and_libraries_are_found_under_targets(tmp_path, way):
    nvcc = toolkit(tmp_path / "conda", under=TARGETS)
    write(tmp_path / "other/include/cuda.h", "#define CUDA_VERSION 12000\n")
    if way == "link":
        link(tmp_path / "other/bin/nvcc", nvcc)
    elif way == "script":
        script(tmp_path / "other/bin/nvcc", f'exec {nvcc} "$@"')
    made = Configured(tmp_path, "cuda", CUDA_HOME=tmp_path / ("other", "conda")[way == "CUDA_HOME"])
    assert "The CUDA plugin is for" in made.said
    assert made.cache["TENON_CUDA_INCLUDE"] == f"{tmp_path}/conda/{TARGETS}/include"
    assert f'GPU_TOOLKIT_LIBRARIES=\\"{tmp_path}/conda/{TARGETS}/lib\\"' in made.rules


def test_the_headers_follow_a_change_of_compiler(tmp_path):
    for name in ("first", "second"):
        made = Configured(tmp_path, "cuda", f"-DTENON_NVCC={toolkit(tmp_path / name)}")
        assert made.cache["TENON_CUDA_INCLUDE"] == f"{tmp_path}/{name}/include"
        assert made.cache["TENON_CUDA_LIBRARY_DIR"] == f"{tmp_path}/{name}/lib"


@pytest.mark.parametrize(
    ("flags", "env"),
    [
        (["-DTENON_CUDA_LIBRARY_DIR=OFF"], {}),
        ([], {"SOURCE_DATE_EPOCH": "1"}),
        (["-DSKBUILD=2"], {}),
    ],
)
def test_a_package_need_not_name_the_toolkit_that_built_it(tmp_path, flags, env):
    flags = [*flags, f"-DTENON_NVCC={toolkit(tmp_path / 'cuda')}"]
    made = Configured(tmp_path, "cuda", *flags, TMPDIR=tmp_path, **env)
    assert 'GPU_TOOLKIT_LIBRARIES=\\"\\"' in made.rules


@pytest.mark.parametrize(
    ("faults", "targets", "reason"),
    [
        ({"compiling": "echo 'error: unsupported GNU version' && false"}, 90, "GNU version"),
        ({}, 120, "Unsupported gpu architecture 'compute_120'"),
        ({"release": 11, "headers": 11}, 80, "is of CUDA 11; install"),
        ({"headers": 13}, 90, "are of CUDA 13"),
    ],
)
def test_an_nvcc_that_will_not_do_is_left_out_with_the_reason(tmp_path, faults, targets, reason):
    nvcc = toolkit(tmp_path / "cuda", **faults)
    flags = [f"-DTENON_NVCC={nvcc}", f"-DTENON_CUDA_ARCHITECTURES={targets}"]
    made = Configured(tmp_path, "cuda", *flags)
    assert reason in made.said.partition("Leaving out the CUDA plugin")[2]
    assert "tenon-cuda" not in made.rules
    assert reason in Configured(tmp_path, "cuda", "-DTENON_CUDA=ON", status=1).said


def test_cublas_headers_of_another_toolkit_are_not_taken(tmp_path):
    nvcc = toolkit(tmp_path / "cuda")
    toolkit(tmp_path / "other")
    (tmp_path / "cuda/include/cublas_api.h").unlink()
    flags = [f"-DTENON_NVCC={nvcc}", f"-DCMAKE_PREFIX_PATH={tmp_path}/other"]
    assert "lacks cuda.h or cublas_api.h" in Configured(tmp_path, "cuda", *flags).said


def refusal(chip):
    env = {"TENON_SIM_TARGETS": f"{chip} " * 4}
    return tenon("--device", "cuda", "devices", status=1, env=env).stderr


def test_nobody_is_told_to_build_for_a_chip_before_volta(tmp_path):
    assert "need sm_70 (Volta) or later" in refusal("sm_61")
    assert "-DTENON" not in refusal("sm_61")
    made = Configured(tmp_path, "cuda", "-DTENON_CUDA_ARCHITECTURES=61", status=1)
    assert "need 70 (Volta) or later" in made.said


def test_the_advice_for_volta_names_a_toolkit_that_has_it():
    nvcc = read_cache(BUILD_DIR)["TENON_NVCC"]
    has_volta = "sm_70" in tenon("--list-gpu-code", program=nvcc).stdout
    toolkit_named = "" if has_volta else "CUDA 12 and "
    assert f"rebuild it with {toolkit_named}-DTENON_CUDA_ARCHITECTURES=70" in refusal("sm_70")

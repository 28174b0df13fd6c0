"""rocBLAS is used exactly when it will find its kernels. Else the stand-in aborts, as it does."""

import shutil

import pytest

from command import tenon
from toolkits import product, write
from tree import BUILD_DIR

LAZY = "TensileLibrary_lazy_gfx90a.dat"
FOLDER = "rocblas/library"


def uses_rocblas(folder, chip="gfx90a", **env):
    shutil.copy(next((BUILD_DIR / "sim/blas").glob("librocblas.so.*")), folder)
    env |= {"LD_LIBRARY_PATH": f"{BUILD_DIR}/sim/driver:{folder}"}
    env |= {"TENON_SIM_TARGETS": f"{chip} " * 4}
    said = tenon("--device", "hip", *product(folder), env=env).stderr
    assert said == "" or f"it has no kernels for {chip}" in said
    return said == ""


@pytest.mark.parametrize(
    ("files", "used"),
    [
        ([f"{FOLDER}/{LAZY}"], True),
        ([f"{FOLDER}/TensileLibrary_gfx90a.dat"], True),
        ([f"{FOLDER}/TensileLibrary.dat"], True),
        ([f"{FOLDER}/gfx90a/{LAZY}"], True),
        ([f"{FOLDER}/gfx90a-xnack-/{LAZY}"], True),
        ([f"library/{LAZY}"], True),
        ([f"rocblas/2.47.0/library/{LAZY}", "rocblas/5.1.0/library/other"], True),
        ([], False),
        ([f"{FOLDER}/Kernels.so-000-gfx90a-xnack-.hsaco"], False),
        ([f"{FOLDER}/TensileLibrary_Type_SS_fallback_gfx90a.dat"], False),
        ([f"{FOLDER}/TensileLibrary_lazy_gfx9-generic.dat"], False),
        ([f"{FOLDER}/gfx90a-xnack+/{LAZY}"], False),
        ([f"{FOLDER}/{LAZY}", f"{FOLDER}/gfx90a/other"], False),
        ([f"{FOLDER}/{LAZY}", "library/other"], False),
        ([f"rocblas/5.1.0/library/{LAZY}", "rocblas/2.47.0/library/other"], False),
    ],
)
def test_its_own_search_is_followed(tmp_path, files, used):
    folder = tmp_path / "rocm [6]" / "lib"
    folder.mkdir(parents=True)
    for name in files:
        write(folder / name)
    assert uses_rocblas(folder) == used


def test_a_package_for_a_generic_target_serves_its_family(tmp_path):
    write(tmp_path / FOLDER / "TensileLibrary_lazy_gfx10-3-generic.dat")
    assert uses_rocblas(tmp_path, "gfx1030")


def test_the_variable_replaces_the_search(tmp_path):
    write(tmp_path / "mine/gfx90a" / LAZY)
    assert uses_rocblas(tmp_path, ROCBLAS_TENSILE_LIBPATH=f"{tmp_path}/mine")
    write(tmp_path / FOLDER / LAZY)
    for wrong in ("", f"{tmp_path}/absent", "/" + "x" * 5000):
        assert not uses_rocblas(tmp_path, ROCBLAS_TENSILE_LIBPATH=wrong)

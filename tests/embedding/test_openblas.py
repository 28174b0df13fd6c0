"""Configuring the CPU plugin where OpenBLAS is absent, or of a kind that it cannot use.

tests/packaging/test_from_source.py builds the plugin without it, and runs that.
"""

import pytest

from command import succeed, tenon
from tree import BUILD_DIR, SOURCE_DIR

GEMM = "void cblas_sgemm(void) {} void cblas_dgemm(void) {}\n"
THREADED = "int blas_thread_init(void) { return 0; }\n"
OPENMP = "int omp_get_max_threads(void); int blas_thread_init(void) { omp_get_max_threads(); }\n"


@pytest.fixture(scope="module")
def configure(tmp_path_factory):
    build = tmp_path_factory.mktemp("openblas")

    def run(*flags, status=0):
        words = ["-S", SOURCE_DIR / "plugins/cpu", "-B", build, "-G", "Ninja"]
        words += [
            f"-DCMAKE_PREFIX_PATH={BUILD_DIR}",
            "-DTENON_OPENBLAS=AUTO",
            "-UTENON_OPENBLAS_A*",
        ]
        result = tenon(*words, *flags, program="cmake", status=status)
        said = " ".join((result.stdout + result.stderr).split())
        if status == 0:
            is_absent = "blas/absent.c" in (build / "build.ninja").read_text()
            notices = (build / "share/doc/tenon-cpu/copyright").read_text()
            assert is_absent == ("built without OpenBLAS" in said) == ("OpenBLAS" not in notices)
        return said

    return run


def archive_flag(folder, source):
    (folder / "blas.c").write_text(source)
    succeed("cc", "-c", "-fPIC", "blas.c", cwd=folder)
    succeed("ar", "rc", "libopenblas.a", "blas.o", cwd=folder)
    return f"-DTENON_OPENBLAS_ARCHIVE={folder}/libopenblas.a"


def test_the_systems_archive_is_the_default(configure):
    assert "OpenBLAS" not in configure()


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (GEMM + OPENMP, "is OpenBLAS's OpenMP build"),
        (GEMM, "is OpenBLAS's serial build"),
        (THREADED, "has no CBLAS"),
        (GEMM + THREADED + "extern int lost; int *found = &lost;", "cannot be linked"),
    ],
    ids=["openmp", "serial", "fortran", "other"],
)
def test_an_archive_that_would_not_work_is_found_out(configure, tmp_path, source, reason):
    assert f"libopenblas.a {reason}" in configure(archive_flag(tmp_path, source))


def test_a_machine_may_have_none(configure, tmp_path):
    nowhere = [f"-DCMAKE_FIND_ROOT_PATH={tmp_path}", "-DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY"]
    assert "no static archive of OpenBLAS was found" in configure(*nowhere)
    assert "is ON, but no static archive" in configure("-DTENON_OPENBLAS=ON", status=1)
    assert "Warning" not in configure("-UCMAKE_FIND_ROOT_PATH*", "-DTENON_OPENBLAS=OFF")

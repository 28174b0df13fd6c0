"""The plugin builds alone, and without MPI it is left out unless it is required."""

import pytest

from command import succeed, tenon
from tree import BUILD_DIR, SOURCE_DIR


def configure(folder, *flags, status=0):
    words = "-S", SOURCE_DIR / "plugins/mpi", "-B", folder, f"-DCMAKE_PREFIX_PATH={BUILD_DIR}"
    result = tenon(*words, *flags, program="cmake", status=status)
    return " ".join((result.stdout + result.stderr).split())


def test_it_builds_alone_and_announces_no_backend(tmp_path):
    configure(tmp_path / "build", "-DCMAKE_BUILD_TYPE=Debug")
    succeed("cmake", "--build", tmp_path / "build")
    succeed("cmake", "--install", tmp_path / "build", "--prefix", tmp_path / "prefix")
    installed = [path for path in (tmp_path / "prefix").rglob("*") if path.is_file()]
    assert installed == [tmp_path / "prefix/lib/tenon/libtenon-mpi.so"]


@pytest.mark.parametrize(
    ("wanted", "status", "words"), [("AUTO", 0, "Leaving out"), ("ON", 1, "Cannot build")]
)
def test_a_machine_without_mpi_is_told_what_to_install(tmp_path, wanted, status, words):
    flags = f"-DTENON_MPI={wanted}", "-DCMAKE_DISABLE_FIND_PACKAGE_MPI=ON"
    said = configure(tmp_path, *flags, status=status)
    assert f"{words} the MPI plugin: it needs MPI 3 or later. Install Open MPI" in said

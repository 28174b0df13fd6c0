"""Every collective gives exact results under mpirun. results.c holds the checks."""

import pytest

from command import loader_plugin
from tests.plugins.mpi.launcher import output
from tree import BUILD_DIR


@pytest.mark.parametrize(("count", "backend"), [(1, "cpu"), (2, "cpu"), (4, "cpu"), (3, "bare")])
def test_results_are_exact(tmp_path, count, backend):
    config = tmp_path / "tenon.ini"
    config.write_text(
        f"[backend.cpu]\nthreads = 1\n[backend.bare]\nlibrary = {loader_plugin('mock')}\n"
    )
    env = {"TENON_CONFIG": config, "TENON_DEVICE": backend, "TENON_FALLBACK": "allow"}
    lines = output(count, BUILD_DIR / "tests/mpi_results", env=env).splitlines()
    assert sorted(lines) == [f"rank {rank}: {backend}:0, mpi" for rank in range(count)]

"""The benchmark of collectives runs. How fast anything is plays no part here."""

import sys

from command import succeed
from tests.plugins.mpi.launcher import SETTINGS
from tree import SOURCE_DIR


def test_the_benchmark_runs():
    flags = "collectives", "--quick", "--rows", "256 KB"
    text = succeed(sys.executable, "-m", "bench", *flags, env=SETTINGS, cwd=SOURCE_DIR)
    assert "| 256 KB " in text

"""tenon.Communicator under mpirun. rank_checks.py holds the checks."""

import sys

import rank_checks
from tests.plugins.mpi.launcher import output


def test_two_ranks_pass_every_check():
    assert output(2, sys.executable, rank_checks.__file__, "cpu") == "mpi 2 True\n"

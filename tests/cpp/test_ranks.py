"""tenon::Communicator under mpirun. parallel.cpp holds the checks."""

from tests.plugins.mpi.launcher import output
from tree import BUILD_DIR


def test_two_ranks_pass_every_check():
    assert output(2, BUILD_DIR / "tests/test_cpp_parallel").count("OK ] every_collective") == 2

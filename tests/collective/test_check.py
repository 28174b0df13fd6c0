"""`tenon check` on engines for collectives, and ranks that a launcher starts."""

import shutil

import pytest

from command import TENON, tenon, tenon_json
from tree import BUILD_DIR

QUAD = BUILD_DIR / "tests/libtenon-quad.so"
THREADS = str(BUILD_DIR / "tests/libtenon-threads.so")
HAS_MPI = shutil.which("mpirun") and (BUILD_DIR / "lib/tenon/libtenon-mpi.so").exists()
needs_mpi = pytest.mark.skipif(not HAS_MPI, reason="the MPI engine is not built")


def check(*words, cases="collective", **options):
    return tenon_json("check", "--filter", cases, *words, **options)


def test_a_backends_own_engine_passes():
    report = check(QUAD)
    assert (report["passed"], report["failed"], report["skipped"]) == (2 + 8, 0, 0)


def test_an_engine_of_its_own_library_passes():
    report = check("--quick", env={"TENON_COLLECTIVES": THREADS})
    assert (report["passed"], report["failed"], report["skipped"]) == (2 + 7, 0, 0)


def test_a_backend_without_an_engine_has_no_such_case():
    report = check()
    assert (report["passed"], report["skipped"]) == (2, 0)


def test_an_absent_library_skips_the_cases():
    report = check(QUAD, env={"THREADS_FAULT": "absent"})
    assert (report["passed"], report["skipped"]) == (2, 8)


@pytest.mark.parametrize(
    ("fault", "case", "words"),
    [
        ("unsigned", "all_reduce", "all_reduce (max) of i8 over 4 ranks"),
        ("input_offset", "reduce_scatter", "reduce_scatter (sum) of f64"),
        ("reversed", "all_gather", "all_gather of f64"),
        ("cable", "broadcast", "the cable is cut"),
        ("short_receive", "send", "receive of f64"),
        ("output_offset", "program", "all_reduce (sum) of f32"),
    ],
)
def test_a_faulty_engine_is_caught(fault, case, words):
    env = {"THREADS_FAULT": fault}
    result = tenon("check", QUAD, "--filter", f"collective/{case}", env=env, status=1)
    assert words in result.stdout + result.stderr


def launch(*engines, cases, status=0):
    """Checks on a rank for each engine. Gives all that they print."""
    words = []
    for engine in engines:
        words += [":", "-n", "1", "env", f"TENON_COLLECTIVES={engine}"]
        words += [TENON, "check", "--filter", cases]
    env = {
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_rmaps_base_oversubscribe": "1",
        "OMPI_MCA_mpi_yield_when_idle": "1",
        "OMPI_MCA_orte_abort_on_non_zero_status": "0",  # so that each rank finishes its report
        "OMPI_MCA_btl": "self,vader",
        "OMPI_MCA_oob_tcp_if_include": "lo",
    }
    result = tenon(*words[1:], program="mpirun", env=env, status=status)
    return result.stdout + result.stderr


@needs_mpi
def test_a_launchers_ranks_pass():
    assert launch("auto", "mpi", cases="collective").count("10 passed") == 2


@needs_mpi
def test_an_id_comes_from_rank_0():
    assert "3 passed" in launch(THREADS, cases="collective/program")


@needs_mpi
def test_ranks_that_choose_different_engines_are_told():
    printed = launch("mpi", THREADS, cases="collective/send")
    assert "rank 0 chose engine mpi, but rank 1 chose engine threads" in printed
    assert "rank 1 chose engine threads, but rank 0 chose engine mpi" in printed


@needs_mpi
def test_a_rank_without_its_engine_tells_the_others():
    printed = launch(THREADS, "absent", cases="collective/send")
    assert "rank 1 cannot join: engine absent" in printed

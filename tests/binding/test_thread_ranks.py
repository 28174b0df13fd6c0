"""Two threads are ranks on the stand-in that --device names. A call that kept the GIL would never
see the other rank."""

import ctypes
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import tenon

import rank_checks
from tree import BUILD_DIR


@pytest.fixture
def on_two_ranks(pytestconfig):
    backend = pytestconfig.getoption("device")
    meeting = tenon.Communicator.make_id(backend)

    def run(work, **keywords):
        def as_rank(rank):
            place = {"id": meeting, "rank": rank, "rank_count": 2}
            with tenon.Communicator(f"{backend}:{rank}", timeout=30, **place, **keywords) as world:
                return work(world)

        with ThreadPoolExecutor(2) as pool:
            return list(pool.map(as_rank, range(2)))

    return run


def test_every_check(on_two_ranks):
    def work(world):
        for check in rank_checks.CHECKS:
            check(world)
        return world.rank, world.through_host

    assert on_two_ranks(work) == [(0, False), (1, False)]


def test_ranks_in_step_do_not_wait_for_the_device(on_two_ranks):
    host_waits = ctypes.CDLL(str(BUILD_DIR / "sim/driver/libtenon-sim.so")).sim_host_waits
    together = threading.Barrier(2, timeout=60)

    def work(world):
        double = tenon.compile(world.all_reduce)
        x = double(double(tenon.ones(2, device=world.device)))
        together.wait()
        before = host_waits()
        x = double(double(x))
        waits = host_waits() - before
        together.wait()
        return waits, x.tolist()

    assert on_two_ranks(work, in_step=True) == [(0, [16, 16])] * 2

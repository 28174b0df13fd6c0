"""tenon.Communicator: in one process. rank_checks.py also runs under mpirun and on GPUs."""

import gc
import pickle

import pytest
import tenon

import rank_checks


@pytest.fixture
def world():
    with tenon.Communicator("cpu") as alone:
        yield alone


@pytest.mark.parametrize("check", rank_checks.CHECKS)
def test_alone(world, check):
    check(world)


def test_alone_it_is_rank_0_of_1(world):
    assert tenon.launch_info() == tenon.LaunchInfo(False, 0, 1, 0)
    assert (world.rank, world.rank_count, world.device) == (0, 1, tenon.get_device("cpu"))
    assert repr(world) == "<Communicator: rank 0 of 1 on cpu:0, by none>"
    assert tenon.Communicator(timeout=2.5).timeout == 2.5
    assert (tenon.PeerError.status, tenon.PeerError.__bases__[1]) == ("TN_ERR_PEER", RuntimeError)


def test_wrong_arguments_raise(world):
    x, elsewhere = tenon.ones(2, device="cpu"), tenon.ones(2, device=world.device.new_stream())
    new = tenon.Communicator
    for error, text, wrong in [
        (ValueError, "'sum', 'prod'", lambda: world.all_reduce(x, "avg")),
        (TypeError, "tenon.Array", lambda: world.all_gather([1])),
        (TypeError, "integer", lambda: world.broadcast(x, 0.5)),
        (tenon.InvalidArgumentError, "from 0 to 0", lambda: world.broadcast(x, 1)),
        (tenon.InvalidArgumentError, "got 4294967296", lambda: world.send(x, 2**32)),
        (tenon.InvalidArgumentError, "another rank", lambda: world.receive(x, 0)),
        (tenon.UnsupportedDTypeError, "tenon.astype", lambda: world.all_reduce(x > 0, "mean")),
        (tenon.DeviceMismatchError, "cpu:0/", lambda: world.all_reduce(elsewhere)),
        (tenon.DeviceMismatchError, "cpu:0/", lambda: tenon.compile(world.all_reduce)(elsewhere)),
        (ValueError, "tenon.stop_gradient", lambda: tenon.grad(world.all_reduce)(x[0])),
        (ValueError, "could not repeat", tenon.compile(lambda: new())),
        (TypeError, "tenon.Graph", lambda: world.barrier(x)),
        (TypeError, "pickled", lambda: pickle.dumps(world)),
        (TypeError, "together", lambda: new(rank=0, rank_count=1)),
        (TypeError, "as bytes", lambda: new(id="a" * 128, rank=0, rank_count=1)),
        (ValueError, "128 bytes", lambda: new(id=b"", rank=0, rank_count=1)),
        (ValueError, "above 0", lambda: new(timeout=float("nan"))),
        (ValueError, "1e9", lambda: new(timeout=float("inf"))),
        (tenon.Error, "absent", lambda: new.make_id(engine="absent")),
    ]:
        with pytest.raises(error, match=text):
            wrong()
    assert world.all_reduce(x).tolist() == [1, 1]


def test_a_program_outlives_it_and_a_compiled_function_does_not():
    world = tenon.Communicator(tenon.Runtime().device("cpu").new_stream())
    x, compiled = tenon.ones(2, device=world.device), tenon.compile(world.all_gather)
    compiled(x)
    (program,) = compiled.programs
    world.close()
    for function in (world.all_gather, compiled):
        with pytest.raises(ValueError, match="the communicator is closed"):
            function(x)
    del world, compiled, function
    gc.collect()
    assert program.run(x)[0].tolist() == [1, 1]

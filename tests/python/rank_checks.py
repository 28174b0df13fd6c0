"""What each rank checks. As a script, it runs every check among the ranks that mpirun started."""

import sys
import threading

import numpy as np
import pytest
import tenon


def own(world, rank=None):
    """Differs from rank to rank."""
    rank = world.rank if rank is None else rank
    return np.arange(1, 2 * world.rank_count + 1, dtype=np.float32) * (rank + 1)


def on_device(world, values):
    return tenon.asarray(values, device=world.device, copy=True)


def everything(world, x):
    """All seven, with a result for each that has one."""
    names = ("sum", "prod", "min", "max", "mean")
    results = [world.all_reduce(x, name) for name in names]
    results += [world.all_gather(x[::-1]), world.reduce_scatter(x)]
    results.append(world.broadcast(x, root=world.rank_count - 1))
    world.barrier()
    if world.rank == 0 < world.rank_count - 1:
        world.send(x, 1)
    if world.rank == 1:
        results.append(world.receive(x, 0))
    return results


def check_every_collective(world):
    compiled = tenon.compile(everything)
    for step, function in enumerate([everything, compiled, compiled, compiled]):
        parts = np.stack([own(world, rank) + step for rank in range(world.rank_count)])
        expected = [parts.sum(0), parts.prod(0), parts.min(0), parts.max(0), parts.mean(0)]
        expected += [parts[:, ::-1].ravel(), parts.sum(0).reshape(-1, 2)[world.rank], parts[-1]]
        expected += [parts[0]] if world.rank == 1 else []
        got = function(world, on_device(world, parts[world.rank]))
        assert [x.tolist() for x in got] == [x.tolist() for x in expected]
    assert len(compiled.programs) == 1


def check_a_collective_of_a_constant_or_without_a_use_runs_once_in_each_call(world):
    """Rank 0 alone compiles, so a call too many or too few would meet the wrong one."""
    frozen = tenon.freeze(on_device(world, [1.0, 2.0]))
    repeated = tenon.broadcast_to(frozen[0], (3,))

    def function():
        world.barrier()
        world.all_reduce(tenon.ones(5, device=world.device))
        for _ in range(2):
            total = world.all_reduce(frozen)
        return total, world.all_reduce(repeated)

    function = tenon.compile(function) if world.rank == 0 else function
    for _ in range(3):
        total, again = function()
        assert total.tolist() == [world.rank_count, 2 * world.rank_count]
        assert again.tolist() == [world.rank_count] * 3
        assert world.all_gather(frozen[0]).tolist() == [1] * world.rank_count


def check_training_keeps_the_weights_equal_when_one_rank_traces_again(world):
    @tenon.compile
    def step(w, x):
        loss, gradient = tenon.value_and_grad(lambda w: tenon.mean((w - x) ** 2))(w)
        w -= 0.25 * world.all_reduce(gradient, "mean")
        return loss

    w, expected, target = on_device(world, 0.0), 0.0, (world.rank_count + 1) / 2
    for at in range(6):
        size = 2 if at == 4 and world.rank == 0 else 4
        step(w, tenon.full(size, world.rank + 1.0, device=world.device))
        expected += (target - expected) / 2
    assert world.all_gather(w).tolist() == [expected] * world.rank_count


def check_a_graph_records_them(world):
    with tenon.Graph(world.device) as graph:
        total = world.all_reduce(graph.input((), tenon.int32))
        world.barrier(graph)
        program = graph.compile(total)
    assert "barrier" in str(program)
    for value in (1, 5):
        assert int(program.run(on_device(world, np.int32(value)))[0]) == value * world.rank_count


def check_ranks_that_disagree_are_told_and_can_go_on(world):
    x = tenon.ones(2 + world.rank, device=world.device)
    for function in (world.all_reduce, tenon.compile(world.all_reduce))[: 2 * world.rank_count - 2]:
        with pytest.raises(tenon.PeerError, match=r"\[3\]") as caught:
            function(x)
        assert "tn_" not in str(caught.value)
    assert world.all_reduce(x[:2]).tolist() == [world.rank_count] * 2


def check_an_argument_that_python_refuses_on_one_rank_keeps_the_ranks_in_step(world):
    x = on_device(world, [1.0])
    for function, wrong, error, text in [
        (world.all_reduce, (x, "avg"), ValueError, "got 'avg'"),
        (world.all_gather, ([1.0],), TypeError, "got list"),
        (world.broadcast, (x, 0.5), TypeError, "integer"),
    ]:
        with pytest.raises(tenon.PeerError if world.rank else error, match=text):
            function(x) if world.rank else function(*wrong)
    if world.rank == 0:  # no other rank waits for these
        with pytest.raises(TypeError, match="integer"):
            world.send(x, "1")
        with pytest.raises(ValueError, match="avg"):
            tenon.compile(world.all_reduce)(x, "avg")
    if world.rank < 2 <= world.rank_count:
        with pytest.raises(tenon.PeerError if world.rank else TypeError, match="got str"):
            world.receive(x, 0) if world.rank else world.send("x", 1)
    assert world.all_reduce(x).tolist() == [world.rank_count]


def check_threads_take_turns(world):
    x, results = tenon.ones(3, device=world.device), []

    def work():
        results.extend(world.all_reduce(x).tolist() for _ in range(5))

    threads = [threading.Thread(target=work) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == [[world.rank_count] * 3] * 15


CHECKS = [each for name, each in list(globals().items()) if name.startswith("check_")]

if __name__ == "__main__":
    launch = tenon.launch_info()
    # It is never closed, and a program holds it too.
    world = tenon.Communicator(tenon.get_device(sys.argv[1]).new_stream(), timeout=120)
    assert (True, world.rank, world.rank_count, world.rank) == launch
    for check in CHECKS:
        check(world)
    barrier = tenon.compile(world.barrier)
    barrier()
    if world.rank == 0:
        print(world.engine, world.rank_count, world.through_host)

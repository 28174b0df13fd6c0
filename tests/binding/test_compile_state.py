"""tenon.compile never gives a stale result: writes in place, outer arrays and outer variables."""

import numpy as np
import pytest
import tenon
from tenon import asarray

SCALE = 2.0
MASK = asarray([True, False])


def floats(*values):
    return asarray(values, dtype=tenon.float32)


def check_against_eager(make, calls=5):
    """`make` gives a function, and one that calls it and returns all that can be observed."""
    results = []
    for wrap in (lambda f: f, tenon.compile):
        function, drive = make()
        function = wrap(function)
        results.append([[x.tolist() for x in drive(function, i)] for i in range(calls)])
    assert results[1] == results[0]


def test_a_written_argument_becomes_state_once_it_comes_again():
    traces = []

    @tenon.compile
    def step(parameters, g):
        traces.append(None)
        parameters["w"] -= 0.5 * g
        return parameters

    parameters = {"w": floats(10, 20)}
    w = parameters["w"]
    for _ in range(6):
        parameters = step(parameters, floats(2, 4))
    assert (parameters["w"] is w, w.tolist(), len(traces)) == (True, [4, 8], 2)
    assert step.programs[0].info["output_count"] == 0
    other = {"w": floats(0, 0)}
    step(other, floats(2, 2))
    assert (other["w"].tolist(), w.tolist(), len(traces)) == ([-1, -1], [4, 8], 2)


def test_written_arguments_that_are_new_or_take_turns_do_not_compile_each_time():
    traces = []

    @tenon.compile
    def bump(x):
        traces.append(None)
        x[1:] += 1

    for i in range(10):
        bump(x := floats(i, i))
        assert x.tolist() == [i, i + 1]
    assert len(traces) == 1
    pair = floats(0, 0), floats(0, 0)
    for i in range(60):
        bump(pair[i // 3 % 2])
    assert ([x.tolist() for x in pair], len(traces)) == ([[0, 30], [0, 30]], 2)


def test_a_write_reaches_numpy_and_the_base_of_a_view():
    f = tenon.compile(lambda x: x.__imul__(2))
    given, whole = np.float32([1, 2]), floats(1, 2, 3, 4)
    view = whole[::2]
    for _ in range(3):
        f(given)
        f(view)
        f(view)
    assert (given.tolist(), whole.tolist()) == ([8, 16], [64, 2, 192, 4])


def test_a_read_only_argument_is_refused_before_anything_is_written():
    @tenon.compile
    def f(a, b):
        a += 1
        b += 1

    a, b = floats(1), tenon.freeze(floats(1))
    for _ in range(3):
        with pytest.raises(tenon.ReadOnlyError):
            f(a, b)
    assert float(a) == 1


def test_written_memory_that_comes_in_by_two_ways():
    w = floats(1, 2)

    @tenon.compile
    def f(a, b):
        a += 1
        return a + b + w

    x = floats(1, 2)
    assert [f(x, x).tolist() for _ in range(3)] == [[5, 8], [7, 10], [9, 12]]
    for a, b in [(x, x[::-1]), (w, x), (w[:], x)] * 2:
        with pytest.raises(tenon.InvalidArgumentError, match="another argument or an outer"):
            f(a, b)
    assert (x.tolist(), w.tolist()) == ([4, 5], [1, 2])


@pytest.mark.parametrize("change", [lambda p: p.update(w=p["w"] + 1), lambda p: p.update(n=1)])
def test_a_change_to_a_container_is_refused(change):
    with pytest.raises(TypeError, match="changed a list, a dict"):
        tenon.compile(change)({"w": floats(1)})


READS = {
    "plain": lambda x, w: x * w,
    "computed": lambda x, w: x + tenon.exp(w * 0) * (w * 2),
    "view": lambda x, w: x + w[::-1] + w[None].T[0],
    "cast": lambda x, w: x + asarray(w, dtype=tenon.int32),
    "gathered": lambda x, w: x + w[asarray([1, 0])],
    "listed": lambda x, w: x * w.tolist()[0],
    "through numpy": lambda x, w: x * float(np.asarray(w).sum()),
    "masked": lambda x, w: x + tenon.sum(x * MASK[MASK]) + w,
    "iterated": lambda x, w: x + sum(w),
    "differentiated": lambda x, w: x + tenon.grad(lambda v: tenon.op("sum", v * v))(w),
    "moved": lambda x, w: x + w.to_device(tenon.Runtime().device("cpu")).to_device(x.device),
}


@pytest.mark.parametrize("read", READS.values(), ids=READS)
@pytest.mark.parametrize("memory", ["own", "numpy", "exported later", "strided"])
def test_an_outer_array_is_read_as_it_now_is(read, memory):
    def make():
        source = np.float32([1, 2])
        w = {"numpy": asarray(source), "strided": floats(1, 0, 2)[::2]}.get(memory, floats(1, 2))

        def drive(f, i):
            result = f(floats(3, 4))
            target = {"numpy": lambda: source, "exported later": lambda: np.from_dlpack(w)}
            target.get(memory, lambda: w)()[0] += i % 3
            return [result]

        return lambda x: read(x, w), drive

    check_against_eager(make)


@pytest.mark.parametrize("dtype", ["<f4", ">f4", "<f8"])
def test_an_outer_numpy_array_is_read_as_it_now_is(dtype):
    def make():
        w = np.array([1, 2], dtype)

        def drive(f, i):
            w[0] = i // 2
            return f(floats(3, 4))

        return lambda x: (x * w, x + asarray(w, dtype=tenon.float32) * 2), drive

    check_against_eager(make)


def test_an_outer_array_that_keeps_changing_is_traced_twice():
    w, traces = floats(0), []
    f = tenon.compile(lambda x: traces.append(None) or x + w * 2)
    for i in range(10):
        assert float(f(floats(1))) == 1 + 2 * i
        w += 1
    assert len(traces) == 2


def test_a_function_writes_to_outer_arrays():
    def make():
        total, count, shared = floats(0, 0), asarray(0), np.float32([0, 0])

        def f(x):
            before = total * 1
            total[...] += x
            count[...] += 1
            asarray(shared)[0] += x[0]
            return before

        return f, lambda f, i: [f(floats(i, 1)), total, count, shared]

    check_against_eager(make)


def test_parts_of_one_buffer_may_be_written_and_read():
    def make():
        whole = floats(1, 2, 3, 4)
        front, back = whole[:2], whole[2:]

        def f(x):
            front[...] += back * x

        return f, lambda f, i: [f(floats(i)) or whole]

    check_against_eager(make)


@pytest.mark.parametrize("zeros", [lambda: floats(0, 0, 0), lambda: asarray(np.zeros(3, "f"))])
def test_an_array_made_inside_starts_afresh_and_its_views_see_its_writes(zeros):
    def f(x):
        total = zeros()
        early, tail = total + 1, total[1:]
        tail += x
        total[0] = x[1]
        total += 1
        return early, tail, total

    check_against_eager(lambda: (f, lambda f, i: f(floats(i, 1))))


def test_state_that_is_made_in_the_first_call_lasts():
    def make():
        memory = {}

        def f(x):
            if not memory:
                memory.update(sum=floats(0, 0), ones=floats(1, 1))
            memory["sum"] += x + memory["ones"] * 2
            return memory["sum"] * 1

        def drive(f, i):
            result = f(floats(i, 1))
            memory["ones"] += i == 2
            return [result, memory["sum"]]

        return f, drive

    check_against_eager(make)


class Momentum:
    def __init__(self):
        self.steps, self.velocity = 0, None

    def lazy(self, x):
        if self.velocity is None:
            self.velocity = tenon.zeros_like(x)
        self.velocity += x
        return [self.velocity * 2]

    def counting(self, x):
        self.steps += 1
        return [x * self.steps]


@pytest.mark.parametrize("method", ["lazy", "counting"])
def test_an_object_that_the_function_changes_and_reads(method):
    check_against_eager(lambda: (getattr(Momentum(), method), lambda f, i: f(floats(i, 1))))


def test_a_traced_array_that_is_stored_for_the_next_call_fails_there():
    history = []

    @tenon.compile
    def f(x):
        history.append(x)
        return tenon.concat(history)

    assert f(floats(1)).tolist() == [1]
    with pytest.raises(tenon.InvalidArgumentError, match="graph"):
        f(floats(2))


def test_a_written_array_has_no_values_while_tracing():
    count = asarray(0)
    with pytest.raises(tenon.PhantomError, match="has written to this array"):
        tenon.compile(lambda: int(count.__iadd__(1)))()
    assert int(count) == 0


def scaled(x):
    return x * SCALE


def test_a_variable_that_is_bound_anew_is_seen(monkeypatch):
    class Model:
        power = 1

        def __init__(self):
            self.layers = [{"w": floats(1)}]
            self.training = False

        def __call__(self, x):
            for layer in self.layers:
                x = x * layer["w"]
            return (-x if self.training else x) ** self.power

    class Slotted:
        __slots__ = ("shift",)

    model, bias, options = Model(), floats(0), Slotted()
    options.shift = 0

    def function(x):
        return scaled(model(x)) + bias + options.shift

    f, x = tenon.compile(function), floats(3)
    changes = [
        lambda: None,
        lambda: monkeypatch.setitem(globals(), "SCALE", 5.0),
        lambda: model.layers[0].update(w=floats(2)),
        lambda: model.layers.append({"w": floats(7)}),
        lambda: setattr(model, "training", True),
        lambda: setattr(Model, "power", 3),
        lambda: setattr(model, "power", 2),
        lambda: setattr(options, "shift", 9),
    ]
    for change in changes:
        change()
        assert float(f(x)) == float(f(x)) == float(function(x))
    bias = floats(100)
    assert float(f(x)) == float(function(x))


def test_a_count_of_calls_and_unread_variables_cause_no_trace():
    class Log:
        rate, step, calls = 2, 0, 0

    calls, log, counts = 0, Log(), {"calls": 0}

    @tenon.compile
    def f(x):
        nonlocal calls
        calls += 1
        log.calls = log.calls + 1
        counts["calls"] += 1
        return x * log.rate

    for log.step in range(3):
        f(floats(1))
        f(floats(1, 2))
    assert calls == log.calls == counts["calls"] == 2


def test_compiling_for_each_call_is_warned_of():
    rate = 0.0
    f = tenon.compile(lambda x: x * rate)

    def run():
        nonlocal rate
        for rate in map(float, range(10)):
            assert float(f(floats(1))) == rate

    with pytest.warns(RuntimeWarning, match="compiled for each call: the variable 'rate'"):
        run()


def test_replacing_an_outer_array_is_refused_and_undone():
    w = floats(1)

    @tenon.compile
    def step(g):
        nonlocal w
        w = w - g

    with pytest.raises(TypeError, match="'w' by a traced one"):
        step(floats(1))
    assert float(w) == 1


def test_a_seed_in_an_array_changes_between_calls():
    def make():
        seed = asarray(0)

        def f(x):
            seed[...] += 1
            return tenon.nn.dropout(x, 0.5, seed=seed), tenon.random.uniform(4, seed=seed)

        return f, lambda f, i: f(floats(*range(16)))

    check_against_eager(make)

"""tenon.compile: which calls share a program, and what goes in and comes out."""

import collections
import copy
import dataclasses
import gc
import pickle
import threading
import weakref

import numpy as np
import pytest
import tenon
from tenon import asarray

Pair = collections.namedtuple("Pair", "left right")


def counted(function, **options):
    """The compiled function, and a list with an item for each trace."""
    traces = []

    def tracing(*args, **kwargs):
        traces.append(None)
        return function(*args, **kwargs)

    return tenon.compile(tracing, **options), traces


def floats(*values):
    return asarray(values, dtype=tenon.float32)


def test_a_call_gives_eagers_result_from_one_trace():
    def layer(x, w):
        return tenon.nn.gelu(x @ w.T + 1) * 2

    f, traces = counted(layer)
    for seed in range(3):
        x, w = tenon.random.normal((4, 8), seed=seed), tenon.random.normal((5, 8), seed=9 + seed)
        np.testing.assert_allclose(f(x, w), layer(x, w), rtol=1e-5, atol=1e-6)
    assert len(traces) == len(f.programs) == 1


def test_arguments_and_outer_arrays_are_not_copied():
    w = tenon.random.normal((8, 8), seed=1)
    f = tenon.compile(lambda x: x @ w)
    f(tenon.random.normal((8, 8), seed=2))
    assert f.programs[0].info["nodes"] == 1


def test_each_shape_and_dtype_has_a_program_but_not_each_layout():
    f, traces = counted(lambda x: x + x)
    for x in [floats(1, 2), floats(1, 2, 3), asarray([1, 2]), floats(1, 2, 3, 4)[::2], floats()]:
        assert f(x).tolist() == (x + x).tolist()
        assert f(x).dtype is x.dtype
    assert len(traces) == 4


def test_values_that_are_equal_but_differ_have_their_own_programs():
    f, traces = counted(lambda x, k: (x * (k if np.isscalar(k) else 1), repr(k)))
    x = asarray([1, 2])
    values = [1, 1.0, True, 0.0, -0.0, np.float64(0.0), np.float64(-0.0), (1,), (1.0,), [1]]
    values += [{1: 0}, {True: 0}, frozenset([1]), frozenset([1.0]), None, float("nan")]
    for k in values + values[:-1] + [float("nan")]:
        result, text = f(x, k)
        expected = x * (k if np.isscalar(k) else 1)
        assert (result.dtype, result.tobytes(), text) == (
            expected.dtype,
            expected.tobytes(),
            repr(k),
        )
    assert len(traces) == len(values)


def test_keywords_go_by_name():
    f = tenon.compile(lambda a, b, self=1: (a - b) * self)
    x, y = floats(5), floats(3)
    assert [float(f(a=x, b=y)), float(f(b=x, a=y)), float(f(x, b=y, self=2))] == [2, -2, 4]


@dataclasses.dataclass(frozen=True, slots=True)
class Record:
    x: object
    name: str


def test_nests_go_in_and_come_out():
    @tenon.compile
    def f(tree):
        pair, record = tree["pair"], tree["more"][0]
        return [
            Pair(pair.right, pair.left + record.x),
            {"n": 3, "r": Record(-record.x, record.name)},
        ]

    for i in range(2):
        pair, rest = f({"pair": Pair(floats(i), floats(7)), "more": [Record(floats(10), "a")]})
        assert (type(pair), float(pair.left), float(pair.right)) == (Pair, 7, 10 + i)
        assert (rest.pop("n"), float(rest["r"].x), rest["r"].name) == (3, -10, "a")


def test_numpy_arrays_are_inputs():
    f, traces = counted(lambda x, y: x * y)
    for i in range(3):
        result = f(np.float32([i, 2]), floats(3, 4))
        assert isinstance(result, tenon.Array)
        assert result.tolist() == [3 * i, 8]
    assert len(traces) == 1


def test_a_quantized_array_is_an_input():
    f, traces = counted(tenon.nn.linear)
    x = tenon.random.normal((2, 64), seed=0)
    for seed, scheme in enumerate(["q8", "q8", "q4", "affine"]):
        w = tenon.quantize(tenon.random.normal((3, 64), seed=seed + 1), scheme)
        np.testing.assert_allclose(f(x, w), tenon.nn.linear(x, w), rtol=1e-4, atol=1e-4)
    assert len(traces) == 3
    turned = tenon.compile(lambda a, b: a @ b)(x, w.T)
    np.testing.assert_allclose(turned, x @ w.T, rtol=1e-4, atol=1e-4)


def test_an_unhashable_argument_is_named():
    with pytest.raises(TypeError, match=r"hashable value.*got set"):
        tenon.compile(lambda x, s: x)(floats(1), {"a": [{1}]})


@pytest.mark.parametrize("bad", [3, None, "f"])
def test_only_a_function_is_compiled(bad):
    with pytest.raises(TypeError, match="expected a function"):
        tenon.compile(bad)


def test_an_argument_or_an_outer_array_comes_back_as_itself():
    w, x = floats(1), floats(2)
    f = tenon.compile(lambda x: (x, w, *[x + 1] * 2))
    for _ in range(2):
        first, second, third, fourth = f(x)
        assert (first is x, second is w, third is fourth) == (True, True, True)


@pytest.mark.parametrize("make", [lambda: floats(1, 2) * 2, lambda: asarray(np.float32([2, 4]))])
def test_a_constant_result_is_new_in_each_call(make):
    f = tenon.compile(make)
    first = f()
    first += 1
    assert (first.tolist(), f().tolist()) == ([3, 5], [2, 4])
    assert tenon.compile(lambda x: None)(first) is None


def test_one_array_passed_twice_is_not_taken_for_two():
    f = tenon.compile(lambda a, b: (a - b, a is b))
    x, y = floats(5), floats(3)
    assert [(float(d), same) for d, same in (f(x, x), f(x, y), f(y, y))] == [
        (0, True),
        (2, False),
        (0, True),
    ]


def test_the_programs_that_were_last_used_are_kept():
    f, traces = counted(lambda x, k: x * k, max_programs=2)
    for k in [1, 2, 1, 3, 1]:
        assert float(f(floats(2), k)) == 2 * k
    assert (len(traces), len(f.programs)) == (3, 2)
    f.clear()
    assert not f.programs
    with pytest.raises(ValueError, match="at least 1"):
        tenon.compile(max_programs=0)


class Scaler:
    def __init__(self, factor):
        self.factor = floats(factor)

    @tenon.compile(max_programs=4)
    def apply(self, x):
        """Scales."""
        return x * self.factor


def test_a_method_has_programs_for_each_instance_and_does_not_keep_it():
    double, x = Scaler(2), floats(10)
    assert [float(double.apply(x)), float(Scaler(3).apply(x)), float(Scaler(4).apply(x))] == [
        20,
        30,
        40,
    ]
    twin = copy.copy(double)
    twin.factor = floats(5)
    assert [float(twin.apply(x)), float(double.apply(x)), len(double.apply.programs)] == [50, 20, 1]
    assert (Scaler.apply.__name__, Scaler.apply.__doc__) == ("apply", "Scales.")
    gone = [weakref.ref(double), weakref.ref(double.factor)]
    del double
    gc.collect()
    assert [each() for each in gone] == [None, None]


@tenon.compile
def negated(x):
    return -x


def test_a_compiled_function_can_be_pickled():
    assert pickle.loads(pickle.dumps(negated)) is negated
    assert float(pickle.loads(pickle.dumps(tenon.compile(tenon.sqrt)))(floats(4))) == 2


def test_arguments_that_hold_themselves_are_refused():
    endless = []
    endless.append(endless)
    with pytest.raises(RecursionError):
        negated(endless)


def test_a_compiled_function_inside_another_becomes_part_of_it():
    w = floats(3)
    inner, constant = tenon.compile(lambda x: x * 2), tenon.compile(lambda: w + 1)
    outer = tenon.compile(tenon.compile(lambda x: inner(x) + constant()))
    assert float(outer(floats(1))) == 6
    w += 1
    assert float(outer(floats(1))) == 7
    assert inner.programs == constant.programs == []


@pytest.mark.parametrize("read", [bool, float, np.asarray, tenon.Array.tolist, lambda x: x[x > 0]])
def test_reading_a_traced_array_says_what_to_do(read):
    with pytest.raises(tenon.PhantomError) as caught:
        tenon.compile(lambda x: read(x + 1))(floats(1))
    assert "tenon.where" in caught.value.__notes__[0]


def test_constants_keep_their_values_while_tracing():
    @tenon.compile
    def f(x):
        keep = asarray([1, 0, 1]) > 0
        return x[keep] * int((asarray([2, 3]) * 2)[1])

    assert f(floats(1, 2, 3)).tolist() == [6, 18]


def test_an_exception_while_tracing_changes_nothing():
    w = floats(1)

    @tenon.compile
    def f(x, fail):
        x += 1
        w[...] = x
        if fail:
            raise KeyError("mine")

    x = floats(5)
    with pytest.raises(KeyError, match="mine"):
        f(x, True)
    assert (float(x + 0), float(w + 0), f.programs) == (5, 1, [])
    f(x, False)
    assert (float(x), float(w)) == (6, 6)


USES = [
    lambda x: x + 1,
    lambda x: floats(1, 2) * x,
    lambda x: x[0] + 1,
    lambda x: x.__iadd__(1),
    lambda x: x.tolist(),
    lambda x: np.from_dlpack(x),
    lambda x: tenon.compile(lambda y: -y)(x),
    lambda x: tenon.compile(lambda y: x + y)(floats(1, 2)),
    lambda x: tenon.grad(lambda y: tenon.op("sum", y))(x),
    lambda x: tenon.quantize(x, "q8"),
]


@pytest.mark.parametrize("use", USES)
def test_a_traced_array_that_is_kept_is_refused(use):
    kept = []
    tenon.compile(lambda x: kept.append(x * 2))(floats(1, 2))
    assert kept[0].shape == (2,)
    with pytest.raises((tenon.Error, BufferError), match=r"traced|graph"):
        use(kept[0])


def test_another_thread_may_use_a_traced_array_while_its_graph_compiles():
    kept, refusals, started = [], [], threading.Event()

    def meddle():
        started.wait()
        try:
            for _ in range(500_000):
                kept[0] + 1
        except tenon.InvalidArgumentError as error:
            refusals.append(str(error))

    @tenon.compile
    def f(x):
        kept.append(x)
        started.set()
        for _ in range(300):
            x = x + 1
        return x

    thread = threading.Thread(target=meddle)
    thread.start()
    assert f(floats(0, 1)).tolist() == [300, 301]
    thread.join()
    assert "records no more" in refusals[0]


def test_threads_share_a_function_and_its_state():
    total, wrong = floats(0), []
    double = tenon.compile(lambda x: x * 2)

    @tenon.compile
    def add(sum_, x):
        sum_ += x

    def work(number):
        for i in range(100):
            x = floats(*[number] * (1 + i % 3))
            wrong.extend(v for v in double(x).tolist() if v != 2 * number)
            add(total, floats(1))

    add(total, floats(0))
    add(total, floats(0))
    threads = [threading.Thread(target=work, args=(number,)) for number in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (wrong, float(total)) == ([], 400)


def test_each_device_has_a_program_and_they_do_not_mix():
    other = tenon.Runtime().device("cpu")
    f = tenon.compile(lambda x, y: x + y)
    here, there = floats(1), floats(2).to_device(other)
    assert (f(here, here).device, f(there, there).device) == (here.device, other)
    with pytest.raises(tenon.DeviceMismatchError, match="one device"):
        f(here, there)


def test_what_a_program_cannot_repeat_is_refused(tmp_path):
    w = floats(1)
    with pytest.raises(TypeError, match="cannot return a generator"):
        tenon.compile(lambda: (x for x in w))()
    with pytest.raises(tenon.InvalidArgumentError, match="cannot save a file"):
        tenon.compile(lambda: tenon.save(tmp_path / "w.npy", w))()

"""Groups on the oneDNN backend give eager code's results on the CPU, whatever their data holds."""

import functools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from tenon import Error, Graph, op

from arrays import open_device, tensor
from comparing import assert_same
from tests.layers.test_tolerance import compare
from tests.plugins.onednn.backend import assert_close, compiled, onednn, results, steps_of

F32 = np.float32
ACTIVATIONS = [
    *((name, {}) for name in ("relu", "tanh", "sigmoid", "abs", "neg")),
    ("clip", {"min": 0, "max": 6}),
    ("clip", {"max": 0.5}),
    ("leaky_relu", {"alpha": 0.2}),
    ("mul_scalar", {"value": -0.5}),
    ("div_scalar", {"value": 3}),
    ("scalar_sub", {"value": 1}),
    ("maximum_scalar", {"value": -0.25}),
]


@pytest.fixture(scope="module")
def strict():
    return onednn()


def normal(random, *shape, scale=1):
    return (random.standard_normal(shape) * scale).astype(F32)


def eagerly(device, function, *arrays):
    upload = functools.partial(tensor, device=device)
    return [y.numpy() for y in function(upload, *map(upload, arrays))]


def random_layer(random, tensor, x, earlier):
    def pick(choices):
        return choices[random.integers(len(choices))]

    channels, kind = x.shape[1], pick("ccccaaaabbbpgrv")
    if kind == "c":
        groups, kernel = pick([1, 1, 1, channels]), pick([1, 3])
        filters = channels if groups > 1 else pick([channels, channels, 5, 16, 20])
        weight = normal(random, filters, channels // groups, kernel, kernel, scale=0.2)
        bias = pick([None, tensor(normal(random, filters))])
        return op("conv2d", x, tensor(weight), bias, padding=kernel // 2, groups=groups)
    if kind == "a":
        name, attributes = pick(ACTIVATIONS)
        return op(name, x, **attributes)
    if kind == "b":
        sides = [x, pick([y for y in earlier if y.shape == x.shape])][:: pick([1, -1])]
        return op(pick(["add", "add", "add", "sub", "maximum", "minimum"]), *sides)
    if kind == "p":
        return op(pick(["max_pool2d", "avg_pool2d"]), x, kernel=3, stride=1, padding=1)
    if kind == "g":
        return op("mul", op("tanh", op("mean", x, axes=[2, 3], keepdims=True)), x)
    if kind == "r":
        shape = pick([(channels, 1, 1), x.shape[3:], (x.shape[2], 1), (1,)])
        return op(pick(["mul", "sub"]), *[x, tensor(normal(random, *shape))][:: pick([1, -1])])
    return pick([op("flip", x, axes=[3]), op("transpose", x, axis0=2, axis1=3)])


def random_network(seed):
    def network(tensor, x):
        random, made = np.random.default_rng(seed), [x]
        for _ in range(random.integers(4, 14)):
            source = made[-1 if random.random() < 0.8 else random.integers(len(made))]
            made.append(random_layer(random, tensor, source, made))
        return [made[-1], made[random.integers(len(made))]]

    return network


@pytest.fixture
def seeds(pytestconfig):
    first = 1000 * pytestconfig.getoption("seed")
    return range(first, first + 60 * pytestconfig.getoption("rounds"))


def test_random_networks(strict, seeds):
    """Winograd's method would spread a NaN over a whole tile."""
    cpu = open_device("[backend.cpu]\nwinograd = false")
    for seed in seeds:
        random, network = np.random.default_rng(seed), random_network(seed)
        x = normal(random, 2, random.choice([3, 8, 16, 19]), 9, 7)
        program = compiled(strict, network, x)
        for special in (0, np.nan, np.inf, -np.inf):
            x[1, 2, 1, 5] = special
            for got, expected in zip(
                results(strict, program, x), eagerly(cpu, network, x), strict=True
            ):
                try:
                    assert_close(got, expected)
                except AssertionError as error:
                    pytest.fail(f"seed {seed}, with {special}: {error}\n{program}")


def growing(factor, layers):
    """Each layer multiplies by the factor. At the end, relu(y - y) is 0 unless y has overflowed."""

    def network(tensor, x):
        for _ in range(layers):
            x = op("relu", op("linear", x, tensor(np.full((64, 64), factor / 64, F32))))
        return [op("relu", op("matmul", x, tensor(np.tile(F32([[1], [-1]]), (32, 8)))))]

    return network


def test_a_nan_that_comes_from_finite_numbers_is_kept(strict):
    x = np.ones((2, 64), F32)
    x[0] = 2.0**-100
    (got,) = results(strict, compiled(strict, growing(2.0**20, 7), x), x)
    assert_same(got, F32([[0] * 8, [np.nan] * 8]), signed_zeros=False)


def test_a_deep_network_stays_on_the_quick_path(tmp_path):
    """Its bounds pass the largest float many times over, and are then measured again."""
    random = np.random.default_rng(0)
    x = normal(random, 4, 64)

    def network(tensor, y):
        for _ in range(100):
            y = op("relu", op("linear", y, tensor(normal(random, 64, 64, scale=0.18))))
        return [y]

    def slow_steps(data, device=""):
        steps = steps_of(tmp_path, lambda d: results(d, compiled(d, network, x), data), device)
        assert [name for name, _ in steps] == ["linear"] * 100
        return [detail for _, detail in steps].count("the slow path")

    assert slow_steps(x) == 0
    assert slow_steps(x * np.nan) == 100
    assert slow_steps(x * np.nan, "precision = relaxed") == 0


@pytest.mark.parametrize(
    "name", ["sigmoid", "tanh", "silu", "gelu", "mish", "sqrt", "recip", "round", "square"]
)
def test_a_function_is_strict_over_its_whole_range(cpu, strict, name):
    codes = np.arange(0, 1 << 32, 65537, dtype=np.uint64).astype(np.uint32).view(F32)
    ordinary = np.concatenate([codes[np.abs(codes) < 1e11], np.linspace(-20, 20, 40001, dtype=F32)])
    for x in (ordinary, codes):
        got, expected = (op(name, tensor(x, on)).numpy() for on in (strict, cpu))
        assert compare(name, expected, got, [x]).count == 0


def test_a_value_that_is_overwritten_is_read_in_its_recorded_order(cpu, strict):
    random = np.random.default_rng(0)
    x, weight = normal(random, 1, 16, 6, 6), normal(random, 16, 16, 3, 3, scale=0.1)

    def run(device):
        state, filters = tensor(x, device), tensor(weight, device)
        with Graph(device) as graph:
            traced = graph.state(state)
            y = op("conv2d", traced, filters, padding=1)
            op("assign", op("slice", traced, axis=1, stop=8), op("slice", y, axis=1, start=8))
            z = op("relu", op("add", op("conv2d", traced, filters, padding=1), traced))
            op("assign", op("slice", z, axis=2, stop=1), op("slice", y, axis=2, stop=1))
            program = graph.compile(op("conv2d", z, filters, padding=1))
        return [program.run()[0].numpy(), program.run()[0].numpy(), state.numpy()]

    for got, expected in zip(run(strict), run(cpu), strict=True):
        assert_close(got, expected)


def test_casts_are_offered_by_their_source_and_result_together(strict):
    """A cast from f32 needs `relaxed`, which must not take f32 away as a result."""
    pixels = np.arange(256, dtype=np.uint8)

    def cast(dtype):
        return lambda _, x: [op("cast", x, dtype=dtype)]

    assert_same(*eagerly(strict, cast("f32"), pixels), F32(pixels))
    assert_same(*results(strict, compiled(strict, cast("f32"), pixels), pixels), F32(pixels))
    relaxed = onednn(device="precision = relaxed")
    assert compiled(relaxed, cast("f16"), F32(pixels)).info["groups"] == 1
    for device, dtype in ((strict, "f16"), (relaxed, "u8")):
        with pytest.raises(Error, match="fallback"):
            compiled(device, cast(dtype), F32(pixels))


def attached_bytes(device):
    return device.memory_stats()["attached"]


def test_an_eager_weight_is_packed_on_its_second_use_and_until_it_is_written():
    device, random = onednn(), np.random.default_rng(0)
    x, weight = (tensor(normal(random, n, 32, 5, 5), device) for n in (2, 48))
    first = op("conv2d", x, weight).numpy()
    assert attached_bytes(device) == 0
    for _ in range(2):
        assert_same(op("conv2d", x, weight).numpy(), first)
        assert attached_bytes(device) >= 48 * 32 * 5 * 5 * 4
    op("assign", weight, op("neg", weight))
    assert attached_bytes(device) == 0
    assert_same(op("conv2d", x, weight).numpy(), -first)


def test_threads_run_one_program_at_once(strict):
    random = np.random.default_rng(0)
    weight = normal(random, 32, 32, 3, 3, scale=0.1)
    images = [normal(random, 1, 32, 20, 20) for _ in range(4)]
    images[0][0, 0, 0, 0] = np.nan

    def network(tensor, x):
        return [op("relu", op("add", op("conv2d", x, tensor(weight), padding=1), x))]

    program = compiled(strict, network, images[0])
    expected = [results(strict, program, x)[0] for x in images]
    with ThreadPoolExecutor(4) as pool:
        for i, got in enumerate(pool.map(lambda x: results(strict, program, x)[0], images * 10)):
            assert_same(got, expected[i % 4])

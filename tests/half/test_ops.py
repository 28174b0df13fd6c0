"""Ops on devices without f32, indices or bools, beside the same ops on the CPU."""

import ctypes
import functools

import numpy as np
import pytest
from tenon import Error, Graph, OutOfMemoryError, OutOfRangeError, float16, float32, int64, op

from arrays import DTYPES, as_tuple, open_device, tensor
from backward import gradients, replayed_gradients
from c_abi import Handle, function
from command import tenon, tenon_json
from tests.layers.test_gradients import CASES, prepare
from tree import BUILD_DIR

TESTS = BUILD_DIR / "tests"
HALF = f"library = {TESTS}/libtenon-half.so\n"
BACKENDS = {
    "npu": f"library = {TESTS}/libtenon-npu.so\nlaunch_us = 0\ncompile_us = 0",
    "all": HALF,
    "basic": HALF + "kernels = basic",
    "ints": HALF + "kernels = basic\nints = true\nhost_memory = true",
    "bf16": HALF + "kernels = basic\ndtype = bf16",
}
F16_EPSILON = 2.0**-10
RANDOM = np.random.default_rng(5)


@functools.cache
def device(name, fallback="allow", precision="reduced"):
    settings = f"[tenon]\nfallback = {fallback}\ncompile_cache = none\nlog = error"
    sections = f"[backend.it]\n{BACKENDS[name]}\n[device.it]\nprecision = {precision}"
    return open_device(f"{settings}\n{sections}", "it")


@functools.cache
def cpu():
    return open_device()


def run(where, name, arrays, attributes, *, recorded=False):
    given = [a if a is None else tensor(a, where) for a in arrays]
    if not recorded:
        return as_tuple(op(name, *given, **attributes))[0].numpy()
    with Graph(where) as graph:
        inputs = [a if a is None else graph.input(a.shape, a.dtype) for a in given]
        program = graph.compile(as_tuple(op(name, *inputs, **attributes))[0])
    return program.run(*(a for a in given if a is not None))[0].numpy()


def is_float(array):
    return array is not None and array.dtype.kind == "f"


def converted(arrays, *dtypes):
    for dtype in dtypes:
        arrays = [a.astype(dtype) if is_float(a) else a for a in arrays]
    return arrays


def assert_near(got, expected, roundings):
    """Within some roundings of the largest result, or of a subnormal."""
    assert got.shape == expected.shape
    peak = np.max(np.abs(expected), initial=2.0**-14)
    np.testing.assert_allclose(got, expected, rtol=0, atol=roundings * F16_EPSILON * peak)


def normal(*shape, scale=1.0, mean=0.0):
    return RANDOM.normal(mean, scale, shape)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(("name", "specs", "attributes"), CASES)
def test_an_f32_program_has_its_values_and_gradients(backend, name, specs, attributes):
    arrays, floats, weights = prepare(name, specs, attributes, cpu())
    if attributes.get("dtype", "f32") != "f32":
        attributes = attributes | {"dtype": "f32"}
    half, bound = (DTYPES["bf16"], 0.08) if backend == "bf16" else (np.float16, 0.01)
    *arrays, weights = (
        a.astype(half).astype(np.float32) if is_float(a) else a for a in [*arrays, weights]
    )
    expected = [run(cpu(), name, arrays, attributes)]
    expected += gradients(name, arrays, attributes, weights, floats, cpu())
    for recorded, differentiate in ((False, gradients), (True, replayed_gradients)):
        got = [run(device(backend), name, arrays, attributes, recorded=recorded)]
        got += differentiate(name, arrays, attributes, weights, floats, device(backend))
        for ours, theirs in zip(got, expected, strict=True):
            assert ours.dtype == np.float32
            np.testing.assert_allclose(
                ours, theirs, rtol=0, atol=bound * max(1, np.max(abs(theirs), initial=0))
            )


OUTLIER = normal(3, 768) + 3000 * (np.arange(768) == 7)
HEADS = (1, 2, 5, 64)
PADDING = np.array([0, 0, 0, -60000, -np.inf])
WIDE_RANGES = [
    ("mean", [normal(200000, mean=50)], {}),
    ("mean", [normal(200000, scale=1e-4, mean=1e-3)], {}),
    ("mean", [np.full((4, 3), 60000.0)], {"axes": 0}),
    ("var", [OUTLIER], {"axes": 1}),
    ("var", [normal(100000, scale=2, mean=1000)], {"correction": 1}),
    ("var", [normal(2, 500, scale=0.02)], {"axes": 1}),
    *(
        (name, [x], {})
        for name in ("layer_norm", "rms_norm")
        for x in (
            OUTLIER,
            normal(2, 99, scale=15000),
            normal(2, 768, scale=2e-3),
            normal(2, 99, mean=900),
        )
    ),
    ("layer_norm", [np.zeros((2, 8))], {"eps": 1e-12}),
    ("softmax", [np.array([60000.0, -60000, 59968])], {}),
    ("log_softmax", [normal(100000, scale=0.01)], {}),
    ("gelu", [np.array([-3000.0, -50, 0.5, 50, 3000])], {"approximate": True}),
    ("gelu", [np.array([-60000.0, 0.5, 60000])], {}),
    ("silu", [np.array([-3000.0, 0.5, 3000])], {}),
    ("cross_entropy", [normal(9000, 3, scale=30), RANDOM.integers(0, 3, 9000)], {}),
    ("attention", [normal(*HEADS, scale=3000), normal(*HEADS, scale=3000), normal(*HEADS)], {}),
    ("attention", [normal(*HEADS), normal(*HEADS), normal(*HEADS), PADDING], {"causal": True}),
    ("attention", [normal(*HEADS), normal(*HEADS), normal(*HEADS), np.full(5, -np.inf)], {}),
    ("rope", [normal(2, 64), np.array([3, 1000000])], {}),
]


@pytest.mark.parametrize("recorded", [False, True])
@pytest.mark.parametrize(("name", "arrays", "attributes"), WIDE_RANGES)
def test_a_strict_composition_overflows_only_if_its_result_does(name, arrays, attributes, recorded):
    where = device("basic", fallback="error", precision="strict")
    got = run(where, name, converted(arrays, np.float16), attributes, recorded=recorded)
    assert_near(got, run(cpu(), name, converted(arrays, np.float16, np.float64), attributes), 4)


def test_the_gradient_of_a_norm_takes_large_activations():
    arrays = converted([OUTLIER, normal(3, 768, scale=100)], np.float16, np.float32)
    got, expected = (
        gradients("layer_norm", arrays[:1], {}, arrays[1], [0], where)[0]
        for where in (device("all", fallback="error"), cpu())
    )
    assert_near(got, expected, 4)


EVERY_F16 = np.arange(2**16, dtype=np.uint16).view(np.float16)


@pytest.mark.parametrize("name", ["lt", "le", "gt", "ge", "eq", "ne", "maximum", "minimum"])
@pytest.mark.parametrize("value", [0.1, -0.1, 1e-9, -1e-9, 1e9, -1e9, 65510])
def test_a_scalar_that_f16_lacks_is_compared_exactly(name, value):
    where = device("ints", fallback="error", precision="strict")
    got, expected = (
        run(on, f"{name}_scalar", [EVERY_F16], {"value": value}) for on in (where, cpu())
    )
    np.testing.assert_array_equal(got, expected)


@pytest.mark.parametrize(
    ("name", "value", "size"),
    [
        ("mul_scalar", 1e-7, 1e4),
        ("mul_scalar", 1e6, 1e-2),
        ("div_scalar", 1e6, 1e4),
        ("scalar_div", 1e6, 1e3),
        ("sub_scalar", 100.03, 100),
        ("scalar_sub", 100.03, 100),
    ],
)
def test_other_such_scalars_round_only_at_reduced(name, value, size):
    arguments = name, [np.array([size], np.float16)], {"value": value}
    assert_near(run(device("basic", fallback="error"), *arguments), run(cpu(), *arguments), 1)
    with pytest.raises(Error, match="fallback = error"):
        run(device("basic", fallback="error", precision="strict"), *arguments)


TABLE = normal(4000, 64)
ROWS = RANDOM.integers(-4000, 4000, (3, 4))
CACHE = (2, 2, 1000, 64)
BY_INDEX = [
    ("take", [TABLE, ROWS], {}),
    ("take", [RANDOM.integers(0, 255, (4000, 64), np.uint8), ROWS.astype(np.int32)], {}),
    ("gather", [TABLE, ROWS[:, :1]], {}),
    ("scatter", [TABLE.reshape(2, -1), ROWS[:2], normal(4)], {"axis": 1}),
    ("scatter", [TABLE.reshape(2, -1), ROWS[:2] % 2, normal(2, 4)], {"axis": 1, "add": True}),
    ("index_add", [TABLE, ROWS % 3, normal(3, 4, 64)], {}),
    ("cross_entropy", [TABLE.reshape(4, -1), np.array([5, -100, 7, 60000])], {}),
    (
        "attention_up_to",
        [normal(2, 4, 3, 64), normal(*CACHE), normal(*CACHE), np.array([700, 2])],
        {"causal": True},
    ),
    ("rope", [TABLE, np.arange(4000, dtype=np.int32)], {"interleaved": True, "rotary_size": 32}),
]


def downloaded_bytes(where):
    backend = function("tn_device_backend", ctypes.c_void_p, Handle)(where)
    find = function(
        "tn_backend_extension", ctypes.POINTER(ctypes.c_long), ctypes.c_void_p, ctypes.c_char_p
    )
    return find(backend, b"half.state")[0]


@pytest.mark.parametrize("recorded", [False, True])
@pytest.mark.parametrize(("name", "arrays", "attributes"), BY_INDEX)
def test_only_the_indices_go_to_the_host(name, arrays, attributes, recorded):
    arrays = converted(arrays, np.float16, np.float32)
    expected = run(cpu(), name, arrays, attributes)
    for backend in ("npu", "all"):
        where = device(backend, fallback="error")
        before = downloaded_bytes(where) if backend == "all" else 0
        got = run(where, name, arrays, attributes, recorded=recorded)
        assert_near(got.astype(np.float64), expected, 4)
    assert downloaded_bytes(where) - before <= got.nbytes / min(2, got.itemsize) + 40000


def test_a_cache_is_written_where_it_lies():
    where = device("all", fallback="error")
    cache = tensor(np.zeros(CACHE, np.float32), where)
    with Graph(where) as graph:
        inputs = graph.input([1], int64), graph.input([2, 2, 1, 64], float32)
        op("index_assign", graph.state(cache), *inputs, axis=2)
        program = graph.compile()
    before = downloaded_bytes(where)
    program.run(tensor([-2], where), tensor(np.ones((2, 2, 1, 64), np.float32), where))
    assert downloaded_bytes(where) - before == 8
    assert cache.numpy().sum() == cache.numpy()[:, :, 998].sum() == 256
    with pytest.raises(OutOfRangeError):
        program.run(tensor([1000], where), tensor(np.ones((2, 2, 1, 64), np.float32), where))


@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.int64, np.uint64])
def test_ints_that_are_not_stored_are_exact_and_obey_the_key_fallback(dtype):
    values = np.array([np.iinfo(dtype).max - 1, 3], dtype)
    for recorded in (False, True):
        got = run(
            device("all", precision="strict"),
            "add_scalar",
            [values],
            {"value": 1},
            recorded=recorded,
        )
        np.testing.assert_array_equal(got, values + dtype(1), strict=True)
        with pytest.raises(Error, match="fallback = error"):
            run(device("all", fallback="error"), "neg", [values], {}, recorded=recorded)


@pytest.mark.parametrize("recorded", [False, True])
def test_the_npu_multiplies_int8_though_it_stores_no_i32(recorded):
    a, b = (
        RANDOM.integers(0, 256, (2, 5, 300), np.uint8),
        RANDOM.integers(-128, 128, (300, 4), np.int8),
    )
    arguments = "matmul_int8", [a, b, a[0, :, 0], b[0]], {}
    got = run(device("npu", fallback="error"), *arguments, recorded=recorded)
    np.testing.assert_array_equal(got, run(cpu(), *arguments), strict=True)


@pytest.mark.parametrize("backend", ["npu", "all"])
@pytest.mark.parametrize("scheme", ["q8", "q4"])
def test_quantized_weights_serve_an_f32_program(backend, scheme):
    x, weight = converted([normal(3, 64), normal(10, 64, scale=1e-3)], np.float16, np.float32)

    def results(where):
        quantized = op("quantize", tensor(weight, where), scheme=scheme)
        rows = op("take", quantized, tensor([7, 2], where))
        return op("dequantize", quantized), op("linear", tensor(x, where), quantized), rows

    for got, expected in zip(results(device(backend)), results(cpu()), strict=True):
        assert got.dtype is float32
        assert_near(got.numpy(), expected.numpy(), 2)


def test_the_npu_has_512_mib():
    where = device("npu")
    kept = [op("empty", device=where, shape=[200 << 19]) for _ in range(2)]
    assert kept[0].dtype is float16
    with pytest.raises(OutOfMemoryError):
        op("empty", device=where, shape=[200 << 19])


CONFIG = ["--config", TESTS / "half.ini"]


@pytest.mark.parametrize(
    ("name", "level"), [("half", "reduced"), ("half-basic", "strict"), ("half-ints", "reduced")]
)
def test_a_backend_of_the_first_abi_passes_the_check(name, level):
    report = tenon_json(*CONFIG, "--device", name, "--precision", level, "check", "--quick")
    assert report["failed"] == 0
    assert report["routes"]["composed"]["passed"] > 50


@pytest.mark.parametrize("level", ["strict", "reduced"])
def test_the_table_of_routes_is_true(level):
    ops = tenon_json(*CONFIG, "--device", "half-basic", "--precision", level, "ops")["ops"]
    routes = {
        name: ops[name]["f16"] for name in ("exp", "softmax", "take", "gt", "argmax", "quantize")
    }
    assert routes == {
        **{"exp": "native", "softmax": "composed", "take": "composed"},
        **{"gt": "fallback", "argmax": "fallback"},
        "quantize": "fallback" if level == "reduced" else "unsupported",
    }
    assert ops["exp"].get("f32") == ("native" if level == "reduced" else None)
    text = tenon(*CONFIG, "--precision", level, "ops", "--filter", "add").stdout
    assert "computed on by fallback: i8 i32 i64 u8 u32 u64 bool" in text
    assert ("f32 is held as f16" in text) == (level == "reduced")


def test_files_stay_f32(tmp_path):
    values = np.linspace(-3, 3, 1 << 21, dtype=np.float32)
    np.save(tmp_path / "x.npy", values)
    command = "op", "neg", tmp_path / "x.npy", "-o", tmp_path / "y.npy"
    tenon(*CONFIG, "--precision", "reduced", *command)
    expected = -values.astype(np.float16).astype(np.float32)
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), expected, strict=True)
    assert "precision = reduced" in tenon(*CONFIG, *command, status=1).stderr
    np.save(tmp_path / "x.npy", values[:9].astype(np.float16))
    tenon(*CONFIG, *command)
    assert np.load(tmp_path / "y.npy").dtype == np.float16

"""The ops that work in tiles or pieces: their values beside the CPU's, their memory, and their
device graphs. Nothing may fall back."""

import numpy as np
import pytest
import tenon
from numpy.testing import assert_allclose, assert_array_equal
from tenon import op

from arrays import DTYPES, as_tuple, open_device, tensor

TOLERANCES = {"f64": 1e-12, "f32": 2e-5, "f16": 1e-3, "bf16": 8e-3}
MIB = 2**20


def normal(shape, dtype="f32", seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype(DTYPES[dtype])


def fresh_device(backend, keys=""):
    return open_device(f"[tenon]\nfallback = error\n[backend.{backend}]\n{keys}", backend)


@pytest.fixture(params=["auto", "off"])
def with_or_without_blas(backend, request):
    return fresh_device(backend, f"blas = {request.param}")


def results(function, arrays, device):
    return [each.numpy() for each in as_tuple(function(*(tensor(x, device) for x in arrays)))]


def assert_like_the_cpu(function, arrays, device, cpu, dtype):
    """The CPU works in f64, on the same values."""
    wide = [x.astype(float) if x.dtype == DTYPES[dtype] else x for x in arrays]
    pairs = zip(results(function, arrays, device), results(function, wide, cpu), strict=True)
    for got, exact in pairs:
        assert got.dtype == DTYPES[dtype]
        assert np.isfinite(exact).all()
        assert_allclose(got.astype(float), exact, 0, TOLERANCES[dtype] * np.abs(exact).max())


def captured(device, function, arrays):
    """The results of a program's third run, which must be a device graph."""
    inputs = [tensor(x, device) for x in arrays]
    compiled = tenon.compile(function)
    for _ in range(3):
        found = [each.numpy() for each in as_tuple(compiled(*inputs))]
    assert compiled.programs[0].info["device_graph_runs"] >= 1
    return found


# The stand-in's tiles have 2^17 scores. The sizes are the batch, the members that have keys, the
# heads, the groups, the queries, the keys, and those of a key and a value.
ATTENTIONS = {
    "queries in tiles": ("f32", (1, 1, 2, 2, 701, 403, 5, 3), None, True),
    "heads in tiles": ("bf16", (1, 1, 6, 2, 131, 701, 4, 7), "bool", False),
    "groups in tiles": ("f64", (2, 2, 5, 5, 97, 601, 3, 2), "added", True),
    "members in tiles": ("f16", (5, 5, 2, 1, 53, 1001, 2, 3), "added", False),
    "shared keys": ("f32", (3, 1, 2, 1, 150, 601, 3, 4), "bool", True),
    "wide heads": ("f16", (2, 2, 2, 1, 5, 9, 300, 257), "bool", True),
    "one query": ("f32", (1, 1, 4, 2, 1, 9001, 4, 4), None, True),
}


def attention_inputs(dtype, sizes, mask):
    batch, members, heads, groups, queries, keys, size, value_size = sizes
    arrays = [
        normal((batch, heads, queries, size), dtype),
        normal((members, groups, keys, size), dtype, 1),
        normal((members, groups, keys, value_size), dtype, 2),
    ]
    if mask:
        bias = normal(
            (batch, 1, queries, keys) if mask == "bool" else (heads, queries, keys), dtype
        )
        bias[..., queries // 2, :] = -np.inf
        arrays.append(bias > 0 if mask == "bool" else bias)
    return arrays


@pytest.mark.parametrize(("dtype", "sizes", "mask", "causal"), ATTENTIONS.values(), ids=ATTENTIONS)
def test_attention_and_its_gradient_across_tiles(device, cpu, dtype, sizes, mask, causal):
    def both(gradient, *inputs):
        gradients = op("attention_gradient", gradient, *inputs, causal=causal)
        return op("attention", *inputs, causal=causal), *gradients

    inputs = attention_inputs(dtype, sizes, mask)
    gradient = normal((*inputs[0].shape[:3], sizes[-1]), dtype, 3)
    assert_like_the_cpu(both, [gradient, *inputs], device, cpu, dtype)


def test_tiles_read_any_view(with_or_without_blas, cpu):
    def on_views(q, k, v):
        q, k = op("transpose", q, axis0=1, axis1=2), op("transpose", k, axis0=2, axis1=3)
        v = op("flip", op("slice", v, axis=3, step=2), axes=[1, 2])
        return op("attention", q, k, v), *op("attention_gradient", q, q, k, v, causal=True)

    arrays = [normal((1, 330, 4, 3)), normal((1, 2, 3, 410)), normal((1, 2, 410, 6))]
    assert_like_the_cpu(on_views, arrays, with_or_without_blas, cpu, "f32")


@pytest.mark.parametrize(("dtype", "causal"), [("f32", True), ("bf16", False)])
def test_tiles_ignore_what_lies_past_a_length(device, cpu, dtype, causal):
    q, k, v, mask = attention_inputs(dtype, (4, 4, 2, 1, 270, 300, 3, 2), "bool")
    lengths = np.array([290, -1, 7, 2**40])
    for member, length in enumerate(lengths):
        k[member, :, max(length, 0) :] = v[member, :, max(length, 0) :] = np.nan

    def attend(*inputs):
        return op("attention_up_to", *inputs, causal=causal)

    assert_like_the_cpu(attend, [q, k, v, lengths, mask], device, cpu, dtype)


def spelled_out(q, k, v):
    return op("softmax", q @ op("transpose", k, axis0=2, axis1=3) * 0.5) @ v


def up_to(q, k, v):
    return tenon.nn.attention(q, k, v, causal=True, length=2000)


def trained(q, k, v, length=None):
    def loss(*inputs):
        return tenon.sum(tenon.nn.attention(*inputs, causal=True, length=length))

    return tenon.grad(loss, (0, 1, 2))(q, k, v)


def trained_up_to(q, k, v):
    return trained(q, k, v, 2000)


@pytest.mark.parametrize("function", [tenon.compile(spelled_out), up_to, trained, trained_up_to])
def test_long_attention_takes_a_small_part_of_its_scores_memory(backend, function):
    device = fresh_device(backend)
    results(function, [normal((1, 1, 2048, 4), seed=seed) for seed in range(3)], device)
    assert device.memory_stats()["peak"] < 2 * MIB  # the scores would take 16


def test_tiles_give_the_same_bits_in_a_device_graph(device):
    def step(q, k, v):
        return op("attention", q, k, v, causal=True), *trained(q, k, v)

    arrays = attention_inputs("bf16", (1, 1, 2, 1, 520, 520, 4, 4), None)
    pairs = zip(captured(device, step, arrays), results(step, arrays, device), strict=True)
    for got, eager in pairs:
        assert_array_equal(got, eager)


def test_gradients_up_to_a_length_are_those_of_the_keys_within_it(device, cpu):
    q, k, v = attention_inputs("f64", (3, 3, 2, 1, 7, 11, 4, 3), None)
    lengths = np.array([11, 4, 9])
    arrays = [q, k, v, lengths]
    for found in (results(trained, arrays, device), captured(device, trained, arrays)):
        for i, length in enumerate(lengths):
            within = [q[i : i + 1], k[i : i + 1, :, :length], v[i : i + 1, :, :length]]
            for got, exact in zip(found, results(trained, within, cpu), strict=True):
                assert_allclose(got[i : i + 1, :, : exact.shape[2]], exact, 0, 1e-12)
                assert not got[i, :, exact.shape[2] :].any()


def conv_gradients(size, kernel, **attributes):
    def both(gradient, x, weight):
        return (
            op("conv2d_input_gradient", gradient, weight, size=size, **attributes),
            op("conv2d_weight_gradient", gradient, x, kernel=kernel, **attributes),
        )

    return both


def conv_inputs(cpu, dtype, image, weight, **attributes):
    x, weight = normal(image, dtype), normal(weight, dtype)
    shape = op("conv2d", tensor(x, cpu), tensor(weight, cpu), **attributes).shape
    return [normal(shape, dtype, 1), x, weight]


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("filters", [3, 15])  # few for each group, and enough for a product
@pytest.mark.parametrize(
    ("stride", "dilation", "padding"),
    [(1, 1, 0), ([2, 3], [3, 2], [4, 1]), ([4, 2], [6, 4], [2, 9]), (2**31 - 1, 1, 1)],
    ids=str,
)
def test_gradients_of_odd_convolutions(device, cpu, dtype, filters, stride, dilation, padding):
    attributes = {"stride": stride, "dilation": dilation, "padding": padding, "groups": 3}
    arrays = conv_inputs(cpu, dtype, (3, 6, 17, 13), (filters, 2, 3, 2), **attributes)
    assert_like_the_cpu(conv_gradients([17, 13], [3, 2], **attributes), arrays, device, cpu, dtype)


def test_gradients_of_a_convolution_whose_images_are_unfolded_in_pieces(backend, cpu):
    """Each image unfolds to just over 2^24 elements, so both it and the batch are cut."""
    device = fresh_device(backend)
    arrays = conv_inputs(cpu, "f32", (2, 3, 97, 97), (4, 3, 48, 49))
    assert_like_the_cpu(conv_gradients([97, 97], [48, 49]), arrays, device, cpu, "f32")
    assert device.memory_stats()["peak"] < 66 * MIB


@pytest.mark.parametrize("dtype", ["f32", "bf16"])
def test_a_convolutional_networks_gradients_are_one_device_graph(device, cpu, dtype):
    def loss(x, first, bias, depthwise):
        y = op("relu", op("conv2d", x, first, bias, padding=1))
        y = op("max_pool2d", y, kernel=3, stride=2, padding=1)
        y = op("avg_pool2d", op("conv2d", y, depthwise, groups=6), kernel=2, stride=1)
        return tenon.sum(y * y)

    step = tenon.grad(loss, (0, 1, 2, 3))
    arrays = [normal(shape, dtype) for shape in [(2, 3, 11, 9), (6, 3, 3, 3), (6,), (6, 1, 2, 2)]]
    expected = results(step, arrays, cpu)
    for got, wanted in zip(captured(device, step, arrays), expected, strict=True):
        wanted = wanted.astype(float)
        assert_allclose(got.astype(float), wanted, 0, TOLERANCES[dtype] * np.abs(wanted).max())


FORMATS = [
    *({"scheme": "centered", "bits": bits} for bits in range(2, 9)),
    {"scheme": "centered", "bits": 5, "block": 0},
    {"scheme": "affine", "bits": 3, "block": 20, "scale_dtype": "f32"},
    {"scheme": "affine", "bits": 8, "block": 0},
    {"scheme": "nested", "bits": 6, "block": 16},
    {"scheme": "nested", "bits": 4},
    {"scheme": "nl4"},
]


def assert_products(weight, rows, dtype, device):
    """Against NumPy's products with the weight's own elements."""
    elements = op("dequantize", weight).numpy().astype(float)
    x, y = normal((rows, weight.shape[1]), dtype), normal((rows, weight.shape[0]), dtype)
    bias = normal(weight.shape[:1], dtype)
    for got, exact in (
        (
            op("linear", tensor(x, device), weight, tensor(bias, device)),
            x.astype(float) @ elements.T + bias.astype(float),
        ),
        (op("matmul", tensor(y, device), weight), y.astype(float) @ elements),
    ):
        assert_allclose(got.numpy().astype(float), exact, 0, TOLERANCES[dtype] * abs(exact).max())


@pytest.mark.parametrize("form", FORMATS, ids=lambda form: "-".join(map(str, form.values())))
def test_every_scheme_with_codes_stays_on_the_device(device, cpu, form):
    array, rows = normal((13, 301)), np.array([12, 0, -3])
    weight = op("quantize", tensor(array, device), **form)
    elements = op("dequantize", op("quantize", tensor(array, cpu), **form)).numpy()
    assert_array_equal(op("dequantize", weight).numpy(), elements)
    assert_array_equal(op("take", weight, tensor(rows, device)).numpy(), elements[rows])
    for count, dtype in ((1, "f32"), (8, "bf16"), (3, "f64"), (9, "f16")):
        assert_products(weight, count, dtype, device)


@pytest.mark.parametrize("scheme", ["nested", "centered", "mxfp4"])
def test_a_large_quantized_matrix_is_never_expanded_whole(backend, cpu, scheme):
    device = fresh_device(backend)
    on_cpu = op("quantize", tensor(normal((2051, 1030)), cpu), scheme=scheme)
    weight = on_cpu.to_device(device)
    for rows, most in ((1, MIB // 4), (9, 4 * MIB)):  # its elements would take 8 MiB
        x, before = tensor(normal((rows, 1030)), device), device.memory_stats()["peak"]
        op("linear", x, weight).numpy()
        assert device.memory_stats()["peak"] - before < most
    assert_products(weight, 9, "bf16" if scheme == "nested" else "f32", device)

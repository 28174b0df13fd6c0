"""Each way in which a file may write a model gives the same model."""

import numpy as np
import onnx
import pytest
from numpy.testing import assert_array_equal
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

import onnx_files as f
from command import tenon, tenon_json, write_config

LACKING = {"UNDEFINED", "STRING", "COMPLEX64", "COMPLEX128", "FLOAT8E4M3FNUZ", "FLOAT8E5M2FNUZ"}
TYPES = [number for name, number in TensorProto.DataType.items() if name not in LACKING]
SIZES = [0, 7, 132_001]  # the last is large, also at 4 bits each


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TENON_DEVICE", "cpu")


def outputs_of(model, *flags):
    tenon("run", f.write("m.onnx", model), "-o", "out.safetensors", *flags)
    return load_file("out.safetensors")


def samples(element_type, size):
    values = np.random.default_rng(size).choice([-2, -1, 0, 1, 3, 100, 70_000], size)
    with np.errstate(over="ignore"):
        return values.astype(helper.tensor_dtype_to_np_dtype(element_type))


@pytest.mark.parametrize("storage", ["raw", "numbers", "external"])
def test_weights_of_every_type(storage):
    arrays = {f"{kind}x{size}": samples(kind, size) for kind in TYPES for size in SIZES}
    weights = [numpy_helper.from_array(array, name) for name, array in arrays.items()]
    if storage == "numbers":
        weights = [
            helper.make_tensor(w.name, w.data_type, w.dims, arrays[w.name].astype(np.float32))
            if w.data_type == TensorProto.FLOAT8E8M0
            else helper.make_tensor(w.name, w.data_type, w.dims, arrays[w.name])
            for w in weights
        ]
    expected = {f"y{w.name}": numpy_helper.to_array(w).astype(np.float32) for w in weights}
    nodes = [helper.make_node("Cast", [name], [f"y{name}"], to=f.FLOAT) for name in arrays]
    ports = [onnx.ValueInfoProto(name=name) for name in expected]
    model = helper.make_model(helper.make_graph(nodes, "g", [], ports, weights))
    if storage == "external":
        onnx.save(model, "m.onnx", save_as_external_data=True, location="data", size_threshold=0)
    outputs = outputs_of(model)
    for name, array in expected.items():
        assert_array_equal(outputs[name], array, err_msg=name, strict=True)


@pytest.mark.parametrize("size", [4, 20_000])
def test_numbers_may_be_packed_unpacked_or_in_parts(size):
    floats = np.arange(size, dtype=np.float32)
    ints = [(-3) ** (i % 39) for i in range(size)]
    packed_dims = f.field(1, f.varint(2) + f.varint(size // 2))
    weights = [
        f.tensor([size], f.field(4, floats.tolist()), name="a"),
        f.tensor([size], f.field(4, [floats[:3].tobytes(), floats[3:].tobytes()]), name="b"),
        f.tensor([], packed_dims + f.field(4, floats.tobytes()), name="c"),
        f.tensor([size], f.field(7, [ints[0], b"".join(map(f.varint, ints[1:]))]), f.INT64, "d"),
    ]
    outputs = outputs_of(f.model_of([], weights, "abcd"))
    for name in "ab":
        assert_array_equal(outputs[name], floats, strict=True)
    assert_array_equal(outputs["c"], floats.reshape(2, -1), strict=True)
    assert outputs["d"].tolist() == ints


@pytest.mark.parametrize("backend", ["cpu", "isolated", "remote"])
def test_large_weights_at_each_alignment(backend, tmp_path):
    values = np.arange(1_100_000, dtype=np.float32)
    names = ["a", "b", "c", "d"]
    data = [f.field(9, (values + i).tobytes()) for i in range(4)]
    weights = [f.tensor([values.size], data[i], name=name) for i, name in enumerate(names)]
    model = f.model_of([], weights, names)
    assert {model.index(each[-values.nbytes :]) % 4 for each in data} == {0, 1, 2, 3}
    flags = []
    if backend == "isolated":
        (tmp_path / "a.ini").write_text("[tenon]\nisolate = cpu\n")
        flags = ["--config", "a.ini"]
    elif backend == "remote":
        flags = ["--config", write_config(tmp_path, m="mock"), "--device", "m"]
    outputs = outputs_of(model, *flags)
    for i, name in enumerate(names):
        assert_array_equal(outputs[name], values + i)


def test_any_byte_but_zero_is_true():
    weight = f.tensor([3], f.field(9, b"\0\1\xff"), TensorProto.BOOL)
    assert outputs_of(f.model_of_weight(weight))["y"].view(np.uint8).tolist() == [0, 1, 1]


def test_attributes_without_a_type_or_a_value_and_unknown_fields():
    weight = f.tensor([1, 2], f.field(4, [-1.0, 2.0]) + f.field(1000, [1, 1.0, "new"]))
    nodes = [
        f.node("Transpose", "w", "t", f.field(1, "perm") + f.field(8, [1, 0])),
        f.node("LeakyRelu", "t", "r", f.field(1, "alpha") + f.field(2, 0.5)),
        f.node("Concat", ["r", "r"], "y", f.field(1, "axis") + f.field(20, 2))
        + f.field(7, "ai.onnx"),
    ]
    assert outputs_of(f.model_of(nodes, [weight]))["y"].tolist() == [[-0.5], [2], [-0.5], [2]]


def test_functions_have_overloads_and_default_attributes():
    text = """g () => (a, b, c) <float x = {-8}> {
        a = local.f(x)
        b = local.f <slope = 0.25> (x)
        c = local.f:plain(x)
    }
    <domain: "local", opset_import: ["": 21]>
    f <slope: float = 0.5> (x) => (y) { y = LeakyRelu <alpha: float = @slope> (x) }
    <domain: "local", overload: "plain", opset_import: ["": 21]>
    f (x) => (y) { y = Neg(x) }"""
    assert outputs_of(f.parse(text, '"": 21, "local": 1')) == {"a": -4, "b": -2, "c": 8}


def test_a_negative_declared_dim_is_not_fixed():
    model = f.parse("g (float[1, 0, 2] x) => (y) { y = Neg(x) }")
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_value = -7
    assert tenon_json("inspect", f.write("m.onnx", model))["inputs"][0]["shape"] == [None, 0, 2]


def test_sparse_tensors_and_strings_are_unsupported_but_not_corrupt():
    values = numpy_helper.from_array(np.float32([1]), "w")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.int64([2])), [5])
    as_initializer = f.parse("g () => (y) { y = Neg(w) }")
    as_initializer.graph.sparse_initializer.append(sparse)
    as_attribute = f.parse("g () => (y) { y = Constant() }")
    as_attribute.graph.node[0].attribute.append(helper.make_attribute("sparse_value", sparse))
    strings = f.model_of_weight(f.tensor([1], f.field(6, "a\0b"), TensorProto.STRING))
    for model, word in [(as_initializer, "sparse"), (as_attribute, "sparse"), (strings, "string")]:
        assert word in " ".join(tenon_json("inspect", f.write("m.onnx", model))["lacks"])

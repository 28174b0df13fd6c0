"""`tenon op`."""

import resource

import numpy as np
import pytest
import safetensors.numpy
from numpy.testing import assert_array_equal

from command import tenon, tenon_json
from tree import BUILD_DIR

X = np.array([[3, 1, 2], [4, 6, 5]], np.float32)


@pytest.fixture(autouse=True)
def _inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TENON_DEVICE", "cpu")
    np.save("x.npy", X)
    np.save("i.npy", np.array([5]))
    safetensors.numpy.save_file({"any name": X}, "x.safetensors")
    safetensors.numpy.save_file({"a": X, "b": X}, "two.safetensors")


def op(line, **options):
    return tenon("op", *line.split(), **options)


def test_inputs_and_outputs_may_be_of_either_format():
    assert op("add x.npy x.safetensors -o y.npy").stdout == "y.npy: f32 [2, 3]\n"
    assert_array_equal(np.load("y.npy"), X + X, strict=True)
    op("sum -o y.SafeTensors axes=-1 x.npy keepdims=true")
    assert_array_equal(safetensors.numpy.load_file("y.SafeTensors")["out"], [[6], [15]])


def test_outputs_come_in_the_ops_order():
    result = tenon_json("op", "topk", "x.npy", "k=1", "-o", "v.npy", "--output=at.npy")
    assert result["outputs"][1] == {"file": "at.npy", "dtype": "i64", "shape": [2, 1]}
    assert_array_equal(np.load("v.npy"), [[3], [6]])
    assert_array_equal(np.load("at.npy"), [[0], [1]])


def test_ops_without_inputs_scalar_forms_and_views_run():
    op("arange stop=3 dtype=i16 -o y.npy")
    assert_array_equal(np.load("y.npy"), np.arange(3, dtype=np.int16), strict=True)
    op("scalar_sub x.npy value=1 -o y.npy")
    assert_array_equal(np.load("y.npy"), 1 - X)
    op("transpose x.npy axis0=0 axis1=1 -o x.npy")
    assert_array_equal(np.load("x.npy"), X.T)


def test_assign_leaves_its_input_file_alone():
    np.save("zero.npy", np.float32(0))
    op("assign x.safetensors zero.npy -o y.npy")
    assert_array_equal(np.load("y.npy"), X * 0)
    assert_array_equal(safetensors.numpy.load_file("x.safetensors")["any name"], X)


def test_none_skips_an_optional_input_and_a_path_may_hold_an_equals_sign():
    np.save("lr=0.1.npy", np.full(3, 10, np.float32))
    op("layer_norm x.npy none lr=0.1.npy -o y.npy")
    assert np.load("y.npy").mean() == pytest.approx(10)


def test_the_policy_does_not_change_what_a_file_holds(tmp_path):
    (tmp_path / "half.ini").write_text("[device.cpu]\nfloat_dtype = f16")
    op("neg x.npy -o y.npy --config half.ini")
    assert_array_equal(np.load("y.npy"), -X, strict=True)


def test_a_plugins_own_op_runs_by_its_dotted_name(tmp_path):
    (tmp_path / "r.ini").write_text(f"[backend.remote]\nlibrary = {BUILD_DIR}/tests/libremote.so")
    np.save("x.npy", X[0])
    line = "remote.twice x.npy -o y.npy --config r.ini --device remote"
    op(f"{line} factor=3")
    assert_array_equal(np.load("y.npy"), X[0] * 6)
    assert "unknown attribute 'scale'" in op(f"{line} scale=3", status=2).stderr


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("mtamul x.npy x.npy -o y.npy", 2, "matmul"),
        ("acme.swiglu x.npy -o y.npy", 2, "acme.swiglu"),
        ("sum x.npy axis=0 -o y.npy", 2, "unknown attribute 'axis'; it takes axes=all"),
        ("sum x.npy axes=0 axes=1 -o y.npy", 2, "got it 2 times"),
        ("cast x.npy -o y.npy", 2, "expected the attribute dtype=VALUE"),
        ("add x.npy -o y.npy", 2, "expected the inputs a b, got 1"),
        ("neg x.npy", 2, "expected 1 output"),
        ("topk x.npy k=1 -o y.npy", 2, "expected 2 outputs"),
        ("topk x.npy k=1 -o y.npy -o y.npy", 2, "a file of its own"),
        ("topk x.npy k=1 -o y.npy -o ./y.npy", 1, "a file of its own"),
        ("neg x.npy -o y.txt", 2, "ends in .npy or .safetensors"),
        ("sum x.npy axes=first -o y.npy", 1, "first"),
        ("sum x.npy axes=2 -o y.npy", 1, "sum"),
        ("take x.npy i.npy -o y.npy", 1, "take"),
        ("neg absent.npy -o y.npy", 1, "absent.npy: cannot open"),
        ("neg two.safetensors -o y.npy", 1, "expected a file with one tensor, got 2"),
        ("cast x.npy dtype=bf16 -o y.npy", 1, "cannot hold dtype bf16"),
        ("topk x.npy k=1 -o y.npy -o absent/z.npy", 1, "absent/z.npy: cannot create"),
        ("neg x.npy -o y.npy --device cpu:9", 1, "there is no device cpu:9"),
    ],
)
def test_a_failure_has_a_message_and_leaves_no_file(tmp_path, line, status, message):
    before = sorted(tmp_path.iterdir())
    result = op(line, status=status)
    assert result.stdout == ""
    assert message in result.stderr
    assert sorted(tmp_path.iterdir()) == before


def test_a_write_that_fails_leaves_the_old_file_whole():
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    result = op("zeros shape=10000 -o x.npy", status=1, preexec_fn=limit_file_size)
    assert "x.npy: cannot write" in result.stderr
    assert_array_equal(np.load("x.npy"), X)

"""Models on the test NPU, which holds f32 as f16, agree roughly with the CPU."""

import numpy as np
import pytest

from arrays import open_device
from onnx_files import parse
from onnx_models import COMPILED, EAGER, Constant, floats, node_model, run_model
from tests.onnx.small_models import MODELS
from tree import BUILD_DIR

MS = "com.microsoft."


@pytest.fixture(scope="module")
def npu():
    folder = BUILD_DIR / "tests"
    return open_device((folder / "npu.ini").read_text().replace("./", f"{folder}/"), "npu")


def check_roughly(device, model, inputs):
    expected = run_model(model, inputs)
    for max_programs in (EAGER, COMPILED):
        results = run_model(model, inputs, device, max_programs)
        for got, wanted in zip(results, expected, strict=True):
            assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
            real = np.float64(wanted)
            assert np.linalg.norm(got - real) <= 0.02 * np.linalg.norm(real)


@pytest.mark.parametrize("name", MODELS)
def test_a_small_model(npu, name):
    check_roughly(npu, *MODELS[name])


def codes(*shape):
    return np.random.default_rng(shape).integers(0, 256, shape).astype(np.uint8)


def coding(scale, zero):
    return Constant(np.float32(scale)), Constant(np.uint8(zero))


A, B, Y = coding(0.05, 128), coding(0.01, 128), coding(1.5, 128)
ROWS, MATRIX = codes(8, 512), Constant(codes(512, 16))
PAST_F16 = {
    "QLinearMatMul": [ROWS, *A, MATRIX, *B, *Y],
    "QLinearConv": [codes(1, 64, 5, 5), *A, Constant(codes(8, 64, 3, 3)), *B, *Y],
    MS + "QGemm": [ROWS, *A, MATRIX, *B],
    MS + "MatMulIntegerToFloat": [ROWS, MATRIX, A[0], B[0], A[1], B[1]],
    MS + "DynamicQuantizeMatMul": [floats(8, 512), MATRIX, *B],
    "DequantizeLinear": [np.int32([-3_000_000, 70_000, 5]), Constant(np.float32(1e-3))],
}


@pytest.mark.parametrize("op", PAST_F16)
def test_sums_that_f16_cannot_hold_until_they_are_scaled(npu, op):
    check_roughly(npu, *node_model(op, *PAST_F16[op]))


def test_a_bias_whose_scale_f16_cannot_hold(npu):
    bias, scale = np.int32([-30_000_000, 7_000_000]), np.float32(1e-8)
    check_roughly(npu, *node_model("DequantizeLinear", Constant(bias), Constant(scale)))


@pytest.mark.parametrize("operands", ["real, scale", "scale, real"])
def test_the_sums_of_a_dynamically_quantized_product_may_pass_f16s_range(npu, operands):
    model = parse(f"""g (uint8[3, 64] a, uint8[64, 5] b, float[5] scale) => (y) {{
        sums = MatMulInteger(a, b) real = Cast<to = 1>(sums) y = Mul({operands}) }}""")
    a, b = (np.random.default_rng(0).integers(100, 256, s, np.uint8) for s in ((3, 64), (64, 5)))
    inputs = {"a": a, "b": b, "scale": np.float32([1, 2, 3, 4, 5]) / 4096}
    np.testing.assert_allclose(run_model(model, inputs)[0], np.int32(a) @ b * inputs["scale"], 1e-6)
    check_roughly(npu, model, inputs)

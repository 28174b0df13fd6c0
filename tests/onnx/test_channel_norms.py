"""The batch, instance, group and mean-variance norms, beside ONNX Runtime or NumPy."""

import numpy as np
import pytest

from errors import refused
from onnx_models import Constant, check_node, node_model, run_model


def noise(*shape, seed=1, dtype=np.float32):
    return np.random.default_rng(seed).uniform(0.5, 2, shape).astype(dtype)


def constants(count, *shape):
    return [Constant(noise(*shape, seed=seed)) for seed in range(2, 2 + count)]


IMAGE = noise(2, 6, 3, 5)


@pytest.mark.parametrize("opset", [7, 9, 15])
@pytest.mark.parametrize("shape", [(4, 6), (2, 6, 9), (2, 6, 3, 2, 4), (0, 6, 2)])
def test_batch_norm(opset, shape):
    check_node("BatchNormalization", noise(*shape), *constants(4, 6), epsilon=0.01, opset=opset)


def test_batch_norm_without_channels_and_with_statistics_for_each_element():
    check_node("BatchNormalization", noise(5), *constants(4, 1))
    check_node("BatchNormalization", IMAGE, *constants(4, 6, 3, 5), spatial=0, opset=7)


def test_batch_norm_takes_statistics_wider_than_its_input():
    x = IMAGE.astype(np.float16)
    scale, bias, mean = (noise(6, seed=seed) for seed in (2, 3, 4))
    variance = np.full(6, 1e6, np.float32)
    exact = (np.moveaxis(x, 1, -1) - mean) / 1e3 * scale + bias
    expected = [np.moveaxis(exact, -1, 1).astype(np.float16)]
    check_node("BatchNormalization", x, scale, bias, mean, variance, expected=expected, rtol=1e-3)


def test_batch_norm_in_training():
    how = {"training_mode": 1, "momentum": 0.7, "outputs": 3}
    check_node("BatchNormalization", IMAGE, *constants(4, 6), **how)


@pytest.mark.parametrize("shape", [(2, 6, 33), (2, 6, 3, 5), (1, 6, 2, 3, 4)])
def test_instance_and_group_norm(shape):
    check_node("InstanceNormalization", noise(*shape), *constants(2, 6), opset=7)
    check_node("GroupNormalization", noise(*shape), *constants(2, 6), num_groups=2, epsilon=0.1)


def test_the_first_group_norm_has_a_scale_for_each_group():
    scale, bias = noise(2, seed=2), noise(2, seed=3)
    model = node_model("GroupNormalization", IMAGE, scale.repeat(3), bias.repeat(3), num_groups=2)
    how = {"num_groups": 2, "opset": 18, "expected": run_model(*model)}
    check_node("GroupNormalization", IMAGE, scale, bias, **how)


@pytest.mark.parametrize("axes", [(1,), (-1, 0), (0, 1, 2, 3)])
def test_mean_variance_norm_beside_a_large_mean(axes):
    x = IMAGE + 100
    wide = x.astype(np.float64)
    exact = (wide - wide.mean(axes, keepdims=True)) / wide.std(axes, keepdims=True)
    how = {"axes": axes, "expected": [exact.astype(np.float32)], "atol": 1e-3}
    check_node("MeanVarianceNormalization", x, **how)


@pytest.mark.parametrize(
    ("op", "operands", "attributes", "message"),
    [
        ("BatchNormalization", [IMAGE, *constants(4, 5)], {}, "TN_ERR_SHAPE"),
        ("BatchNormalization", [noise(), *constants(4, 1)], {}, "got a scalar"),
        ("BatchNormalization", [IMAGE, *constants(4, 6)], {"outputs": 3}, "training_mode"),
        ("InstanceNormalization", [noise(6), *constants(2, 6)], {}, "TN_ERR_SHAPE"),
        ("GroupNormalization", [IMAGE, *constants(2, 6)], {"num_groups": 0}, "0 groups"),
        ("GroupNormalization", [IMAGE, *constants(2, 6)], {"num_groups": 4}, "4 groups"),
        ("MeanVarianceNormalization", [noise(2, 3)], {}, "axis"),
    ],
)
def test_what_does_not_fit_is_refused(op, operands, attributes, message):
    with refused(message):
        run_model(*node_model(op, *operands, **attributes))

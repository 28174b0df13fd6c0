"""The forms that ops had in opsets 7 to 12, beside ONNX Runtime."""

import numpy as np
import pytest
import tenon

from onnx_models import Constant, check_node, floats, node_model, run_model

X = floats(2, 4, 5, 6)
PER_PIXEL = abs(floats(4, 5, 6)) + 1


@pytest.mark.parametrize(
    ("opset", "op", "operands", "attributes"),
    [
        (7, "Upsample", [], {"mode": "linear", "scales": [1.0, 1.0, 2.0, 1.5]}),
        (9, "Upsample", [Constant(np.float32([1, 1, 2.5, 3]))], {}),
        (10, "Resize", [Constant(np.float32([1, 1, 0.6, 1.7]))], {}),
        (7, "Pad", [], {"pads": [0, 0, 1, 2, 0, 0, 2, -1], "value": 1.5}),
        (9, "Slice", [], {"starts": [1, -3], "ends": [1000, -1], "axes": [1, 3]}),
        (10, "Clip", [], {"min": -0.5}),
        (9, "TopK", [], {"k": 2, "outputs": 2}),
        (12, "Split", [], {"axis": 1, "split": [1, 3], "outputs": 2}),
        (12, "Softmax", [], {"axis": 2}),
        (7, "BatchNormalization", [PER_PIXEL] * 4, {"spatial": 0}),
        (8, "Affine", [], {"alpha": 2.0, "beta": 0.5}),
        (8, "Scale", [], {"scale": 3.0}),
        (8, "ScaledTanh", [], {"alpha": 2.0, "beta": 0.5}),
        (8, "ParametricSoftplus", [], {"alpha": 2.0, "beta": 0.5}),
        (8, "ImageScaler", [], {"scale": 0.5, "bias": [1.0, 2.0, 3.0, 4.0]}),
        (8, "Crop", [], {"border": [2, 1, 3, 0]}),
        (8, "Crop", [], {"border": [2, 1, 0, 0], "scale": [2, 3]}),
        (9, "DynamicSlice", [np.array([1]), np.array([-1]), np.array([2])], {}),
    ],
)
def test_an_old_form(opset, op, operands, attributes):
    check_node(op, X, *operands, opset=opset, **attributes)


@pytest.mark.parametrize("across", [0, 1])
@pytest.mark.parametrize("divides", [0, 1])
def test_mean_variance_normalization_before_it_had_axes(across, divides):
    attributes = {"across_channels": across, "normalize_variance": divides}
    check_node("MeanVarianceNormalization", X, opset=8, **attributes)


@pytest.mark.parametrize(
    ("op", "attributes", "message"),
    [
        ("Crop", {"border": [1, 1]}, "expected 4 values in border"),
        ("Crop", {"border": [0, 3, 0, 3]}, "whose height is 5"),
        ("Crop", {"border": [-1, 0, 0, 0]}, "whose width is 6"),
        ("Crop", {"border": [1, 1, 0, 0], "scale": [1, 2**63 - 1]}, "whose width is 6"),
        ("ImageScaler", {"bias": [1.0]}, "bias has 1 values, but must have 4"),
    ],
)
def test_attributes_that_do_not_fit_the_image(op, attributes, message):
    with pytest.raises(tenon.Error, match=message):
        run_model(*node_model(op, X, opset=8, **attributes))

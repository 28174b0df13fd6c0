"""Resize, Upsample, Pad and CenterCropPad, beside ONNX Runtime or ONNX's reference."""

import itertools

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

from errors import refused
from onnx_models import (
    Constant,
    check_model,
    check_node,
    node_model,
    open_model,
    results_of,
    run_model,
)

PLACEMENTS = [
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
]
ROUNDINGS = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]


def noise(*shape, dtype=np.float32):
    return np.random.default_rng(1).uniform(0, 100, shape).astype(dtype)


def floats(*values):
    return Constant(np.array(values, np.float32))


def ints(*values):
    return Constant(np.array(values, np.int64))


IMAGE = noise(2, 3, 7, 10)
TARGETS = [
    (floats(1, 1, 2, 3), None),
    (floats(1, 1, 0.6, 0.7), None),
    (floats(1, 1, 1.7, 0.15), None),
    (None, ints(2, 3, 21, 26)),
    (None, ints(2, 3, 1, 4)),
]


def check_with_reference(op, *operands, **attributes):
    model, inputs = node_model(op, *operands, **attributes)
    check_model(model, inputs, ReferenceEvaluator(model).run(None, inputs), atol=1e-3)


@pytest.mark.parametrize("placement", PLACEMENTS)
def test_resize_places_its_results(placement):
    roundings = ROUNDINGS[:2] if placement == "half_pixel_symmetric" else ROUNDINGS
    modes = [{"nearest_mode": each} for each in roundings] + [{"mode": "linear"}, {"mode": "cubic"}]
    for target, mode in itertools.product(TARGETS, modes):
        how = mode | {"coordinate_transformation_mode": placement}
        check_node("Resize", IMAGE, None, *target, atol=1e-3, **how)


@pytest.mark.parametrize("rounding", ROUNDINGS)
def test_a_symmetric_resize_keeps_the_middle_element(rounding):
    """With floor and ceil, ONNX Runtime's rounding errors make it take a neighbour."""
    how = {"coordinate_transformation_mode": "half_pixel_symmetric", "nearest_mode": rounding}
    for size, scale in [(5, 0.3), (5, 0.6), (7, 1.7), (21, 0.15)]:
        (got,) = run_model(*node_model("Resize", np.arange(size), None, floats(scale), **how))
        assert got[len(got) // 2] == size // 2


@pytest.mark.parametrize("mode", ["linear", "cubic"])
@pytest.mark.parametrize("exclude_outside", [0, 1])
def test_resize_with_antialias(mode, exclude_outside):
    how = {"mode": mode, "exclude_outside": exclude_outside, "cubic_coeff_a": -0.5}
    for target in TARGETS:
        check_node("Resize", IMAGE, None, *target, antialias=1, atol=1e-3, **how)


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("axes", [[0], [2, 1], [-1, 0], [0, 1, 3], [0, 1, 2, 3]])
def test_resize_takes_any_axes(mode, axes):
    sizes = ints(*[5, 4, 9, 3][: len(axes)])
    check_with_reference("Resize", IMAGE, None, None, sizes, axes=axes, mode=mode)


@pytest.mark.parametrize("mode", ["nearest", "linear"])
@pytest.mark.parametrize(
    "roi", [(0.1, 0.2, 0.8, 0.9), (-0.3, 0.4, 1.1, 1.7), (0.9, 1.2, 0.2, 0.1), (0.3, 0, 0.3, 1)]
)
def test_a_crop_may_leave_the_image_or_run_backwards(mode, roi):
    how = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": -5.0}
    roi = floats(0, 0, *roi[:2], 1, 1, *roi[2:])
    for sizes in (ints(2, 3, 6, 13), ints(2, 3, 1, 3)):
        check_node("Resize", IMAGE, roi, None, sizes, mode=mode, atol=1e-3, **how)


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_the_old_forms_of_resize(mode):
    how = {"mode": mode, "atol": 1e-3}
    check_node("Upsample", IMAGE, scales=[1.0, 1.0, 2.0, 1.5], opset=7, **how)
    check_node("Upsample", IMAGE, floats(1, 1, 2.5, 3), opset=9, **how)
    check_node("Resize", IMAGE, floats(1, 1, 0.6, 2.5), opset=10, **how)
    how["coordinate_transformation_mode"] = "tf_half_pixel_for_nn"
    check_node("Resize", IMAGE, floats(), floats(), ints(2, 3, 4, 17), opset=11, **how)


def test_a_line_is_resized_by_a_large_factor_and_back():
    for mode in ("nearest", "linear"):
        check_node("Resize", noise(1, 2, 7), None, floats(1, 1, 300), mode=mode, atol=1e-3)
    check_node("Resize", noise(1, 2, 2100), None, floats(1, 1, 1 / 300), mode="linear", atol=0.03)


@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.float16, np.float64])
@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_resize_keeps_the_dtype(dtype, mode):
    x = noise(1, 1, 4, 5, dtype=np.uint8).astype(dtype)
    check_with_reference("Resize", x, None, floats(1, 1, 2, 0.5), mode=mode)


def test_sizes_may_change_from_run_to_run():
    model, inputs = node_model("Resize", IMAGE, None, None, np.array([2, 3, 7, 10]))
    opened = open_model(model)
    for factor in (1, 2, 0, 2, 3):
        sizes = np.array([2, 3, 7, 10 * factor])
        (got,) = results_of(opened, inputs | {"x3": sizes})
        np.testing.assert_array_equal(got, IMAGE.repeat(factor, -1), strict=True)


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "wrap"])
def test_pad_adds_and_cuts(mode):
    check_node("Pad", IMAGE, ints(0, 1, 2, 3, 1, 0, 4, 5), mode=mode)
    check_node("Pad", noise(4, 9, dtype=np.int64), ints(3, 2), None, ints(-1), mode=mode)
    check_with_reference("Pad", IMAGE, ints(0, -1, -2, 3, 0, 0, 2, -4), mode=mode)


def test_pad_takes_its_value_in_every_form():
    pads = [0, 0, 1, -2, 0, 1, 0, 3]
    check_node("Pad", IMAGE, pads=pads, value=1.5, opset=7)
    check_node("Pad", IMAGE, ints(*pads), floats(-np.inf), opset=11)
    check_node("Pad", IMAGE, ints(*pads), np.float32(7))
    check_node("Pad", IMAGE > 50, ints(*pads), Constant(True))
    check_node("Pad", noise(2, dtype=np.int64), ints(1, 1), Constant(np.int64(2**62 + 1)))


def test_pad_may_cut_off_everything():
    nines = [np.full(2, 9, np.float32)]
    check_node("Pad", noise(3), ints(-5, 4), floats(9), expected=nines)
    check_node("Pad", noise(0), ints(1, 1), floats(9), expected=nines)
    check_node("Pad", noise(3), ints(-2, -1), expected=[noise(0)])


def test_center_crop_pad_splits_an_odd_count():
    check_node("CenterCropPad", IMAGE, ints(7, 10), axes=[-1, 2])
    check_node("CenterCropPad", IMAGE, ints(1, 6, 2, 13))


CROPS = {"coordinate_transformation_mode": "tf_crop_and_resize"}
CORNERS = {"coordinate_transformation_mode": "align_corners", "mode": "linear"}
MISFITS = [
    ("Resize", [None, floats(2, 2)], {}, "either 4 scales or 4 sizes"),
    ("Resize", [None, floats(1, 1), ints(2, 3)], {}, "either 4 scales or 4 sizes"),
    ("Resize", [None, floats(1, 1, 1, np.nan)], {}, "scales above 0"),
    ("Resize", [None, floats(1, 1, 1, 1e30)], {}, "cannot be scaled"),
    ("Resize", [None, None, ints(2, 3, 7, -1)], {}, "cannot be resized"),
    ("Resize", [None, None, ints(2, 3, 2**40, 2**40)], {}, "TN_ERR_SHAPE"),
    ("Resize", [None, None, ints(2, 2)], {"axes": [3, -1]}, "twice"),
    ("Resize", [floats(0, 1), None, ints(2, 3, 4, 5)], CROPS, "roi of 8"),
    ("Resize", [None, floats(1, 1, 1, 2)], CROPS | {"antialias": 1}, "unsupported"),
    ("Resize", [None, floats(1, 1, 0.5, 1)], CORNERS | {"antialias": 1}, "unsupported"),
    ("Pad", [ints(1, 1)], {}, "expected 8 pads"),
    ("Pad", [ints(-6, -5), None, ints(3)], {}, "cannot be padded"),
    ("Pad", [ints(2**63 - 1, 1), None, ints(3)], {}, "cannot be padded"),
    ("Pad", [ints(-(2**63), -1), None, ints(3)], {}, "cannot be padded"),
    ("Pad", [ints(-10, 1), None, ints(3)], {"mode": "edge"}, "empty axis"),
    ("CenterCropPad", [ints(1, 2)], {}, "expected 4 sizes"),
    ("CenterCropPad", [ints(-1)], {"axes": [0]}, "sizes of 0 or more"),
]


@pytest.mark.parametrize(("op", "operands", "attributes", "message"), MISFITS)
def test_what_does_not_fit_is_refused(op, operands, attributes, message):
    with refused(message):
        run_model(*node_model(op, IMAGE, *operands, **attributes))

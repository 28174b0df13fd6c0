"""Grids, regions and their suppression, beside ONNX Runtime."""

import itertools

import numpy as np
import pytest

from errors import refused
from onnx_models import Constant, check_node, node_model, run_model


def noise(*shape, low=-1.0, high=1.0):
    return np.random.default_rng(len(shape)).uniform(low, high, shape).astype(np.float32)


IMAGE = noise(2, 3, 9, 12)
BOXES = noise(40, 4, low=-6, high=30)
MEMBERS = np.arange(40) % 2


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
@pytest.mark.parametrize("padding_mode", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("align_corners", [0, 1])
def test_grid_sample_reaches_past_the_image(mode, padding_mode, align_corners):
    how = {"mode": mode, "padding_mode": padding_mode, "align_corners": align_corners, "atol": 1e-4}
    check_node("GridSample", IMAGE, 2 * noise(2, 7, 8, 2), **how)
    if mode != "cubic":
        check_node("GridSample", noise(1, 2, 3, 4, 5), 2 * noise(1, 3, 4, 5, 3), **how)


def test_grid_sample_in_its_first_form_and_with_mixed_dtypes():
    grid = noise(2, 3, 4, 2)
    for mode in ("bilinear", "bicubic"):
        check_node("GridSample", IMAGE, grid, mode=mode, opset=16)
    x = IMAGE.astype(np.float16)
    (wide,) = run_model(*node_model("GridSample", x.astype(np.float32), grid))
    check_node("GridSample", x, grid, expected=[wide.astype(np.float16)])


@pytest.mark.parametrize("align_corners", [0, 1])
@pytest.mark.parametrize("size", [(2, 3, 5, 7), (1, 1, 2, 3, 4)])
def test_affine_grid(size, align_corners):
    theta = noise(size[0], len(size) - 2, len(size) - 1)
    check_node("AffineGrid", theta, Constant(size), align_corners=align_corners)


@pytest.mark.parametrize("mode", ["avg", "max"])
@pytest.mark.parametrize("sampling_ratio", [0, 2])
def test_roi_align_takes_boxes_that_are_outside_or_inverted(mode, sampling_ratio):
    how = {"mode": mode, "sampling_ratio": sampling_ratio, "spatial_scale": 0.5}
    how |= {"output_height": 2, "output_width": 3}
    check_node("RoiAlign", IMAGE, BOXES, MEMBERS, opset=10, **how)
    upright = np.sort(BOXES.reshape(-1, 2, 2), axis=1).reshape(-1, 4)
    check_node("RoiAlign", IMAGE, BOXES if sampling_ratio else upright, MEMBERS, **how)
    check_node("RoiAlign", IMAGE, BOXES[:0], MEMBERS[:0], **how)


def test_an_inverted_box_has_no_samples_of_its_own():
    """ONNX Runtime refuses it, and ONNX's reference gives zeros."""
    boxes, zeros = np.float32([[8, 1, 2, 5], [3, 3, 3, 3]]), np.zeros((2, 3, 1, 1), np.float32)
    check_node("RoiAlign", IMAGE, boxes, MEMBERS[:2], expected=[zeros])


def test_roi_align_in_several_blocks():
    how = {"output_height": 14, "output_width": 14, "sampling_ratio": 2}
    check_node("RoiAlign", noise(2, 40, 20, 20), BOXES, MEMBERS, **how)


@pytest.mark.parametrize("shape", [(1, 1), (3, 4), (11, 2)])
def test_max_roi_pool(shape):
    rois = np.column_stack([MEMBERS.astype(np.float32), BOXES])[:16]
    check_node("MaxRoiPool", IMAGE, rois, pooled_shape=shape, spatial_scale=0.5)


@pytest.mark.parametrize("center_point_box", [0, 1])
def test_non_max_suppression(center_point_box):
    boxes = noise(2, 60, 4, low=0, high=10)
    scores = noise(2, 3, 60).round(1)
    limits = [np.array([count]) for count in (0, 4, 2**63 - 1)]
    for limit, least in itertools.product(limits, [None, np.float32([0.3])]):
        operands = boxes, scores, limit, np.float32([0.25]), least
        check_node("NonMaxSuppression", *operands, center_point_box=center_point_box)


SCORES = noise(1, 2, 40)
MISFITS = [
    ("GridSample", [IMAGE, noise(2, 3, 4, 3)], {}, "expected a grid"),
    ("GridSample", [noise(1, 1, 2, 2, 2, 2), noise(1, 1, 1, 1, 1, 4)], {}, "unsupported"),
    ("AffineGrid", [noise(2, 2, 3), Constant([2, 3, 4])], {}, "4 or 5"),
    ("AffineGrid", [noise(2, 2, 3), Constant([3, 3, 4, 4])], {}, "TN_ERR_SHAPE"),
    ("AffineGrid", [noise(2, 2, 3), Constant([2, 3, -4, 4])], {}, "TN_ERR_SHAPE"),
    ("RoiAlign", [IMAGE, BOXES, MEMBERS + 1], {"sampling_ratio": 1}, "TN_ERR_INDEX"),
    ("RoiAlign", [IMAGE, BOXES, MEMBERS[1:]], {}, "TN_ERR_SHAPE"),
    ("RoiAlign", [IMAGE, BOXES[:, 1:], MEMBERS], {}, "rois as"),
    ("RoiAlign", [IMAGE, BOXES, MEMBERS], {"output_width": 0}, "above 0"),
    ("RoiAlign", [IMAGE, BOXES, MEMBERS], {"spatial_scale": 1e30}, "unsupported"),
    ("RoiAlign", [IMAGE, BOXES, MEMBERS], {"sampling_ratio": 2**40}, "unsupported"),
    ("MaxRoiPool", [IMAGE, noise(1, 5) + 9], {"pooled_shape": [2, 2]}, "batch index"),
    ("MaxRoiPool", [IMAGE, noise(1, 5)], {"pooled_shape": [2]}, "pooled_shape"),
    ("NonMaxSuppression", [BOXES[None, 1:], SCORES], {}, "expected boxes"),
    ("NonMaxSuppression", [BOXES[None], SCORES, np.array(3), np.float32(2)], {}, "iou_threshold"),
]


@pytest.mark.parametrize(("op", "operands", "attributes", "message"), MISFITS)
def test_what_does_not_fit_is_refused(op, operands, attributes, message):
    with refused(message):
        run_model(*node_model(op, *operands, **attributes))

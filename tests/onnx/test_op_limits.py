"""An op past one of its limits is refused by a message that names the limit."""

import pytest
import tenon

import onnx_files as f
from onnx_models import run_model

SEVENTEEN = ", ".join(["1"] * 17)
IMAGE = "float[1, 1, 1, 1] x = {1}"

# Each case is its constants and its nodes. Expand makes a large shape without the memory.
CASES = {
    "input 1 has 17 values, and the limit is 16": (
        f"{IMAGE}, int64[17] s = {{{SEVENTEEN}}}",
        "y = Reshape(x, s)",
    ),
    "'perm' with more than 16 values": (IMAGE, f"y = Transpose <perm = [{SEVENTEEN}]> (x)"),
    "1000001 parts; the limit is 1000000": (
        "float[1] x = {1}, int64[1] s = {1000001}",
        "e = Expand(x, s) parts = SplitToSequence(e) y = SequenceLength(parts)",
    ),
    "more than 2^27 taps": (
        f"{IMAGE}, int64[4] s = {{1, 1, 512, 512}}",
        "e = Expand(x, s) most, y = MaxPool <kernel_shape = [32, 32]> (e)",
    ),
    "spatial dims from 0 to 2^60": (
        f"uint8[1] x = {{1}}, int64[3] s = {{1, 1, {2**60 + 1}}}",
        "e = Expand(x, s) y = MaxPool <kernel_shape = [1]> (e)",
    ),
    "a region with more than 4194304 samples": (
        f"{IMAGE}, float[1, 4] box = {{0, 0, 1, 1}}, int64[1] which = {{0}}",
        "y = RoiAlign <sampling_ratio = 2049> (x, box, which)",
    ),
    "must be from 1 to 2^53": (
        f"int64[0] x = {{}}, int64 depth = {{{2**54}}}, float[2] values = {{0, 1}}",
        "y = OneHot(x, depth, values)",
    ),
}


@pytest.mark.parametrize("cause", CASES)
def test_the_limit_is_named(cause):
    constants, nodes = CASES[cause]
    model = f.parse(f"g () => (y) <{constants}> {{ {nodes} }}")
    with pytest.raises(tenon.Error) as refused:
        run_model(model)
    assert cause in str(refused.value)

"""Sequences and optionals inside a model, whose own inputs and outputs are tensors."""

import numpy as np
import pytest
import tenon

import onnx_files as f
from onnx_models import assert_same, check_model, open_model, results_of, run_model, run_peer

X = np.arange(120, dtype=np.float32).reshape(5, 24)


def model_of(body, outputs="y"):
    constants = "int64 one = {1}, int64 two = {2}, int64[3] sizes = {1, 0, 4}, bool yes = {1}"
    model = f.parse(f"g (float[5, 24] x, int64 n) => ({outputs}) <{constants}> {{ {body} }}")
    model.ir_version = 10
    return model


def inputs(n):
    return {"x": X, "n": np.array(n, np.int64)}


ROWS = "s = SplitToSequence <keepdims = 0> (x)"
BODIES = {
    "at": f"{ROWS} y = SequenceAt(s, n)",
    "erase": f"""{ROWS} t = SequenceErase(s, n) u = SequenceErase(t)
        y = ConcatFromSequence <axis = 0> (u)""",
    "insert": f"""{ROWS} a = SequenceAt(s, one) t = SequenceInsert(s, a, n)
        y = ConcatFromSequence <axis = -1, new_axis = 1> (t)""",
    "uneven parts": "s = SplitToSequence(x, two) y = SequenceAt(s, n)",
    "listed parts": "s = SplitToSequence(x, sizes) y = SequenceAt(s, n)",
    "length": "s = SplitToSequence <axis = 1> (x, two) a = SequenceLength(s) y = Range(n, a, one)",
    "shapes": "a = Shape(x) s = SequenceConstruct(sizes, a) y = ConcatFromSequence <axis = 0> (s)",
    "map": f"""{ROWS} t = SequenceMap <body = b (float[24] r, float[5, 24] w) => (float[5] p) {{
        p = MatMul(w, r) }}> (s, x) y = SequenceAt(t, n)""",
    "loop": """e = SequenceEmpty() count = Abs(n)
        s = Loop <body = b (int64 i, bool c, seq(float[24]) t) => (bool d, seq(float[24]) u) {
            d = Identity(c) r = Gather(x, i) u = SequenceInsert(t, r)
        }> (count, yes, e) y = ConcatFromSequence <axis = 0, new_axis = 1> (s)""",
    "optional": f"{ROWS} o = Optional(s) t = OptionalGetElement(o) y = SequenceAt(t, n)",
    "has element": "o = Optional(x) y = OptionalHasElement(o)",
    "has none": "o = Optional <type = float[2]> () y = OptionalHasElement(o)",
}


@pytest.mark.parametrize("name", BODIES)
def test_it_agrees_with_the_peer(name):
    """A program that was made for one position is not used for another."""
    model = model_of(BODIES[name])
    check_model(model, inputs(1))
    opened = open_model(model)
    for n in (1, 2, -1, 1):
        assert_same(results_of(opened, inputs(n)), run_peer(model, inputs(n)))


FAULTS = {
    "position 5 is outside a sequence of 5": BODIES["at"],
    "outside a sequence of 0": "e = SequenceEmpty() s = SequenceErase(e) y = SequenceLength(s)",
    "must be a tensor of f32": f"{ROWS} t = SequenceInsert(s, n) y = SequenceLength(t)",
    "must be a sequence": "y = SequenceAt(x, n)",
    "expected a tensor": f"{ROWS} y = Neg(s)",
    "sizes that add up to 24": "s = SplitToSequence <axis = 1> (x, sizes) y = SequenceLength(s)",
    "0 tensors cannot be joined": "e = SequenceEmpty() y = ConcatFromSequence <axis = 0> (e)",
    "the optional is empty": "o = Optional <type = float[2]> () y = OptionalGetElement(o)",
    "lengths of 5 and 3": f"""{ROWS} t = SplitToSequence(x, two)
        u = SequenceMap <body = b (p, q) => (r) {{ r = Add(p, q) }}> (s, t)
        y = SequenceLength(u)""",
    "unsupported: output 'y' is no tensor": "y = SequenceConstruct(x)",
}


@pytest.mark.parametrize("cause", FAULTS)
def test_misfits(cause):
    with pytest.raises(tenon.Error, match=cause):
        run_model(model_of(FAULTS[cause]), inputs(5))

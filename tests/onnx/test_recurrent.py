"""RNN, GRU and LSTM, beside ONNX Runtime."""

import ml_dtypes
import numpy as np
import pytest
import tenon

from onnx_models import COMPILED, EAGER, Constant, check_node, node_model, run_model, run_peer

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
STEPS, BATCH, FEATURES, HIDDEN = 5, 4, 3, 6
LENGTHS = np.int32([5, 2, 0, 1])


def operands_of(op, direction="forward", steps=STEPS, **changes):
    """All the inputs of the op, by name and in their order."""
    rng = np.random.default_rng(1)
    count, rows = 1 + (direction == "bidirectional"), GATES[op] * HIDDEN
    shapes = {
        "x": (steps, BATCH, FEATURES),
        "w": (count, rows, FEATURES),
        "r": (count, rows, HIDDEN),
        "b": (count, 2 * rows),
        "lengths": (),
        "h": (count, BATCH, HIDDEN),
    }
    if op == "LSTM":
        shapes |= {"c": (count, BATCH, HIDDEN), "p": (count, 3 * HIDDEN)}
    operands = {name: np.float32(rng.normal(0, 0.6, shape)) for name, shape in shapes.items()}
    return operands | {"lengths": LENGTHS} | changes


def settings(op, **attributes):
    return {"outputs": 3 if op == "LSTM" else 2, "hidden_size": HIDDEN} | attributes


def peer(op, operands, **attributes):
    return run_peer(*node_model(op, *operands.values(), **settings(op, **attributes)))


@pytest.mark.parametrize("lengths", [None, LENGTHS, Constant(LENGTHS)])
@pytest.mark.parametrize("direction", ["forward", "reverse", "bidirectional"])
@pytest.mark.parametrize("op", GATES)
def test_directions_and_lengths(op, direction, lengths):
    operands = operands_of(op, direction, lengths=lengths)
    check_node(op, *operands.values(), **settings(op, direction=direction))


@pytest.mark.parametrize("op", GATES)
def test_only_the_required_inputs_in_the_oldest_opset(op):
    x, w, r, *_ = operands_of(op).values()
    check_node(op, x, Constant(w), Constant(r), opset=7, **settings(op))


@pytest.mark.parametrize(
    ("op", "attributes"),
    [
        ("RNN", {"clip": 0.4}),
        ("GRU", {"clip": 0.4}),
        ("LSTM", {"clip": 0.4}),
        ("GRU", {"linear_before_reset": 1}),
        ("GRU", {"linear_before_reset": 1, "clip": 0.7}),
        ("LSTM", {"input_forget": 1}),
        ("RNN", {"activations": ["Relu", "Softsign"]}),
        (
            "GRU",
            {
                "activations": ["HardSigmoid", "LeakyRelu", "Sigmoid", "ScaledTanh"],
                "activation_alpha": [0.3, 0.1, 0.8],
                "activation_beta": [0.4, 1.5],
            },
        ),
        (
            "LSTM",
            {
                "activations": ["Sigmoid", "Elu", "Affine", "Sigmoid", "Tanh", "ThresholdedRelu"],
                "activation_alpha": [0.7, 0.5, 0.1],
                "activation_beta": [0.2],
            },
        ),
    ],
)
def test_attributes(op, attributes):
    operands = operands_of(op, "bidirectional")
    check_node(op, *operands.values(), **settings(op, direction="bidirectional", **attributes))


@pytest.mark.parametrize("op", GATES)
def test_the_batch_may_come_first(op):
    """ONNX Runtime lacks this layout, so its results in the other are turned."""
    operands = operands_of(op, "bidirectional")
    y, *states = peer(op, operands, direction="bidirectional")
    turned = [a.swapaxes(0, 1) if name in "xhc" else a for name, a in operands.items()]
    expected = [y.transpose(2, 0, 1, 3), *(state.swapaxes(0, 1) for state in states)]
    check_node(op, *turned, expected=expected, **settings(op, direction="bidirectional", layout=1))


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_half_floats_are_rounded_once(dtype):
    narrow = {n: a.astype(dtype) for n, a in operands_of("LSTM").items()} | {"lengths": LENGTHS}
    wide = {n: np.float32(a) for n, a in narrow.items()} | {"lengths": LENGTHS}
    expected = [result.astype(dtype) for result in peer("LSTM", wide)]
    step = float(ml_dtypes.finfo(dtype).eps)
    check_node("LSTM", *narrow.values(), expected=expected, rtol=step, **settings("LSTM"))


def test_without_steps_the_state_stays():
    operands = operands_of("GRU", steps=0, lengths=None)
    expected = [np.zeros((0, 1, BATCH, HIDDEN), np.float32), operands["h"]]
    check_node("GRU", *operands.values(), expected=expected, **settings("GRU"))


@pytest.mark.parametrize("per_column", [False, True])
@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_an_lstm_with_quantized_weights(dtype, per_column):
    """The codes have 7 bits, since ONNX Runtime's sums can saturate with more."""
    rng = np.random.default_rng(2)
    operands = operands_of("LSTM", "bidirectional", lengths=None)
    shape, zero = (2, 4 * HIDDEN) if per_column else (2,), 0 if dtype == np.int8 else 64
    for name in "wr":
        codes = rng.integers(zero - 60, zero + 60, operands[name].swapaxes(1, 2).shape)
        operands[name] = Constant(codes.astype(dtype))
        operands[f"{name}_scale"] = Constant(np.float32(rng.uniform(0.005, 0.015, shape)))
        operands[f"{name}_zero"] = Constant(np.full(shape, zero, dtype))
    attributes = settings("LSTM", direction="bidirectional")
    check_node("com.microsoft.DynamicQuantizeLSTM", *operands.values(), **attributes)


def zeros(*shape):
    return np.zeros(shape, np.float32)


@pytest.mark.parametrize("max_programs", [EAGER, COMPILED])
@pytest.mark.parametrize(
    ("changes", "attributes", "cause"),
    [
        ({"x": zeros(5, 3)}, {}, "X has shape .5, 3., but must have rank 3"),
        ({"w": zeros(1, 24, 2)}, {}, r"W has shape .*must have \[1, 24, 3\]"),
        ({"b": zeros(1, 24)}, {}, "B has shape"),
        ({"c": zeros(1, 3, 6)}, {}, "initial_c has shape"),
        ({"p": zeros(1, 6)}, {}, "P has shape"),
        ({"lengths": np.int32([1, 2])}, {}, "sequence_lens has shape"),
        ({"lengths": Constant(np.int32([1, 2, 6, 0]))}, {}, "sequence_lens holds 6"),
        ({"lengths": np.int32([1, 2, 6, 0])}, {}, "index"),
        ({"lengths": np.int32([1, 2, -1, 0])}, {}, "index"),
        ({}, {"direction": "bidirectional"}, "W has shape"),
        ({}, {"hidden_size": 2**62}, "hidden_size is"),
        ({}, {"clip": -1.0}, "clip is -1"),
        ({}, {"activations": ["Tanh"]}, "activations has 1 names"),
        ({}, {"activations": ["Tanh", "Mish", "Tanh"]}, "unsupported: LSTM with activations=Mish"),
    ],
)
def test_misfits(changes, attributes, cause, max_programs):
    operands = operands_of("LSTM", **changes).values()
    with pytest.raises(tenon.Error, match=cause):
        run_model(
            *node_model("LSTM", *operands, **settings("LSTM", **attributes)), None, max_programs
        )

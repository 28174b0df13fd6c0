"""The float ops of com.microsoft, beside ONNX Runtime."""

import numpy as np
import pytest
import tenon
from onnx import helper

from onnx_models import (
    EAGER,
    Constant,
    check_model,
    check_node,
    graph_model,
    node_model,
    open_model,
    run_model,
    run_peer,
)

MS = "com.microsoft."


def floats(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)


def ints(*values):
    return np.array(values, np.int32)


X = floats(2, 3, 8)
GAIN, SHIFT, BIAS = (Constant(floats(8, seed=seed)) for seed in range(3))
KEPT = ints([1, 1, 0], [0, 1, 1])


@pytest.mark.parametrize(
    ("op", "operands", "attributes"),
    [
        ("Gelu", [X], {}),
        ("BiasGelu", [X, BIAS], {}),
        ("FastGelu", [X], {}),
        ("FastGelu", [X, BIAS], {}),
        ("QuickGelu", [X], {}),
        ("QuickGelu", [X], {"alpha": 1.0}),
        ("FusedMatMul", [X, Constant(floats(8, 5))], {"alpha": 0.3}),
        ("FusedMatMul", [X, floats(2, 5, 3)], {"transA": 1, "transB": 1}),
        (
            "FusedMatMul",
            [floats(3, 2, 4, 5), floats(5, 2, 4, 6)],
            {"transBatchA": 1, "transBatchB": 1},
        ),
        ("FusedMatMul", [floats(5, 2, 3), floats(2, 5, 4)], {"transBatchA": 1, "transA": 1}),
        ("FusedMatMul", [floats(8), floats(5, 8)], {"transA": 1, "transB": 1}),
        ("SkipLayerNormalization", [X, floats(3, 8), GAIN], {}),
        ("SkipLayerNormalization", [X, floats(1, 3, 8), GAIN, SHIFT, BIAS], {"epsilon": 0.1}),
        ("SkipSimplifiedLayerNormalization", [X, -X / 2, GAIN, BIAS], {"epsilon": 0.1}),
    ],
)
def test_a_fused_op(op, operands, attributes):
    check_node(MS + op, *operands, **attributes)


@pytest.mark.parametrize("op", ["SkipLayerNormalization", "SkipSimplifiedLayerNormalization"])
def test_a_skip_norm_gives_its_sum_too(op):
    node = helper.make_node(op, ["x", "skip", "gain"], ["y", "", "", "sum"], domain=MS[:-1])
    inputs = {"x": X, "skip": floats(2, 3, 8, seed=1)}
    check_model(graph_model([node], inputs, ["y", "sum"], {"gain": GAIN.array}), inputs)


@pytest.mark.parametrize(("axis", "gain"), [(-1, floats(8)), (1, floats(3, 8))])
def test_the_simplified_norm_is_in_the_standard_domain(axis, gain):
    check_node("SimplifiedLayerNormalization", X, Constant(gain), axis=axis, epsilon=0.1)


@pytest.mark.parametrize(
    ("activation", "parameters"),
    [
        *((name, {}) for name in ("Relu", "Tanh", "Sigmoid", "Softplus", "Softsign")),
        *((name, {"activation_alpha": 0.3}) for name in ("LeakyRelu", "Elu")),
        ("HardSigmoid", {"activation_alpha": 0.3, "activation_beta": 0.4}),
    ],
)
def test_fused_gemm(activation, parameters):
    operands = floats(3, 5), Constant(floats(8, 5)), BIAS
    check_node(MS + "FusedGemm", *operands, transB=1, beta=0.5, activation=activation, **parameters)


IDS = ints([1, 6, 0], [3, 3, 2])
WORDS, PLACES, SEGMENTS = (Constant(floats(rows, 8)) for rows in (7, 5, 2))


@pytest.mark.parametrize(
    ("segments", "rest"),
    [
        (False, []),
        (True, [KEPT]),
        (True, [None, ints([4, 0, 2])]),
        (False, [KEPT, ints([4, 0, 2], [1, 1, 3])]),
    ],
)
def test_embedding(segments, rest):
    segment_ids, table = (KEPT, SEGMENTS) if segments else (None, None)
    operands = IDS, segment_ids, WORDS, PLACES, table, GAIN, SHIFT, *rest
    check_node(MS + "EmbedLayerNormalization", *operands, outputs=3, epsilon=1e-3)


PROJECTION = X, Constant(floats(8, 24) / 3), Constant(floats(24))
MASKS = [
    None,
    ints(3, 1),
    ints(0, 2),
    ints(3, 2, 1, 0),
    KEPT,
    (floats(2, 3, 3) > -0.5).astype(np.int32),
]


@pytest.mark.parametrize("mask", MASKS, ids=range(len(MASKS)))
@pytest.mark.parametrize("causal", [0, 1])
def test_attention_with_each_form_of_mask(mask, causal):
    attributes = {"num_heads": 2, "unidirectional": causal, "mask_filter_value": -3.0}
    check_node(MS + "Attention", *PROJECTION, mask, **attributes)


def test_attention_with_a_past():
    mask, past = ints([1, 0, 1, 1, 1], [1, 1, 1, 1, 0]), floats(2, 2, 2, 2, 4)
    check_node(MS + "Attention", *PROJECTION, mask, past, outputs=2, num_heads=2, unidirectional=1)


def test_attention_with_a_bias_and_values_of_another_size():
    operands = *PROJECTION, KEPT, None, floats(1, 2, 3, 3)
    check_node(MS + "Attention", *operands, num_heads=2, qkv_hidden_sizes=[6, 6, 12], scale=0.7)


SELF = X, floats(2, 3, 8, seed=1), floats(2, 3, 8, seed=2)
CROSS = X, floats(2, 5, 8), floats(2, 5, 12)
SPLIT = X, floats(2, 2, 5, 4), floats(2, 2, 5, 4, seed=1)
PAST = floats(2, 2, 2, 4), floats(2, 2, 2, 4, seed=1)


@pytest.mark.parametrize(
    ("operands", "attributes"),
    [
        ([*SELF], {"unidirectional": 1}),
        ([*SELF, floats(24), KEPT, floats(2, 1, 3, 3)], {"scale": 0.7}),
        ([*CROSS, Constant(floats(28)), ints(5, 2)], {}),
        ([*SPLIT, floats(24)], {}),
        ([*SELF, floats(24), None, None, *PAST], {"unidirectional": 1, "outputs": 3}),
        ([*(x[:, :1] for x in SELF), None, KEPT, None, *PAST], {"unidirectional": 1, "outputs": 3}),
    ],
)
def test_multi_head_attention(operands, attributes):
    check_node(MS + "MultiHeadAttention", *operands, num_heads=2, **attributes)


def test_packed_operands_act_as_separate_ones():
    """ONNX Runtime takes them only on a GPU."""
    op, heads = MS + "MultiHeadAttention", [x.reshape(2, 3, 2, 4) for x in SELF]
    expected = run_peer(*node_model(op, *SELF, num_heads=2))
    check_node(op, np.stack(heads, 3), num_heads=2, expected=expected)
    check_node(op, X, np.stack(heads[1:], 3), num_heads=2, expected=expected)


ANGLES = Constant(np.cos(floats(9, 8))), Constant(np.sin(floats(9, 8)))
GROUPS = {"num_heads": 4, "kv_num_heads": 2, "outputs": 3}


def grouped(past, length, packed=False):
    parts = [floats(1, length, heads * 16, seed=i) for i, heads in enumerate((4, 2, 2))]
    parts = [np.concatenate(parts, -1), None, None] if packed else parts
    cache = floats(1, 2, past, 16), floats(1, 2, past, 16, seed=1)
    return *parts, *cache, ints(past + length - 1), np.int32(past + length)


@pytest.mark.parametrize(("past", "length"), [(0, 4), (4, 1), (3, 2)])
@pytest.mark.parametrize("packed", [False, True])
def test_group_query_attention_with_rotation(past, length, packed):
    operands = *grouped(past, length, packed), *ANGLES
    check_node(MS + "GroupQueryAttention", *operands, do_rotary=1, **GROUPS)


def test_group_query_attention_with_a_bias_and_the_attributes_that_onnx_runtime_fills_in():
    defaults = {"causal": 1, "qk_output": 0, "sliding_window_cache": 0, "smooth_softmax": -1}
    defaults |= {"qk_norm_epsilon": 1e-6, "k_quant_type": "NONE", "v_quant_type": "NONE"}
    operands = *grouped(3, 2), None, None, None, floats(1, 4, 2, 5)
    check_node(MS + "GroupQueryAttention", *operands, **GROUPS, **defaults)


@pytest.mark.parametrize("positions", [np.array([4]), np.array([[0, 8, 2], [1, 1, 5]])])
@pytest.mark.parametrize("interleaved", [0, 1])
def test_rotary_embedding(positions, interleaved):
    operands = floats(2, 3, 32), positions, *ANGLES
    check_node(MS + "RotaryEmbedding", *operands, interleaved=interleaved)


@pytest.mark.parametrize(
    ("op", "operands", "attributes", "words"),
    [
        ("Attention", PROJECTION, {"num_heads": 2, "do_rotary": 1}, "do_rotary"),
        ("Attention", PROJECTION, {"num_heads": 2, "past_present_share_buffer": 1}, "share_buffer"),
        ("MultiHeadAttention", [*SELF, *[None] * 5, ints(1)], {"num_heads": 2}, "9 inputs"),
        ("MultiHeadAttention", SELF, {"num_heads": 2, "outputs": 4}, "4 outputs"),
        ("GroupQueryAttention", grouped(0, 1), {**GROUPS, "causal": 0}, "causal"),
        ("GroupQueryAttention", grouped(0, 1), {**GROUPS, "k_quant_type": "PER_TENSOR"}, "k_quant"),
        ("SkipLayerNormalization", [X, X, GAIN], {"outputs": 2}, "mean"),
        ("FusedGemm", [X[0], X[0].T], {"activation": "Selu"}, "Selu"),
        ("FusedGemm", [X[0], X[0].T], {"activation": "Elu"}, "without its parameters"),
    ],
)
def test_a_form_that_is_not_mapped_is_refused_at_load(op, operands, attributes, words):
    with pytest.raises(tenon.Error, match=f"unsupported: .*{words}"):
        open_model(node_model(MS + op, *operands, **attributes)[0])


@pytest.mark.parametrize(
    ("op", "operands", "attributes", "words"),
    [
        ("Attention", PROJECTION, {"num_heads": 0}, "heads"),
        ("Attention", PROJECTION, {"num_heads": 2, "qkv_hidden_sizes": [8, 8, 9]}, "24 columns"),
        ("Attention", [*PROJECTION, KEPT[:, :2]], {"num_heads": 2}, "mask has shape"),
        ("Attention", [*PROJECTION, ints(*range(8))], {"num_heads": 2}, "unsupported: a mask"),
        ("Attention", [*PROJECTION, None, floats(2, 2, 1, 2, 4)], {"num_heads": 2}, "past"),
        ("MultiHeadAttention", [*SELF, floats(23)], {"num_heads": 2}, "bias"),
        ("MultiHeadAttention", [X], {"num_heads": 2}, "input 1 is missing"),
        ("MultiHeadAttention", [floats(2, 3, 2, 2, 4)], {"num_heads": 2}, "input 0 must be"),
        ("MultiHeadAttention", [floats(2, 3, 2, 3, 0)], {"num_heads": 2}, "input 0 must be"),
        ("MultiHeadAttention", CROSS, {"num_heads": 2, "unidirectional": 1}, "unsupported: unidir"),
        (
            "EmbedLayerNormalization",
            [IDS - 1, None, WORDS, PLACES, None, GAIN, SHIFT],
            {},
            "input_ids",
        ),
        ("EmbedLayerNormalization", [IDS, None, WORDS, SEGMENTS, None, GAIN, SHIFT], {}, "index"),
        ("EmbedLayerNormalization", [IDS, KEPT, WORDS, PLACES, None, GAIN, SHIFT], {}, "third"),
    ],
)
def test_operands_that_do_not_fit_are_named(op, operands, attributes, words):
    with pytest.raises(tenon.Error, match=words):
        run_model(*node_model(MS + op, *operands, **attributes), max_programs=EAGER)

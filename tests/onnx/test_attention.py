"""Attention, RotaryEmbedding, LinearAttention and FlexAttention."""

import numpy as np
import pytest
import tenon
from onnx.reference import ReferenceEvaluator

import onnx_files as f
from onnx_models import check_model, check_node, floats, node_model, run_model


def check_with_reference(op, *operands, **attributes):
    """For what ONNX Runtime lacks, ONNX's reference in NumPy is the judge."""
    model, inputs = node_model(op, *operands, opset=29, **attributes)
    check_model(model, inputs, ReferenceEvaluator(model).run(None, inputs))


Q, K, V = floats(2, 4, 3, 8), floats(2, 2, 5, 8), floats(2, 2, 5, 6)
PAST = floats(2, 2, 4, 8), floats(2, 2, 4, 6)


@pytest.mark.parametrize("softcap", [0.0, 1.5])
@pytest.mark.parametrize("is_causal", [0, 1])
@pytest.mark.parametrize("mask", [None, floats(3, 9), floats(2, 1, 3, 9) < 1])
def test_grouped_heads_with_a_cache(mask, is_causal, softcap):
    attributes = {"is_causal": is_causal, "softcap": softcap}
    check_node("Attention", Q, K, V, mask, *PAST, outputs=3, opset=23, **attributes)


@pytest.mark.parametrize("keys", [1, 3, 5])
def test_a_causal_mask_starts_at_the_first_key(keys):
    check_node("Attention", Q, K[:, :, :keys], V[:, :, :keys], is_causal=1, opset=23)


def test_heads_that_lie_side_by_side():
    operands = floats(2, 3, 32), floats(2, 5, 16), floats(2, 5, 12)
    check_node("Attention", *operands, q_num_heads=4, kv_num_heads=2, scale=0.2, opset=23)


@pytest.mark.parametrize("softcap", [0.0, 1.5])
@pytest.mark.parametrize(
    "attributes",
    [
        {},
        {"is_causal": 1},
        {"is_causal": 1, "left_window_size": 1},
        {"left_window_size": 0, "right_window_size": 1},
    ],
)
@pytest.mark.parametrize(
    "rest",
    [[], [floats(3, 4)], [None, *PAST], [None, None, None, np.int64([5, 2])]],
    ids=["plain", "short mask", "cache", "counts"],
)
def test_windows_and_counts_of_keys(rest, attributes, softcap):
    outputs = 3 if len(rest) == 3 else 1
    check_with_reference(
        "Attention", Q, K, V, *rest, outputs=outputs, softcap=softcap, **attributes
    )


@pytest.mark.parametrize("interleaved", [0, 1])
@pytest.mark.parametrize("turned", [0, 4])
@pytest.mark.parametrize("x", [Q, floats(2, 3, 32)])
def test_rotary_embeddings(x, turned, interleaved):
    angles, positions = floats(10, (turned or 8) // 2), np.int64([[0, 1, 2], [9, 4, 4]])
    attributes = {"interleaved": interleaved, "rotary_embedding_dim": turned, "num_heads": 4}
    for given, rest in [(angles, [positions]), (angles[positions], [])]:
        tables = np.cos(given), np.sin(given)
        check_node("RotaryEmbedding", x, *tables, *rest, opset=23, **attributes)


@pytest.mark.parametrize("rule", ["linear", "gated", "delta", "gated_delta"])
def test_linear_attention(rule):
    operands = [floats(2, 5, 12), floats(2, 5, 6) / 3, floats(2, 5, 8), floats(2, 2, 3, 4)]
    operands.append(-abs(floats(2, 5, 6)) if "gated" in rule else None)
    operands.append(abs(floats(2, 5, 2)) / 3 if "delta" in rule else None)
    heads = {"q_num_heads": 4, "kv_num_heads": 2}
    check_with_reference("LinearAttention", *operands, outputs=2, update_rule=rule, **heads)


def flex_model(attribute):
    text = f"""g (float[2,4,3,8] q, float[2,2,5,8] k, float[2,2,5,6] v, float[5] bias) => (y) {{
        y = ai.onnx.preview.FlexAttention <{attribute}> (q, k, v)
    }}"""
    inputs = {"q": Q, "k": K, "v": V, "bias": floats(5)}
    return f.parse(text, '"": 26, "ai.onnx.preview": 1'), inputs


def test_a_modifier_reads_the_outer_graph():
    model, inputs = flex_model("score_mod = m (s) => (t) { t = Add(s, bias) }")
    expected = run_model(*node_model("Attention", Q, K, V, inputs["bias"], opset=23))
    check_model(model, inputs, expected)


@pytest.mark.parametrize(
    "attribute",
    ["prob_mod = m (s) => (t) { t = Neg(bias) }", "prob_mod = m (s, u) => (t) { t = Add(s, u) }"],
)
def test_a_modifier_that_does_not_fit(attribute):
    with pytest.raises(tenon.Error, match="attribute 'prob_mod'"):
        run_model(*flex_model(attribute))


TABLES = floats(10, 4), floats(10, 4)


@pytest.mark.parametrize(
    ("op", "operands", "attributes", "cause"),
    [
        ("Attention", [Q, floats(2, 3, 5, 8), floats(2, 3, 5, 6)], {}, "must divide those of Q"),
        ("Attention", [Q, K, floats(2, 5, 6)], {}, "each with a batch, heads"),
        ("Attention", [floats(2, 3, 8)] * 3, {}, "divides into 0 heads"),
        ("Attention", [Q, K, V, floats(3, 6)], {}, "attn_mask"),
        ("Attention", [Q, K, V, None, PAST[0]], {}, "go together"),
        ("Attention", [Q, K, V, None, *PAST[::-1]], {}, "past_key has shape"),
        ("Attention", [Q, K, V, None, None, None, np.int64([6, 1])], {}, "index"),
        ("Attention", [Q, K, V], {"qk_matmul_output_mode": 4}, "from 0 to 3"),
        ("RotaryEmbedding", [Q, *TABLES, np.int64([[0, 1, 10]] * 2)], {}, "index"),
        ("RotaryEmbedding", [Q, *TABLES], {}, "of rank 3"),
        ("RotaryEmbedding", [Q, *[floats(2, 3, 3)] * 2], {}, "one angle for each pair"),
        ("LinearAttention", [floats(1, 2, 4)] * 3, {"q_num_heads": 1, "kv_num_heads": 1}, "decay"),
        ("LinearAttention", [floats(1, 2, 4)] * 3, {"q_num_heads": 1, "kv_num_heads": 0}, "divide"),
    ],
)
def test_misfits(op, operands, attributes, cause):
    with pytest.raises(tenon.Error, match=cause):
        run_model(*node_model(op, *operands, opset=29, **attributes))

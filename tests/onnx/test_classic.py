"""The losses, tree ensembles and feature ops, in the cases that ONNX's node tests leave out."""

import numpy as np
import pytest
import tenon
from onnx import numpy_helper

from onnx_models import check_model, check_node, floats, node_model, run_model, run_peer


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize("op", ["NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"])
def test_an_ignored_class_outside_the_classes(op, reduction):
    operands = floats(2, 4, 3), np.int64([[0, -100, 3], [2, 2, -100]]), abs(floats(4))
    check_node(op, *operands, ignore_index=-100, reduction=reduction, opset=13)


def forest(trees=4, branches=127, **changes):
    """Full binary trees, whose tensors are large enough to stay in the file."""
    rng = np.random.default_rng(6)
    count, tree = trees * branches, np.repeat(np.arange(trees), branches)
    attributes = {
        "n_targets": 3,
        "tree_roots": np.arange(trees) * branches,
        "nodes_featureids": rng.integers(0, 5, count),
        "nodes_missing_value_tracks_true": rng.integers(0, 2, count),
        "leaf_targetids": rng.integers(0, 3, count + trees),
    }
    for side, name in [(1, "true"), (2, "false")]:
        child = np.tile(2 * np.arange(branches) + side, trees)
        is_leaf = child >= branches
        attributes[f"nodes_{name}leafs"] = is_leaf.astype(int)
        attributes[f"nodes_{name}nodeids"] = child + tree * branches + is_leaf * (tree - branches)
    tensors = {
        "nodes_modes": rng.integers(0, 6, count, np.uint8),
        "nodes_splits": np.round(floats(count)),
        "leaf_weights": floats(count + trees),
    }
    lists = {name: np.asarray(value).tolist() for name, value in attributes.items()}
    return lists | {name: numpy_helper.from_array(a) for name, a in tensors.items()} | changes


def forest_model(**changes):
    x = np.round(floats(40, 5))
    x[::3, 1] = np.nan
    model, inputs = node_model("ai.onnx.ml.TreeEnsemble", x, **forest(**changes))
    model.opset_import[1].version = 5
    return model, inputs


@pytest.mark.parametrize("function", range(4))
def test_tree_ensembles(function):
    check_model(*forest_model(aggregate_function=function))


def test_the_transforms_of_a_forest():
    """The specification has 1 for softmax and 2 for logistic, which ONNX Runtime swaps."""
    powers = np.exp(run_peer(*forest_model())[0])
    check_model(*forest_model(post_transform=1), [powers / powers.sum(1, keepdims=True)])
    check_model(*forest_model(post_transform=2), [powers / (1 + powers)])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"nodes_truenodeids": [0] * 508}, "form a cycle"),
        ({"nodes_truenodeids": [600] * 508}, "does not exist"),
        ({"nodes_featureids": [5] * 508}, "nodes_featureids holds 5"),
        ({"nodes_falseleafs": [0]}, "nodes_falseleafs has 1 values"),
        ({"tree_roots": [-1]}, "tree_roots holds -1"),
        ({"n_targets": 2}, "leaf_targetids holds 2"),
        ({"post_transform": 4}, "unsupported: .* post_transform"),
    ],
)
def test_a_forest_that_does_not_fit(changes, cause):
    with pytest.raises(tenon.Error, match=cause):
        run_model(*forest_model(**changes))


TOKENS = np.random.default_rng(7).integers(0, 3, (3, 30))
GRAMS = {
    "min_gram_length": 1,
    "max_gram_length": 3,
    "max_skip_count": 2,
    "pool_int64s": [2, 7, 0, 1, 1, 1, 2, 0, 1],
    "ngram_counts": [0, 2, 6],
    "ngram_indexes": [0, 1, 2, 3, 4],
    "weights": [0.5, 1.0, 2.0, 3.0, 4.0],
}


@pytest.mark.parametrize("mode", ["TF", "IDF", "TFIDF"])
def test_weighted_n_grams(mode):
    check_node("TfIdfVectorizer", TOKENS, mode=mode, **GRAMS)


ROWS = np.float32([[1, -4, 2], [0, 0, 0], [-1, -2, -3]])
LINE = {"coefficients": [1.0, 2.0, 3.0, -1.0, 0.5, 0.0], "targets": 2}


@pytest.mark.parametrize(
    ("op", "x", "attributes"),
    [
        ("Scaler", np.int64(ROWS), {"offset": [1.0, 2.0, 3.0], "scale": [0.5, 2.0, 1.0]}),
        ("Scaler", np.float64(ROWS[0]) + 1e9, {"offset": [1e9], "scale": [0.5]}),
        ("Imputer", np.int64(ROWS), {"imputed_value_int64s": [7, 8, 9]}),
        (
            "Imputer",
            np.float32([[np.nan, 0]]),
            {"imputed_value_floats": [7.0], "replaced_value_float": np.nan},
        ),
        *(("Normalizer", ROWS, {"norm": norm}) for norm in ("MAX", "L1", "L2")),
        ("LinearRegressor", ROWS, LINE),
        ("LinearRegressor", ROWS[0], LINE | {"intercepts": [1.0, -1.0]}),
    ],
)
def test_feature_ops(op, x, attributes):
    check_node(f"ai.onnx.ml.{op}", x, **attributes)


ADAM = "ai.onnx.preview.training.Adam"


@pytest.mark.parametrize(
    ("op", "operands", "attributes", "cause"),
    [
        ("NegativeLogLikelihoodLoss", [floats(2, 3), np.int64([0, 3])], {}, "index"),
        ("SoftmaxCrossEntropyLoss", [floats(2, 3), np.int64([0])], {}, "the target has shape"),
        ("SoftmaxCrossEntropyLoss", [floats(3), np.int64(0)], {}, "needs a batch and classes"),
        ("TfIdfVectorizer", [TOKENS], GRAMS | {"ngram_counts": [0, 2, 99]}, "does not fit"),
        ("TfIdfVectorizer", [TOKENS], GRAMS | {"ngram_indexes": [-1] * 5}, "holds -1"),
        ("ai.onnx.ml.Scaler", [ROWS], {"offset": [1.0, 2.0]}, "offset has 2 values"),
        ("ai.onnx.ml.Imputer", [ROWS], {"imputed_value_int64s": [1]}, "floats has 0 values"),
        ("ai.onnx.ml.LinearRegressor", [ROWS], LINE | {"targets": 3}, "coefficients has 6 values"),
        (ADAM, [np.float32(0.1), np.int64(1), *[floats(2)] * 5], {}, "needs 4 inputs"),
    ],
)
def test_misfits(op, operands, attributes, cause):
    with pytest.raises(tenon.Error, match=cause):
        run_model(*node_model(op, *operands, **attributes))

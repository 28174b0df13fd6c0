"""tenon.nn and tenon.random hand each argument to the right place of their op."""

import math

import numpy as np
import pytest
import tenon
from numpy.lib.stride_tricks import sliding_window_view
from tenon import nn, random

GENERATOR = np.random.default_rng(0)
X = GENERATOR.normal(size=(2, 4, 5, 6))
W, B = GENERATOR.normal(size=(2, 6))
C, D = GENERATOR.uniform(0.5, 2, (2, 4))
FILTERS = GENERATOR.normal(size=(4, 4, 2, 2))
CLASSES = np.array([1, 5, 0, 3, 1])
ERF = np.vectorize(math.erf)
SIGMOID, SOFTPLUS = 1 / (1 + np.exp(-X)), np.log1p(np.exp(X))
WINDOWS = sliding_window_view(X, (2, 2), (2, 3))
PADDED = sliding_window_view(np.pad(X, [(0, 0), (0, 0), (1, 1), (1, 1)]), (2, 2), (2, 3))


def softmax(x, axis=-1):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def standard(x, eps):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + eps)


def attend(keys, hidden=0.0):
    return softmax(X @ keys.swapaxes(2, 3) * 0.5 + hidden) @ keys


def each(channels):
    return channels[:, None, None]


def turned():
    z = (X[..., 0::2] + 1j * X[..., 1::2]) * np.exp(
        1j * CLASSES[:, None] * 9.0 ** -(np.arange(3) / 3)
    )
    return np.stack([z.real, z.imag], -1).reshape(X.shape)


def corners():
    return np.broadcast_to([[[-1.0, -1.0], [1.0, -1.0]]], (2, 1, 2, 2))


CASES = [
    ("relu", [X], {}, np.maximum(X, 0)),
    ("leaky_relu", [X, 0.3], {}, np.maximum(X, 0.3 * X)),
    ("gelu", [X], {}, X * (1 + ERF(X / 2**0.5)) / 2),
    ("gelu", [X], {"approximate": True},
     X * (1 + np.tanh((2 / np.pi) ** 0.5 * (X + 0.044715 * X**3))) / 2),
    ("sigmoid", [X], {}, SIGMOID),
    ("silu", [X], {}, X * SIGMOID),
    ("softplus", [X], {}, SOFTPLUS),
    ("mish", [X], {}, X * np.tanh(SOFTPLUS)),
    ("erf", [X], {}, ERF(X)),
    ("softmax", [X, 1], {}, softmax(X, 1)),
    ("log_softmax", [X, 2], {}, np.log(softmax(X, 2))),
    ("topk", [W, 2], {"largest": False}, [np.sort(W)[:2], np.argsort(W)[:2]]),
    ("linear", [X, X[0, 0, :4], C], {}, X @ X[0, 0, :4].T + C),
    ("embedding", [CLASSES[None], X[0, 0].T], {}, X[0, 0].T[CLASSES[None]]),
    ("layer_norm", [X, W, B], {"eps": 0.1}, standard(X, 0.1) * W + B),
    ("rms_norm", [X, W], {"eps": 0.1}, X / np.sqrt((X * X).mean(-1, keepdims=True) + 0.1) * W),
    ("batch_norm", [X, C, D, None, C], {"eps": 0.1},
     (X - each(C)) / each(D + 0.1) ** 0.5 + each(C)),
    ("group_norm", [X, C, D], {"groups": 2, "eps": 0.1},
     standard(X.reshape(2, 2, -1), 0.1).reshape(X.shape) * each(C) + each(D)),
    ("attention", [X, X, X], {"scale": 0.5, "causal": True},
     attend(X, np.triu(np.full((5, 5), -np.inf), 1))),
    ("attention", [X, X, X, W[:5]], {"scale": 0.5, "length": 3}, attend(X[:, :, :3], W[:3])),
    ("rope", [X, CLASSES], {"base": 9, "interleaved": True}, turned()),
    ("conv", [X, FILTERS, C], {"stride": (1, 2), "padding": 1},
     np.einsum("nchwij,fcij->nfhw", PADDED[:, :, :, ::2], FILTERS) + each(C)),
    ("conv_transpose", [X, FILTERS], {"stride": 2},
     np.einsum("nchw,cfij->nfhiwj", X, FILTERS).reshape(2, 4, 10, 12)),
    ("max_pool", [X, 2], {}, WINDOWS[:, :, ::2, ::2].max((4, 5))),
    ("avg_pool", [X, (2, 2)], {"stride": 1, "padding": 1}, PADDED.mean((4, 5))),
    ("pad", [W, [1], [2]], {"border": "reflect"}, np.pad(W, (1, 2), "reflect")),
    ("resize", [X, (10, 6)], {"interpolation": "nearest"}, X.repeat(2, 2)),
    ("grid_sample", [X, corners()], {"coordinates": "corners"}, X[:, :, :1, ::5]),
    ("cross_entropy", [X[0, 0], CLASSES], {"ignore_index": 1},
     -np.log(softmax(X[0, 0])[[1, 2, 3], [5, 0, 3]]).mean()),
]  # fmt: skip


@pytest.mark.parametrize(("name", "args", "keywords", "expected"), CASES, ids=[c[0] for c in CASES])
def test_a_function_follows_its_formula(name, args, keywords, expected):
    given = [tenon.asarray(each) if isinstance(each, np.ndarray) else each for each in args]
    result = np.asarray(getattr(nn, name)(*given, **keywords))
    np.testing.assert_allclose(result, expected, rtol=1e-9, atol=1e-12, strict=True)


def test_every_function_has_a_case():
    assert {case[0] for case in CASES} | {"dropout"} == set(nn.__all__)


def test_dropout_follows_the_uniform_values_of_its_seed():
    dropped = np.asarray(random.uniform(X.shape, seed=7)) < 0.25
    result = nn.dropout(tenon.asarray(X), 0.25, seed=7)
    np.testing.assert_allclose(result, np.where(dropped, 0, X / 0.75))


def test_random_values_depend_on_the_seed_alone():
    for draw in (random.uniform, random.normal, random.permutation):
        first = draw(50, seed=-3).tolist()
        assert (
            first == draw(50, seed=2**64 - 3).tolist() == draw(50, seed=tenon.asarray(-3)).tolist()
        )
        assert first != draw(50, seed=4).tolist()
    assert sorted(first) == list(range(50))


def test_random_values_have_the_asked_distribution():
    u = np.asarray(random.uniform((100, 100), seed=1, low=2, high=4, dtype=tenon.float64))
    n = np.asarray(random.normal(10_000, seed=1, mean=5, std=2))
    assert (u.dtype, u.shape, n.dtype) == (np.float64, (100, 100), np.float32)
    np.testing.assert_allclose([u.min(), u.mean(), u.max()], [2, 3, 4], atol=0.02)
    np.testing.assert_allclose([n.mean(), n.std()], [5, 2], atol=0.06)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: random.uniform(2, seed=2**64), ValueError),
        (lambda: random.uniform(2, seed=0.5), TypeError),
        (lambda: random.normal(-1, seed=0), ValueError),
        (lambda: random.normal(2, seed=0, dtype=tenon.int32), TypeError),
        (lambda: nn.relu([1.0]), TypeError),
        (lambda: nn.relu(None), tenon.Error),
        (lambda: nn.resize(tenon.asarray(X), (2, 2), interpolation="smooth"), ValueError),
    ],
)
def test_bad_arguments_are_refused(call, error):
    with pytest.raises(error):
        call()

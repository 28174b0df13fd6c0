"""Einsum, beside NumPy and ONNX Runtime."""

import numpy as np
import pytest
import tenon

from onnx_models import check_node, node_model, run_model


def arrays(shapes, dtype=np.float32):
    rng = np.random.default_rng(3)
    return [rng.integers(-3, 4, shape).astype(dtype) for shape in shapes]


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("bhqd,bhkd->bhqk", [(2, 3, 4, 5), (2, 3, 6, 5)]),
        ("bqhd, bkhd -> bhqk", [(2, 4, 3, 5), (2, 6, 3, 5)]),
        ("...ij,...jk->...ik", [(2, 1, 3, 4), (1, 5, 4, 6)]),
        ("i...j,j...->...i", [(2, 3, 4, 5), (5, 3, 4)]),
        ("...ii->...i", [(2, 5, 5)]),
        ("iji->ji", [(4, 6, 4)]),
        ("ii", [(9, 9)]),
        ("ji", [(9, 10)]),
        ("i,j", [(9,), (70,)]),
        ("ij,jk,kl->il", [(2, 30), (30, 4), (4, 5)]),
        ("bi,oij,bj->bo", [(2, 3), (7, 3, 4), (2, 4)]),
        ("ij,ij,ij->i", [(8, 9)] * 3),
        ("ijk,kl->l", [(4, 5, 6), (6, 2)]),
    ],
)
def test_it_agrees_with_the_peer(equation, shapes):
    check_node("Einsum", *arrays(shapes), equation=equation, opset=12)


@pytest.mark.parametrize("dtype", [np.float16, np.float64, np.int32, np.uint8])
@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        (",i->i", [(), (3,)]),
        ("aB,Bc", [(2, 3), (3, 4)]),
        ("bA", [(2, 3)]),
        ("...i,...i", [(2, 3, 4), (4,)]),
        ("iii->i", [(3, 3, 3)]),
        ("ijji,jk->ki", [(2, 3, 3, 2), (3, 4)]),
        ("ij,jk->ik", [(2, 0), (0, 3)]),
        ("ij,jk->ik", [(2, 1), (4, 3)]),
        ("...i,...i", [(2,) * 16] * 2),
    ],
)
def test_it_agrees_with_numpy(equation, shapes, dtype):
    operands = arrays(shapes, dtype)
    check_node("Einsum", *operands, equation=equation, expected=[np.einsum(equation, *operands)])


def test_random_equations():
    rng = np.random.default_rng(4)
    for _ in range(60):
        sizes = dict(zip("abcde", rng.integers(1, 4, 5), strict=True))
        terms = ["".join(rng.choice([*sizes], rng.integers(5))) for _ in range(rng.integers(1, 5))]
        used = sorted(set("".join(terms)))
        result = "".join(rng.permutation(used)[: rng.integers(len(used) + 1)])
        equation = f"{','.join(terms)}->{result}"
        operands = arrays([[sizes[label] for label in term] for term in terms])
        expected = [np.einsum(equation, *operands)]
        check_node("Einsum", *operands, equation=equation, expected=expected)


@pytest.mark.parametrize(
    ("equation", "shapes", "cause"),
    [
        ("ij,jk", [(2, 3), (4, 2)], "axis 0 of operand 1 has size 4, but its label has size 3"),
        ("ii", [(2, 3)], "has size 3, but its label has size 2"),
        ("ij", [(2,)], "has rank 1, but its term has 2 labels"),
        ("...ij", [(2,)], "has rank 1, but its term has 2 labels"),
        ("i,i", [(2,)], "one term for each of the 1 operands"),
        ("i", [(2,), (2,)], "one term for each of the 2 operands"),
        ("i->j", [(2,)], "one that no operand has"),
        ("i->ii", [(2,)], "repeats a label"),
        ("i.j", [(2, 2)], "cannot be read"),
        ("......", [(2, 2)], "cannot be read"),
        ("abcdefghi,jklmnopqr", [(1,) * 9] * 2, "unsupported: .* more than 16 axes"),
    ],
)
def test_misfits(equation, shapes, cause):
    with pytest.raises(tenon.Error, match=cause):
        run_model(*node_model("Einsum", *arrays(shapes), equation=equation))

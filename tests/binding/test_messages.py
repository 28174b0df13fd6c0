"""What a failure says, which is in terms of Python."""

import errno
import pickle

import pytest
import tenon


def elsewhere(x):
    return x.to_device(tenon.Runtime().device("cpu"))


def kept(x):
    found = []
    tenon.compile(found.append)(x)
    return found[0]


def overwrite_an_operand(x):
    weights = tenon.ones(2)
    product = x * weights
    weights += 1
    return tenon.sum(product)


@pytest.mark.parametrize(
    ("fail", "advice"),
    [
        (lambda x: x & x, "tenon.astype"),
        (lambda x: x + elsewhere(x), "to_device()"),
        (lambda x: tenon.compile(float)(x[0]), "return it from the compiled function"),
        (lambda x: kept(x) + 1, "return it from the compiled function"),
        (lambda x: tenon.freeze(x).__setitem__(0, 1), "tenon.freeze"),
        (lambda x: tenon.grad(lambda y: (y * 2).__setitem__(0, 1))(x), "tenon.where"),
        (tenon.grad(overwrite_an_operand), "once the gradient is taken"),
    ],
)
def test_advice_names_no_function_of_c(fail, advice):
    with pytest.raises(tenon.Error) as caught:
        fail(tenon.ones(2))
    assert advice in str(caught.value)
    assert "tn_" not in str(caught.value)


def test_a_quantized_array_prints():
    q = tenon.quantize(tenon.ones((2, 32), device="cpu"), "q4")
    assert str(q) == repr(q) == "Array(quantized, shape=(2, 32), dtype=qfloat, device='cpu:0')"


def test_a_file_error_keeps_its_errno_in_a_pickle(tmp_path):
    with pytest.raises(FileNotFoundError) as caught:
        tenon.load(tmp_path / "absent.npy")
    assert pickle.loads(pickle.dumps(caught.value)).errno == errno.ENOENT

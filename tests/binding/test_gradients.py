"""tenon.value_and_grad and its relatives."""

import dataclasses

import numpy as np
import pytest
import tenon
from tenon import asarray, grad, value_and_grad


def floats(*values):
    return asarray(values, dtype=tenon.float32)


def total(x):
    return tenon.op("sum", x)


def squares(x):
    return total(x * x)


@dataclasses.dataclass
class Layer:
    w: object
    bias: object = None


WRAPS = {
    "eager": value_and_grad,
    "compiled": lambda f, **k: tenon.compile(value_and_grad(f, **k)),
    "of compiled": lambda f, **k: value_and_grad(tenon.compile(f), **k),
}
each_way = pytest.mark.parametrize("differentiate", WRAPS.values(), ids=WRAPS)


@each_way
def test_gradients_have_the_structure_of_the_parameters(differentiate):
    def loss(p, x, *, scale):
        return total(p["layers"][0].w * x) * scale + squares(p["b"])

    f = differentiate(loss)
    for i in range(2):
        p = {"layers": [Layer(floats(1, 2))], "b": floats(3 + i), "unused": (floats(1, 1, 1),)}
        value, g = f(p, floats(4, 5), scale=2)
        assert (float(value), value.tracked) == (28 + (3 + i) ** 2, False)
        assert (g["layers"][0].w.tolist(), g["layers"][0].bias) == ([8, 10], None)
        assert (g["b"].tolist(), g["unused"][0].tolist()) == ([6 + 2 * i], [0, 0, 0])
        p["b"] -= g["b"]


@each_way
def test_several_arguments_and_extras(differentiate):
    f = differentiate(
        lambda a, b: (total(a * b), {"d": a - b, "n": 1}), argnums=(1, 0), has_aux=True
    )
    (value, extras), (by_b, by_a) = f(floats(2), floats(5))
    assert (float(value), float(by_a), float(by_b)) == (10, 5, 2)
    assert (float(extras["d"]), extras["d"].tracked, extras["n"]) == (-3, False, 1)


@each_way
def test_no_gradient_passes_stop_gradient(differentiate):
    assert float(differentiate(lambda x: total(x * tenon.stop_gradient([x])[0]))(floats(3))[1]) == 3
    assert float(differentiate(lambda x: squares(tenon.stop_gradient(x)))(floats(3))[1]) == 0


@each_way
def test_a_gradient_flows_through_a_fill_value(differentiate):
    f = differentiate(lambda x: total(tenon.full_like(x, x[0])))
    assert f(floats(1, 2))[1].tolist() == [2, 0]


@each_way
def test_an_operator_in_place_keeps_its_dtype(differentiate):
    def accumulate(x, dtype):
        result = tenon.zeros((), dtype=dtype)
        result += total(x)
        return result

    value, gradient = differentiate(accumulate)(floats(1, 2), tenon.float16)
    assert (value.dtype, float(value), gradient.tolist()) == (tenon.float16, 3, [1, 1])
    with pytest.raises(TypeError, match="cannot take floats"):
        differentiate(accumulate)(floats(1, 2), tenon.int32)


@pytest.mark.parametrize(
    "lose",
    [
        np.exp,
        np.asarray,
        np.from_dlpack,
        tenon.Array.numpy,
        lambda x: tenon.linspace(0, x, 3),
        lambda x: tenon.arange(x),
        lambda x: tenon.nn.leaky_relu(floats(-1), x),
    ],
)
def test_a_gradient_is_not_lost_in_silence(lose):
    with pytest.raises(TypeError, match="stop_gradient"):
        grad(lambda x: total(asarray(lose(x))))(2.0)
    assert float(grad(lambda x: total(asarray(lose(tenon.stop_gradient(x)))))(2.0)) == 0


def test_a_compiled_function_may_close_over_what_is_tracked():
    assert float(grad(lambda w: total(tenon.compile(lambda x: x * w)(floats(4))))(floats(1))) == 4


def test_grad_takes_numbers_and_numpy_arrays():
    assert float(grad(lambda x: x**3)(2.0)) == 12
    g, extra = grad(lambda x: (squares(x), "extra"), has_aux=True)(np.float64([1, 2]))
    assert (g.tolist(), g.dtype, extra) == ([2, 4], tenon.float64, "extra")


def test_a_compiled_step_trains_as_the_eager_one_does():
    def loss(p, x, y):
        hidden = tenon.nn.relu(tenon.nn.linear(x, p[0]))
        return tenon.nn.cross_entropy(tenon.nn.linear(hidden, p[1]), y)

    def step(p, x, y):
        value, gradients = value_and_grad(loss)(p, x, y)
        for w, g in zip(p, gradients, strict=True):
            w -= 0.1 * g
        return value

    x, y, losses = tenon.random.normal((8, 4), seed=0), asarray([0, 1, 2, 0, 1, 2, 0, 1]), []
    for f in (step, tenon.compile(step)):
        p = [tenon.random.normal((16, 4), seed=1), tenon.random.normal((3, 16), seed=2)]
        losses.append([float(f(p, x, y)) for _ in range(20)])
    np.testing.assert_allclose(losses[1], losses[0], rtol=1e-4)
    assert losses[0][-1] < losses[0][0] / 2


@pytest.mark.parametrize(
    ("call", "error", "text"),
    [
        (lambda x: grad(lambda x: total(grad(squares)(x)))(x), NotImplementedError, "first order"),
        (lambda x: grad(lambda x: x * 2)(x), tenon.ShapeError, "sum or mean"),
        (lambda x: grad(lambda x: 1.0)(x), TypeError, "got float"),
        (lambda x: grad(lambda x: (total(x), x))(x), TypeError, "has_aux=True"),
        (lambda x: grad(total, has_aux=True)(x), TypeError, "loss, extras"),
        (lambda x: grad(lambda x: total(x) > 0)(x), TypeError, "float loss"),
        (lambda x: grad(total)(asarray([1])), TypeError, "got one of int"),
        (lambda x: grad(total)([x, "w"]), TypeError, "got str"),
        (lambda x: grad(total, argnums=1)(x), TypeError, "argnums"),
        (lambda x: grad(total, argnums=(0, -1))(x), ValueError, "twice"),
        (lambda x: grad(None), TypeError, "expected a function"),
    ],
)
def test_a_mistake_is_explained_and_leaves_no_mode_behind(call, error, text):
    with pytest.raises(error, match=text):
        call(floats(1, 2))
    assert grad(squares)(floats(1, 2)).tolist() == [2, 4]

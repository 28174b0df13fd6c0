"""Ops that work element by element."""

import math

import numpy as np

import casts
from arrays import DTYPES
from comparing import assert_where
from properties.trial import rule, wide

erf = np.vectorize(math.erf, otypes=[np.float64])
erfc = np.vectorize(math.erfc, otypes=[np.float64])

WITHIN_4_ULP = {
    **{name: getattr(np, name) for name in ("exp", "expm1", "log", "log1p", "log2", "sqrt")},
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "asin", "acos", "atan")},
    **{name: getattr(np, name) for name in ("sinh", "cosh", "tanh", "asinh", "acosh", "atanh")},
    "log10": np.log10,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "recip": lambda x: 1 / x,
    "erf": erf,
}

EXACT_UNARY = {
    **{name: getattr(np, name) for name in ("floor", "ceil", "round", "trunc", "isnan", "isinf")},
    **{name: getattr(np, name) for name in ("abs", "sign", "square", "signbit")},
    "neg": np.negative,
    "not": np.invert,
    "relu": lambda x: np.maximum(x, x.dtype.type(0)),
}

# The sign of a zero from these differs among NumPy's own kernels.
EITHER_ZERO = {"sign", "relu", "maximum", "minimum"}


def divide(a, b):
    if a.dtype.kind == "f":
        return a / b
    return a // b + ((a % b != 0) & ((a < 0) != (b < 0))).astype(a.dtype)


def int_power(a, b):
    reciprocal = np.where((a == 1) | (a == -1), np.power(a, b & 1), a.dtype.type(0))
    return np.where(b < 0, reciprocal, np.power(a, np.maximum(b, b.dtype.type(0))))


WITH_SCALARS = {
    **{"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": divide, "pow": int_power},
    **{"floor_div": np.floor_divide, "rem": np.remainder, "atan2": np.atan2},
    **{"maximum": np.maximum, "minimum": np.minimum, "eq": np.equal, "ne": np.not_equal},
    **{"lt": np.less, "le": np.less_equal, "gt": np.greater, "ge": np.greater_equal},
}
BINARY = {
    **WITH_SCALARS,
    **{"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor},
    **{"shl": np.left_shift, "shr": np.right_shift},
    **{"hypot": np.hypot, "copysign": np.copysign},
}


def expect_within_4_ulp(t, inputs, attributes, exact):
    info = np.finfo(t.compute)
    ulp = np.ldexp(float(info.eps), np.frexp(np.maximum(np.abs(exact), float(info.tiny)))[1] - 1)
    # In f64 the reference has an error of its own.
    got = wide(t.expect_near(inputs, attributes, exact, (8 if t.dtype == "f64" else 4) * ulp))
    assert_where((exact != 0) | (np.signbit(got) == np.signbit(exact)), got, np.asarray(exact))


def expect_computed(t, name, inputs, attributes, result):
    result = np.asarray(result)
    rounded = result if result.dtype == bool else result.astype(DTYPES[t.dtype])
    t.expect(inputs, attributes, rounded, signed_zeros=name not in EITHER_ZERO)


def arguments(t):
    """A large trial spends half of its elements on random bits, which reach every exponent."""
    x = t.array(t.shape())
    return np.where(t.rng.random(x.shape) < 0.5, x, t.random_bits(x.shape)) if t.large else x


@rule(*WITHIN_4_ULP)
def float_function(t):
    x = arguments(t)
    expect_within_4_ulp(t, [x], {}, WITHIN_4_ULP[t.op](wide(x)))


@rule(*EXACT_UNARY)
def exact_function(t):
    x = arguments(t) if t.is_float else t.array(t.shape())
    expect_computed(t, t.op, [x], {}, EXACT_UNARY[t.op](x.astype(t.compute)))


def sigmoid(x):
    return np.exp(-np.logaddexp(0, -x))


def gelu(x, approximate):
    if approximate:
        return x * sigmoid(2 * math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))
    return x * (erfc(-x / math.sqrt(2)) / 2)


ACTIVATIONS = {
    "sigmoid": sigmoid,
    "silu": lambda x: x * sigmoid(x),
    "softplus": lambda x: np.logaddexp(0, x),
    "mish": lambda x: x * np.tanh(np.logaddexp(0, x)),
    "leaky_relu": lambda x, alpha: np.where(x > 0, x, x * (0.01 if alpha is None else alpha)),
    "gelu": gelu,
}


@rule(*ACTIVATIONS)
def activation(t):
    x = arguments(t)
    if t.op in ("silu", "gelu", "mish"):  # at -inf the formula gives NaN, and the limit is 0
        x = np.where(wide(x) == -np.inf, x.dtype.type(-50), x)
    attributes = {
        "leaky_relu": {"alpha": t.pick(None, 0.2, -0.5, 3.0)},
        "gelu": {"approximate": t.pick(None, False, True, True)},
    }.get(t.op, {})
    exact = ACTIVATIONS[t.op](wide(x), **attributes)
    t.expect_near([x], attributes, exact, t.tolerance * np.maximum(1, np.abs(exact)))


def expect_binary(t, name, inputs, attributes, a, b):
    # Dense copies, since NumPy takes a shortcut for a repeated exponent that is wrong at -inf.
    shape = np.broadcast_shapes(np.shape(a), np.shape(b))
    a, b = (np.array(np.broadcast_to(x, shape)).astype(t.compute).reshape(-1) for x in (a, b))
    if t.is_float and name in ("pow", "atan2", "hypot"):
        exact = getattr(np, name)(wide(a), wide(b))
        expect_within_4_ulp(t, inputs, attributes, exact.reshape(shape))
    elif t.is_float and name == "floor_div":  # Python's, in f64: NumPy's f32 one rounds twice
        quotient = (wide(a) // wide(b)).astype(t.compute)
        expect_computed(t, name, inputs, attributes, quotient.reshape(shape))
    else:
        expect_computed(t, name, inputs, attributes, BINARY[name](a, b).reshape(shape))


def operands(t, *dtypes):
    shape = t.shape()
    shapes = [shape, *(t.narrowed(shape) for _ in dtypes[1:])]
    order = t.rng.permutation(len(shapes))
    values = t.pick("any", "any", "ties")
    return [t.array(shapes[i], dtype, values) for i, dtype in zip(order, dtypes, strict=True)]


@rule(*BINARY)
def binary(t):
    a, b = operands(t, t.dtype, t.dtype)
    expect_binary(t, t.op, [a, b], {}, a, b)


@rule("logaddexp")
def logaddexp(t):
    a, b = operands(t, t.dtype, t.dtype)
    exact = np.asarray(np.logaddexp(wide(a), wide(b)))
    t.expect_near([a, b], {}, exact, 4 * t.eps * np.maximum(1, np.abs(exact)))


@rule("nextafter")
def nextafter(t):
    a, b = operands(t, t.dtype, t.dtype)
    t.expect([a, b], {}, np.where(a == b, b, np.nextafter(a, b)))  # NumPy's f16 one gives `a`


@rule(*(f"{name}_scalar" for name in WITH_SCALARS), "scalar_sub", "scalar_div", "scalar_pow")
def binary_with_scalar(t):
    x, value = t.array(t.shape(), values=t.pick("any", "ties")), t.scalar()
    pair = [x, np.array(value, t.compute)]
    name = t.op.removeprefix("scalar_").removesuffix("_scalar")
    expect_binary(t, name, [x], {"value": value}, *pair[:: 1 if t.op.startswith(name) else -1])


@rule("where")
def where(t):
    inputs = operands(t, "bool", t.dtype, t.dtype)
    t.expect(inputs, {}, np.where(*inputs))


@rule("clip")
def clip(t):
    x = t.array(t.shape())
    bounds = {name: t.scalar() for name in ("min", "max") if t.chance(0.8)}
    result = x.astype(t.compute)
    for name, limit in bounds.items():
        result = (np.maximum if name == "min" else np.minimum)(result, np.array(limit, t.compute))
    t.expect([x], bounds, np.asarray(result).astype(x.dtype), signed_zeros=False)


@rule("cast")
def cast(t):
    x = t.array(t.shape())
    for dtype in [t.pick(*DTYPES)] if t.large else DTYPES:
        saturate = t.pick(None, True, False)
        expected = casts.cast(x, dtype, saturate is not False)
        t.expect([x], {"dtype": dtype, "saturate": saturate}, expected)

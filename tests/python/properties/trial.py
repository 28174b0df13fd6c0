"""One random call of an op: drawing its operands, running it and judging the result."""

import ctypes
import math

import ml_dtypes
import numpy as np
import pytest
import tenon

import c_abi
import casts
from arrays import DTYPES, NAMES, PACKED_BITS, as_tuple
from comparing import assert_rounded_once, assert_same
from properties.views import Hidden

RULES = {}
INTS = [name for name, dtype in DTYPES.items() if dtype.kind in "iu"]

# Around the widths of vectors and tiles.
SIZES = [1, 1, 2, 2, 3, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 33, 63, 64, 65, 100, 130, 257]
SMALL_COUNT = 1500
# Enough to be shared among threads.
LARGE_SHAPES = [(140_003,), (3, 47_001), (47_001, 3), (331, 419), (512, 256), (37, 61, 59)]


def rule(*names):
    def register(function):
        RULES.update(dict.fromkeys(names, function))
        return function

    return register


def phantom_like(x):
    create = c_abi.function("tn_phantom", ctypes.c_void_p, c_abi.Shape, ctypes.c_void_p)
    where = c_abi.options(x.device, x.dtype.short_name)
    return c_abi.adopt(create(c_abi.Shape.of(x.shape), ctypes.byref(where)))


class Trial:
    def __init__(self, op, dtype, device, rng, large):
        self.op, self.dtype, self.device, self.rng, self.large = op, dtype, device, rng, large
        self.is_float = DTYPES[dtype].kind not in "iub"
        self.compute = DTYPES["f32" if self.is_float and dtype != "f64" else dtype]
        self.eps = float(np.finfo(self.compute).eps) if self.is_float else 0
        self.tolerance = 1e-13 if dtype == "f64" else 1e-5  # of an op with several roundings
        self.call = "no call yet"

    def chance(self, probability):
        return bool(self.rng.random() < probability)

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def between(self, low, high):
        return int(self.rng.integers(low, high + 1))

    def size(self, most=300, empty=0.03):
        return 0 if self.chance(empty) else self.pick(*(size for size in SIZES if size <= most))

    def shape(self, min_rank=0):
        if self.large:
            return self.pick(*(shape for shape in LARGE_SHAPES if len(shape) >= min_rank))
        dims = []
        for _ in range(max(min_rank, self.pick(0, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4, 5, 7))):
            dims.append(self.size(SMALL_COUNT // math.prod(max(1, size) for size in dims)))
        return tuple(self.rng.permutation(dims).tolist())

    def narrowed(self, shape):
        """A shape that broadcasts to `shape`."""
        if self.chance(0.5):
            return shape
        kept = shape[self.between(0, len(shape)) if self.chance(0.4) else 0 :]
        return tuple(1 if self.chance(0.4) else size for size in kept)

    def signed(self, axis, rank):
        return axis - rank if self.chance(0.4) else axis

    def axis(self, rank):
        return self.between(-rank, rank - 1)

    def axes(self, rank):
        chosen = self.rng.permutation(rank)[
            : self.between(0 if self.chance(0.1) else min(1, rank), rank)
        ]
        return tuple(self.signed(axis, rank) for axis in chosen.tolist())

    def array(self, shape, dtype=None, values="any"):
        """Random values, now and then repeated along some axes, which makes a broadcast view.

        "any" covers the dtype's range. "tame" floats have sums that do not overflow, and
        "special" ones are tame ones among a few NaNs and infinities. "ties" has few values.
        """
        dtype = dtype or self.dtype
        drawn = shape
        if self.chance(0.12) and not self.large:
            drawn = tuple(1 if self.chance(0.5) else size for size in shape)
        count = math.prod(drawn)
        if dtype == "bool":
            flat = self.rng.random(count) < self.pick(0.02, 0.5, 0.5, 0.98)
        elif dtype in INTS:
            flat = self._ints(count, DTYPES[dtype], values)
        elif DTYPES[dtype].itemsize == 1:
            flat = self.rng.choice(casts.every_code(dtype), count)
        else:
            flat = self._floats(count, DTYPES[dtype], values)
        return np.broadcast_to(flat.reshape(drawn), shape)

    def random_bits(self, shape):
        dtype = DTYPES[self.dtype]
        return np.frombuffer(self.rng.bytes(math.prod(shape) * dtype.itemsize), dtype).reshape(
            shape
        )

    def _sprinkle(self, flat, specials, share):
        count = min(flat.size, 1 + int(share * flat.size))
        places = self.rng.integers(0, max(1, flat.size), count)
        places[:1] = self.pick(0, flat.size - 1, *places[:1])
        flat[places] = self.rng.choice(specials, count)
        return flat

    def _ints(self, count, dtype, values):
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        reach = 3 if values == "ties" else self.pick(3, 70, high)
        flat = self.rng.integers(max(low, -reach), reach, count, dtype, endpoint=True)
        edges = [low, low + 1, max(low, -1), 0, 1, high - 1, high, 8 * dtype.itemsize]
        return self._sprinkle(flat, np.array(edges, dtype), self.pick(0, 0.3))

    def _floats(self, count, dtype, values):
        flat, info = self.rng.standard_normal(count), ml_dtypes.finfo(dtype)
        if values == "ties":
            flat = np.round(flat * self.pick(1, 30))
        if values == "any":
            lowest, highest = info.minexp - info.nmant, info.maxexp
            reach = self.pick((0, 1), (-3, 8), (-30, 30), (lowest, highest))
            flat = np.ldexp(flat, self.rng.integers(*reach, count))
            edges = [0, 0.5, 1, 1.5, 2, 2.5, 3, 88.7, 104, 710, np.pi, np.inf, np.nan]
            edges += [float(info.max), float(info.tiny), float(info.smallest_subnormal)]
            self._sprinkle(flat, np.outer([1, -1], edges).ravel(), self.pick(0, 0.1, 0.5))
        elif values != "tame" and self.chance(0.4):
            specials = self.pick([np.nan], [np.inf], [-np.inf], [np.nan, -np.nan, np.inf, -np.inf])
            self._sprinkle(flat, specials, self.pick(0, 0, 0.02))
        return flat.astype(dtype)

    def indices(self, shape, size):
        """Of any int dtype, into an axis of this size, which is not 0 unless `shape` is empty."""
        dtype = DTYPES[self.pick("i64", "i64", *INTS)]
        low, high = max(-size, np.iinfo(dtype).min), min(max(size - 1, 0), np.iinfo(dtype).max)
        return np.asarray(self.rng.integers(low, high, shape, dtype, endpoint=True))

    def scalar(self):
        """A Python number that the compute type may have to round."""
        if self.dtype == "bool" or not self.is_float or self.chance(0.3):
            return self.array((), values="any").astype(self.compute).item()
        return self.pick(0.999, -0.1, 0.5, 2.0, 2, 3, -1, 0, 1e-3, 70_000.0)

    def hide(self, array):
        dense = NAMES[array.dtype] in PACKED_BITS or self.chance(0.4)
        return Hidden(array, None if dense else self.rng).upload(self.device)

    def _invoke(self, tensors, attributes):
        device = None if tensors else self.device
        return as_tuple(tenon.op(self.op, *tensors, device=device, **attributes))

    def run(self, arrays, attributes):
        """Gives the outputs, after checking that the inputs stay and that phantoms agree."""
        inputs = [None if array is None else self.hide(np.asarray(array)) for array in arrays]
        self.call = f"{self.op} of {inputs} with {attributes}"
        outputs = self._invoke([each and each.tensor for each in inputs], attributes)
        for each in filter(None, inputs):
            assert each.base_tensor.numpy().tobytes() == each.base.tobytes(), "an input changed"
        if inputs and self.op != "nonzero" and self.chance(0.3):
            phantoms = [each and phantom_like(each.tensor) for each in inputs]
            inferred = self._invoke(phantoms, attributes)
            assert [(x.dtype, x.shape) for x in inferred] == [(x.dtype, x.shape) for x in outputs]
        return [output.numpy() for output in outputs]

    def expect(self, arrays, attributes, *expected, signed_zeros=True):
        for got, wanted in zip(self.run(arrays, attributes), expected, strict=True):
            assert_same(got, wanted, signed_zeros)

    def expect_near(self, arrays, attributes, exact, error):
        (got,) = self.run(arrays, attributes)
        assert NAMES[got.dtype] == self.dtype
        assert_rounded_once(got, exact, error)
        return got

    def expect_error(self, arrays, attributes, status):
        with pytest.raises(tenon.Error) as failure:
            self.run(arrays, attributes)
        assert failure.value.status == status

    def sum_error(self, magnitudes, count):
        """What adding `count` terms may lose, given the sum of their magnitudes."""
        return self.eps * (4 + math.sqrt(count)) * magnitudes


def wide(array):
    """Floats as f64, in which the references are computed. An absent operand stays absent."""
    return array if array is None or array.dtype.kind in "iub" else array.astype(np.float64)

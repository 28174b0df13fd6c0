"""NumPy's ufuncs on Tenon's arrays. NumPy's operators are ufuncs too."""

from __future__ import annotations

from typing import Any

import numpy as np

from tenon._core import Array

# For `numpy_array + x`, NumPy calls the ufunc where Python would call this method of x.
_REFLECTED = {
    np.add: "__radd__",
    np.subtract: "__rsub__",
    np.multiply: "__rmul__",
    np.divide: "__rtruediv__",
    np.floor_divide: "__rfloordiv__",
    np.remainder: "__rmod__",
    np.power: "__rpow__",
    np.matmul: "__rmatmul__",
    np.bitwise_and: "__rand__",
    np.bitwise_or: "__ror__",
    np.bitwise_xor: "__rxor__",
    np.left_shift: "__rlshift__",
    np.right_shift: "__rrshift__",
    np.equal: "__eq__",
    np.not_equal: "__ne__",
    np.less: "__gt__",
    np.less_equal: "__ge__",
    np.greater: "__lt__",
    np.greater_equal: "__le__",
}


def _for_numpy(value: Any) -> Any:
    return np.asarray(value) if isinstance(value, Array) else value


def array___array_ufunc__(x: Array, ufunc: Any, method: str, /, *inputs: Any, **given: Any) -> Any:
    """An operator is Tenon's. NumPy computes the rest, so `numpy_array += x` writes in place."""
    is_operator = method == "__call__" and not given and ufunc in _REFLECTED
    if is_operator and isinstance(left := inputs[0], np.ndarray | np.generic):
        # Before a comparison, NumPy makes an array of rank 0 from its number.
        return getattr(x, _REFLECTED[ufunc])(left if left.ndim else np.asarray(left)[()])
    written = inputs[:1] if method == "at" else given.get("out", ())
    if any(isinstance(each, Array) for each in written):
        return NotImplemented
    keywords = {name: _for_numpy(value) for name, value in given.items()}
    return getattr(ufunc, method)(*map(_for_numpy, inputs), **keywords)

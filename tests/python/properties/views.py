"""Views that NumPy and Tenon both take, and random ways to hide an array behind them."""

import numpy as np
import tenon

from arrays import NAMES, tensor

NUMPY_VIEWS = {
    "broadcast_to": lambda x, shape: np.broadcast_to(x, shape),
    "flip": lambda x, axes=None: np.flip(x, axes) if x.ndim else x,
    "permute": lambda x, axes: x.transpose(axes),
    "reshape": lambda x, shape: x.reshape(shape),
    "slice": lambda x, axis, start, stop, step: x[
        (slice(None),) * (axis % x.ndim) + (slice(start, stop, step),)
    ],
    "squeeze": lambda x, axes=None: x.squeeze(axes),
    "transpose": lambda x, axis0, axis1: x.swapaxes(axis0, axis1),
    "unsqueeze": lambda x, axes: np.expand_dims(x, axes),
}


class Hidden:
    """An array as a chain of views of a larger dense one, whose other elements are poison."""

    def __init__(self, array, rng=None):
        self.steps = []
        self.base = self._scatter(array, rng) if rng and array.ndim else np.array(array)

    def _scatter(self, array, rng):
        """Undoes a broadcast, a flip, slices and a permutation, and notes how to redo them."""
        axes = range(array.ndim)
        repeated = [a for a in axes if array.size and array.strides[a] == 0 and array.shape[a] > 1]
        if repeated:
            self.steps.append(("broadcast_to", {"shape": array.shape}))
            array = array[tuple(slice(1 if a in repeated else None) for a in axes)]
        if flipped := tuple(a for a in axes if rng.random() < 0.2):
            self.steps.insert(0, ("flip", {"axes": flipped}))
            array = np.flip(array, flipped)
        for axis in rng.permutation(array.ndim)[: rng.integers(3)].tolist():
            array = self._embed(array, axis, rng)
        if rng.random() < 0.5:
            order = rng.permutation(array.ndim)
            self.steps.insert(0, ("permute", {"axes": tuple(np.argsort(order).tolist())}))
            array = array.transpose(order)
        return np.array(array, order="C")

    def _embed(self, array, axis, rng):
        start, after, step = int(rng.integers(4)), int(rng.integers(3)), int(rng.choice([1, 1, 2]))
        stop = start + array.shape[axis] * step
        shape = (*array.shape[:axis], stop + after, *array.shape[axis + 1 :])
        larger = np.full(shape, 77 if array.dtype.kind in "iub" else np.nan).astype(array.dtype)
        where = {"axis": axis, "start": start, "stop": stop, "step": step}
        NUMPY_VIEWS["slice"](larger, **where)[...] = array
        self.steps.insert(0, ("slice", where))
        return larger

    def numpy_view(self, base):
        for name, attributes in self.steps:
            base = NUMPY_VIEWS[name](base, **attributes)
        return base

    def upload(self, device):
        self.base_tensor = self.tensor = tensor(self.base, device)
        for name, attributes in self.steps:
            self.tensor = tenon.op(name, self.tensor, **attributes)
        return self

    def __repr__(self):
        steps = "".join(f".{name}{tuple(values.values())}" for name, values in self.steps)
        return f"{NAMES[self.base.dtype]}{list(self.base.shape)}{steps}"

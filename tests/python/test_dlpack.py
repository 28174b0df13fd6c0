"""DLPack in C against the real NumPy, which also proves the layout of the structs."""

import ctypes
import gc
import sys
from ctypes import c_char_p, c_void_p, py_object

import numpy as np
import pytest
from tenon import ReadOnlyError, UnsupportedDTypeError, op

import c_abi
from arrays import DTYPES, open_device, tensor
from comparing import assert_same

NUMPY_DTYPES = [name for name, dtype in DTYPES.items() if dtype.isbuiltin == 1]
VIEWS = {
    "dense": lambda x: x,
    "transposed": lambda x: x.transpose(2, 0, 1),
    "offset": lambda x: x[1:, 1:, 2:],
    "flipped": lambda x: x[::-1, :, ::-2],
    "new axis": lambda x: x[:, None, 1],
    "scalar": lambda x: x[1, 2, 3, ...],
    "empty": lambda x: x[:, :0],
}

new_capsule = ctypes.PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
open_capsule = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
rename_capsule = ctypes.PYFUNCTYPE(ctypes.c_int, py_object, c_char_p)(
    ("PyCapsule_SetName", ctypes.pythonapi)
)


class Form:
    """One of the two structs. A capsule only points to its name, so the names live here."""

    def __init__(self, suffix, name, max_version):
        self.suffix, self.name, self.used, self.max_version = (
            suffix,
            name,
            b"used_" + name,
            max_version,
        )

    def to_tenon(self, array, device):
        capsule = array.__dlpack__(max_version=self.max_version)
        managed = open_capsule(capsule, self.name)
        rename_capsule(capsule, self.used)
        take = c_abi.function(f"tn_from_dlpack{self.suffix}", c_void_p, c_void_p, c_void_p)
        return c_abi.adopt(take(managed, ctypes.byref(c_abi.options(device))))

    def to_numpy(self, x):
        managed = c_abi.made(
            c_abi.function(f"tn_to_dlpack{self.suffix}", c_void_p, c_abi.Handle)(x)
        )
        return np.from_dlpack(Offer(new_capsule(managed, self.name, None)))


class Offer:
    def __init__(self, capsule):
        self.capsule = capsule

    def __dlpack__(self, **_):
        return self.capsule

    def __dlpack_device__(self):
        return 1, 0


VERSIONED = Form("", b"dltensor_versioned", (1, 0))
UNVERSIONED = Form("_unversioned", b"dltensor", None)


@pytest.fixture(params=[VERSIONED, UNVERSIONED], ids=["versioned", "unversioned"])
def form(request):
    return request.param


def numbers(dtype="f32"):
    return (np.arange(60).reshape(3, 4, 5) % 7).astype(DTYPES[dtype])


@pytest.mark.parametrize("dtype", NUMPY_DTYPES)
@pytest.mark.parametrize("view", VIEWS)
def test_a_view_goes_there_and_back_without_a_copy(cpu, form, dtype, view):
    array = VIEWS[view](numbers(dtype))
    x = form.to_tenon(array, cpu)
    assert_same(x.numpy(), array)
    assert_same(op("maximum", x, x).numpy(), array)
    back = form.to_numpy(x)
    assert_same(back, array)
    assert array.size == 0 or back.ctypes.data == array.ctypes.data


def test_each_sees_the_others_writes_to_numpys_memory(cpu, form):
    base = numbers()
    array = base[::-1, 1]
    x = form.to_tenon(array, cpu)
    array += 10
    assert_same(x.numpy(), array)
    expected = base.copy()
    expected[:, 1] *= -1
    op("assign", x, op("neg", x))
    assert_same(base, expected)


def test_each_sees_the_others_writes_to_tenons_memory(cpu):
    x = tensor(numbers(), cpu)
    array = VERSIONED.to_numpy(op("flip", op("slice", x, axis=2, start=1, step=2), axes=0))
    op("assign", x, op("add", x, x))
    expected = 2 * numbers()
    assert_same(array, expected[::-1, :, 1::2])
    array[...] = expected[..., 1::2] = -1
    assert_same(x.numpy(), expected)


def test_numpys_deleter_runs_once_after_the_last_handle(cpu, form):
    array = numbers()
    alone = sys.getrefcount(array)
    x = form.to_tenon(array, cpu)
    view = op("flip", x)
    del x
    assert sys.getrefcount(array) == alone + 1
    del view
    assert sys.getrefcount(array) == alone


def test_numpys_deleter_runs_once_when_the_dtype_is_refused(cpu, form):
    array = np.ones(3, np.complex64)
    alone = sys.getrefcount(array)
    with pytest.raises(UnsupportedDTypeError):
        form.to_tenon(array, cpu)
    gc.collect()
    assert sys.getrefcount(array) == alone


def test_tenons_deleter_frees_the_memory_after_the_last_array(form):
    device = open_device()
    array = form.to_numpy(tensor(numbers(), device))
    view = array[1]
    del array
    assert device.memory_stats()["in_use"] >= numbers().nbytes
    assert_same(view, numbers()[1])
    del view
    assert device.memory_stats()["in_use"] == 0


def test_an_array_outlives_the_runtime(form):
    array = form.to_numpy(tensor(numbers(), open_device()))
    assert_same(array, numbers())


def test_a_read_only_array_stays_so(cpu):
    array = numbers()
    array.flags.writeable = False
    x = VERSIONED.to_tenon(array, cpu)
    with pytest.raises(ReadOnlyError):
        op("assign", op("flip", x), op("neg", x))
    assert_same(array, numbers())
    assert not VERSIONED.to_numpy(x).flags.writeable
    with pytest.raises(ReadOnlyError):
        UNVERSIONED.to_numpy(x)


def test_a_broadcast_goes_out_read_only(cpu):
    array = VERSIONED.to_numpy(op("broadcast_to", tensor(numbers(), cpu), shape=(2, 3, 4, 5)))
    assert (array.strides[0], array.flags.writeable) == (0, False)
    assert_same(array[1], numbers())

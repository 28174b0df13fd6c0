"""NumPy's arrays among Tenon's: in operators, in compiled functions, and on other devices."""

import operator

import numpy as np
import pytest
import tenon

from command import BUILD_DIR

ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul"]
BITWISE = ["and", "or", "xor", "lshift", "rshift"]
COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"]


def operands(name):
    dtype = np.int32 if name in BITWISE else np.float32
    return np.array([[6, 2], [1, 4]], dtype), np.array([[4, 2], [2, 1]], dtype)


@pytest.fixture(scope="module")
def npu():
    """It shares no memory, and has no float64."""
    return tenon.Runtime(BUILD_DIR / "tests" / "npu.ini").device("npu")


@pytest.mark.parametrize("name", ARITHMETIC + BITWISE + COMPARISONS)
def test_an_operator_with_numpy_on_its_left_is_tenons(name):
    apply, (left, right) = getattr(operator, f"__{name}__"), operands(name)
    got = apply(left, tenon.asarray(right))
    np.testing.assert_array_equal(got.numpy(), apply(left, right), strict=True)


def test_numpys_float_is_promoted_alike_on_both_sides():
    x, tenth = tenon.asarray([0.1]), np.float64(0.1)
    assert (tenth * x).dtype is (x * tenth).dtype is tenon.float32
    assert (tenth == x).tolist() == (x == tenth).tolist() == [True]


@pytest.mark.parametrize("name", ARITHMETIC + BITWISE)
def test_an_operator_in_place_writes_to_numpys_array(name):
    left, right = operands(name)
    wanted = getattr(operator, f"__{name}__")(left, right)
    assert getattr(operator, f"__i{name}__")(left, tenon.asarray(right)) is left
    np.testing.assert_array_equal(left, wanted)


def test_numpy_computes_its_own_functions(npu):
    x = tenon.asarray([4.0, 9.0], device=npu)
    assert type(np.sqrt(x)) is np.ndarray
    assert (np.sqrt(x).tolist(), np.sum(x), np.sum(x, where=x > 5)) == ([2, 3], 13, 9)
    for write in (lambda: np.sqrt(x, out=x), lambda: np.add.at(x, 0, 1)):
        with pytest.raises(TypeError):
            write()


def test_another_librarys_array_is_neither_taken_for_an_int_nor_for_unequal():
    source = np.array([1])
    methods = ("__dlpack__", "__dlpack_device__", "__len__")
    members = {name: staticmethod(getattr(source, name)) for name in methods}
    other = type("Tensor", (), members | {"__index__": lambda _: 1})()
    assert tenon.asarray([5, 6])[other].tolist() == [6]
    with pytest.raises(TypeError, match="got Tensor"):
        operator.eq(tenon.asarray([1]), other)


def test_a_compiled_function_takes_a_mask_of_numpys():
    mask = np.array([True, False, True])
    f = tenon.compile(lambda x: x[mask])
    assert f(tenon.arange(3)).tolist() == [0, 2]
    mask[1] = True
    assert f(tenon.arange(3)).tolist() == [0, 1, 2]


def test_a_compiled_function_may_not_change_numpys_memory_under_its_program():
    def prefixes(x, take):
        mask, total = np.zeros(3, np.float32), 0
        for at in range(3):
            mask[at] = 1
            total = total + x * take(mask)
        return total

    assert tenon.compile(prefixes)(tenon.ones(3), np.copy).tolist() == [3, 2, 1]
    with pytest.raises(tenon.InvalidArgumentError, match="changed a NumPy array"):
        tenon.compile(prefixes)(tenon.ones(3), np.asarray)


def test_a_compiled_function_on_another_device_writes_to_numpys_argument(npu):
    given = np.ones(2, np.float16)
    tenon.compile(operator.iadd)(given, tenon.ones(2, device=npu))
    assert given.tolist() == [2, 2]


def test_an_assigned_value_may_have_a_dtype_that_the_device_lacks(npu):
    x = tenon.zeros(2, device=npu)
    x[:] = np.float64([2, 3])
    assert x.tolist() == [2, 3]
    with pytest.raises(TypeError, match="cannot take floats"):
        tenon.arange(2, device=npu)[:] = np.float64([2, 3])


def test_a_list_moves_no_array_unasked(npu):
    rows = [tenon.ones(1, device=npu), tenon.ones(1, device="cpu")]
    with pytest.raises(tenon.DeviceMismatchError, match="one device"):
        tenon.asarray(rows)
    assert tenon.asarray(rows, device=npu).tolist() == [[1], [1]]


def test_an_isolated_cpu_imports_by_a_copy():
    cpu = tenon.Runtime(overrides={"tenon": {"isolate": "cpu"}}).device("cpu")
    assert tenon.from_dlpack(np.arange(3), device=cpu).tolist() == [0, 1, 2]
    with pytest.raises(ValueError, match="copy is False"):
        tenon.from_dlpack(np.arange(3), device=cpu, copy=False)

#include "binding.h"

tn_kind number_kind(PyObject *object)
{
    if (PyBool_Check(object)) {
        return TN_KIND_BOOL;
    }
    if (PyFloat_CheckExact(object)) {
        return TN_KIND_FLOAT;
    }
    if (PyLong_Check(object)) {
        return TN_KIND_INT;
    }
    return PyFloat_Check(object) ? TN_KIND_FLOAT : TN_KIND_NONE;
}

/* False, with nothing raised, if neither int64_t nor uint64_t holds the int. */
static bool read_int(PyObject *number, tn_scalar *scalar)
{
    int overflow = 0;
    *scalar = TN_INT(PyLong_AsLongLongAndOverflow(number, &overflow));
    if (overflow > 0) {
        *scalar = TN_UINT(PyLong_AsUnsignedLongLong(number));
        overflow = PyErr_Occurred() != NULL;
        PyErr_Clear();
    }
    return overflow == 0;
}

static bool holds(tn_dtype dtype, tn_scalar value)
{
    if (value.type == TN_SCALAR_UINT) {
        return dtype == TN_U64;
    }
    bool is_signed = tn_dtype_is_signed(dtype);
    int64_t largest = dtype == TN_U64
                          ? INT64_MAX
                          : (int64_t)(UINT64_MAX >> (64 - tn_dtype_bits(dtype) + is_signed));
    return value.integer <= largest && value.integer >= (is_signed ? -largest - 1 : 0);
}

static bool int_from(PyObject *number, tn_dtype dtype, tn_scalar *scalar)
{
    PyObject *whole =
        PyLong_Check(number) ? Py_NewRef(number) : PyLong_FromDouble(PyFloat_AsDouble(number));
    if (!whole) {
        return false;
    }
    bool fits = read_int(whole, scalar) && holds(dtype, *scalar);
    if (!fits) {
        PyErr_Format(PyExc_OverflowError, "%R is out of the range of %s", number,
                     dtype_python_name(dtype));
    }
    Py_DECREF(whole);
    return fits;
}

bool scalar_from(PyObject *number, tn_dtype dtype, tn_scalar *scalar)
{
    if (dtype_in(dtype, TN_DTYPES_INT)) {
        return int_from(number, dtype, scalar);
    }
    if (!PyLong_Check(number)) {
        *scalar = TN_FLOAT(PyFloat_AsDouble(number));
    } else if (!read_int(number, scalar)) {
        *scalar = TN_FLOAT(PyLong_AsDouble(number));
        if (PyErr_Occurred()) {
            return false;
        }
    }
    if (dtype == TN_BOOL) {
        *scalar = tn_scalar_bool(scalar->real != 0);
    }
    return true;
}

PyObject *scalar_wrap(tn_scalar scalar)
{
    switch (scalar.type) {
    case TN_SCALAR_FLOAT:
        return PyFloat_FromDouble(scalar.real);
    case TN_SCALAR_INT:
        return PyLong_FromLongLong(scalar.integer);
    case TN_SCALAR_UINT:
        return PyLong_FromUnsignedLongLong((uint64_t)scalar.integer);
    case TN_SCALAR_BOOL:
        return PyBool_FromLong(scalar.integer);
    case TN_SCALAR_NONE:
        break;
    }
    return Py_NewRef(Py_None);
}

bool shape_from(PyObject *object, tn_shape *shape)
{
    bool is_sequence = PySequence_Check(object);
    Py_ssize_t rank = is_sequence ? PySequence_Size(object) : 1;
    if (rank > TN_MAX_RANK) {
        tn_set_error(TN_ERR_SHAPE, "expected a rank of at most %d, got %zd", TN_MAX_RANK, rank);
        raise_last_error();
        return false;
    }
    *shape = (tn_shape){.rank = (int32_t)rank};
    for (Py_ssize_t axis = 0; axis < rank && !PyErr_Occurred(); axis++) {
        PyObject *size = is_sequence ? PySequence_GetItem(object, axis) : Py_NewRef(object);
        shape->dims[axis] = size ? PyNumber_AsSsize_t(size, PyExc_OverflowError) : -1;
        if (PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_OverflowError)) {
            PyErr_Clear();
            tn_set_error(TN_ERR_SHAPE, "expected a size or an axis that int64 holds");
            raise_last_error();
        }
        Py_XDECREF(size);
    }
    return !PyErr_Occurred();
}

PyObject *ints_wrap(int32_t count, const int64_t *values)
{
    PyObject *tuple = PyTuple_New(count);
    for (int32_t i = 0; tuple && i < count; i++) {
        PyObject *value = PyLong_FromLongLong(values[i]);
        if (!value || PyTuple_SetItem(tuple, i, value) < 0) {
            Py_CLEAR(tuple);
        }
    }
    return tuple;
}

bool expect_arguments(const char *function, Py_ssize_t given, Py_ssize_t wanted)
{
    if (given != wanted) {
        PyErr_Format(PyExc_TypeError, "%s() takes %zd arguments, and was given %zd", function,
                     wanted, given);
    }
    return given == wanted;
}

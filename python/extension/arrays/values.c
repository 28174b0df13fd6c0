#include "arrays/values.h"
#include "binding.h"

#include <inttypes.h>

static bool read_scalar(array_object *self, tn_scalar *scalar)
{
    if (!trace_read(self)) {
        return false;
    }
    int64_t count = tn_tensor_count(self->tensor);
    tn_status status = TN_OK;
    if (count != 1) {
        status = tn_set_error(TN_ERR_SHAPE,
                              "only an array of one element is a number or a truth value, and this "
                              "has %" PRId64 "; use tolist(), tenon.any() or tenon.all()",
                              count);
    } else {
        PyThreadState *state = work_begin(self->traced, self->small);
        status = tn_to_scalar(self->tensor, scalar);
        work_end(state);
    }
    if (status != TN_OK) {
        raise_last_error();
    }
    return status == TN_OK;
}

PyObject *array_item(array_object *self, PyObject *Py_UNUSED(unused))
{
    tn_scalar scalar = TN_NO_SCALAR;
    return read_scalar(self, &scalar) ? scalar_wrap(scalar) : NULL;
}

PyObject *array_to_float(array_object *self)
{
    tn_scalar scalar = TN_NO_SCALAR;
    return read_scalar(self, &scalar) ? PyFloat_FromDouble(scalar.real) : NULL;
}

PyObject *array_to_complex(array_object *self, PyObject *Py_UNUSED(unused))
{
    tn_scalar scalar = TN_NO_SCALAR;
    if (!read_scalar(self, &scalar)) {
        return NULL;
    }
    return PyComplex_FromDoubles(scalar.real, isnan(scalar.real) ? scalar.real : 0);
}

PyObject *array_to_int(array_object *self)
{
    PyObject *item = array_item(self, NULL);
    PyObject *whole = item ? PyNumber_Long(item) : NULL;
    Py_XDECREF(item);
    return whole;
}

PyObject *array_to_index(array_object *self)
{
    int32_t rank = tn_tensor_shape(self->tensor).rank;
    if (rank != 0 || !dtype_in(self->dtype, TN_DTYPES_INT)) {
        return PyErr_Format(PyExc_TypeError,
                            "only an int array of rank 0 is an index, and this is %s of rank %d",
                            dtype_python_name(self->dtype), rank);
    }
    return array_to_int(self);
}

int array_to_bool(array_object *self)
{
    tn_scalar scalar = TN_NO_SCALAR;
    return read_scalar(self, &scalar) ? scalar.real != 0 : -1;
}

static PyObject *read_bytes(array_object *self, bool writable)
{
    if (!trace_read(self)) {
        return NULL;
    }
    size_t size = tn_tensor_bytes(self->tensor);
    if (size > PY_SSIZE_T_MAX / 2) {
        return PyErr_NoMemory();
    }
    PyObject *bytes = writable ? PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)size)
                               : PyBytes_FromStringAndSize(NULL, (Py_ssize_t)size);
    if (!bytes) {
        return NULL;
    }
    char *data = writable ? PyByteArray_AsString(bytes) : PyBytes_AsString(bytes);
    PyThreadState *state = work_begin(self->traced, self->small);
    tn_status status = tn_to_bytes(self->tensor, data, size);
    work_end(state);
    if (status != TN_OK) {
        Py_DECREF(bytes);
        return raise_last_error();
    }
    return bytes;
}

PyObject *array_to_bytes(array_object *self, PyObject *Py_UNUSED(unused))
{
    return read_bytes(self, false);
}

PyObject *to_bytearray(PyObject *Py_UNUSED(module), PyObject *x)
{
    array_object *array = array_from(x);
    return array ? read_bytes(array, true) : NULL;
}

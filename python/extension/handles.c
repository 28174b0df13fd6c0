#include "handles.h"

#include <string.h>
#include <tenon/io.h>

int convert_tensor(PyObject *object, void *tensor)
{
    return (*(tn_tensor **)tensor = tensor_of(object)) != NULL;
}

int convert_shape(PyObject *object, void *shape)
{
    return shape_from(object, shape);
}

int convert_dtype(PyObject *object, void *dtype)
{
    return dtype_from(object, dtype);
}

static PyObject *text_encode(PyObject *text)
{
    if (!PyUnicode_Check(text)) {
        return raise_expected("a str", text);
    }
    PyObject *bytes = PyUnicode_AsEncodedString(text, "utf-8", "surrogateescape");
    if (bytes && strlen(PyBytes_AsString(bytes)) != (size_t)PyBytes_Size(bytes)) {
        Py_DECREF(bytes);
        return PyErr_Format(PyExc_ValueError, "expected a str without a null character, got %.80R",
                            text);
    }
    return bytes;
}

int convert_text(PyObject *object, void *bytes)
{
    PyObject **place = (PyObject **)bytes;
    if (!object) { /* a later argument was refused */
        Py_CLEAR(*place);
        return 1;
    }
    *place = text_encode(object);
    return *place ? Py_CLEANUP_SUPPORTED : 0;
}

PyObject *name_wrap(const char *text)
{
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "surrogateescape");
}

PyObject *dtype_or_none(tn_dtype dtype)
{
    return dtype == TN_DTYPE_NONE ? Py_NewRef(Py_None) : dtype_wrap(dtype);
}

bool tensor_list_reserve(tensor_list *self, Py_ssize_t count)
{
    *self = (tensor_list){.items = self->few};
    if (count > FEW_TENSORS) {
        self->items = count <= INT32_MAX
                          ? (tn_tensor **)PyMem_Calloc((size_t)count, sizeof(tn_tensor *))
                          : NULL;
    }
    if (!self->items) {
        PyErr_NoMemory();
        return false;
    }
    self->count = (int32_t)count;
    return count >= 0;
}

bool tensor_list_borrow(tensor_list *self, PyObject *tuple)
{
    if (!PyTuple_Check(tuple)) {
        tensor_list_reserve(self, 0);
        raise_expected("a tuple of arrays", tuple);
        return false;
    }
    bool ok = tensor_list_reserve(self, PyTuple_Size(tuple));
    for (int32_t i = 0; ok && i < self->count; i++) {
        ok = convert_tensor(PyTuple_GetItem(tuple, i), (void *)&self->items[i]);
    }
    return ok;
}

void tensor_list_free(tensor_list *self)
{
    if (self->items != self->few) {
        PyMem_Free((void *)self->items);
    }
}

PyObject *tensor_list_wrap(const tensor_list *self)
{
    PyObject *tuple = PyTuple_New(self->count);
    for (int32_t i = 0; i < self->count; i++) {
        if (!tuple) {
            tn_release(self->items[i]);
            continue;
        }
        PyObject *array = self->items[i] ? array_new(self->items[i]) : Py_NewRef(Py_None);
        if (!array || PyTuple_SetItem(tuple, i, array) != 0) {
            Py_CLEAR(tuple);
        }
    }
    return tuple;
}

PyObject *texts_encode(PyObject *tuple)
{
    Py_ssize_t count = PyTuple_Size(tuple);
    PyObject *encoded = count < 0 ? NULL : PyTuple_New(count);
    for (Py_ssize_t i = 0; encoded && i < count; i++) {
        PyObject *bytes = text_encode(PyTuple_GetItem(tuple, i));
        if (!bytes || PyTuple_SetItem(encoded, i, bytes) != 0) {
            Py_CLEAR(encoded);
        }
    }
    return encoded;
}

tn_named_tensor *named_tensors_new(PyObject *names, PyObject *arrays, int32_t *count)
{
    tensor_list tensors;
    tn_named_tensor *named = NULL;
    if (tensor_list_borrow(&tensors, arrays)) {
        named = PyMem_Calloc((size_t)tensors.count + 1, sizeof *named);
        if (!named) {
            PyErr_NoMemory();
        }
    }
    for (int32_t i = 0; named && i < tensors.count; i++) {
        PyObject *name = PyTuple_GetItem(names, i);
        if (name) {
            named[i] = (tn_named_tensor){PyBytes_AsString(name), tensors.items[i]};
        } else {
            PyMem_Free(named);
            named = NULL;
        }
    }
    *count = tensors.count;
    tensor_list_free(&tensors);
    return named;
}

PyObject *list_of(int64_t count, PyObject *(*item)(const void *source, int64_t index),
                  const void *source)
{
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (int64_t i = 0; list && i < count; i++) {
        PyObject *each = item(source, i);
        if (!each || PyList_SetItem(list, (Py_ssize_t)i, each) != 0) {
            Py_CLEAR(list);
        }
    }
    return list;
}

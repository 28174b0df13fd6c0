/* What tenon.compile asks in each call, in order to trust the program that it has kept. */
#include "handles.h"

#include <tenon/front_end.h>

static PyObject *write_version(PyObject *Py_UNUSED(module), PyObject *array)
{
    const tn_tensor *x = tensor_of(array);
    return x ? PyLong_FromUnsignedLongLong(tn_tensor_version(x)) : NULL;
}

static bool is_tuple(PyObject *object, Py_ssize_t least)
{
    if (!PyTuple_Check(object) || PyTuple_Size(object) < least) {
        PyErr_Format(PyExc_TypeError, "expected a tuple of at least %zd items", least);
        return false;
    }
    return true;
}

/* For pairs of an array and the version that it had. */
static PyObject *any_written(PyObject *Py_UNUSED(module), PyObject *pairs)
{
    if (!is_tuple(pairs, 0)) {
        return NULL;
    }
    for (Py_ssize_t i = 0, count = PyTuple_Size(pairs); i < count; i++) {
        PyObject *pair = PyTuple_GetItem(pairs, i);
        const tn_tensor *x = is_tuple(pair, 2) ? tensor_of(PyTuple_GetItem(pair, 0)) : NULL;
        if (!x || tn_tensor_version(x) != PyLong_AsUnsignedLongLong(PyTuple_GetItem(pair, 1))) {
            return PyErr_Occurred() ? NULL : Py_NewRef(Py_True);
        }
    }
    return Py_NewRef(Py_False);
}

/* Whether an array may overlap one of a tuple's, other than itself. */
static PyObject *overlaps_another(PyObject *Py_UNUSED(module), PyObject *args)
{
    tn_tensor *x = NULL;
    PyObject *arrays = NULL;
    if (!PyArg_ParseTuple(args, "O&O", convert_tensor, &x, &arrays)) {
        return NULL;
    }
    tensor_list others;
    bool ok = tensor_list_borrow(&others, arrays);
    bool overlaps = false;
    for (int32_t i = 0; ok && !overlaps && i < others.count; i++) {
        overlaps = others.items[i] != x && tn_tensors_may_overlap(x, others.items[i]);
    }
    tensor_list_free(&others);
    return ok ? PyBool_FromLong(overlaps) : NULL;
}

/* For a Variable of tenon._variables. It may leave an exception set if it answers false. */
static bool is_still_bound(PyObject *holder, PyObject *key, PyObject *value)
{
    if (key == Py_Ellipsis) {
        return PyObject_Size(holder) == PyLong_AsSsize_t(value);
    }
    if (PyDict_Check(holder)) {
        return PyDict_GetItemWithError(holder, key) == value;
    }
    if (PyList_Check(holder)) {
        return PyList_GetItem(holder, PyLong_AsSsize_t(key)) == value;
    }
    PyObject *now = PyObject_GetAttr(holder, key);
    bool same = now == value;
    Py_XDECREF(now);
    return same;
}

static PyObject *first_rebound(PyObject *Py_UNUSED(module), PyObject *variables)
{
    if (!is_tuple(variables, 0)) {
        return NULL;
    }
    for (Py_ssize_t i = 0, count = PyTuple_Size(variables); i < count; i++) {
        PyObject *each = PyTuple_GetItem(variables, i);
        if (!is_tuple(each, 3)) {
            return NULL;
        }
        if (!is_still_bound(PyTuple_GetItem(each, 0), PyTuple_GetItem(each, 1),
                            PyTuple_GetItem(each, 2)) ||
            PyErr_Occurred()) {
            PyErr_Clear(); /* it is gone, which is a change too */
            return Py_NewRef(each);
        }
    }
    return Py_NewRef(Py_None);
}

bool add_staleness(PyObject *module)
{
    static PyMethodDef functions[] = {
        {"write_version", write_version, METH_O, NULL},
        {"any_written", any_written, METH_O, NULL},
        {"overlaps_another", overlaps_another, METH_VARARGS, NULL},
        {"first_rebound", first_rebound, METH_O, NULL},
        {0},
    };
    return PyModule_AddFunctions(module, functions) == 0;
}

/* The key under which tenon.compile keeps the program for a call. */
#include "binding.h"
#include "devices/stream.h"

#include <string.h>

/* A walk over a call's arguments. */
typedef struct walk {
    PyObject *tokens; /* a list: two items for each object, of which the first is a type */
    PyObject *arrays; /* a list of the distinct ones, of any library */
    PyObject *places; /* in that list, by their addresses */
    PyObject *expand; /* tenon._trees.expand, for the types that the walk does not know */
} walk;

static bool visit(walk *self, PyObject *object);

/* Takes `detail` over. */
static bool add_token(walk *self, PyTypeObject *type, PyObject *detail)
{
    bool added = detail && PyList_Append(self->tokens, (PyObject *)type) == 0 &&
                 PyList_Append(self->tokens, detail) == 0;
    Py_XDECREF(detail);
    return added;
}

static bool visit_array(walk *self, PyObject *array)
{
    PyObject *address = PyLong_FromVoidPtr(array);
    PyObject *place = address ? Py_XNewRef(PyDict_GetItem(self->places, address)) : NULL;
    if (address && !place) {
        place = PyLong_FromSsize_t(PyList_Size(self->arrays));
        if (place && (PyDict_SetItem(self->places, address, place) < 0 ||
                      PyList_Append(self->arrays, array) < 0)) {
            Py_CLEAR(place);
        }
    }
    Py_XDECREF(address);
    return add_token(self, array_type, place);
}

/* Python code may run during the walk, and change the container. */
static bool visit_held(walk *self, PyObject *object)
{
    bool visited = Py_XNewRef(object) && visit(self, object);
    Py_XDECREF(object);
    return visited;
}

static bool visit_container(walk *self, PyObject *container)
{
    Py_ssize_t count = PyObject_Size(container);
    bool ok = add_token(self, Py_TYPE(container), PyLong_FromSsize_t(count));
    if (!PyDict_Check(container)) {
        PyObject *(*item)(PyObject *, Py_ssize_t) =
            PyList_Check(container) ? PyList_GetItem : PyTuple_GetItem;
        for (Py_ssize_t i = 0; ok && i < count; i++) {
            ok = visit_held(self, item(container, i));
        }
        return ok;
    }
    PyObject *key = NULL;
    PyObject *value = NULL;
    for (Py_ssize_t at = 0; ok && PyDict_Next(container, &at, &key, &value);) {
        Py_INCREF(value);
        ok = visit_held(self, key) && visit(self, value);
        Py_DECREF(value);
    }
    return ok;
}

static bool visit_other(walk *self, PyObject *object)
{
    PyObject *found = PyObject_CallFunctionObjArgs(self->expand, object, NULL);
    PyObject *parts = found && found != Py_None ? PyTuple_GetItem(found, 1) : NULL;
    bool ok = found == Py_None
                  ? visit_array(self, object)
                  : parts && add_token(self, Py_TYPE(object), PySequence_GetItem(found, 0)) &&
                        visit(self, parts);
    Py_XDECREF(found);
    return ok;
}

static bool visit(walk *self, PyObject *object)
{
    PyTypeObject *type = Py_TYPE(object);
    if (is_array(object)) {
        return visit_array(self, object);
    }
    if (type == &PyUnicode_Type || type == &PyLong_Type || type == &PyBool_Type ||
        object == Py_None) {
        return add_token(self, type, Py_NewRef(object));
    }
    if (type == &PyFloat_Type) { /* by its bits, since 0.0 equals -0.0, and NaN nothing */
        double number = PyFloat_AsDouble(object);
        long long bits = 0;
        memcpy(&bits, &number, sizeof bits);
        return add_token(self, type, PyLong_FromLongLong(bits));
    }
    if (Py_EnterRecursiveCall(" in the arguments of a compiled function")) {
        return false;
    }
    bool is_container = type == &PyTuple_Type || type == &PyList_Type || type == &PyDict_Type;
    bool visited = is_container ? visit_container(self, object) : visit_other(self, object);
    Py_LeaveRecursiveCall();
    return visited;
}

/* The arrays that a function makes go to the device of a `with`. Its address does not keep a stream
 * from being given back. */
static bool visit_default_device(walk *self)
{
    PyObject *device = entered_device();
    bool visited = device == Py_None ||
                   (device && add_token(self, device_type,
                                        PyLong_FromVoidPtr(((device_object *)device)->handle)));
    Py_XDECREF(device);
    return visited;
}

/* Gives two tuples: all that tells a call apart except its arrays, and those. */
static PyObject *take_apart(PyObject *Py_UNUSED(module), PyObject *const *given, Py_ssize_t count)
{
    if (!expect_arguments("take_apart", count, 3)) {
        return NULL;
    }
    walk self = {PyList_New(0), PyList_New(0), PyDict_New(), given[2]};
    bool visited = self.tokens && self.arrays && self.places && visit(&self, given[0]) &&
                   visit(&self, given[1]) && visit_default_device(&self);
    PyObject *tokens = visited ? PyList_AsTuple(self.tokens) : NULL;
    PyObject *arrays = tokens ? PyList_AsTuple(self.arrays) : NULL;
    PyObject *result = arrays ? PyTuple_Pack(2, tokens, arrays) : NULL;
    Py_XDECREF(arrays);
    Py_XDECREF(tokens);
    Py_XDECREF(self.tokens);
    Py_XDECREF(self.arrays);
    Py_XDECREF(self.places);
    return result;
}

enum { MOST_WORDS = TN_MAX_RANK + 8 };

/* Writes what a program's input is declared with, and gives the number of words. */
static size_t describe(const tn_tensor *x, int64_t *words)
{
    tn_shape shape = tn_tensor_shape(x);
    size_t count = 0;
    words[count++] = (int64_t)(intptr_t)tn_tensor_device(x);
    words[count++] = tn_tensor_dtype(x);
    words[count++] = shape.rank;
    for (int32_t axis = 0; axis < shape.rank; axis++) {
        words[count++] = shape.dims[axis];
    }
    tn_quantization how = {.size = sizeof how};
    if (tn_tensor_dtype(x) == TN_QFLOAT && tn_tensor_quantization(x, &how) == TN_OK) {
        const int64_t more[] = {how.scheme, how.axis, how.block, how.bits, how.scale_dtype};
        memcpy(words + count, more, sizeof more);
        count += sizeof more / sizeof *more;
    }
    return count;
}

/* Bytes that tell the devices, dtypes and shapes of a tuple of arrays. None if one is of another
 * library, or if the call is part of a trace or of a gradient. */
static PyObject *signature(PyObject *Py_UNUSED(module), PyObject *arrays)
{
    if (!PyTuple_Check(arrays)) {
        return raise_expected("a tuple", arrays);
    }
    Py_ssize_t count = PyTuple_Size(arrays);
    int64_t few[4 * MOST_WORDS];
    int64_t *words = count <= 4 ? few : PyMem_Malloc((size_t)count * MOST_WORDS * sizeof *words);
    if (!words) {
        return PyErr_NoMemory();
    }
    size_t used = 0;
    bool has_values = !is_tracing();
    for (Py_ssize_t i = 0; has_values && i < count; i++) {
        PyObject *each = PyTuple_GetItem(arrays, i);
        const tn_tensor *x = is_array(each) ? tensor_of(each) : NULL;
        has_values = x && !tn_tensor_is_traced(x) && !tn_is_require_grad(x);
        used += has_values ? describe(x, words + used) : 0;
    }
    PyObject *result =
        has_values ? PyBytes_FromStringAndSize((char *)words, (Py_ssize_t)(used * sizeof *words))
                   : Py_NewRef(Py_None);
    if (words != few) {
        PyMem_Free(words);
    }
    return result;
}

bool add_call_key(PyObject *module)
{
    static PyMethodDef functions[] = {
        {"take_apart", METHOD(take_apart), METH_FASTCALL, NULL},
        {"signature", signature, METH_O, NULL},
        {0},
    };
    return PyModule_AddFunctions(module, functions) == 0;
}

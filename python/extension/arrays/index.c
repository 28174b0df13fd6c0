#include "arrays/index.h"
#include "binding.h"
#include "ops/promote.h"

#include <inttypes.h>

/* The longest key that can be right: an int and a None for each axis, and an ellipsis. */
#define MAX_PARTS (2 * TN_MAX_RANK + 1)

typedef struct key_parts {
    int32_t count;
    PyObject *parts[MAX_PARTS]; /* borrowed */
    int32_t axes;               /* that its ints and slices use */
    bool basic;                 /* it holds no array, list or bool */
} key_parts;

/* A key as Tenon's views: a slice of each axis, then the axes that ints drop, then the new ones. */
typedef struct selection {
    struct {
        Py_ssize_t start, stop, step; /* a step of 0 leaves the axis whole */
    } slices[TN_MAX_RANK];
    tn_list dropped, added;
} selection;

static bool is_int(PyObject *part)
{
    /* An array of any library has a length. */
    return PyLong_CheckExact(part) ||
           (!PyBool_Check(part) && PyIndex_Check(part) &&
            !PyObject_HasAttrString((PyObject *)Py_TYPE(part), "__len__"));
}

static bool refuse(void)
{
    raise_last_error();
    return false;
}

static bool split_key(PyObject *key, key_parts *result)
{
    Py_ssize_t count = PyTuple_Check(key) ? PyTuple_Size(key) : 1;
    if (count > MAX_PARTS) {
        tn_set_error(TN_ERR_INDEX, "expected at most %d indices, got %zd", MAX_PARTS, count);
        return refuse();
    }
    *result = (key_parts){.count = (int32_t)count, .basic = true};
    int32_t ellipses = 0;
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *part = PyTuple_Check(key) ? PyTuple_GetItem(key, i) : key;
        bool uses_axis = PySlice_Check(part) || is_int(part);
        result->parts[i] = part;
        result->axes += uses_axis;
        result->basic &= uses_axis || part == Py_None || part == Py_Ellipsis;
        ellipses += part == Py_Ellipsis;
    }
    if (ellipses > 1) {
        tn_set_error(TN_ERR_INDEX, "expected one ellipsis at most, got %d", ellipses);
        return refuse();
    }
    return true;
}

static bool select_element(PyObject *part, int32_t axis, int64_t size, selection *result)
{
    Py_ssize_t index = PyNumber_AsSsize_t(part, PyExc_IndexError);
    if (index == -1 && PyErr_Occurred()) {
        return false;
    }
    if (index < -size || index >= size) {
        tn_set_error(TN_ERR_INDEX, "index %zd is out of range for axis %d, which has size %" PRId64,
                     index, axis, size);
        return refuse();
    }
    result->slices[axis].start = index < 0 ? index + size : index;
    result->slices[axis].stop = result->slices[axis].start + 1;
    result->slices[axis].step = 1;
    result->dropped.values[result->dropped.count++] = axis;
    return true;
}

static bool select_parts(const key_parts *key, tn_shape shape, selection *result)
{
    if (key->axes > shape.rank) {
        tn_set_error(TN_ERR_INDEX, "too many indices: the array has %d axes, and %d were indexed",
                     shape.rank, key->axes);
        return refuse();
    }
    *result = (selection){0};
    int32_t axis = 0;
    for (int32_t i = 0; i < key->count; i++) {
        PyObject *part = key->parts[i];
        if (part == Py_Ellipsis) {
            axis += shape.rank - key->axes;
        } else if (part == Py_None) {
            if (result->added.count == TN_MAX_RANK) {
                tn_set_error(TN_ERR_SHAPE, "the result would have more than %d axes", TN_MAX_RANK);
                return refuse();
            }
            int32_t place = axis - result->dropped.count + result->added.count;
            result->added.values[result->added.count++] = place;
        } else if (PySlice_Check(part)) {
            if (PySlice_Unpack(part, &result->slices[axis].start, &result->slices[axis].stop,
                               &result->slices[axis].step) < 0) {
                return false;
            }
            axis++;
        } else if (select_element(part, axis, shape.dims[axis], result)) {
            axis++;
        } else {
            return false;
        }
    }
    return true;
}

static tn_tensor *replace(tn_tensor *earlier, tn_tensor *later)
{
    tn_release(earlier);
    return later;
}

static tn_tensor *view_of(const array_object *array, const key_parts *key)
{
    tn_shape shape = tn_tensor_shape(array->tensor);
    selection chosen;
    if (!select_parts(key, shape, &chosen)) {
        return NULL;
    }
    tn_tensor *view = tn_clone(array->tensor);
    for (int32_t axis = 0; axis < shape.rank; axis++) {
        Py_ssize_t start = chosen.slices[axis].start, stop = chosen.slices[axis].stop;
        Py_ssize_t step = chosen.slices[axis].step;
        if (step != 0 && !(step == 1 && start == 0 && stop >= shape.dims[axis])) {
            view = replace(view, tn_slice(view, axis, start, stop, step));
        }
    }
    if (chosen.dropped.count > 0) {
        view = replace(view, tn_squeeze(view, chosen.dropped));
    }
    if (chosen.added.count > 0) {
        view = replace(view, tn_unsqueeze(view, chosen.added));
    }
    if (!view) {
        raise_last_error();
    }
    return tn_keep(view);
}

PyObject *array_get(array_object *self, PyObject *key)
{
    key_parts parts;
    if (!split_key(key, &parts)) {
        return NULL;
    }
    if (!parts.basic) {
        return call_python("tenon._indexing", "get", PyTuple_Pack(2, self, key), NULL);
    }
    if (is_tracing()) {
        return trace_call("compute", "operator", "getitem", PyTuple_Pack(2, self, key));
    }
    tn_tensor *view = view_of(self, &parts);
    return view ? array_new_on(view, self->device) : NULL;
}

int array_set(array_object *self, PyObject *key, PyObject *value)
{
    key_parts parts;
    if (!value) {
        PyErr_SetString(PyExc_TypeError, "an array's elements cannot be deleted");
        return -1;
    }
    if (!split_key(key, &parts)) {
        return -1;
    }
    if (!parts.basic || (!is_array(value) && number_kind(value) == TN_KIND_NONE)) {
        PyObject *done =
            call_python("tenon._indexing", "assign", PyTuple_Pack(3, self, key, value), NULL);
        Py_XDECREF(done);
        return done ? 0 : -1;
    }
    if (is_tracing()) {
        PyObject *done =
            trace_call("write", "operator", "setitem", PyTuple_Pack(3, self, key, value));
        Py_XDECREF(done);
        return done ? 0 : -1;
    }
    tn_tensor *view = view_of(self, &parts);
    bool assigned = view && assign_value(self, view, value);
    tn_release(view);
    return assigned ? 0 : -1;
}

Py_ssize_t array_length(array_object *self)
{
    if (tn_tensor_shape(self->tensor).rank == 0) {
        PyErr_SetString(PyExc_TypeError, "an array of rank 0 has no length");
        return -1;
    }
    return tn_tensor_dim(self->tensor, 0);
}

PyObject *array_iterate(PyObject *self)
{
    return call_python("tenon._indexing", "iterate", PyTuple_Pack(1, self), NULL);
}

int array_contains(PyObject *self, PyObject *value)
{
    PyObject *any = call_python("tenon._indexing", "contains", PyTuple_Pack(2, self, value), NULL);
    int found = any ? PyObject_IsTrue(any) : -1;
    Py_XDECREF(any);
    return found;
}

#include "arrays/index.h"
#include "arrays/values.h"
#include "binding.h"
#include "ops/operators.h"

#include <structmember.h>
#include <tenon/front_end.h>

/* Two such arrays broadcast to a million elements at most. */
#define SMALL_COUNT 1024

PyTypeObject *array_type;

array_object *array_from(PyObject *object)
{
    return (array_object *)(is_array(object) ? object : raise_expected("a tenon.Array", object));
}

tn_tensor *tensor_of(PyObject *object)
{
    array_object *array = array_from(object);
    return array ? array->tensor : NULL;
}

PyObject *array_new_on(tn_tensor *tensor, device_object *device)
{
    if (!tensor) {
        return raise_last_error();
    }
    tn_keep(tensor);
    tn_device *place = tn_tensor_device(tensor);
    if (device && device->handle == place) {
        Py_INCREF((PyObject *)device);
    } else {
        device = (device_object *)device_wrap(place);
    }
    array_object *self = device ? PyObject_New(array_object, array_type) : NULL;
    if (!self) {
        Py_XDECREF((PyObject *)device);
        tn_release(tensor);
        return NULL;
    }
    self->tensor = tensor;
    self->device = device;
    self->dtype = tn_tensor_dtype(tensor);
    self->on_twin = place != device->handle;
    self->traced = tn_tensor_is_traced(tensor);
    self->small = device->info.host_memory && !device->info.helper_process &&
                  tn_tensor_count(tensor) <= SMALL_COUNT;
    self->weak_references = NULL;
    return (PyObject *)self;
}

PyObject *array_new(tn_tensor *tensor)
{
    return array_new_on(tensor, NULL);
}

static void free_array(array_object *self)
{
    if (self->weak_references) {
        PyObject_ClearWeakRefs((PyObject *)self);
    }
    /* Before Tenon gives another library's memory back, it waits for the device. */
    bool may_wait = !self->device->info.host_memory && !tn_tensor_version(self->tensor);
    PyThreadState *state = work_begin(self->traced, !may_wait);
    tn_release(self->tensor);
    work_end(state);
    Py_DECREF((PyObject *)self->device);
    free_object((PyObject *)self);
}

static PyObject *get_dtype(array_object *self, void *Py_UNUSED(closure))
{
    return dtype_wrap(self->dtype);
}

static PyObject *get_device(array_object *self, void *Py_UNUSED(closure))
{
    return Py_NewRef((PyObject *)self->device);
}

static PyObject *get_shape(array_object *self, void *Py_UNUSED(closure))
{
    tn_shape shape = tn_tensor_shape(self->tensor);
    return ints_wrap(shape.rank, shape.dims);
}

static PyObject *get_strides(array_object *self, void *Py_UNUSED(closure))
{
    tn_list strides = tn_tensor_strides(self->tensor);
    return ints_wrap(strides.count, strides.values);
}

static PyObject *get_ndim(array_object *self, void *Py_UNUSED(closure))
{
    return PyLong_FromLong(tn_tensor_shape(self->tensor).rank);
}

static PyObject *get_size(array_object *self, void *Py_UNUSED(closure))
{
    return PyLong_FromLongLong(tn_tensor_count(self->tensor));
}

static PyObject *get_nbytes(array_object *self, void *Py_UNUSED(closure))
{
    return PyLong_FromSize_t(tn_tensor_bytes(self->tensor));
}

static PyObject *get_writable(array_object *self, void *Py_UNUSED(closure))
{
    return PyBool_FromLong(tn_tensor_is_writable(self->tensor));
}

static PyObject *get_traced(array_object *self, void *Py_UNUSED(closure))
{
    return PyBool_FromLong(self->traced);
}

static PyObject *get_tracked(array_object *self, void *Py_UNUSED(closure))
{
    return PyBool_FromLong(tn_is_require_grad(self->tensor));
}

static PyObject *get_address(array_object *self, void *Py_UNUSED(closure))
{
    return PyLong_FromVoidPtr(self->tensor);
}

static PyObject *get_matrix_transpose(array_object *self, void *Py_UNUSED(closure))
{
    if (is_tracing()) {
        return trace_call("compute", "builtins", "getattr", Py_BuildValue("Os", self, "mT"));
    }
    int32_t rank = tn_tensor_shape(self->tensor).rank;
    if (rank < 2) {
        tn_set_error(TN_ERR_SHAPE, "mT: expected two axes or more, got %d", rank);
        return raise_last_error();
    }
    return array_new_on(tn_transpose(self->tensor, -2, -1), self->device);
}

static PyObject *get_transpose(array_object *self, void *closure)
{
    int32_t rank = tn_tensor_shape(self->tensor).rank;
    if (rank != 2) {
        tn_set_error(TN_ERR_SHAPE, "T: expected two axes, got %d; use mT or permute_dims", rank);
        return raise_last_error();
    }
    return get_matrix_transpose(self, closure);
}

/* With this, a library that does not know __array_ufunc__ leaves its operators to ours. */
static PyObject *get_priority(PyObject *Py_UNUSED(self), void *Py_UNUSED(closure))
{
    return PyFloat_FromDouble(100);
}

static PyObject *to_device(array_object *self, PyObject *arguments, PyObject *keywords)
{
    PyObject *spec = NULL, *stream = Py_None;
    char *names[] = {"", "stream", NULL};
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O|$O:to_device", names, &spec,
                                     &stream)) {
        return NULL;
    }
    device_object *device = device_from(spec);
    if (device && stream != Py_None) {
        return call_python("tenon._streams", "move_on_stream",
                           Py_BuildValue("ONO", self, device, stream), NULL);
    }
    if (!device || device == self->device) {
        Py_XDECREF((PyObject *)device);
        return device ? Py_NewRef((PyObject *)self) : NULL;
    }
    if (!trace_read(self)) {
        Py_DECREF((PyObject *)device);
        return NULL;
    }
    PyThreadState *state = work_begin(self->traced, false);
    tn_device *place = self->on_twin ? tn_device_autodiff(device->handle) : device->handle;
    tn_tensor *moved = tn_to_device(self->tensor, place);
    work_end(state);
    PyObject *result = array_new_on(moved, device);
    if (tn_device_first_stream(device->handle) != tn_device_first_stream(self->device->handle)) {
        result = trace_made(result, Py_None); /* on another stream it is a view, and not new */
    }
    Py_DECREF((PyObject *)device);
    return result;
}

/* X(name, the package's module that has the function of that name, its text) */
#define METHODS_IN_PYTHON(X)                                                                       \
    X(__array_namespace__, "_runtime", "($self, /, *, api_version=None)\n--\n\nThe module tenon.") \
    X(__dlpack__, "_dlpack",                                                                       \
      "($self, /, *, stream=None, max_version=None, dl_device=None, copy=None)\n--\n\n"            \
      "A DLPack capsule on the same memory.")                                                      \
    X(__dlpack_device__, "_dlpack", "($self, /)\n--\n\nIts device's DLPack type and id.")          \
    X(__array__, "_export", "($self, /, dtype=None, *, copy=None)\n--\n\nA NumPy array.")          \
    X(__array_ufunc__, "_ufuncs",                                                                  \
      "($self, ufunc, method, /, *inputs, **keywords)\n--\n\nFor NumPy.")                          \
    X(__reversed__, "_indexing", "($self, /)\n--\n\nIts slices, from the last.")                   \
    X(numpy, "_export", "($self, /)\n--\n\nA copy as a NumPy array, from any device.")             \
    X(tolist, "_export", "($self, /)\n--\n\nThe elements as nested lists of Python numbers.")      \
    X(__reduce__, "_export", "($self, /)\n--\n\nFor pickle.")                                      \
    X(__copy__, "_export", "($self, /)\n--\n\nA copy of the elements.")                            \
    X(__deepcopy__, "_export", "($self, memo, /)\n--\n\nA copy of the elements.")                  \
    X(__format__, "_printing", "($self, format_spec, /)\n--\n\nFormats as its number does.")

#define DEFINE_METHOD(name, module, text)                                                          \
    static PyObject *call_##name(PyObject *self, PyObject *arguments, PyObject *keywords)          \
    {                                                                                              \
        return call_python_method("tenon." module, "array_" #name, self, arguments, keywords);     \
    }
#define METHOD_ROW(name, module, text)                                                             \
    {#name, METHOD(call_##name), METH_VARARGS | METH_KEYWORDS, #name text},

METHODS_IN_PYTHON(DEFINE_METHOD)

static PyObject *to_repr(PyObject *self)
{
    if (is_tracing()) {
        return trace_call("compute", "builtins", "repr", PyTuple_Pack(1, self));
    }
    return call_python("tenon._printing", "describe", PyTuple_Pack(1, self), NULL);
}

static PyObject *to_text(array_object *self)
{
    if (is_tracing()) {
        return trace_call("compute", "builtins", "str", PyTuple_Pack(1, self));
    }
    if (self->traced || self->dtype == TN_QFLOAT) {
        return to_repr((PyObject *)self);
    }
    PyThreadState *state = work_begin(false, self->small);
    char *text = tn_to_string(self->tensor);
    work_end(state);
    PyObject *result = text ? text_wrap(text) : raise_last_error();
    free(text);
    return result;
}

static PyMethodDef methods[] = {
    {"to_device", METHOD(to_device), METH_VARARGS | METH_KEYWORDS,
     "to_device($self, device, /, *, stream=None)\n--\n\n"
     "A copy on the device, a view on another stream of its own, or the array itself."},
    {"item", METHOD(array_item), METH_NOARGS,
     "item($self, /)\n--\n\nThe only element, as a Python number."},
    {"tobytes", METHOD(array_to_bytes), METH_NOARGS,
     "tobytes($self, /)\n--\n\nThe elements in row-major order, little-endian."},
    {"__complex__", METHOD(array_to_complex), METH_NOARGS,
     "__complex__($self, /)\n--\n\nThe only element, as a complex number."},
    METHODS_IN_PYTHON(METHOD_ROW){0},
};

static PyGetSetDef attributes[] = {
    {"dtype", (getter)get_dtype, NULL, "The type of its elements.", NULL},
    {"device", (getter)get_device, NULL, "The device that holds it.", NULL},
    {"shape", (getter)get_shape, NULL, "The size of each axis.", NULL},
    {"strides", (getter)get_strides, NULL, "The step along each axis, in elements.", NULL},
    {"ndim", (getter)get_ndim, NULL, "The number of axes.", NULL},
    {"size", (getter)get_size, NULL, "The number of elements.", NULL},
    {"nbytes", (getter)get_nbytes, NULL, "The length of tobytes().", NULL},
    {"writable", (getter)get_writable, NULL, "Whether it can be assigned to.", NULL},
    {"traced", (getter)get_traced, NULL, "Whether it belongs to a graph, and has no values.", NULL},
    {"tracked", (getter)get_tracked, NULL, "Whether gradients flow through it.", NULL},
    {"address", (getter)get_address, NULL, "The address of its tn_tensor, for ctypes.", NULL},
    {"T", (getter)get_transpose, NULL, "The transpose of a matrix, as a view.", NULL},
    {"mT", (getter)get_matrix_transpose, NULL, "A view with the last two axes swapped.", NULL},
    {"__array_priority__", get_priority, NULL, NULL, NULL},
    {0},
};

static PyMemberDef members[] = {
    {"__weaklistoffset__", T_PYSSIZET, offsetof(array_object, weak_references), READONLY, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "A view of elements on one device. tenon.asarray() makes one."},
    {Py_tp_dealloc, free_array},
    {Py_tp_str, to_text},
    {Py_tp_repr, to_repr},
    {Py_tp_hash, PyObject_HashNotImplemented},
    {Py_tp_methods, methods},
    {Py_tp_getset, attributes},
    {Py_tp_members, members},
    {Py_nb_bool, array_to_bool},
    {Py_nb_int, array_to_int},
    {Py_nb_float, array_to_float},
    {Py_nb_index, array_to_index},
    {Py_mp_length, array_length},
    {Py_mp_subscript, array_get},
    {Py_mp_ass_subscript, array_set},
    {Py_tp_iter, array_iterate},
    {Py_sq_contains, array_contains},
    OPERATOR_SLOTS{0},
};

static PyType_Spec spec = {"tenon.Array", sizeof(array_object), 0, SEALED_TYPE, slots};

static PyObject *from_address(PyObject *Py_UNUSED(module), PyObject *address)
{
    tn_tensor *tensor = PyLong_AsVoidPtr(address);
    return PyErr_Occurred() ? NULL : array_new(tensor);
}

static PyObject *zeros_like(PyObject *Py_UNUSED(module), PyObject *object)
{
    array_object *like = array_from(object);
    if (like && is_tracing()) { /* it may be kept past the call, as an optimiser's first state is */
        const tn_options *options =
            TN_OPTIONS(.device = like->device->handle, .dtype = like->dtype);
        return trace_made(array_new(tn_zeros(tn_tensor_shape(like->tensor), options)), Py_None);
    }
    return like ? array_new_on(tn_zeros_like(like->tensor), like->device) : NULL;
}

static PyMethodDef functions[] = {
    {"zeros_like", zeros_like, METH_O,
     "zeros_like(x, /)\n--\n\nZeros like the array. If it is a Graph's, so are they."},
    {"to_bytearray", to_bytearray, METH_O,
     "to_bytearray(x, /)\n--\n\nWhat x.tobytes() gives, in memory that can be written to."},
    {"from_address", from_address, METH_O,
     "from_address(address, /)\n--\n\n"
     "Takes over a tn_tensor that ctypes got. Like ctypes, it cannot check the address."},
    {0},
};

bool add_array(PyObject *module)
{
    array_type = add_type(module, &spec);
    return array_type && PyModule_AddFunctions(module, functions) == 0;
}

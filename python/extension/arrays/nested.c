/* Arrays from Python numbers, and from lists and tuples of them. */
#include "binding.h"

typedef struct reader {
    tn_shape shape;
    tn_kind kind;   /* the highest that has been met */
    tn_dtype dtype; /* of `data`; NONE in the walk that only finds the kind */
    char *data, *next;
    bool foreign; /* an element is no Python number */
} reader;

static bool is_level(PyObject *object)
{
    return PyList_Check(object) || PyTuple_Check(object);
}

/* Follows the first elements down. `reach` is the most elements that any level has. */
static bool find_shape(PyObject *object, tn_shape *shape, size_t *reach)
{
    *reach = 1;
    object = Py_NewRef(object);
    while (object && is_level(object)) {
        Py_ssize_t size = PySequence_Size(object);
        if (shape->rank == TN_MAX_RANK) {
            tn_set_error(TN_ERR_SHAPE, "the lists are nested more than %d deep", TN_MAX_RANK);
            raise_last_error();
            break;
        }
        shape->dims[shape->rank++] = size;
        if (size <= 0) {
            break;
        }
        if (__builtin_mul_overflow(*reach, size, reach)) {
            *reach = SIZE_MAX;
        }
        PyObject *first = PySequence_GetItem(object, 0);
        Py_DECREF(object);
        object = first;
    }
    Py_XDECREF(object);
    return !PyErr_Occurred();
}

static bool read_number(reader *self, PyObject *number, tn_kind kind)
{
    if (self->dtype == TN_DTYPE_NONE) {
        self->kind = self->kind == TN_KIND_NONE || kind < self->kind ? kind : self->kind;
        return true;
    }
    tn_scalar scalar;
    if (!scalar_from(number, self->dtype, &scalar)) {
        return false;
    }
    float single = scalar.type == TN_SCALAR_INT ? (float)scalar.integer : (float)scalar.real;
    const void *value = &scalar.integer; /* whose low bytes come first */
    if (tn_dtype_kind(self->dtype) == TN_KIND_FLOAT) {
        value = self->dtype == TN_F32 ? (void *)&single : (void *)&scalar.real;
    }
    size_t size = tn_dtype_bytes(self->dtype, 1);
    memcpy(self->next, value, size);
    self->next += size;
    return true;
}

/* Stops with false at an error, and at the first foreign element. */
static bool walk(reader *self, PyObject *object, int32_t axis)
{
    tn_kind kind = number_kind(object);
    if (kind == TN_KIND_NONE && !is_level(object)) {
        self->foreign = true;
        return false;
    }
    if (axis == self->shape.rank && kind != TN_KIND_NONE) {
        return read_number(self, object, kind);
    }
    if (axis == self->shape.rank || kind != TN_KIND_NONE ||
        PySequence_Size(object) != self->shape.dims[axis]) {
        PyErr_Clear();
        tn_set_error(TN_ERR_SHAPE, "the nested lists differ in length along axis %d", axis);
        raise_last_error();
        return false;
    }
    bool walked = PyErr_CheckSignals() == 0;
    for (Py_ssize_t i = 0; walked && i < self->shape.dims[axis]; i++) {
        PyObject *item = PySequence_GetItem(object, i);
        walked = item && walk(self, item, axis + 1);
        Py_XDECREF(item);
    }
    return walked;
}

/* A float that C has no type for is rounded on the device, from the widest one that it holds. */
static tn_dtype host_dtype(tn_dtype dtype, const device_object *device)
{
    if (dtype == TN_F32 || dtype == TN_F64 || tn_dtype_kind(dtype) != TN_KIND_FLOAT) {
        return dtype;
    }
    return device_supports(device, TN_F64) ? TN_F64 : TN_F32;
}

static PyObject *upload(const reader *self, tn_dtype dtype, device_object *device)
{
    tn_device *place = device->handle;
    if (!device_supports(device, self->dtype) && self->dtype != dtype) {
        place = tn_runtime_device(tn_backend_runtime(tn_device_backend(place)), "cpu");
    }
    PyThreadState *state = PyEval_SaveThread();
    tn_tensor *tensor = tn_from_bytes(self->data, (size_t)(self->next - self->data), self->shape,
                                      TN_OPTIONS(.device = place, .dtype = self->dtype));
    if (self->dtype != dtype) {
        tn_tensor *wide = tensor, *narrow = tn_cast(wide, dtype);
        tensor = tn_to_device(narrow, device->handle);
        tn_release(narrow);
        tn_release(wide);
    }
    PyEval_RestoreThread(state);
    return array_new_on(tensor, device);
}

static PyObject *read_nested(PyObject *object, tn_dtype dtype, device_object *device)
{
    reader self = {0};
    size_t reach = 0;
    if (!find_shape(object, &self.shape, &reach)) {
        return NULL;
    }
    /* Lists that share their rows can be far larger than memory, so this comes before any walk. */
    self.data = self.next = PyMem_Calloc(reach, sizeof(double));
    if (!self.data) {
        return PyErr_NoMemory();
    }
    bool walked = dtype != TN_DTYPE_NONE || walk(&self, object, 0);
    dtype = dtype ? dtype : device_default_dtype(device, self.kind ? self.kind : TN_KIND_FLOAT);
    self.dtype = host_dtype(dtype, device);
    walked = walked && walk(&self, object, 0);
    PyObject *result = walked ? upload(&self, dtype, device) : NULL;
    PyMem_Free(self.data);
    return self.foreign ? Py_NewRef(Py_None) : result;
}

static PyObject *from_nested(PyObject *Py_UNUSED(module), PyObject *const *arguments,
                             Py_ssize_t count)
{
    tn_dtype dtype = TN_DTYPE_NONE;
    if (!expect_arguments("from_nested", count, 3) ||
        (arguments[1] != Py_None && !dtype_from(arguments[1], &dtype))) {
        return NULL;
    }
    device_object *device = device_from(arguments[2]);
    PyObject *result =
        device ? trace_made(read_nested(arguments[0], dtype, device), Py_None) : NULL;
    Py_XDECREF((PyObject *)device);
    return result;
}

static PyMethodDef functions[] = {
    {"from_nested", METHOD(from_nested), METH_FASTCALL,
     "from_nested(numbers, dtype, device, /)\n--\n\n"
     "An array of the numbers, or None if one of them is not Python's own."},
    {0},
};

bool add_nested(PyObject *module)
{
    return PyModule_AddFunctions(module, functions) == 0;
}

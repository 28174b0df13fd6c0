/* Arrays from Python's buffers. A buffer crosses as a DLPack struct, so that Tenon checks it.
 *
 * An array is no buffer itself, because torch.asarray would take the bytes of any for f32 values.
 */
#include "binding.h"

static bool shares_memory(const device_object *device)
{
    return device->info.dlpack_type == TN_DL_DEVICE_CPU && !device->info.helper_process;
}

typedef struct imported {
    tn_dl_versioned managed;
    Py_buffer view;
    int64_t strides[TN_MAX_RANK];
    tn_dtype dtype;
    bool swapped; /* it is big-endian */
} imported;

/* It may run on any thread, and after Python has ended. */
static void release_imported(struct DLManagedTensorVersioned *managed)
{
    imported *self = (imported *)managed;
    if (Py_IsInitialized()) {
        PyGILState_STATE state = PyGILState_Ensure();
        PyBuffer_Release(&self->view);
        PyGILState_Release(state);
    }
    free(self);
}

static bool read_format(imported *self)
{
    const char *whole = self->view.format ? self->view.format : "B";
    const char *code = whole + (*whole && strchr("@=<>!", *whole));
    self->swapped = (*whole == '>' || *whole == '!') && self->view.itemsize > 1;
    const struct {
        const char *codes;
        tn_dtype_set dtypes;
        uint8_t dlpack_code;
    } families[] = {{"bhilqn", TN_DTYPES_SIGNED, 0},
                    {"BHILQN", TN_DTYPES_UNSIGNED, 1},
                    {"efd", TN_DTYPES_FLOAT & ~TN_DTYPE_BIT(TN_BF16), 2},
                    {"?", TN_DTYPE_BIT(TN_BOOL), 6}};
    for (size_t i = 0; strlen(code) == 1 && i < sizeof families / sizeof *families; i++) {
        for (tn_dtype dtype = TN_F64; dtype < TN_DTYPE_COUNT; dtype++) {
            if (strchr(families[i].codes, *code) && dtype_in(dtype, families[i].dtypes) &&
                tn_dtype_bits(dtype) / 8 == self->view.itemsize) {
                self->dtype = dtype;
                self->managed.dl_tensor.dtype =
                    (tn_dl_dtype){families[i].dlpack_code, (uint8_t)tn_dtype_bits(dtype), 1};
                return true;
            }
        }
    }
    tn_set_error(TN_ERR_UNSUPPORTED_DTYPE, "Tenon has no dtype for the buffer format '%.40s'",
                 whole);
    return false;
}

/* Completes the struct, if Tenon can use the memory as it lies. */
static bool describe(imported *self)
{
    const Py_buffer *view = &self->view;
    bool usable = !self->swapped && (uintptr_t)view->buf % (size_t)view->itemsize == 0;
    for (int axis = 0; view->strides && axis < view->ndim; axis++) {
        usable &= view->strides[axis] % view->itemsize == 0;
        self->strides[axis] = view->strides[axis] / view->itemsize;
    }
    self->managed.major = TN_DL_MAJOR;
    self->managed.deleter = release_imported;
    self->managed.flags = view->readonly ? TN_DL_FLAG_READ_ONLY : 0;
    tn_dl_tensor *to = &self->managed.dl_tensor;
    to->data = view->buf;
    to->device_type = TN_DL_DEVICE_CPU;
    to->ndim = view->ndim;
    to->shape = view->shape;
    to->strides = view->strides ? self->strides : NULL;
    return usable;
}

static void swap_bytes(char *data, Py_ssize_t bytes, Py_ssize_t size)
{
    for (char *element = data; element < data + bytes; element += size) {
        for (char *low = element, *high = element + size - 1; low < high; low++, high--) {
            char byte = *low;
            *low = *high;
            *high = byte;
        }
    }
}

static PyObject *upload(const void *data, Py_ssize_t bytes, tn_shape shape, tn_dtype dtype,
                        device_object *device)
{
    PyThreadState *state = PyEval_SaveThread();
    tn_tensor *tensor = tn_from_bytes(data, (size_t)bytes, shape,
                                      TN_OPTIONS(.device = device->handle, .dtype = dtype));
    PyEval_RestoreThread(state);
    return array_new_on(tensor, device);
}

static PyObject *copy_imported(imported *self, device_object *device)
{
    Py_buffer *view = &self->view;
    tn_shape shape = tn_shape_make(view->ndim, view->shape);
    if (!self->swapped && PyBuffer_IsContiguous(view, 'C')) {
        return upload(view->buf, view->len, shape, self->dtype, device);
    }
    char *dense = PyMem_Malloc((size_t)view->len);
    if (!dense) {
        return PyErr_NoMemory();
    }
    PyObject *result = NULL;
    if (PyBuffer_ToContiguous(dense, view, view->len, 'C') == 0) {
        if (self->swapped) {
            swap_bytes(dense, view->len, view->itemsize);
        }
        result = upload(dense, view->len, shape, self->dtype, device);
    }
    PyMem_Free(dense);
    return result;
}

static PyObject *import_buffer(PyObject *object, device_object *device, bool may_copy)
{
    imported *self = calloc(1, sizeof *self);
    if (!self || PyObject_GetBuffer(object, &self->view, PyBUF_RECORDS_RO) < 0) {
        PyObject *failure = self ? NULL : PyErr_NoMemory();
        free(self);
        return failure;
    }
    PyObject *result = NULL;
    if (self->view.ndim > TN_MAX_RANK) {
        tn_set_error(TN_ERR_SHAPE, "expected a rank of at most %d, got %d", TN_MAX_RANK,
                     self->view.ndim);
        raise_last_error();
    } else if (!read_format(self)) {
        raise_last_error();
    } else if (describe(self) && shares_memory(device)) {
        struct DLManagedTensorVersioned *managed = (struct DLManagedTensorVersioned *)self;
        return array_new_on(tn_from_dlpack(managed, TN_OPTIONS(.device = device->handle)), device);
    } else if (may_copy) {
        result = copy_imported(self, device);
    } else {
        PyErr_Format(PyExc_ValueError,
                     "%s cannot use this memory without a copy, but copy is False",
                     tn_device_name(device->handle));
    }
    PyBuffer_Release(&self->view);
    free(self);
    return result;
}

static PyObject *from_buffer(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *object = NULL, *spec = NULL;
    int may_copy = 0;
    if (!PyArg_ParseTuple(arguments, "OOp:from_buffer", &object, &spec, &may_copy)) {
        return NULL;
    }
    device_object *device = device_from(spec);
    PyObject *result = device ? trace_made(import_buffer(object, device, may_copy), object) : NULL;
    Py_XDECREF((PyObject *)device);
    return result;
}

static PyObject *from_bytes(PyObject *Py_UNUSED(module), PyObject *arguments, PyObject *keywords)
{
    Py_buffer data;
    PyObject *sizes = NULL, *type = NULL, *spec = Py_None;
    char *names[] = {"data", "shape", "dtype", "device", NULL};
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "y*OO|O:from_bytes", names, &data, &sizes,
                                     &type, &spec)) {
        return NULL;
    }
    tn_shape shape;
    tn_dtype dtype = TN_DTYPE_NONE;
    bool read = shape_from(sizes, &shape) && dtype_from(type, &dtype);
    device_object *device = read ? device_from(spec) : NULL;
    PyObject *result = device ? upload(data.buf, data.len, shape, dtype, device) : NULL;
    Py_XDECREF((PyObject *)device);
    result = trace_made(result, data.obj ? data.obj : Py_None);
    PyBuffer_Release(&data);
    return result;
}

static PyMethodDef functions[] = {
    {"from_buffer", from_buffer, METH_VARARGS,
     "from_buffer(object, device, may_copy, /)\n--\n\n"
     "An array on the object's memory if the device can use it, and else a copy."},
    {"from_bytes", METHOD(from_bytes), METH_VARARGS | METH_KEYWORDS,
     "from_bytes(data, shape, dtype, device=None)\n--\n\n"
     "A copy of elements that are laid out as Array.tobytes() gives them."},
    {0},
};

bool add_buffers(PyObject *module)
{
    return PyModule_AddFunctions(module, functions) == 0;
}

/* tenon.PinnedBuffer: host memory with a shape, which a device copies without blocking. */
#include "binding.h"
#include "turn.h"

typedef struct pinned_object {
    PyObject ob_base;
    tn_host_buffer *handle;
    device_object *device;
    tn_dtype dtype;
    tn_shape shape;
    Py_ssize_t strides[TN_MAX_RANK]; /* in bytes */
    Py_ssize_t bytes;
    void *data;
    bool is_pinned;
    turn turn;
} pinned_object;

/* The struct module's code, or NULL where it has none. */
static const char *format_of(tn_dtype dtype)
{
    static const char *const formats[TN_DTYPE_COUNT] = {
        [TN_F64] = "d", [TN_F32] = "f", [TN_F16] = "e", [TN_BOOL] = "?",
        [TN_I8] = "b",  [TN_I16] = "h", [TN_I32] = "i", [TN_I64] = "q",
        [TN_U8] = "B",  [TN_U16] = "H", [TN_U32] = "I", [TN_U64] = "Q"};
    return formats[dtype];
}

/* Sets the strides, and gives the number of elements or -1. */
static int64_t lay_out(pinned_object *self)
{
    int64_t count = 1, step = (tn_dtype_bits(self->dtype) + 7) / 8;
    for (int32_t axis = self->shape.rank - 1; axis >= 0; axis--) {
        int64_t size = self->shape.dims[axis];
        self->strides[axis] = step;
        if (size < 0 || __builtin_mul_overflow(step, size ? size : 1, &step) ||
            __builtin_mul_overflow(count, size, &count)) {
            tn_set_error(TN_ERR_SHAPE,
                         "expected sizes that are not negative, and that memory can "
                         "hold, got %lld for axis %d",
                         (long long)size, axis);
            return -1;
        }
    }
    return count;
}

static bool allocate(pinned_object *self)
{
    int64_t count = lay_out(self);
    PyThreadState *thread = PyEval_SaveThread();
    self->handle =
        count < 0 ? NULL : tn_host_buffer_new_pinned(self->device->handle, self->dtype, count);
    PyEval_RestoreThread(thread);
    if (!self->handle) {
        raise_last_error();
        return false;
    }
    self->bytes = (Py_ssize_t)tn_dtype_bytes(self->dtype, count);
    self->data = tn_host_buffer_data(self->handle, self->dtype);
    self->is_pinned = tn_host_buffer_is_pinned(self->handle);
    return true;
}

static PyObject *new_pinned(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
    PyObject *sizes = NULL, *dtype = Py_None, *spec = Py_None;
    char *names[] = {"shape", "dtype", "device", NULL};
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O|OO:PinnedBuffer", names, &sizes, &dtype,
                                     &spec)) {
        return NULL;
    }
    pinned_object *self = (pinned_object *)PyType_GenericAlloc(type, 0);
    if (!self) {
        return NULL;
    }
    turn_init(&self->turn);
    self->device = shape_from(sizes, &self->shape) ? device_from(spec) : NULL;
    if (self->device && dtype == Py_None) {
        self->dtype = device_default_dtype(self->device, TN_KIND_FLOAT);
    }
    if (!self->device || (dtype != Py_None && !dtype_from(dtype, &self->dtype)) ||
        !allocate(self)) {
        Py_CLEAR(self);
    }
    return (PyObject *)self;
}

static void free_pinned(pinned_object *self)
{
    PyThreadState *thread = PyEval_SaveThread();
    tn_host_buffer_release(self->handle);
    PyEval_RestoreThread(thread);
    Py_XDECREF((PyObject *)self->device);
    free_object((PyObject *)self);
}

static bool wait_for_copies(pinned_object *self)
{
    if (!turn_begin(&self->turn)) {
        return false;
    }
    tn_status status = tn_host_buffer_sync(self->handle);
    turn_end(&self->turn);
    return status == TN_OK || raise_last_error();
}

static PyObject *sync_method(pinned_object *self, PyObject *Py_UNUSED(unused))
{
    return wait_for_copies(self) ? Py_NewRef(Py_None) : NULL;
}

static int get_buffer(pinned_object *self, Py_buffer *view, int flags)
{
    const char *format = format_of(self->dtype);
    view->obj = NULL;
    if (!format && (flags & PyBUF_FORMAT)) {
        PyErr_Format(PyExc_BufferError,
                     "Python's buffers have no format for %s; use numpy.asarray, or "
                     "numpy.frombuffer for the bytes",
                     dtype_python_name(self->dtype));
        return -1;
    }
    if (!wait_for_copies(self) ||
        PyBuffer_FillInfo(view, (PyObject *)self, self->data, self->bytes, 0, flags) < 0) {
        return -1;
    }
    if (format && (flags & PyBUF_ND)) {
        view->format = flags & PyBUF_FORMAT ? (char *)format : NULL;
        view->itemsize = tn_dtype_bits(self->dtype) / 8;
        view->ndim = self->shape.rank;
        view->shape = view->ndim ? self->shape.dims : NULL;
        view->strides = view->ndim && view->strides ? self->strides : NULL;
    }
    if ((flags & PyBUF_F_CONTIGUOUS) == PyBUF_F_CONTIGUOUS && !PyBuffer_IsContiguous(view, 'F')) {
        PyBuffer_Release(view);
        PyErr_SetString(PyExc_BufferError, "a PinnedBuffer is in row-major order");
        return -1;
    }
    return 0;
}

static bool copy(pinned_object *self, PyObject *object, bool is_upload)
{
    array_object *x = array_from(object);
    if (!x) {
        return false;
    }
    if (x->traced) {
        tn_set_error(TN_ERR_PHANTOM, "a graph cannot record a copy to or from a PinnedBuffer");
    }
    if (x->traced || tn_tensor_check_shape(x->tensor, self->shape) != TN_OK) {
        return raise_last_error();
    }
    if (!turn_begin(&self->turn)) {
        return false;
    }
    tn_status status = is_upload ? tn_upload_async(x->tensor, self->handle)
                                 : tn_download_async(self->handle, x->tensor);
    turn_end(&self->turn);
    return status == TN_OK || raise_last_error();
}

static PyObject *new_array(pinned_object *self)
{
    PyThreadState *thread = PyEval_SaveThread();
    tn_tensor *tensor =
        tn_empty(self->shape, TN_OPTIONS(.device = self->device->handle, .dtype = self->dtype));
    PyEval_RestoreThread(thread);
    return array_new_on(tensor, self->device);
}

static PyObject *upload(pinned_object *self, PyObject *args, PyObject *keywords)
{
    PyObject *out = Py_None;
    char *names[] = {"out", NULL};
    if (refuse_in_trace("upload a PinnedBuffer") ||
        !PyArg_ParseTupleAndKeywords(args, keywords, "|O:upload", names, &out)) {
        return NULL;
    }
    out = out == Py_None ? new_array(self) : Py_NewRef(out);
    if (out && !copy(self, out, true)) {
        Py_CLEAR(out);
    }
    return out;
}

static PyObject *download(pinned_object *self, PyObject *x)
{
    bool queued = !refuse_in_trace("download to a PinnedBuffer") && copy(self, x, false);
    return queued ? Py_NewRef(Py_None) : NULL;
}

static PyObject *to_numpy(PyObject *self, PyObject *args, PyObject *keywords)
{
    return call_python_method("tenon._streams", "pinned___array__", self, args, keywords);
}

static PyObject *get_shape(pinned_object *self, void *Py_UNUSED(closure))
{
    return ints_wrap(self->shape.rank, self->shape.dims);
}

static PyObject *get_dtype(pinned_object *self, void *Py_UNUSED(closure))
{
    return dtype_wrap(self->dtype);
}

static PyObject *get_device(pinned_object *self, void *Py_UNUSED(closure))
{
    return Py_NewRef((PyObject *)self->device);
}

static PyObject *get_nbytes(pinned_object *self, void *Py_UNUSED(closure))
{
    return PyLong_FromSsize_t(self->bytes);
}

static PyObject *get_is_pinned(pinned_object *self, void *Py_UNUSED(closure))
{
    return PyBool_FromLong(self->is_pinned);
}

static PyObject *to_repr(pinned_object *self)
{
    PyObject *shape = get_shape(self, NULL);
    PyObject *text = shape ? PyUnicode_FromFormat("PinnedBuffer(%R, dtype=%s, device='%S')", shape,
                                                  dtype_python_name(self->dtype), self->device)
                           : NULL;
    Py_XDECREF(shape);
    return text;
}

static PyMethodDef methods[] = {
    {"upload", METHOD(upload), METH_VARARGS | METH_KEYWORDS,
     "upload($self, /, out=None)\n--\n\n"
     "Queues a copy to `out`, or to a new array on the buffer's device, and gives that array."},
    {"download", METHOD(download), METH_O,
     "download($self, x, /)\n--\n\nQueues a copy of the array into the buffer."},
    {"sync", METHOD(sync_method), METH_NOARGS,
     "sync($self, /)\n--\n\nWaits for its copies, as taking a new view of it does."},
    {"__array__", METHOD(to_numpy), METH_VARARGS | METH_KEYWORDS,
     "__array__($self, /, dtype=None, *, copy=None)\n--\n\nA NumPy array on its memory."},
    {0},
};

static PyGetSetDef attributes[] = {
    {"shape", (getter)get_shape, NULL, "The size of each axis.", NULL},
    {"dtype", (getter)get_dtype, NULL, "The type of its elements.", NULL},
    {"device", (getter)get_device, NULL, "The device or stream that it was made for.", NULL},
    {"nbytes", (getter)get_nbytes, NULL, "The size of its memory.", NULL},
    {"pinned", (getter)get_is_pinned, NULL, "False where the plugin pins no memory.", NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "PinnedBuffer(shape, dtype=None, device=None)\n--\n\n"
                "Zeros in host memory, which the device can copy to and from without blocking.\n\n"
                "numpy.asarray() and memoryview() wait for its copies, and give a view of it."},
    {Py_tp_new, new_pinned},
    {Py_tp_dealloc, free_pinned},
    {Py_tp_repr, to_repr},
    {Py_tp_methods, methods},
    {Py_tp_getset, attributes},
    {Py_bf_getbuffer, get_buffer},
    {0},
};

static PyType_Spec spec = {"tenon.PinnedBuffer", sizeof(pinned_object), 0,
                           Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE, slots};

bool add_pinned_buffers(PyObject *module)
{
    return add_type(module, &spec);
}

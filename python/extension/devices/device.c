#include "binding.h"
#include "devices/runtime.h"
#include "devices/stream.h"

PyTypeObject *device_type;
static device_object *all_devices; /* borrowed: each leaves the list as it is freed */

PyObject *device_wrap(tn_device *device)
{
    tn_device *plain = device ? tn_device_plain(device) : NULL;
    if (!plain) {
        return raise_last_error();
    }
    for (device_object *each = all_devices; each; each = each->next) {
        if (each->handle == plain) {
            return Py_NewRef((PyObject *)each);
        }
    }
    tn_device_info info = {.size = sizeof info};
    if (tn_device_describe(plain, &info) != TN_OK) {
        return raise_last_error();
    }
    PyObject *runtime = runtime_wrap(tn_backend_runtime(tn_device_backend(plain)));
    device_object *self = runtime ? (device_object *)PyType_GenericAlloc(device_type, 0) : NULL;
    if (!self) {
        Py_XDECREF(runtime);
        return NULL;
    }
    self->handle = plain;
    self->info = info;
    self->runtime = runtime;
    self->next = all_devices;
    all_devices = self;
    return (PyObject *)self;
}

PyObject *stream_named(PyObject *runtime, const char *name)
{
    for (device_object *each = all_devices; each; each = each->next) {
        if (each->owns_stream && each->runtime == runtime &&
            strcmp(tn_device_name(each->handle), name) == 0) {
            return Py_NewRef((PyObject *)each);
        }
    }
    return NULL;
}

device_object *device_from(PyObject *spec)
{
    PyObject *given = spec == Py_None ? entered_device() : Py_NewRef(spec);
    if (!given || Py_IS_TYPE(given, device_type)) {
        return (device_object *)given;
    }
    Py_DECREF(given);
    return (device_object *)default_runtime_device(spec);
}

static void free_device(device_object *self)
{
    device_object **link = &all_devices;
    while (*link != self) {
        link = &(*link)->next;
    }
    *link = self->next;
    if (self->owns_stream) {
        PyThreadState *state = PyEval_SaveThread();
        tn_device_release_stream(self->handle);
        PyEval_RestoreThread(state);
    }
    Py_DECREF(self->runtime);
    free_object((PyObject *)self);
}

tn_dtype device_default_dtype(const device_object *device, tn_kind kind)
{
    tn_policy policy = tn_device_policy(device->handle);
    if (kind == TN_KIND_FLOAT) {
        return policy.float_dtype ? policy.float_dtype : TN_F32;
    }
    if (kind == TN_KIND_INT) {
        return policy.int_dtype ? policy.int_dtype : TN_I64;
    }
    return TN_BOOL;
}

bool device_supports(const device_object *device, tn_dtype dtype)
{
    return tn_device_held_dtype(device->handle, dtype) != TN_DTYPE_NONE;
}

static PyObject *to_text(device_object *self)
{
    return text_wrap(tn_device_name(self->handle));
}

static PyObject *to_repr(device_object *self)
{
    return PyUnicode_FromFormat("Device('%s')", tn_device_name(self->handle));
}

static Py_hash_t hash(device_object *self)
{
    PyObject *name = to_text(self);
    Py_hash_t result = name ? PyObject_Hash(name) : -1;
    Py_XDECREF(name);
    return result;
}

static PyObject *compare(device_object *self, PyObject *other, int relation)
{
    if (!PyUnicode_Check(other) || (relation != Py_EQ && relation != Py_NE)) {
        return Py_NewRef(Py_NotImplemented);
    }
    bool equal = PyUnicode_CompareWithASCIIString(other, tn_device_name(self->handle)) == 0;
    return PyBool_FromLong(equal == (relation == Py_EQ));
}

static PyObject *get_name(PyObject *self, void *Py_UNUSED(closure))
{
    return to_text((device_object *)self);
}

static PyObject *get_backend(device_object *self, void *Py_UNUSED(closure))
{
    return text_wrap(tn_backend_name(tn_device_backend(self->handle)));
}

static PyObject *get_model(device_object *self, void *Py_UNUSED(closure))
{
    return text_wrap(self->info.model);
}

static PyObject *get_runtime(device_object *self, void *Py_UNUSED(closure))
{
    return Py_NewRef(self->runtime);
}

static PyObject *get_precision(device_object *self, void *Py_UNUSED(closure))
{
    return text_wrap(tn_precision_name(tn_device_precision(self->handle)));
}

static PyObject *get_host_memory(device_object *self, void *Py_UNUSED(closure))
{
    return PyBool_FromLong(self->info.host_memory);
}

static PyObject *get_default_float(device_object *self, void *Py_UNUSED(closure))
{
    return dtype_wrap(device_default_dtype(self, TN_KIND_FLOAT));
}

static PyObject *get_default_int(device_object *self, void *Py_UNUSED(closure))
{
    return dtype_wrap(device_default_dtype(self, TN_KIND_INT));
}

static PyObject *get_dlpack_device(device_object *self, void *Py_UNUSED(closure))
{
    if (self->info.dlpack_type == 0 || self->info.helper_process) {
        return Py_NewRef(Py_None);
    }
    return Py_BuildValue("ii", self->info.dlpack_type, self->info.dlpack_id);
}

static PyObject *get_stream(device_object *self, void *Py_UNUSED(closure))
{
    tn_scope *scope = tn_scope_begin();
    tn_tensor *none = tn_empty(TN_SHAPE(0), TN_OPTIONS(.device = self->handle, .dtype = TN_BOOL));
    tn_primitive *primitive =
        tn_into_primitive(none, tn_device_backend(self->handle), TN_BRIDGE_BOOL);
    tn_primitive_info info = {.size = sizeof info};
    tn_status status = tn_primitive_describe(primitive, &info);
    tn_scope_end(scope);
    return status == TN_OK ? PyLong_FromVoidPtr(info.stream) : raise_last_error();
}

static PyObject *get_first_stream(device_object *self, void *Py_UNUSED(closure))
{
    return device_wrap(tn_device_first_stream(self->handle));
}

static PyObject *get_has_streams(device_object *self, void *Py_UNUSED(closure))
{
    return PyBool_FromLong(tn_device_has_streams(self->handle));
}

static PyObject *get_address(device_object *self, void *Py_UNUSED(closure))
{
    return PyLong_FromVoidPtr(self->handle);
}

static PyObject *supports(device_object *self, PyObject *object)
{
    tn_dtype dtype = TN_DTYPE_NONE;
    return dtype_from(object, &dtype) ? PyBool_FromLong(device_supports(self, dtype)) : NULL;
}

static PyObject *wait_for(tn_status (*call)(tn_device *device), device_object *self)
{
    PyThreadState *state = PyEval_SaveThread();
    tn_status status = call(self->handle);
    PyEval_RestoreThread(state);
    return none_or_error(status);
}

static PyObject *sync_device(device_object *self, PyObject *Py_UNUSED(arguments))
{
    return wait_for(tn_device_sync, self);
}

static PyObject *trim(device_object *self, PyObject *Py_UNUSED(arguments))
{
    return wait_for(tn_device_trim, self);
}

static PyObject *memory_stats(device_object *self, PyObject *Py_UNUSED(arguments))
{
    tn_memory_stats stats = {.size = sizeof stats};
    if (tn_device_memory_stats(self->handle, &stats) != TN_OK) {
        return raise_last_error();
    }
    return Py_BuildValue("{sksksksksksk}", "in_use", stats.in_use, "cached", stats.cached, "peak",
                         stats.peak, "limit", stats.limit, "allocations", stats.allocations,
                         "attached", stats.attached);
}

static PyObject *wait_native(PyObject *self, PyObject *stream)
{
    return call_python("tenon._streams", "device_wait_native", PyTuple_Pack(2, self, stream), NULL);
}

static PyObject *hold_native(PyObject *self, PyObject *stream)
{
    return call_python("tenon._streams", "device_hold_native", PyTuple_Pack(2, self, stream), NULL);
}

static PyObject *itself(PyObject *self, PyObject *Py_UNUSED(arguments))
{
    return Py_NewRef(self);
}

static PyObject *reduce(PyObject *self, PyObject *Py_UNUSED(arguments))
{
    return call_python("tenon._runtime", "reduce_device", PyTuple_Pack(1, self), NULL);
}

static PyGetSetDef attributes[] = {
    {"name", get_name, NULL, "Its backend and its index, such as 'cuda:0'.", NULL},
    {"backend", (getter)get_backend, NULL, "The name of its backend.", NULL},
    {"model", (getter)get_model, NULL, "What its plugin calls the hardware.", NULL},
    {"runtime", (getter)get_runtime, NULL, "The runtime that opened it.", NULL},
    {"precision", (getter)get_precision, NULL, "'strict', 'relaxed' or 'reduced'.", NULL},
    {"host_memory", (getter)get_host_memory, NULL, "Whether its memory is this process's.", NULL},
    {"default_float", (getter)get_default_float, NULL, "The dtype of a Python float.", NULL},
    {"default_int", (getter)get_default_int, NULL, "The dtype of a Python int.", NULL},
    {"dlpack_device", (getter)get_dlpack_device, NULL, "Its DLPack type and id, or None.", NULL},
    {"native_stream", (getter)get_stream, NULL, "The vendor's handle of its stream, or 0.", NULL},
    {"first_stream", (getter)get_first_stream, NULL, "The device that it is a stream of.", NULL},
    {"has_streams", (getter)get_has_streams, NULL, "Whether its streams' work can overlap.", NULL},
    {"address", (getter)get_address, NULL, "The address of its tn_device, for ctypes.", NULL},
    {0},
};

static PyMethodDef methods[] = {
    {"supports", METHOD(supports), METH_O,
     "supports($self, dtype, /)\n--\n\nWhether arrays of the dtype can be made here."},
    {"sync", METHOD(sync_device), METH_NOARGS, "sync($self, /)\n--\n\nWaits for its queued work."},
    {"trim", METHOD(trim), METH_NOARGS, "trim($self, /)\n--\n\nGives its cached memory back."},
    {"memory_stats", METHOD(memory_stats), METH_NOARGS,
     "memory_stats($self, /)\n--\n\nThe bytes that it holds, by the names in tn_memory_stats."},
    {"new_stream", METHOD(device_new_stream), METH_NOARGS,
     "new_stream($self, /)\n--\n\nA Device on the same memory, with a stream of its own."},
    {"record_event", METHOD(device_record_event), METH_NOARGS,
     "record_event($self, /)\n--\n\nAn Event at the end of the work that is now queued."},
    {"wait_event", METHOD(device_wait_event), METH_O,
     "wait_event($self, event, /)\n--\n\nHolds back its later work until the event is reached."},
    {"wait_native", wait_native, METH_O,
     "wait_native($self, stream, /)\n--\n\n"
     "Holds back its later work until that of another library's stream is done."},
    {"hold_native", hold_native, METH_O,
     "hold_native($self, stream, /)\n--\n\n"
     "Holds back the later work of another library's stream until its own is done."},
    {"__enter__", device_enter, METH_NOARGS,
     "__enter__($self, /)\n--\n\nMakes it the default device of this thread or task."},
    {"__exit__", device_exit, METH_VARARGS, NULL},
    {"__copy__", itself, METH_NOARGS, NULL},
    {"__deepcopy__", itself, METH_O, NULL},
    {"__reduce__", reduce, METH_NOARGS, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "An open device, from tenon.get_device() or Runtime.device()."},
    {Py_tp_dealloc, free_device},
    {Py_tp_str, to_text},
    {Py_tp_repr, to_repr},
    {Py_tp_hash, hash},
    {Py_tp_richcompare, compare},
    {Py_tp_getset, attributes},
    {Py_tp_methods, methods},
    {0},
};

static PyType_Spec spec = {"tenon.Device", sizeof(device_object), 0, SEALED_TYPE, slots};

static PyObject *get_device(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *device = Py_None;
    return PyArg_ParseTuple(arguments, "|O:get_device", &device) ? (PyObject *)device_from(device)
                                                                 : NULL;
}

static PyMethodDef functions[] = {
    {"get_device", get_device, METH_VARARGS,
     "get_device(device=None, /)\n--\n\n"
     "The default runtime's device for a spec such as 'cuda:0', or the default device."},
    {0},
};

bool add_devices(PyObject *module)
{
    device_type = add_type(module, &spec);
    return device_type && PyModule_AddFunctions(module, functions) == 0;
}

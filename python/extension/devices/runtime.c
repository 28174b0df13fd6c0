#include "devices/runtime.h"
#include "binding.h"

typedef struct runtime_object {
    PyObject ob_base;
    tn_runtime *handle;
    struct runtime_object *next;
} runtime_object;

static PyTypeObject *runtime_type;
static runtime_object *all_runtimes; /* borrowed: each leaves the list as it is freed */
static PyObject *default_runtime, *default_device;

static tn_runtime *handle_of(PyObject *self)
{
    return ((runtime_object *)self)->handle;
}

/* Takes the reference over. */
static PyObject *runtime_new(tn_runtime *handle)
{
    runtime_object *self = (runtime_object *)PyType_GenericAlloc(runtime_type, 0);
    if (!self) {
        tn_runtime_release(handle);
        return NULL;
    }
    self->handle = handle;
    self->next = all_runtimes;
    all_runtimes = self;
    return (PyObject *)self;
}

PyObject *runtime_wrap(tn_runtime *runtime)
{
    for (runtime_object *each = all_runtimes; each; each = each->next) {
        if (each->handle == runtime) {
            return Py_NewRef((PyObject *)each);
        }
    }
    return runtime_new(tn_runtime_retain(runtime));
}

/* `rows` is a tuple of (section, key, value) tuples of bytes. */
static tn_runtime *open_with(const char *path, PyObject *rows)
{
    Py_ssize_t count = PyTuple_Size(rows);
    if (count < 0) {
        return NULL;
    }
    tn_config_entry *entries = PyMem_Calloc((size_t)count + 1, sizeof *entries);
    const tn_config_entry **pointers = PyMem_Calloc((size_t)count + 1, sizeof(void *));
    bool read = (entries && pointers && count <= INT32_MAX) || PyErr_NoMemory();
    for (Py_ssize_t i = 0; read && entries && pointers && i < count; i++) {
        tn_config_entry *entry = &entries[i];
        *entry = (tn_config_entry){.size = sizeof *entry, .source = "overrides"};
        pointers[i] = entry;
        read = PyArg_ParseTuple(PyTuple_GetItem(rows, i), "yyy", &entry->section, &entry->key,
                                &entry->value);
    }
    tn_runtime *runtime = NULL;
    if (read) {
        PyThreadState *state = PyEval_SaveThread();
        runtime = tn_runtime_open_with(path, pointers, (int32_t)count);
        PyEval_RestoreThread(state);
        if (!runtime) {
            raise_last_error();
        }
    }
    PyMem_Free(entries);
    PyMem_Free(pointers);
    return runtime;
}

static PyObject *open_runtime(PyTypeObject *Py_UNUSED(type), PyObject *arguments,
                              PyObject *keywords)
{
    PyObject *config = Py_None, *overrides = Py_None, *path = NULL;
    char *names[] = {"config", "overrides", NULL};
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "|OO:Runtime", names, &config,
                                     &overrides) ||
        (config != Py_None && !PyUnicode_FSConverter(config, &path))) {
        return NULL;
    }
    PyObject *rows = call_python("tenon._runtime", "prepare", PyTuple_Pack(1, overrides), NULL);
    tn_runtime *handle = rows ? open_with(path ? PyBytes_AsString(path) : NULL, rows) : NULL;
    Py_XDECREF(rows);
    Py_XDECREF(path);
    return handle ? runtime_new(handle) : NULL;
}

static void close_runtime(PyObject *self)
{
    runtime_object **link = &all_runtimes;
    while (*link != (runtime_object *)self) {
        link = &(*link)->next;
    }
    *link = (*link)->next;
    tn_runtime_release(handle_of(self));
    free_object(self);
}

static PyObject *find_device(PyObject *self, PyObject *spec)
{
    const char *text = NULL;
    if (spec != Py_None && !PyUnicode_Check(spec)) {
        return raise_expected("a device, or a str such as 'cuda:0'", spec);
    }
    if (!PyArg_Parse(spec, "z", &text)) {
        return NULL;
    }
    PyObject *stream = text ? stream_named(self, text) : NULL;
    if (stream) {
        return stream;
    }
    PyThreadState *state = PyEval_SaveThread();
    tn_device *device = tn_runtime_device(handle_of(self), text);
    PyEval_RestoreThread(state);
    return device_wrap(device);
}

static PyObject *device_method(PyObject *self, PyObject *arguments, PyObject *keywords)
{
    PyObject *spec = Py_None;
    char *names[] = {"spec", NULL};
    return PyArg_ParseTupleAndKeywords(arguments, keywords, "|O:device", names, &spec)
               ? find_device(self, spec)
               : NULL;
}

/* A backend that does not load has no devices, and `tenon doctor` says why. */
static bool append_devices(PyObject *list, tn_runtime *runtime, int32_t backend_index)
{
    tn_backend_record record = {.size = sizeof record};
    PyThreadState *state = PyEval_SaveThread();
    bool listed = tn_runtime_backend_record(runtime, backend_index, &record) == TN_OK;
    tn_backend *backend = listed ? tn_runtime_backend(runtime, record.name) : NULL;
    PyEval_RestoreThread(state);
    bool appended = true;
    for (int32_t i = 0; appended && backend && i < tn_backend_device_count(backend); i++) {
        state = PyEval_SaveThread();
        tn_device *handle = tn_backend_device(backend, i);
        PyEval_RestoreThread(state);
        PyObject *device = handle ? device_wrap(handle) : NULL;
        appended = !handle || (device && PyList_Append(list, device) == 0);
        Py_XDECREF(device);
    }
    tn_clear_error();
    return appended;
}

static PyObject *list_devices(PyObject *self, PyObject *Py_UNUSED(arguments))
{
    PyObject *list = PyList_New(0);
    for (int32_t i = 0; list && i < tn_runtime_backend_count(handle_of(self)); i++) {
        if (!append_devices(list, handle_of(self), i)) {
            Py_CLEAR(list);
        }
    }
    PyObject *devices = list ? PyList_AsTuple(list) : NULL;
    Py_XDECREF(list);
    return devices;
}

static PyObject *list_config(PyObject *self, PyObject *Py_UNUSED(arguments))
{
    PyObject *config = PyDict_New();
    for (int32_t i = 0; config && i < tn_runtime_config_count(handle_of(self)); i++) {
        tn_config_entry entry = {.size = sizeof entry};
        if (tn_runtime_config_entry(handle_of(self), i, &entry) != TN_OK) {
            Py_DECREF(config);
            return raise_last_error();
        }
        PyObject *key = Py_BuildValue("O&O&", text_wrap, entry.section, text_wrap, entry.key);
        PyObject *value = key ? PyUnicode_DecodeFSDefault(entry.value) : NULL;
        if (!value || PyDict_SetItem(config, key, value) < 0) {
            Py_CLEAR(config);
        }
        Py_XDECREF(key);
        Py_XDECREF(value);
    }
    return config;
}

static PyObject *set_default(PyObject *Py_UNUSED(module), PyObject *runtime)
{
    if (!Py_IS_TYPE(runtime, runtime_type)) {
        return raise_expected("a tenon.Runtime", runtime);
    }
    if (tn_runtime_set_default(handle_of(runtime)) != TN_OK) {
        return raise_last_error();
    }
    PyObject *earlier = default_runtime;
    default_runtime = Py_NewRef(runtime);
    Py_CLEAR(default_device);
    Py_XDECREF(earlier);
    return Py_NewRef(Py_None);
}

static PyObject *get_default(PyObject *module, PyObject *Py_UNUSED(arguments))
{
    if (!default_runtime) {
        /* Another thread may set the default while this one opens its own. */
        PyObject *opened = PyObject_CallNoArgs((PyObject *)runtime_type);
        if (opened && !default_runtime) {
            Py_XDECREF(set_default(module, opened));
        }
        Py_XDECREF(opened);
    }
    return PyErr_Occurred() ? NULL : Py_XNewRef(default_runtime);
}

PyObject *default_runtime_device(PyObject *spec)
{
    if (spec == Py_None && default_device) {
        return Py_NewRef(default_device);
    }
    PyObject *runtime = get_default(NULL, NULL);
    PyObject *device = runtime ? find_device(runtime, spec) : NULL;
    if (spec == Py_None && !default_device && runtime == default_runtime) {
        default_device = Py_XNewRef(device);
    }
    Py_XDECREF(runtime);
    return device;
}

static PyMethodDef methods[] = {
    {"device", METHOD(device_method), METH_VARARGS | METH_KEYWORDS,
     "device($self, /, spec=None)\n--\n\n"
     "The first device that opens in a list such as 'cuda, cpu', or the config's choice."},
    {"devices", list_devices, METH_NOARGS,
     "devices($self, /)\n--\n\nEvery device that opens. This loads every backend."},
    {"config", list_config, METH_NOARGS,
     "config($self, /)\n--\n\nThe effective config, as {(section, key): value}."},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "Runtime(config=None, overrides=None)\n--\n\n"
                "One reading of a config file, which is searched for unless it is named.\n\n"
                "`overrides` is {section: {key: value}}, and wins over every other source."},
    {Py_tp_new, open_runtime},
    {Py_tp_dealloc, close_runtime},
    {Py_tp_methods, methods},
    {0},
};

static PyType_Spec spec = {"tenon.Runtime", sizeof(runtime_object), 0,
                           Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE, slots};

static PyMethodDef functions[] = {
    {"default_runtime", get_default, METH_NOARGS,
     "default_runtime()\n--\n\nThe runtime that device names refer to, opened on first use."},
    {"set_default_runtime", set_default, METH_O,
     "set_default_runtime(runtime, /)\n--\n\n"
     "Replaces the default runtime. Existing arrays stay on their devices."},
    {0},
};

bool add_runtimes(PyObject *module)
{
    runtime_type = add_type(module, &spec);
    return runtime_type && PyModule_AddFunctions(module, functions) == 0;
}

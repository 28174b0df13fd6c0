/* libtenon-onnx. */
#include "handles.h"

#include <tenon/onnx.h>
#include <time.h>

static const char MODEL[] = "tenon.onnx.Model";

/* A run takes the GIL to look for signals only this often, since it may have to wait for it. */
static const double SIGNAL_SECONDS = 0.05;

typedef struct model {
    tn_onnx_model *handle;
    PyObject *bytes; /* that it borrows, or NULL */
    int32_t output_count;
} model;

static void close_model(PyObject *capsule)
{
    model *self = PyCapsule_GetPointer(capsule, MODEL);
    tn_onnx_close(self->handle);
    Py_XDECREF(self->bytes);
    PyMem_Free(self);
}

static int convert_model(PyObject *object, void *self)
{
    return (*(model **)self = PyCapsule_GetPointer(object, MODEL)) != NULL;
}

/* Takes the handle over. */
static PyObject *model_wrap(tn_onnx_model *handle, PyObject *bytes)
{
    tn_onnx_info info = {.size = sizeof info};
    PyObject *capsule = NULL;
    model *self = NULL;
    if (!handle || tn_onnx_describe(handle, &info) != TN_OK) {
        raise_last_error();
    } else {
        self = PyMem_Malloc(sizeof *self);
        capsule = self ? PyCapsule_New(self, MODEL, close_model) : PyErr_NoMemory();
    }
    if (!self || !capsule) {
        tn_onnx_close(handle);
        PyMem_Free(self);
        return NULL;
    }
    *self = (model){handle, Py_XNewRef(bytes), info.output_count};
    return capsule;
}

/* The source is a path as a str, or the model as bytes. */
static PyObject *onnx_open(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *source = NULL;
    PyObject *spec = NULL;
    PyObject *path = NULL;
    tn_onnx_options options = {.size = sizeof options};
    if (!PyArg_ParseTuple(args, "OOiI", &source, &spec, &options.max_programs,
                          &options.compile_flags) ||
        (!PyBytes_Check(source) && !PyUnicode_FSConverter(source, (void *)&path))) {
        return NULL;
    }
    PyObject *result = NULL;
    device_object *device = device_from(spec);
    if (device) {
        const char *data = PyBytes_AsString(path ? path : source);
        size_t size = (size_t)PyBytes_Size(path ? path : source);
        PyThreadState *thread = PyEval_SaveThread();
        tn_onnx_model *handle = path ? tn_onnx_open(data, device->handle, &options)
                                     : tn_onnx_open_bytes(data, size, device->handle, &options);
        PyEval_RestoreThread(thread);
        result = model_wrap(handle, path ? NULL : source);
        Py_DECREF((PyObject *)device);
    }
    Py_XDECREF(path);
    return result;
}

static PyObject *onnx_inspect(PyObject *Py_UNUSED(module), PyObject *object)
{
    PyObject *path = NULL;
    if (!PyUnicode_FSConverter(object, (void *)&path)) {
        return NULL;
    }
    const char *name = PyBytes_AsString(path);
    PyThreadState *thread = PyEval_SaveThread();
    tn_onnx_model *handle = tn_onnx_inspect(name);
    PyEval_RestoreThread(thread);
    Py_DECREF(path);
    return model_wrap(handle, NULL);
}

static bool describe(PyObject *capsule, model **self, tn_onnx_info *info)
{
    *info = (tn_onnx_info){.size = sizeof *info};
    return convert_model(capsule, (void *)self) &&
           (tn_onnx_describe((*self)->handle, info) == TN_OK || raise_last_error());
}

static PyObject *onnx_info(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    model *self = NULL;
    tn_onnx_info info;
    if (!describe(capsule, &self, &info)) {
        return NULL;
    }
    return Py_BuildValue(
        "{sLsLsNsNsKsKsKsK}", "ir_version", (long long)info.ir_version, "opset",
        (long long)info.opset, "producer", name_wrap(info.producer), "producer_version",
        name_wrap(info.producer_version), "weight_bytes", (unsigned long long)info.weight_bytes,
        "programs_compiled", (unsigned long long)info.programs_compiled, "program_runs",
        (unsigned long long)info.program_runs, "eager_runs", (unsigned long long)info.eager_runs);
}

static PyObject *onnx_address(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    model *self = NULL;
    return convert_model(capsule, (void *)&self) ? PyLong_FromVoidPtr(self->handle) : NULL;
}

static PyObject *dim_at(const void *source, int64_t index)
{
    const tn_onnx_port *port = source;
    if (port->dims[index] >= 0) {
        return PyLong_FromLongLong(port->dims[index]);
    }
    return port->dim_names[index][0] ? name_wrap(port->dim_names[index]) : Py_NewRef(Py_None);
}

static PyObject *port_wrap(const tn_onnx_port *port)
{
    PyObject *dims = port->rank < 0 ? Py_NewRef(Py_None) : list_of(port->rank, dim_at, port);
    return Py_BuildValue("NNNNN", name_wrap(port->name), dtype_or_none(port->dtype),
                         name_wrap(port->type), dims, PyBool_FromLong(port->has_default));
}

static PyObject *input_at(const void *handle, int64_t index)
{
    tn_onnx_port port = {.size = sizeof port};
    return tn_onnx_input_at(handle, (int32_t)index, &port) == TN_OK ? port_wrap(&port)
                                                                    : raise_last_error();
}

static PyObject *output_at(const void *handle, int64_t index)
{
    tn_onnx_port port = {.size = sizeof port};
    return tn_onnx_output_at(handle, (int32_t)index, &port) == TN_OK ? port_wrap(&port)
                                                                     : raise_last_error();
}

static PyObject *op_at(const void *handle, int64_t index)
{
    tn_onnx_op op = {.size = sizeof op};
    return tn_onnx_op_at(handle, (int32_t)index, &op) == TN_OK
               ? Py_BuildValue("NL", name_wrap(op.name), (long long)op.nodes)
               : raise_last_error();
}

static PyObject *lack_at(const void *handle, int64_t index)
{
    return name_wrap(tn_onnx_lack_at(handle, (int32_t)index));
}

static PyObject *pair_at(const void *handle, int64_t index)
{
    tn_metadata pair = tn_onnx_metadata_at(handle, (int32_t)index);
    return Py_BuildValue("NN", name_wrap(pair.key), name_wrap(pair.value));
}

static PyObject *onnx_contents(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    model *self = NULL;
    tn_onnx_info info;
    if (!describe(capsule, &self, &info)) {
        return NULL;
    }
    return Py_BuildValue("NNNNN", list_of(info.input_count, input_at, self->handle),
                         list_of(info.output_count, output_at, self->handle),
                         list_of(info.op_count, op_at, self->handle),
                         list_of(info.lack_count, lack_at, self->handle),
                         list_of(info.metadata_count, pair_at, self->handle));
}

/* What a run needs in order to come back to Python between its nodes. */
typedef struct listener {
    PyThreadState *thread;
    PyObject *progress; /* or None */
    double last_look;
    bool raised;
} listener;

static double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static bool report_progress(void *context, int64_t done, int64_t total)
{
    listener *self = context;
    if (self->raised ||
        (self->progress == Py_None && seconds_now() - self->last_look < SIGNAL_SECONDS)) {
        return !self->raised;
    }
    PyEval_RestoreThread(self->thread);
    self->raised = PyErr_CheckSignals() != 0;
    if (!self->raised && self->progress != Py_None) {
        PyObject *result =
            PyObject_CallFunction(self->progress, "LL", (long long)done, (long long)total);
        self->raised = !result;
        Py_XDECREF(result);
    }
    self->thread = PyEval_SaveThread();
    self->last_look = seconds_now();
    return !self->raised;
}

static PyObject *run_on(const model *self, const tn_named_tensor *inputs, int32_t count,
                        int64_t max_iterations, PyObject *progress)
{
    for (int32_t i = 0; i < count; i++) {
        if (tn_tensor_is_traced(inputs[i].tensor) || tn_is_require_grad(inputs[i].tensor)) {
            return none_or_error(tn_set_error(
                TN_ERR_INVALID_ARGUMENT,
                "input '%s' is traced or tracked, but a model compiles its own programs and has no "
                "gradients; run it outside tenon.compile and tenon.value_and_grad",
                inputs[i].name));
        }
    }
    tensor_list outputs;
    PyObject *results = NULL;
    if (tensor_list_reserve(&outputs, self->output_count)) {
        listener waiting = {PyEval_SaveThread(), progress, seconds_now(), false};
        tn_onnx_run_options options = {sizeof options, max_iterations, report_progress, &waiting};
        tn_status status =
            tn_onnx_run(self->handle, inputs, count, outputs.items, outputs.count, &options);
        for (int32_t i = 0; waiting.raised && i < outputs.count; i++) {
            tn_release(outputs.items[i]);
        }
        PyEval_RestoreThread(waiting.thread);
        if (!waiting.raised) {
            results = status == TN_OK ? tensor_list_wrap(&outputs) : raise_last_error();
        }
    }
    tensor_list_free(&outputs);
    return results;
}

static PyObject *onnx_run(PyObject *Py_UNUSED(module), PyObject *args)
{
    model *self = NULL;
    PyObject *keys = NULL;
    PyObject *arrays = NULL;
    PyObject *progress = NULL;
    long long max_iterations = 0;
    if (refuse_in_trace("run an ONNX model") ||
        !PyArg_ParseTuple(args, "O&O!OLO", convert_model, &self, &PyTuple_Type, &keys, &arrays,
                          &max_iterations, &progress)) {
        return NULL;
    }
    int32_t count = 0;
    PyObject *names = texts_encode(keys);
    tn_named_tensor *inputs = names ? named_tensors_new(names, arrays, &count) : NULL;
    PyObject *results = inputs ? run_on(self, inputs, count, max_iterations, progress) : NULL;
    PyMem_Free(inputs);
    Py_XDECREF(names);
    return results;
}

bool add_onnx(PyObject *module)
{
    static PyMethodDef functions[] = {
        {"onnx_open", onnx_open, METH_VARARGS, NULL},
        {"onnx_inspect", onnx_inspect, METH_O, NULL},
        {"onnx_info", onnx_info, METH_O, NULL},
        {"onnx_address", onnx_address, METH_O, NULL},
        {"onnx_contents", onnx_contents, METH_O, NULL},
        {"onnx_run", onnx_run, METH_VARARGS, NULL},
        {0},
    };
    return PyModule_AddFunctions(module, functions) == 0;
}

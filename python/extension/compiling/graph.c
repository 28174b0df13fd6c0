/* Graphs and programs. The GIL is what lets only one thread at a time record a graph. */
#include "handles.h"

#include <stdlib.h>
#include <tenon/front_end.h>

static const char GRAPH[] = "tenon.Graph", PROGRAM[] = "tenon.Program";

typedef struct program {
    tn_program *handle;
    int32_t output_count;
} program;

/* Either may be the last to hold a communicator, whose end may wait for another thread's rank. */
static void free_graph(PyObject *capsule)
{
    tn_graph *graph = PyCapsule_GetPointer(capsule, GRAPH);
    tn_graph_end(graph);
    PyThreadState *thread = PyEval_SaveThread();
    tn_graph_release(graph);
    PyEval_RestoreThread(thread);
}

static void free_program(PyObject *capsule)
{
    program *self = PyCapsule_GetPointer(capsule, PROGRAM);
    PyThreadState *thread = PyEval_SaveThread();
    tn_program_release(self->handle);
    PyEval_RestoreThread(thread);
    PyMem_Free(self);
}

int convert_graph(PyObject *object, void *graph)
{
    return (*(tn_graph **)graph = PyCapsule_GetPointer(object, GRAPH)) != NULL;
}

static int convert_program(PyObject *object, void *self)
{
    return (*(program **)self = PyCapsule_GetPointer(object, PROGRAM)) != NULL;
}

static PyObject *graph_new(PyObject *Py_UNUSED(module), PyObject *spec)
{
    device_object *device = refuse_in_trace("record a Graph") ? NULL : device_from(spec);
    if (!device) {
        return NULL;
    }
    tn_graph *graph = tn_graph_new(device->handle);
    PyObject *capsule = graph ? PyCapsule_New(graph, GRAPH, free_graph) : raise_last_error();
    if (!capsule) {
        tn_graph_release(graph);
    }
    Py_DECREF((PyObject *)device);
    return capsule;
}

static PyObject *graph_input(PyObject *Py_UNUSED(module), PyObject *args)
{
    tn_graph *graph = NULL;
    tn_shape shape;
    tn_dtype dtype = TN_DTYPE_NONE;
    return PyArg_ParseTuple(args, "O&O&O&", convert_graph, &graph, convert_shape, &shape,
                            convert_dtype, &dtype)
               ? array_new(tn_graph_input(graph, shape, dtype))
               : NULL;
}

static bool graph_and_tensor(PyObject *args, tn_graph **graph, tn_tensor **tensor)
{
    return PyArg_ParseTuple(args, "O&O&", convert_graph, graph, convert_tensor, tensor);
}

static PyObject *graph_state(PyObject *Py_UNUSED(module), PyObject *args)
{
    tn_graph *graph = NULL;
    tn_tensor *x = NULL;
    return graph_and_tensor(args, &graph, &x) ? array_new(tn_graph_state(graph, x)) : NULL;
}

static PyObject *graph_local(PyObject *Py_UNUSED(module), PyObject *args)
{
    tn_graph *graph = NULL;
    tn_tensor *x = NULL;
    return graph_and_tensor(args, &graph, &x) ? array_new(tn_graph_local(graph, x)) : NULL;
}

static PyObject *graph_output(PyObject *Py_UNUSED(module), PyObject *args)
{
    tn_graph *graph = NULL;
    tn_tensor *x = NULL;
    return graph_and_tensor(args, &graph, &x) ? none_or_error(tn_graph_output(graph, x)) : NULL;
}

static PyObject *graph_end(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    tn_graph *graph = NULL;
    if (!convert_graph(capsule, (void *)&graph)) {
        return NULL;
    }
    tn_graph_end(graph);
    return Py_NewRef(Py_None);
}

static PyObject *program_wrap(tn_program *handle)
{
    tn_program_info info = {.size = sizeof info};
    if (tn_program_describe(handle, &info) != TN_OK) {
        return raise_last_error();
    }
    program *self = PyMem_Malloc(sizeof *self);
    if (!self) {
        return PyErr_NoMemory();
    }
    *self = (program){handle, info.output_count};
    PyObject *capsule = PyCapsule_New(self, PROGRAM, free_program);
    if (!capsule) {
        PyMem_Free(self);
    }
    return capsule;
}

static PyObject *graph_compile(PyObject *Py_UNUSED(module), PyObject *args)
{
    tn_graph *graph = NULL;
    tn_compile_options options = {.size = sizeof options};
    if (!PyArg_ParseTuple(args, "O&I", convert_graph, &graph, &options.flags)) {
        return NULL;
    }
    tn_graph_end(graph); /* before another thread can record on it */
    PyThreadState *thread = PyEval_SaveThread();
    tn_program *handle = tn_graph_compile(graph, &options);
    PyEval_RestoreThread(thread);
    PyObject *capsule = handle ? program_wrap(handle) : raise_last_error();
    if (!capsule) {
        tn_program_release(handle);
    }
    return capsule;
}

static PyObject *run_on(const program *self, const tensor_list *inputs)
{
    tensor_list outputs;
    PyObject *results = NULL;
    if (tensor_list_reserve(&outputs, self->output_count)) {
        PyThreadState *thread = PyEval_SaveThread();
        tn_status status = tn_program_run(self->handle, (const tn_tensor *const *)inputs->items,
                                          inputs->count, outputs.items, outputs.count);
        PyEval_RestoreThread(thread);
        results = status == TN_OK ? tensor_list_wrap(&outputs) : raise_last_error();
    }
    tensor_list_free(&outputs);
    return results;
}

static PyObject *program_run(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *capsule = NULL;
    PyObject *arrays = NULL;
    program *self = NULL;
    if (refuse_in_trace("run a Program") ||
        !PyArg_UnpackTuple(args, "program_run", 2, 2, &capsule, &arrays) ||
        !convert_program(capsule, (void *)&self)) {
        return NULL;
    }
    tensor_list inputs;
    PyObject *results = tensor_list_borrow(&inputs, arrays) ? run_on(self, &inputs) : NULL;
    tensor_list_free(&inputs);
    return results;
}

static PyObject *program_run_into(PyObject *Py_UNUSED(module), PyObject *args)
{
    program *self = NULL;
    PyObject *given = NULL;
    PyObject *destinations = NULL;
    if (refuse_in_trace("run a Program") ||
        !PyArg_ParseTuple(args, "O&OO", convert_program, &self, &given, &destinations)) {
        return NULL;
    }
    tensor_list inputs;
    tensor_list outputs = {0};
    PyObject *result = NULL;
    if (tensor_list_borrow(&inputs, given) && tensor_list_borrow(&outputs, destinations)) {
        PyThreadState *thread = PyEval_SaveThread();
        tn_status status = tn_program_run_into(self->handle, (const tn_tensor *const *)inputs.items,
                                               inputs.count, outputs.items, outputs.count);
        PyEval_RestoreThread(thread);
        result = none_or_error(status);
    }
    tensor_list_free(&inputs);
    tensor_list_free(&outputs);
    return result;
}

static PyObject *program_info(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    program *self = NULL;
    tn_program_info info = {.size = sizeof info};
    if (!convert_program(capsule, (void *)&self)) {
        return NULL;
    }
    if (tn_program_describe(self->handle, &info) != TN_OK) {
        return raise_last_error();
    }
    return Py_BuildValue(
        "{sisisisisisisisisisKsKss}", "input_count", info.input_count, "output_count",
        info.output_count, "recorded_nodes", info.recorded_nodes, "nodes", info.nodes, "steps",
        info.steps, "groups", info.groups, "grouped_nodes", info.grouped_nodes, "cached_groups",
        info.cached_groups, "host_nodes", info.host_nodes, "working_bytes",
        (unsigned long long)info.working_bytes, "device_graph_runs",
        (unsigned long long)info.device_graph_runs, "precision", tn_precision_name(info.precision));
}

static PyObject *program_address(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    program *self = NULL;
    return convert_program(capsule, (void *)&self) ? PyLong_FromVoidPtr(self->handle) : NULL;
}

static PyObject *program_text(PyObject *Py_UNUSED(module), PyObject *args)
{
    program *self = NULL;
    int as_dot = 0;
    if (!PyArg_ParseTuple(args, "O&p", convert_program, &self, &as_dot)) {
        return NULL;
    }
    char *text = as_dot ? tn_program_to_dot(self->handle) : tn_program_to_string(self->handle);
    PyObject *result = text ? text_wrap(text) : raise_last_error();
    free(text);
    return result;
}

bool add_graph(PyObject *module)
{
    static PyMethodDef functions[] = {
        {"graph_new", graph_new, METH_O, NULL},
        {"graph_input", graph_input, METH_VARARGS, NULL},
        {"graph_state", graph_state, METH_VARARGS, NULL},
        {"graph_local", graph_local, METH_VARARGS, NULL},
        {"graph_output", graph_output, METH_VARARGS, NULL},
        {"graph_end", graph_end, METH_O, NULL},
        {"graph_compile", graph_compile, METH_VARARGS, NULL},
        {"program_run", program_run, METH_VARARGS, NULL},
        {"program_run_into", program_run_into, METH_VARARGS, NULL},
        {"program_info", program_info, METH_O, NULL},
        {"program_address", program_address, METH_O, NULL},
        {"program_text", program_text, METH_VARARGS, NULL},
        {0},
    };
    return PyModule_AddFunctions(module, functions) == 0;
}

/* Communicators, for tenon._collectives. */
#include "handles.h"
#include "turn.h"

static const char COMMUNICATOR[] = "tenon.Communicator";

typedef struct communicator {
    tn_communicator *handle;
    turn turn;
} communicator;

static void release_handle(tn_communicator *handle)
{
    PyThreadState *thread = PyEval_SaveThread();
    tn_communicator_release(handle);
    PyEval_RestoreThread(thread);
}

static void free_communicator(PyObject *capsule)
{
    communicator *self = PyCapsule_GetPointer(capsule, COMMUNICATOR);
    release_handle(self->handle);
    PyMem_Free(self);
}

static int convert_communicator(PyObject *object, void *self)
{
    return (*(communicator **)self = PyCapsule_GetPointer(object, COMMUNICATOR)) != NULL;
}

static PyObject *launch_describe(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(args))
{
    tn_launch_info info = {.size = sizeof info};
    if (tn_launch_describe(&info) != TN_OK) {
        return raise_last_error();
    }
    return Py_BuildValue("Niii", PyBool_FromLong(info.launched), info.rank, info.rank_count,
                         info.local_rank);
}

static PyObject *communicator_make_id(PyObject *Py_UNUSED(module), PyObject *args)
{
    device_object *device = NULL;
    tn_communicator_options options = {.size = sizeof options};
    if (!PyArg_ParseTuple(args, "O!z:make_id", device_type, &device, &options.engine)) {
        return NULL;
    }
    tn_communicator_id id;
    PyThreadState *thread = PyEval_SaveThread();
    tn_status status = tn_communicator_make_id(device->handle, &options, &id);
    PyEval_RestoreThread(thread);
    return status == TN_OK ? PyBytes_FromStringAndSize((char *)id.bytes, sizeof id.bytes)
                           : raise_last_error();
}

/* Takes the handle over. */
static PyObject *communicator_wrap(tn_communicator *handle)
{
    communicator *self = PyMem_Malloc(sizeof *self);
    PyObject *capsule =
        self ? PyCapsule_New(self, COMMUNICATOR, free_communicator) : PyErr_NoMemory();
    if (!self || !capsule) {
        PyMem_Free(self);
        release_handle(handle);
        return NULL;
    }
    self->handle = handle;
    turn_init(&self->turn);
    return capsule;
}

static PyObject *communicator_new(PyObject *Py_UNUSED(module), PyObject *args)
{
    device_object *device = NULL;
    tn_communicator_options options = {.size = sizeof options};
    const char *bytes = NULL;
    Py_ssize_t length = 0;
    int in_step = 0;
    if (refuse_in_trace("make a Communicator") ||
        !PyArg_ParseTuple(args, "O!zdz#iip:Communicator", device_type, &device, &options.engine,
                          &options.timeout_seconds, &bytes, &length, &options.rank,
                          &options.rank_count, &in_step)) {
        return NULL;
    }
    tn_communicator_id id;
    if (bytes && length != sizeof id.bytes) {
        return PyErr_Format(PyExc_ValueError,
                            "expected an id of %zu bytes from Communicator.make_id, got %zd",
                            sizeof id.bytes, length);
    }
    options.id = bytes ? memcpy(&id, bytes, sizeof id) : NULL;
    options.compare_every_run = !in_step;
    PyThreadState *thread = PyEval_SaveThread();
    tn_communicator *handle = tn_communicator_new(device->handle, &options);
    PyEval_RestoreThread(thread);
    return handle ? communicator_wrap(handle) : raise_last_error();
}

static PyObject *communicator_info(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    communicator *self = NULL;
    tn_communicator_info info = {.size = sizeof info};
    if (!convert_communicator(capsule, (void *)&self)) {
        return NULL;
    }
    if (tn_communicator_describe(self->handle, &info) != TN_OK) {
        return raise_last_error();
    }
    return Py_BuildValue("iiO&NdN", info.rank, info.rank_count, text_wrap, info.engine,
                         PyBool_FromLong(info.through_host), info.timeout_seconds,
                         PyLong_FromVoidPtr(self->handle));
}

/* tenon._collectives has the same numbers. */
typedef enum operation {
    ALL_REDUCE,
    ALL_GATHER,
    REDUCE_SCATTER,
    BROADCAST,
    SEND,
    RECEIVE
} operation;

/* `number` is the reduction, the root or the peer. */
static tn_status run(tn_communicator *handle, operation which, const tn_tensor *x, int number,
                     tn_tensor **result)
{
    switch (which) {
    case ALL_REDUCE:
        *result = tn_all_reduce(handle, x, (tn_reduce_op)number);
        break;
    case ALL_GATHER:
        *result = tn_all_gather(handle, x);
        break;
    case REDUCE_SCATTER:
        *result = tn_reduce_scatter(handle, x, (tn_reduce_op)number);
        break;
    case BROADCAST:
        *result = tn_broadcast(handle, x, number);
        break;
    case SEND:
        return tn_send(handle, x, number);
    case RECEIVE:
        *result = tn_receive(handle, x, number);
        break;
    default:
        tn_set_error(TN_ERR_INVALID_ARGUMENT, "there is no collective number %d", (int)which);
    }
    return *result ? TN_OK : tn_last_status();
}

/* The first argument is the Communicator, for the tracer. */
static PyObject *collective(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *owner = NULL;
    communicator *self = NULL;
    array_object *x = NULL;
    int which = 0, number = 0;
    PyObject *operand = NULL;
    if (!PyArg_ParseTuple(args, "OO&Oii", &owner, convert_communicator, &self, &operand, &which,
                          &number)) {
        return NULL;
    }
    x = array_from(operand);
    if (x && is_tracing()) {
        return trace_call("collective", "tenon._core", "collective", Py_NewRef(args));
    }
    if (!x || (!x->traced && !turn_begin(&self->turn))) {
        return NULL;
    }
    tn_tensor *result = NULL;
    tn_status status = run(self->handle, (operation)which, x->tensor, number, &result);
    if (!x->traced) {
        turn_end(&self->turn);
    }
    return result ? array_new_on(result, x->device) : none_or_error(status);
}

/* Tells the other ranks why this one does not make a call. The core does that for a NULL tensor,
 * with the last error as the reason. No rank waits for a call that is only being recorded. */
static PyObject *collective_withdraw(PyObject *Py_UNUSED(module), PyObject *args)
{
    communicator *self = NULL;
    int which = 0, number = 0;
    const char *reason = NULL;
    if (!PyArg_ParseTuple(args, "O&iiy", convert_communicator, &self, &which, &number, &reason)) {
        return NULL;
    }
    if (!is_tracing()) {
        if (!turn_begin(&self->turn)) {
            return NULL;
        }
        tn_set_error(TN_ERR_INVALID_ARGUMENT, "%s", reason);
        run(self->handle, (operation)which, NULL, number, &(tn_tensor *){NULL});
        tn_clear_error();
        turn_end(&self->turn);
    }
    return Py_NewRef(Py_None);
}

static PyObject *barrier(PyObject *Py_UNUSED(module), PyObject *args)
{
    PyObject *owner = NULL, *recording = NULL;
    communicator *self = NULL;
    if (!PyArg_ParseTuple(args, "OO&O", &owner, convert_communicator, &self, &recording)) {
        return NULL;
    }
    if (is_tracing()) {
        return trace_call("barrier", "tenon._core", "barrier", Py_NewRef(args));
    }
    if (recording != Py_None) {
        tn_graph *graph = NULL;
        return convert_graph(recording, (void *)&graph)
                   ? none_or_error(tn_barrier(self->handle, graph))
                   : NULL;
    }
    if (!turn_begin(&self->turn)) {
        return NULL;
    }
    tn_status status = tn_barrier(self->handle, NULL);
    turn_end(&self->turn);
    return none_or_error(status);
}

bool add_communicators(PyObject *module)
{
    static PyMethodDef functions[] = {
        {"launch_describe", launch_describe, METH_NOARGS, NULL},
        {"communicator_make_id", communicator_make_id, METH_VARARGS, NULL},
        {"communicator_new", communicator_new, METH_VARARGS, NULL},
        {"communicator_info", communicator_info, METH_O, NULL},
        {"collective", collective, METH_VARARGS, NULL},
        {"collective_withdraw", collective_withdraw, METH_VARARGS, NULL},
        {"barrier", barrier, METH_VARARGS, NULL},
        {0},
    };
    return PyModule_AddFunctions(module, functions) == 0;
}

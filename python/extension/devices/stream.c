#include "devices/stream.h"
#include "binding.h"

/* A ContextVar, made by the first `with`. It holds None, or a pair of a device and the value that
 * was there before. */
static PyObject *entered;

static tn_device *open_stream(tn_device *device)
{
    PyThreadState *thread = PyEval_SaveThread();
    tn_device *view = tn_device_new_stream(device);
    PyEval_RestoreThread(thread);
    return view;
}

PyObject *device_new_stream(device_object *self, PyObject *Py_UNUSED(unused))
{
    tn_device *view = open_stream(self->handle);
    if (!view) { /* reference cycles may be all that holds the others */
        tn_clear_error();
        PyGC_Collect();
        view = open_stream(self->handle);
    }
    device_object *stream = (device_object *)device_wrap(view);
    if (stream) {
        stream->owns_stream = true;
    } else {
        tn_device_release_stream(view);
    }
    return (PyObject *)stream;
}

static PyObject *get_entered(void)
{
    return entered ? PyObject_CallMethod(entered, "get", "O", Py_None) : Py_NewRef(Py_None);
}

static bool set_entered(PyObject *value)
{
    PyObject *token = value ? PyObject_CallMethod(entered, "set", "(O)", value) : NULL;
    Py_XDECREF(token);
    return token;
}

/* A program can reach the variable through its context, and so can store anything in it. */
static bool is_entry(PyObject *value)
{
    return PyTuple_Check(value) && PyTuple_Size(value) == 2 &&
           Py_IS_TYPE(PyTuple_GetItem(value, 0), device_type);
}

PyObject *entered_device(void)
{
    PyObject *value = get_entered();
    PyObject *device =
        value ? Py_NewRef(is_entry(value) ? PyTuple_GetItem(value, 0) : Py_None) : NULL;
    Py_XDECREF(value);
    return device;
}

PyObject *device_enter(PyObject *self, PyObject *Py_UNUSED(unused))
{
    if (!entered) {
        PyObject *made =
            call_python("contextvars", "ContextVar", Py_BuildValue("(s)", "tenon.device"), NULL);
        if (!made) {
            return NULL;
        }
        entered = entered ? entered : Py_NewRef(made); /* the import lets other threads run */
        Py_DECREF(made);
    }
    PyObject *value = Py_BuildValue("ON", self, get_entered());
    bool set = set_entered(value);
    Py_XDECREF(value);
    return set ? Py_NewRef(self) : NULL;
}

PyObject *device_exit(PyObject *self, PyObject *Py_UNUSED(unused))
{
    PyObject *value = get_entered();
    if (!value) {
        return NULL;
    }
    bool is_last = is_entry(value) && PyTuple_GetItem(value, 0) == self;
    if (!is_last) {
        PyErr_Format(PyExc_RuntimeError, "%S is not the device that this thread entered last",
                     self);
    }
    bool set = is_last && set_entered(PyTuple_GetItem(value, 1));
    Py_DECREF(value);
    return set ? Py_NewRef(Py_None) : NULL;
}

/* With `device_waits` the device waits for the native stream, and else that waits for the device.
 */
static PyObject *order_native(PyObject *Py_UNUSED(module), PyObject *args)
{
    device_object *device = NULL;
    Py_ssize_t handle = 0;
    int device_waits = 0;
    if (refuse_in_trace("order streams") ||
        !PyArg_ParseTuple(args, "O!np", device_type, &device, &handle, &device_waits)) {
        return NULL;
    }
    void *native = (void *)handle; // NOLINT(performance-no-int-to-ptr): Python has it as an int
    PyThreadState *thread = PyEval_SaveThread();
    tn_status status = device_waits ? tn_device_wait_native(device->handle, native)
                                    : tn_device_hold_native(device->handle, native);
    PyEval_RestoreThread(thread);
    return none_or_error(status);
}

bool add_streams(PyObject *module)
{
    static PyMethodDef functions[] = {{"order_native", order_native, METH_VARARGS, NULL}, {0}};
    return PyModule_AddFunctions(module, functions) == 0;
}

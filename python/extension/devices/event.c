/* tenon.Event, a moment in one stream. */
#include "binding.h"
#include "devices/stream.h"

typedef struct event_object {
    PyObject ob_base;
    tn_stream_event *handle;
    PyObject *device;
} event_object;

static PyTypeObject *event_type;

static tn_stream_event *handle_of(PyObject *object)
{
    return Py_IS_TYPE(object, event_type) ? ((event_object *)object)->handle
                                          : (void *)raise_expected("a tenon.Event", object);
}

PyObject *device_record_event(device_object *self, PyObject *Py_UNUSED(unused))
{
    if (refuse_in_trace("record an event")) {
        return NULL;
    }
    PyThreadState *thread = PyEval_SaveThread();
    tn_stream_event *handle = tn_stream_event_record(self->handle);
    PyEval_RestoreThread(thread);
    event_object *event = handle ? PyObject_New(event_object, event_type) : NULL;
    if (!event) {
        tn_stream_event_release(handle);
        return handle ? NULL : raise_last_error();
    }
    event->handle = handle;
    event->device = Py_NewRef((PyObject *)self);
    return (PyObject *)event;
}

PyObject *device_wait_event(device_object *self, PyObject *event)
{
    tn_stream_event *handle = refuse_in_trace("wait for an event") ? NULL : handle_of(event);
    if (!handle) {
        return NULL;
    }
    PyThreadState *thread = PyEval_SaveThread();
    tn_status status = tn_device_wait_event(self->handle, handle);
    PyEval_RestoreThread(thread);
    return none_or_error(status);
}

static void free_event(event_object *self)
{
    tn_stream_event_release(self->handle);
    Py_DECREF(self->device);
    free_object((PyObject *)self);
}

static PyObject *sync_event(event_object *self, PyObject *Py_UNUSED(unused))
{
    if (refuse_in_trace("wait for an event")) {
        return NULL;
    }
    PyThreadState *thread = PyEval_SaveThread();
    tn_status status = tn_stream_event_sync(self->handle);
    PyEval_RestoreThread(thread);
    return none_or_error(status);
}

static PyObject *query(event_object *self, PyObject *Py_UNUSED(unused))
{
    if (refuse_in_trace("ask about an event")) {
        return NULL;
    }
    bool reached = false;
    PyThreadState *thread = PyEval_SaveThread();
    tn_status status = tn_stream_event_query(self->handle, &reached);
    PyEval_RestoreThread(thread);
    return status == TN_OK ? PyBool_FromLong(reached) : raise_last_error();
}

static PyObject *elapsed(event_object *self, PyObject *other)
{
    tn_stream_event *end = handle_of(other);
    if (!end) {
        return NULL;
    }
    double seconds = 0;
    PyThreadState *thread = PyEval_SaveThread();
    tn_status status = tn_stream_event_elapsed(self->handle, end, &seconds);
    PyEval_RestoreThread(thread);
    return status == TN_OK ? PyFloat_FromDouble(seconds) : raise_last_error();
}

static PyObject *get_device(event_object *self, void *Py_UNUSED(closure))
{
    return Py_NewRef(self->device);
}

static PyObject *to_repr(event_object *self)
{
    return PyUnicode_FromFormat("<Event on %S>", self->device);
}

static PyMethodDef methods[] = {
    {"sync", METHOD(sync_event), METH_NOARGS,
     "sync($self, /)\n--\n\nWaits until the device has reached it."},
    {"query", METHOD(query), METH_NOARGS,
     "query($self, /)\n--\n\nWhether the device has reached it. This does not wait."},
    {"elapsed", METHOD(elapsed), METH_O,
     "elapsed($self, end, /)\n--\n\nWaits for both events, and gives the seconds between them."},
    {0},
};

static PyGetSetDef attributes[] = {
    {"device", (getter)get_device, NULL, "The stream that it was recorded on.", NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc, "The end of the work that was queued when Device.record_event() was called."},
    {Py_tp_dealloc, free_event},
    {Py_tp_repr, to_repr},
    {Py_tp_methods, methods},
    {Py_tp_getset, attributes},
    {0},
};

static PyType_Spec spec = {"tenon.Event", sizeof(event_object), 0, SEALED_TYPE, slots};

bool add_events(PyObject *module)
{
    event_type = add_type(module, &spec);
    return event_type;
}

/* tenon.Array, which owns one tensor handle for as long as it lives. */
#ifndef PYTHON_ARRAY_H
#define PYTHON_ARRAY_H

#include "devices/device.h"

/* Nothing in it changes, so a thread may read it without the GIL. */
typedef struct array_object {
    PyObject ob_base;
    tn_tensor *tensor;
    device_object *device;
    tn_dtype dtype;
    bool on_twin; /* the tensor is on the device's autodiff twin */
    bool traced;
    bool small; /* an elementwise op on it is over too soon for other threads to gain */
    PyObject *weak_references;
} array_object;

extern PyTypeObject *array_type;

static inline bool is_array(PyObject *object)
{
    return Py_IS_TYPE(object, array_type);
}

/* The object as an array, borrowed. Anything else is a TypeError. */
array_object *array_from(PyObject *object);
tn_tensor *tensor_of(PyObject *object);

/* Takes the handle over, out of any scope. Given NULL, it raises the last error. */
PyObject *array_new(tn_tensor *tensor);

/* The same, and quicker if the tensor is on this device. */
PyObject *array_new_on(tn_tensor *tensor, device_object *device);

/* A call on tensors stands between these two, which release the GIL if it may take long. A call on
 * a traced tensor keeps the GIL, because only one thread at a time may record a graph. */
static inline PyThreadState *work_begin(bool traced, bool small)
{
    return traced || small ? NULL : PyEval_SaveThread();
}

static inline void work_end(PyThreadState *state)
{
    if (state) {
        PyEval_RestoreThread(state);
    }
}

#endif

/* tenon.Device. A device or a stream has one object at a time, which also stands for its autodiff
 * twin. */
#ifndef PYTHON_DEVICE_H
#define PYTHON_DEVICE_H

#include "python_api.h"

typedef struct device_object {
    PyObject ob_base;
    tn_device *handle; /* the plain device */
    tn_device_info info;
    PyObject *runtime;
    bool owns_stream; /* it came from new_stream, and gives the stream back when it is freed */
    struct device_object *next;
} device_object;

extern PyTypeObject *device_type;

/* A new reference to a device's object. Given NULL, it raises the last error. */
PyObject *device_wrap(tn_device *device);

/* A new reference to the runtime's living stream of this name, or NULL without an exception. */
PyObject *stream_named(PyObject *runtime, const char *name);

/* A new reference, from a Device, a str that names one, or None for the default device. */
device_object *device_from(PyObject *spec);

/* The dtype that a Python number of this kind gets on the device. */
tn_dtype device_default_dtype(const device_object *device, tn_kind kind);

/* Whether tensors of the dtype can be made there. */
bool device_supports(const device_object *device, tn_dtype dtype);

#endif

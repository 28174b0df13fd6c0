/* The methods of tenon.Device that concern streams, and the device of the innermost `with`. */
#ifndef PYTHON_STREAM_H
#define PYTHON_STREAM_H

#include "devices/device.h"

PyObject *device_new_stream(device_object *self, PyObject *unused);
PyObject *device_enter(PyObject *self, PyObject *unused);
PyObject *device_exit(PyObject *self, PyObject *unused);

/* A new reference to the device that this thread or task has entered last, or to None. */
PyObject *entered_device(void);

/* These two are in event.c. */
PyObject *device_record_event(device_object *self, PyObject *unused);
PyObject *device_wait_event(device_object *self, PyObject *event);

#endif

/* Reading an array's elements into Python objects. */
#ifndef PYTHON_VALUES_H
#define PYTHON_VALUES_H

#include "arrays/array.h"

PyObject *array_item(array_object *self, PyObject *unused);
PyObject *array_to_bytes(array_object *self, PyObject *unused);
PyObject *array_to_complex(array_object *self, PyObject *unused);
PyObject *array_to_float(array_object *self);
PyObject *array_to_int(array_object *self);
PyObject *array_to_index(array_object *self);
int array_to_bool(array_object *self);
PyObject *to_bytearray(PyObject *module, PyObject *x);

#endif

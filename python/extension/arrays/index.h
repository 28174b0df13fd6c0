/* An array as a container. Ints, slices, None and the ellipsis give views, and are handled here.
 * Any other key goes to tenon._indexing. */
#ifndef PYTHON_INDEX_H
#define PYTHON_INDEX_H

#include "arrays/array.h"

PyObject *array_get(array_object *self, PyObject *key);
int array_set(array_object *self, PyObject *key, PyObject *value);
Py_ssize_t array_length(array_object *self);
PyObject *array_iterate(PyObject *self);
int array_contains(PyObject *self, PyObject *value);

#endif

/* Python's buffer protocol, in both directions. */
#ifndef PYTHON_BUFFER_H
#define PYTHON_BUFFER_H

#include "array.h"

int array_get_buffer(array_object *self, Py_buffer *view, int flags);
void array_release_buffer(PyObject *self, Py_buffer *view);

#endif

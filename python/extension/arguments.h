/* Python's numbers and shapes as Tenon's, and back. */
#ifndef PYTHON_ARGUMENTS_H
#define PYTHON_ARGUMENTS_H

#include "python_api.h"

/* The kind of a bool, an int or a float, and TN_KIND_NONE for anything else. */
tn_kind number_kind(PyObject *object);

/* Reads such a number as a value of `dtype`. A float is truncated for an int dtype, and a value
 * that an int dtype cannot hold is an OverflowError. */
bool scalar_from(PyObject *number, tn_dtype dtype, tn_scalar *scalar);

PyObject *scalar_wrap(tn_scalar scalar);

/* Reads an int or a sequence of ints. Tenon checks the sizes themselves. */
bool shape_from(PyObject *object, tn_shape *shape);

/* A tuple of ints. */
PyObject *ints_wrap(int32_t count, const int64_t *values);

/* Checks the number of arguments that a METH_FASTCALL function was given. */
bool expect_arguments(const char *function, Py_ssize_t given, Py_ssize_t wanted);

#endif

/* tenon.DType, of which there is one object for each dtype. */
#ifndef PYTHON_DTYPE_H
#define PYTHON_DTYPE_H

#include "python_api.h"

bool is_dtype(PyObject *object);

/* Reads a DType, and nothing else. */
bool dtype_from(PyObject *object, tn_dtype *dtype);

/* A new reference, which is None for TN_DTYPE_NONE. */
PyObject *dtype_wrap(tn_dtype dtype);

/* As in "float32". */
const char *dtype_python_name(tn_dtype dtype);

static inline bool dtype_in(tn_dtype dtype, tn_dtype_set set)
{
    return (TN_DTYPE_BIT(dtype) & set) != 0;
}

#endif

/* Python's header, which must come before any other, and the casts that its tables need. */
#ifndef PYTHON_PYTHON_API_H
#define PYTHON_PYTHON_API_H

#define PY_SSIZE_T_CLEAN
#define Py_LIMITED_API 0x030B0000
#include <Python.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tenon/tenon.h>

/* In the headers of 3.12 and 3.13 these take no reference, so a wheel built there would end 3.11.
 */
#undef Py_RETURN_NONE
#undef Py_RETURN_TRUE
#undef Py_RETURN_FALSE
#undef Py_RETURN_NOTIMPLEMENTED

/* Any C function as a PyMethodDef holds it. */
#define METHOD(function) ((PyCFunction)(void (*)(void))(function))

/* The flags of a type that only the extension makes objects of. */
#define SEALED_TYPE                                                                                \
    (Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION)

#endif

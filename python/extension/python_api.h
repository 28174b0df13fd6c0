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

/* Any C function as a PyMethodDef holds it. */
#define METHOD(function) ((PyCFunction)(void (*)(void))(function))

/* The flags of a type that only the extension makes objects of. */
#define SEALED_TYPE                                                                                \
    (Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE | Py_TPFLAGS_DISALLOW_INSTANTIATION)

#endif

/* Running one of Tenon's ops on Python operands, with promotion. */
#ifndef PYTHON_APPLY_H
#define PYTHON_APPLY_H

#include "arrays/array.h"

typedef enum function_trait {
    TO_FLOAT = 1,   /* ints and bools are converted to the default float dtype first */
    KEEPS_INTS = 2, /* it gives a copy of an int array */
    COMMUTES = 4,   /* a number on the left may go to the right */
    COMPARES = 8    /* a number is first rounded to the array's dtype, however small that is */
} function_trait;

typedef struct unary_function {
    tn_tensor *(*run)(const tn_tensor *x);
    unsigned traits;
} unary_function;

/* A form with a scalar may be NULL, and then the number becomes a tensor. */
typedef struct binary_function {
    tn_tensor *(*run)(const tn_tensor *a, const tn_tensor *b);
    tn_tensor *(*scalar_right)(const tn_tensor *a, tn_scalar b);
    tn_tensor *(*scalar_left)(tn_scalar a, const tn_tensor *b);
    unsigned traits;
} binary_function;

PyObject *apply_unary(const unary_function *function, PyObject *x);

/* It gives Py_NotImplemented for an operand of a type that it does not take. */
PyObject *apply_operator(const binary_function *function, PyObject *a, PyObject *b);

/* The same for `a += b`, where a is an array. */
PyObject *apply_in_place(const binary_function *function, PyObject *a, PyObject *b);

/* The same for a function of the module, for which such an operand is a TypeError. */
PyObject *apply_binary(const binary_function *function, const char *name,
                       PyObject *const *arguments, Py_ssize_t count);

#endif

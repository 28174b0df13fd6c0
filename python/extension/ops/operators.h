/* The array's operators, each of which is one of the elementwise functions. */
#ifndef PYTHON_OPERATORS_H
#define PYTHON_OPERATORS_H

#include "python_api.h"

/* X(the end of Python's name for the slot, the function) */
#define UNARY_OPERATORS(X)                                                                         \
    X(absolute, abs)                                                                               \
    X(invert, bitwise_invert)                                                                      \
    X(negative, negative)                                                                          \
    X(positive, positive)

#define BINARY_OPERATORS(X)                                                                        \
    X(add, add)                                                                                    \
    X(and, bitwise_and)                                                                            \
    X(floor_divide, floor_divide)                                                                  \
    X(lshift, bitwise_left_shift)                                                                  \
    X(matrix_multiply, matmul)                                                                     \
    X(multiply, multiply)                                                                          \
    X(or, bitwise_or)                                                                              \
    X(remainder, remainder)                                                                        \
    X(rshift, bitwise_right_shift)                                                                 \
    X(subtract, subtract)                                                                          \
    X(true_divide, divide)                                                                         \
    X(xor, bitwise_xor)

#define DECLARE_UNARY_OPERATOR(slot, name) PyObject *operator_##slot(PyObject *x);
#define DECLARE_BINARY_OPERATOR(slot, name)                                                        \
    PyObject *operator_##slot(PyObject *a, PyObject *b);                                           \
    PyObject *operator_inplace_##slot(PyObject *a, PyObject *b);

UNARY_OPERATORS(DECLARE_UNARY_OPERATOR)
BINARY_OPERATORS(DECLARE_BINARY_OPERATOR)
PyObject *operator_power(PyObject *a, PyObject *b, PyObject *modulus);
PyObject *operator_inplace_power(PyObject *a, PyObject *b, PyObject *modulus);
PyObject *operator_compare(PyObject *a, PyObject *b, int relation);

#define UNARY_SLOT(slot, name) {Py_nb_##slot, operator_##slot},
#define BINARY_SLOTS(slot, name) UNARY_SLOT(slot, name) UNARY_SLOT(inplace_##slot, name)

/* The rows of all of them in a table of PyType_Slot. */
#define OPERATOR_SLOTS                                                                             \
    {Py_tp_richcompare, operator_compare},                                                         \
        UNARY_OPERATORS(UNARY_SLOT) BINARY_OPERATORS(BINARY_SLOTS) BINARY_SLOTS(power, pow)

#endif

#include "ops/operators.h"
#include "errors.h"
#include "ops/elementwise.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): it takes `PyObject *` for a product */
#define DEFINE_UNARY(slot, name)                                                                   \
    PyObject *operator_##slot(PyObject *x)                                                         \
    {                                                                                              \
        return apply_unary(&name##_function, x);                                                   \
    }

#define DEFINE_BINARY(slot, name)                                                                  \
    PyObject *operator_##slot(PyObject *a, PyObject *b)                                            \
    {                                                                                              \
        return apply_operator(&name##_function, a, b);                                             \
    }                                                                                              \
    PyObject *operator_inplace_##slot(PyObject *a, PyObject *b)                                    \
    {                                                                                              \
        return apply_in_place(&name##_function, a, b);                                             \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

UNARY_OPERATORS(DEFINE_UNARY)
BINARY_OPERATORS(DEFINE_BINARY)

PyObject *operator_power(PyObject *a, PyObject *b, PyObject *modulus)
{
    return modulus == Py_None ? apply_operator(&pow_function, a, b) : Py_NewRef(Py_NotImplemented);
}

PyObject *operator_inplace_power(PyObject *a, PyObject *b, PyObject *modulus)
{
    bool plain = !modulus || modulus == Py_None;
    return plain ? apply_in_place(&pow_function, a, b) : Py_NewRef(Py_NotImplemented);
}

PyObject *operator_compare(PyObject *a, PyObject *b, int relation)
{
    static const binary_function *const functions[] = {
        [Py_LT] = &less_function,    [Py_LE] = &less_equal_function,
        [Py_EQ] = &equal_function,   [Py_NE] = &not_equal_function,
        [Py_GT] = &greater_function, [Py_GE] = &greater_equal_function,
    };
    /* Python would answer `array == [1, 2]` with False, and say nothing. */
    if (PyList_Check(b) || PyTuple_Check(b)) {
        return PyErr_Format(PyExc_TypeError, "an array cannot be compared with a list or a tuple; "
                                             "use tenon.asarray() or tolist()");
    }
    PyObject *result = apply_operator(functions[relation], a, b);
    if (result == Py_NotImplemented &&
        (PyComplex_Check(b) || PyObject_HasAttrString((PyObject *)Py_TYPE(b), "__dlpack__"))) {
        Py_DECREF(result);
        return raise_expected("a real number, or an array of Tenon or NumPy, to compare with", b);
    }
    return result;
}

/* Type promotion, which the C API leaves to its callers. */
#ifndef PYTHON_PROMOTE_H
#define PYTHON_PROMOTE_H

#include "arrays/array.h"

/* What some arrays and Python numbers have in common. */
typedef struct promotion {
    tn_dtype dtype;
    device_object *device; /* the first array's, borrowed */
    bool on_twin, traced;  /* any array is */
    bool small;            /* every array is */
} promotion;

/* An array or a Python number, in a form that needs no GIL. */
typedef struct operand {
    const array_object *array; /* borrowed, or NULL for a number */
    tn_scalar scalar;
} operand;

/* Of an operator's two operands one must be an array. If the other is NumPy's, it is replaced by an
 * array on that one's device. The result is a new reference to the other, or Py_NotImplemented. */
PyObject *convert_other(PyObject *operands[2]);

/* Each of the objects is an array or a Python number, and at least one must be an array. With
 * `to_float`, ints and bools give the device's default float dtype. */
bool promotion_of(PyObject *const *objects, Py_ssize_t count, bool to_float, promotion *result);

bool operand_from(PyObject *object, const promotion *to, operand *result);

/* The operand in the promotion's dtype, and on the twin if the others are. It is borrowed from the
 * array, or belongs to the caller's scope. After a failure it is NULL, with Tenon's error set. */
const tn_tensor *operand_tensor(operand from, const promotion *to);

/* Writes an array or a Python number through `view`, which is a view of `array`. The value is cast,
 * but never to a lower kind. */
bool assign_value(const array_object *array, tn_tensor *view, PyObject *value);

#endif

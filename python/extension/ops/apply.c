#include "ops/apply.h"
#include "binding.h"
#include "ops/promote.h"

static bool needs_cast(const array_object *x, unsigned traits)
{
    return (traits & TO_FLOAT) && dtype_in(x->dtype, TN_DTYPES_BITWISE);
}

PyObject *apply_unary(const unary_function *function, PyObject *x)
{
    if (is_tracing()) {
        return trace_unary(function, x);
    }
    array_object *array = array_from(x);
    if (!array) {
        return NULL;
    }
    PyThreadState *state = work_begin(array->traced, array->small);
    tn_tensor *result = NULL;
    if (needs_cast(array, function->traits)) {
        tn_tensor *cast =
            tn_cast(array->tensor, device_default_dtype(array->device, TN_KIND_FLOAT));
        result = function->run(cast);
        tn_release(cast);
    } else if ((function->traits & KEEPS_INTS) && dtype_in(array->dtype, TN_DTYPES_INT)) {
        result = tn_cast(array->tensor, array->dtype);
    } else {
        result = function->run(array->tensor);
    }
    work_end(state);
    return array_new_on(result, array->device);
}

static tn_tensor *run_promoted(const binary_function *function, operand a, operand b,
                               const promotion *to)
{
    /* A scalar takes the compute type, which for a half is f32. */
    bool exact = dtype_in(to->dtype, TN_DTYPES_NUMERIC & ~TN_DTYPES_HALF);
    bool takes_scalar =
        exact || (dtype_in(to->dtype, TN_DTYPES_HALF) && !(function->traits & COMPARES));
    if (takes_scalar && !b.array && function->scalar_right) {
        return function->scalar_right(operand_tensor(a, to), b.scalar);
    }
    if (takes_scalar && !a.array && function->scalar_left) {
        return function->scalar_left(a.scalar, operand_tensor(b, to));
    }
    if (takes_scalar && !a.array && function->scalar_right && (function->traits & COMMUTES)) {
        return function->scalar_right(operand_tensor(b, to), a.scalar);
    }
    const tn_tensor *left = operand_tensor(a, to);
    return function->run(left, left ? operand_tensor(b, to) : NULL);
}

static PyObject *apply_promoted(const binary_function *function, PyObject *const objects[2])
{
    promotion to;
    operand a, b;
    if (!promotion_of(objects, 2, function->traits & TO_FLOAT, &to) ||
        !operand_from(objects[0], &to, &a) || !operand_from(objects[1], &to, &b)) {
        return NULL;
    }
    PyThreadState *state = work_begin(to.traced, to.small);
    tn_scope *scope = tn_scope_begin();
    tn_tensor *result = scope ? tn_keep(run_promoted(function, a, b, &to)) : NULL;
    tn_scope_end(scope);
    work_end(state);
    return array_new_on(result, to.device);
}

static PyObject *apply_mixed(const binary_function *function, PyObject *a, PyObject *b)
{
    PyObject *objects[2] = {a, b};
    PyObject *other = convert_other(objects);
    if (!other || other == Py_NotImplemented) {
        return other;
    }
    PyObject *result = apply_promoted(function, objects);
    Py_DECREF(other);
    return result;
}

PyObject *apply_operator(const binary_function *function, PyObject *a, PyObject *b)
{
    if (is_tracing()) {
        return trace_binary(function, a, b, false);
    }
    const array_object *x = (array_object *)a, *y = (array_object *)b;
    if (!is_array(a) || !is_array(b) || x->dtype != y->dtype || x->on_twin != y->on_twin ||
        needs_cast(x, function->traits)) {
        return apply_mixed(function, a, b);
    }
    PyThreadState *state = work_begin(x->traced || y->traced, x->small && y->small);
    tn_tensor *result = function->run(x->tensor, y->tensor);
    work_end(state);
    return array_new_on(result, x->device);
}

/* No gradient flows through a write, so the name is bound to the result, in the target's dtype.
 * Takes the result over. */
static PyObject *in_place_of(const array_object *target, array_object *result)
{
    if (result->dtype == target->dtype) {
        return (PyObject *)result;
    }
    PyObject *cast = NULL;
    if (tn_dtype_kind(target->dtype) == TN_KIND_FLOAT) {
        cast = array_new_on(tn_cast(result->tensor, target->dtype), result->device);
    } else {
        PyErr_Format(PyExc_TypeError, "an array of %s cannot take floats; convert one with astype",
                     dtype_python_name(target->dtype));
    }
    Py_DECREF((PyObject *)result);
    return cast;
}

PyObject *apply_in_place(const binary_function *function, PyObject *a, PyObject *b)
{
    if (is_tracing()) {
        return trace_binary(function, a, b, true);
    }
    PyObject *result = apply_operator(function, a, b);
    if (!result || result == Py_NotImplemented) {
        return result;
    }
    array_object *target = (array_object *)a;
    const tn_tensor *value = ((array_object *)result)->tensor;
    if (tn_tensor_check_shape(value, tn_tensor_shape(target->tensor)) != TN_OK) {
        Py_DECREF(result);
        tn_set_error(TN_ERR_SHAPE, "an in-place operator cannot change a shape: %s",
                     tn_last_error());
        return raise_last_error();
    }
    if (tn_is_require_grad(value)) {
        return in_place_of(target, (array_object *)result);
    }
    bool assigned = assign_value(target, target->tensor, result);
    Py_DECREF(result);
    return assigned ? Py_NewRef(a) : NULL;
}

PyObject *apply_binary(const binary_function *function, const char *name,
                       PyObject *const *arguments, Py_ssize_t count)
{
    if (!expect_arguments(name, count, 2)) {
        return NULL;
    }
    PyObject *result = apply_operator(function, arguments[0], arguments[1]);
    if (result != Py_NotImplemented) {
        return result;
    }
    Py_DECREF(result);
    return PyErr_Format(PyExc_TypeError,
                        "%s() takes two of Tenon's arrays, or one and a number; got %R and %R",
                        name, Py_TYPE(arguments[0]), Py_TYPE(arguments[1]));
}

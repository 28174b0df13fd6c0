#include "ops/elementwise.h"
#include "binding.h"

#include <math.h>

static tn_tensor *copy_tensor(const tn_tensor *x)
{
    tn_dtype dtype = tn_tensor_dtype(x);
    return tn_cast_with(x, dtype == TN_QFLOAT ? TN_F32 : dtype, false);
}

static bool is_whole(const tn_tensor *x)
{
    return dtype_in(tn_tensor_dtype(x), TN_DTYPES_BITWISE);
}

/* Ints are not converted for these three, since a large one is infinite as an f16. */
static tn_tensor *is_nan(const tn_tensor *x)
{
    return is_whole(x) ? tn_ne(x, x) : tn_isnan(x);
}

static tn_tensor *is_infinite(const tn_tensor *x)
{
    return is_whole(x) ? tn_ne(x, x) : tn_isinf(x);
}

static tn_tensor *is_finite(const tn_tensor *x)
{
    if (is_whole(x)) {
        return tn_eq(x, x);
    }
    tn_tensor *size = tn_abs(x);
    tn_tensor *finite = tn_lt_scalar(size, TN_FLOAT(INFINITY));
    tn_release(size);
    return finite;
}

/* The logical functions take a number as true unless it is zero. */
static tn_tensor *truth_of(const tn_tensor *x)
{
    return tn_tensor_dtype(x) == TN_BOOL ? tn_clone(x) : tn_cast(x, TN_BOOL);
}

static tn_tensor *logical_not(const tn_tensor *x)
{
    tn_tensor *truth = truth_of(x);
    tn_tensor *result = tn_not(truth);
    tn_release(truth);
    return result;
}

static tn_tensor *on_truths(tn_tensor *(*op)(const tn_tensor *, const tn_tensor *),
                            const tn_tensor *a, const tn_tensor *b)
{
    tn_tensor *left = truth_of(a);
    tn_tensor *right = left ? truth_of(b) : NULL;
    tn_tensor *result = op(left, right);
    tn_release(left);
    tn_release(right);
    return result;
}

static tn_tensor *logical_and(const tn_tensor *a, const tn_tensor *b)
{
    return on_truths(tn_and, a, b);
}

static tn_tensor *logical_or(const tn_tensor *a, const tn_tensor *b)
{
    return on_truths(tn_or, a, b);
}

static tn_tensor *logical_xor(const tn_tensor *a, const tn_tensor *b)
{
    return on_truths(tn_xor, a, b);
}

/* The op follows Python, where inf // 2 is NaN and -1 // inf is -1. Beside an infinity the standard
 * wants the plain quotient. That is detached, so that the gradient stays 0 everywhere. */
static tn_tensor *floor_divide(const tn_tensor *a, const tn_tensor *b)
{
    tn_tensor *floored = tn_floor_div(a, b);
    if (!floored || is_whole(floored)) {
        return floored;
    }
    tn_scope *scope = tn_scope_begin();
    tn_tensor *result = scope ? tn_keep(tn_where(tn_or(tn_isinf(a), tn_isinf(b)),
                                                 tn_div(tn_detach(a), tn_detach(b)), floored))
                              : NULL;
    tn_scope_end(scope);
    tn_release(floored);
    return result;
}

/* A form with a scalar always runs in a scope. */
static tn_tensor *floor_divide_scalar(const tn_tensor *a, tn_scalar b)
{
    if (!a || is_whole(a)) {
        return tn_floor_div_scalar(a, b);
    }
    if (isinf(tn_tensor_dtype(a) == TN_F64 ? b.real : (float)b.real)) {
        return tn_floor(tn_div_scalar(a, b));
    }
    return tn_where(tn_isinf(a), tn_div_scalar(tn_detach(a), b), tn_floor_div_scalar(a, b));
}

#define DEFINE_UNARY(name, ...)                                                                    \
    const unary_function name##_function = {__VA_ARGS__};                                          \
    static PyObject *call_##name(PyObject *Py_UNUSED(module), PyObject *x)                         \
    {                                                                                              \
        return apply_unary(&name##_function, x);                                                   \
    }

#define DEFINE_BINARY(name, ...)                                                                   \
    const binary_function name##_function = {__VA_ARGS__};                                         \
    static PyObject *call_##name(PyObject *Py_UNUSED(module), PyObject *const *arguments,          \
                                 Py_ssize_t count)                                                 \
    {                                                                                              \
        return apply_binary(&name##_function, #name, arguments, count);                            \
    }

UNARY_FUNCTIONS(DEFINE_UNARY)
BINARY_FUNCTIONS(DEFINE_BINARY)

#define SUMMARY(name) "\n--\n\nThe Array API standard's " #name "."
#define UNARY_ROW(name, ...) {#name, call_##name, METH_O, #name "(x, /)" SUMMARY(name)},
#define BINARY_ROW(name, ...)                                                                      \
    {#name, METHOD(call_##name), METH_FASTCALL, #name "(x1, x2, /)" SUMMARY(name)},

static PyMethodDef functions[] = {UNARY_FUNCTIONS(UNARY_ROW) BINARY_FUNCTIONS(BINARY_ROW){0}};

bool add_elementwise(PyObject *module)
{
    return PyModule_AddFunctions(module, functions) == 0;
}

#include "elementwise.h"
#include "binding.h"

static tn_tensor *copy_tensor(const tn_tensor *x)
{
    tn_dtype dtype = tn_tensor_dtype(x);
    return tn_cast_with(x, dtype == TN_QFLOAT ? TN_F32 : dtype, false);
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

/* The parts of quantized arrays, and freezing. Quantizing itself is an op. */
#include "handles.h"

static PyObject *quantization(PyObject *Py_UNUSED(module), PyObject *array)
{
    const tn_tensor *x = tensor_of(array);
    tn_quantization how = {.size = sizeof how};
    if (!x || tn_tensor_dtype(x) != TN_QFLOAT) {
        return x ? Py_NewRef(Py_None) : NULL;
    }
    if (tn_tensor_quantization(x, &how) != TN_OK) {
        return raise_last_error();
    }
    return Py_BuildValue("siLiN", tn_scheme_name(how.scheme), how.axis, (long long)how.block,
                         how.bits, dtype_or_none(how.scale_dtype));
}

static PyObject *quantized_parts(PyObject *Py_UNUSED(module), PyObject *array)
{
    if (is_tracing()) {
        return trace_fast_call("compute", "quantized_parts", &array, 1, NULL);
    }
    const tn_tensor *x = tensor_of(array);
    if (!x) {
        return NULL;
    }
    PyObject *values = array_new(tn_quantized_values(x));
    return values ? Py_BuildValue("NN", values, array_new(tn_quantized_scales(x))) : NULL;
}

static PyObject *from_quantized(PyObject *Py_UNUSED(module), PyObject *args)
{
    if (is_tracing()) {
        return trace_call("compute", "tenon._core", "from_quantized", Py_NewRef(args));
    }
    tn_tensor *values = NULL;
    tn_tensor *scales = NULL;
    tn_shape shape;
    const char *scheme = NULL;
    long long block = 0;
    tn_quantization how = {.size = sizeof how};
    if (!PyArg_ParseTuple(args, "O&O&O&siLi", convert_tensor, &values, convert_tensor, &scales,
                          convert_shape, &shape, &scheme, &how.axis, &block, &how.bits)) {
        return NULL;
    }
    how.block = block;
    how.scheme = tn_scheme_from_name(scheme);
    return array_new(how.scheme ? tn_from_quantized(values, scales, shape, &how) : NULL);
}

static PyObject *freeze(PyObject *Py_UNUSED(module), PyObject *array)
{
    tn_tensor *x = tensor_of(array);
    return x ? none_or_error(tn_freeze(x)) : NULL;
}

bool add_quantize(PyObject *module)
{
    static PyMethodDef functions[] = {
        {"quantization", quantization, METH_O, NULL},
        {"quantized_parts", quantized_parts, METH_O, NULL},
        {"from_quantized", from_quantized, METH_VARARGS, NULL},
        {"freeze", freeze, METH_O, NULL},
        {0},
    };
    return PyModule_AddFunctions(module, functions) == 0;
}

#include "binding.h"

typedef struct dtype_object {
    PyObject ob_base;
    tn_dtype dtype;
} dtype_object;

/* NumPy's names, and those of ml_dtypes where NumPy has none. */
static const char *const names[TN_DTYPE_COUNT] = {
    [TN_DTYPE_NONE] = "none",
    [TN_F64] = "float64",
    [TN_F32] = "float32",
    [TN_F16] = "float16",
    [TN_BF16] = "bfloat16",
    [TN_F8E4M3] = "float8_e4m3fn",
    [TN_F8E5M2] = "float8_e5m2",
    [TN_F8E8M0] = "float8_e8m0fnu",
    [TN_F6E2M3] = "float6_e2m3fn",
    [TN_F6E3M2] = "float6_e3m2fn",
    [TN_F4E2M1] = "float4_e2m1fn",
    [TN_I8] = "int8",
    [TN_I16] = "int16",
    [TN_I32] = "int32",
    [TN_I64] = "int64",
    [TN_U8] = "uint8",
    [TN_U16] = "uint16",
    [TN_U32] = "uint32",
    [TN_U64] = "uint64",
    [TN_BOOL] = "bool",
    [TN_QFLOAT] = "qfloat",
};

static PyTypeObject *dtype_type;
static PyObject *objects[TN_DTYPE_COUNT];

static tn_dtype value_of(PyObject *self)
{
    return ((dtype_object *)self)->dtype;
}

bool is_dtype(PyObject *object)
{
    return Py_IS_TYPE(object, dtype_type);
}

bool dtype_from(PyObject *object, tn_dtype *dtype)
{
    if (!is_dtype(object)) {
        raise_expected("a dtype such as tenon.float32", object);
        return false;
    }
    *dtype = value_of(object);
    return true;
}

PyObject *dtype_wrap(tn_dtype dtype)
{
    return Py_NewRef(objects[dtype] ? objects[dtype] : Py_None);
}

const char *dtype_python_name(tn_dtype dtype)
{
    return names[dtype];
}

static PyObject *look_up(PyTypeObject *Py_UNUSED(type), PyObject *arguments, PyObject *keywords)
{
    const char *name = NULL;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "s:DType", (char *[]){"", NULL}, &name)) {
        return NULL;
    }
    for (tn_dtype dtype = TN_F64; dtype < TN_DTYPE_COUNT; dtype++) {
        if (strcmp(name, names[dtype]) == 0 || strcmp(name, tn_dtype_name(dtype)) == 0) {
            return dtype_wrap(dtype);
        }
    }
    return PyErr_Format(PyExc_TypeError, "Tenon has no dtype named '%.100s'", name);
}

static PyObject *to_text(PyObject *self)
{
    return PyUnicode_FromString(names[value_of(self)]);
}

static PyObject *to_repr(PyObject *self)
{
    return PyUnicode_FromFormat("tenon.%s", names[value_of(self)]);
}

static PyObject *get_name(PyObject *self, void *Py_UNUSED(closure))
{
    return to_text(self);
}

static PyObject *get_short_name(PyObject *self, void *Py_UNUSED(closure))
{
    return PyUnicode_FromString(tn_dtype_name(value_of(self)));
}

static PyObject *get_kind(PyObject *self, void *Py_UNUSED(closure))
{
    tn_dtype dtype = value_of(self);
    if (dtype_in(dtype, TN_DTYPES_INT)) {
        return PyUnicode_FromString(tn_dtype_is_signed(dtype) ? "i" : "u");
    }
    return PyUnicode_FromString(dtype == TN_BOOL ? "b" : "f");
}

static PyObject *get_bits(PyObject *self, void *Py_UNUSED(closure))
{
    return PyLong_FromLong(tn_dtype_bits(value_of(self)));
}

static PyObject *reduce(PyObject *self, PyObject *Py_UNUSED(arguments))
{
    return Py_BuildValue("O(s)", dtype_type, names[value_of(self)]);
}

static PyGetSetDef attributes[] = {
    {"name", get_name, NULL, "Its name in Python, such as 'float32'.", NULL},
    {"short_name", get_short_name, NULL, "Its name in C and in config files, such as 'f32'.", NULL},
    {"kind", get_kind, NULL, "'b', 'i', 'u' or 'f', as in NumPy.", NULL},
    {"bits", get_bits, NULL, "The size of an element, or 0 for qfloat.", NULL},
    {0},
};

static PyMethodDef methods[] = {{"__reduce__", reduce, METH_NOARGS, NULL}, {0}};

static PyType_Slot slots[] = {
    {Py_tp_doc,
     "DType(name, /)\n--\n\nAn element type, found by a name such as 'float32' or 'f32'."},
    {Py_tp_new, look_up},
    {Py_tp_str, to_text},
    {Py_tp_repr, to_repr},
    {Py_tp_getset, attributes},
    {Py_tp_methods, methods},
    {0},
};

static PyType_Spec spec = {"tenon.DType", sizeof(dtype_object), 0,
                           Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE, slots};

bool add_dtypes(PyObject *module)
{
    dtype_type = add_type(module, &spec);
    PyObject *all = dtype_type ? PyTuple_New(TN_DTYPE_COUNT - TN_F64) : NULL;
    bool added = all;
    for (tn_dtype dtype = TN_F64; added && dtype < TN_DTYPE_COUNT; dtype++) {
        objects[dtype] = PyType_GenericAlloc(dtype_type, 0);
        added = PyModule_AddObjectRef(module, names[dtype], objects[dtype]) == 0;
        if (added) {
            ((dtype_object *)objects[dtype])->dtype = dtype;
            PyTuple_SetItem(all, dtype - TN_F64, dtype_wrap(dtype));
        }
    }
    added = added && PyModule_AddObjectRef(module, "dtypes", all) == 0;
    Py_XDECREF(all);
    return added;
}

#include "ops/promote.h"
#include "binding.h"

/* bool < int < float */
static int level_of(tn_kind kind)
{
    return kind == TN_KIND_FLOAT ? 2 : kind == TN_KIND_INT;
}

static int dtype_level(tn_dtype dtype)
{
    return level_of(tn_dtype_kind(dtype));
}

static tn_dtype promote_ints(tn_dtype a, tn_dtype b)
{
    tn_dtype wide = tn_dtype_bits(a) > tn_dtype_bits(b) ? a : b;
    if (tn_dtype_is_signed(a) == tn_dtype_is_signed(b)) {
        return wide;
    }
    int32_t bits = tn_dtype_bits(tn_dtype_is_signed(a) ? b : a);
    if (tn_dtype_bits(wide) > bits) {
        return wide;
    }
    if (bits == 64) {
        PyErr_Format(PyExc_TypeError, "no dtype holds both %s and %s; convert one with astype",
                     dtype_python_name(a), dtype_python_name(b));
        return TN_DTYPE_NONE;
    }
    return bits == 32 ? TN_I64 : bits == 16 ? TN_I32 : TN_I16;
}

/* Below 32 bits, neither of two floats need hold the other's values. */
static tn_dtype promote_floats(tn_dtype a, tn_dtype b)
{
    tn_dtype wide = tn_dtype_bits(a) > tn_dtype_bits(b) ? a : b, narrow = wide == a ? b : a;
    bool holds_both =
        dtype_in(wide, TN_DTYPES_HALF) && !dtype_in(narrow, TN_DTYPES_HALF) && narrow != TN_F8E8M0;
    return wide == TN_F64 || holds_both ? wide : TN_F32;
}

/* TN_DTYPE_NONE after raising. */
static tn_dtype promote_dtypes(tn_dtype a, tn_dtype b)
{
    if (a == b) {
        return a;
    }
    if (dtype_level(a) != dtype_level(b)) {
        return dtype_level(a) > dtype_level(b) ? a : b;
    }
    return dtype_in(a, TN_DTYPES_INT) ? promote_ints(a, b) : promote_floats(a, b);
}

/* A new reference, or Py_NotImplemented. */
static PyObject *as_operand(PyObject *object, device_object *device)
{
    if (is_array(object) || number_kind(object) != TN_KIND_NONE) {
        return Py_NewRef(object);
    }
    if (!PyObject_HasAttrString((PyObject *)Py_TYPE(object), "__array_interface__")) {
        return Py_NewRef(Py_NotImplemented);
    }
    return call_python("tenon._asarray", "array_on", PyTuple_Pack(2, object, device), NULL);
}

PyObject *convert_other(PyObject *operands[2])
{
    bool first = is_array(operands[0]);
    if (!first && !is_array(operands[1])) {
        return Py_NewRef(Py_NotImplemented);
    }
    operands[first] = as_operand(operands[first], ((array_object *)operands[!first])->device);
    return operands[first];
}

static bool add_array_to(promotion *self, const array_object *array)
{
    self->dtype = self->device ? promote_dtypes(self->dtype, array->dtype) : array->dtype;
    self->device = self->device ? self->device : array->device;
    self->on_twin |= array->on_twin;
    self->traced |= array->traced;
    self->small &= array->small;
    return self->dtype != TN_DTYPE_NONE;
}

bool promotion_of(PyObject *const *objects, Py_ssize_t count, bool to_float, promotion *result)
{
    *result = (promotion){.small = true};
    tn_kind highest = to_float ? TN_KIND_FLOAT : TN_KIND_BOOL;
    for (Py_ssize_t i = 0; i < count; i++) {
        if (is_array(objects[i])) {
            if (!add_array_to(result, (array_object *)objects[i])) {
                return false;
            }
            continue;
        }
        tn_kind kind = number_kind(objects[i]);
        if (kind == TN_KIND_NONE) {
            raise_expected("a tenon.Array or a Python number", objects[i]);
            return false;
        }
        highest = level_of(kind) > level_of(highest) ? kind : highest;
    }
    if (!result->device) {
        PyErr_SetString(PyExc_TypeError, "expected a tenon.Array among the operands");
        return false;
    }
    if (result->dtype == TN_QFLOAT) {
        result->dtype = TN_F32;
    } else if (level_of(highest) > dtype_level(result->dtype)) {
        result->dtype = device_default_dtype(result->device, highest);
    }
    return true;
}

bool operand_from(PyObject *object, const promotion *to, operand *result)
{
    result->array = is_array(object) ? (array_object *)object : NULL;
    return result->array || scalar_from(object, to->dtype, &result->scalar);
}

const tn_tensor *operand_tensor(operand from, const promotion *to)
{
    const array_object *array = from.array;
    tn_device *place = (array ? array->device : to->device)->handle;
    place = to->on_twin ? tn_device_autodiff(place) : place;
    if (!array) {
        return tn_full(TN_SHAPE_SCALAR, from.scalar,
                       TN_OPTIONS(.device = place, .dtype = to->dtype));
    }
    const tn_tensor *tensor = array->tensor;
    if (array->on_twin != to->on_twin) {
        tensor = tn_to_device(tensor, place);
    }
    /* An op dequantizes by itself, and a product need not do so at all. */
    return array->dtype == to->dtype || array->dtype == TN_QFLOAT ? tensor
                                                                  : tn_cast(tensor, to->dtype);
}

/* The promotion that makes `value` fit to be written to `array`. */
static bool promotion_into(const array_object *array, PyObject *value, promotion *to)
{
    *to = (promotion){array->dtype, array->device, array->on_twin, array->traced, array->small};
    tn_kind kind = number_kind(value);
    if (kind == TN_KIND_NONE) {
        const array_object *source = array_from(value);
        if (!source) {
            return false;
        }
        kind = tn_dtype_kind(source->dtype);
        to->traced |= source->traced;
        to->small &= source->small;
        if (tn_is_require_grad(source->tensor)) {
            tn_set_error(TN_ERR_READ_ONLY, "no gradient flows through an assignment; use "
                                           "tenon.where, tenon.stack or tenon.stop_gradient");
            raise_last_error();
            return false;
        }
    }
    if (level_of(kind) > dtype_level(array->dtype)) {
        PyErr_Format(PyExc_TypeError, "an array of %s cannot take %s; convert one with astype",
                     dtype_python_name(array->dtype), kind == TN_KIND_INT ? "ints" : "floats");
        return false;
    }
    return true;
}

bool assign_value(const array_object *array, tn_tensor *view, PyObject *value)
{
    /* Tenon would take a part of a broadcast that does not itself repeat. */
    if (!tn_tensor_is_writable(array->tensor) && tn_tensor_is_writable(view)) {
        tn_set_error(TN_ERR_READ_ONLY, "the array repeats its elements, so it is read-only");
        raise_last_error();
        return false;
    }
    promotion to;
    operand source;
    if (!promotion_into(array, value, &to) || !operand_from(value, &to, &source)) {
        return false;
    }
    PyThreadState *state = work_begin(to.traced, to.small);
    tn_scope *scope = tn_scope_begin();
    tn_status status = scope ? tn_assign(view, operand_tensor(source, &to)) : tn_last_status();
    tn_scope_end(scope);
    work_end(state);
    if (status != TN_OK) {
        raise_last_error();
    }
    return status == TN_OK;
}

static PyObject *converted(PyObject *object, const promotion *to)
{
    operand from;
    if (!operand_from(object, to, &from)) {
        return NULL;
    }
    if (from.array && from.array->dtype == to->dtype) {
        return Py_NewRef(object);
    }
    PyThreadState *state = work_begin(to->traced, to->small);
    tn_scope *scope = tn_scope_begin();
    const tn_tensor *tensor = scope ? operand_tensor(from, to) : NULL;
    bool quantized = tn_tensor_dtype(tensor) == TN_QFLOAT;
    tn_tensor *result = tn_keep(quantized ? tn_cast(tensor, to->dtype) : tn_clone(tensor));
    tn_scope_end(scope);
    work_end(state);
    return array_new_on(result, to->device);
}

static PyObject *promote(PyObject *Py_UNUSED(module), PyObject *const *objects, Py_ssize_t count)
{
    if (is_tracing()) {
        return trace_fast_call("compute", "promote", objects, count, NULL);
    }
    promotion to;
    PyObject *arrays = promotion_of(objects, count, false, &to) ? PyTuple_New(count) : NULL;
    for (Py_ssize_t i = 0; arrays && i < count; i++) {
        PyObject *array = converted(objects[i], &to);
        if (!array || PyTuple_SetItem(arrays, i, array) < 0) {
            Py_CLEAR(arrays);
        }
    }
    return arrays;
}

static PyObject *assignable(PyObject *Py_UNUSED(module), PyObject *const *objects, Py_ssize_t count)
{
    if (is_tracing()) {
        return trace_fast_call("compute", "assignable", objects, count, NULL);
    }
    array_object *array = expect_arguments("assignable", count, 2) ? array_from(objects[1]) : NULL;
    promotion to;
    return array && promotion_into(array, objects[0], &to) ? converted(objects[0], &to) : NULL;
}

static PyObject *promote_types(PyObject *Py_UNUSED(module), PyObject *const *objects,
                               Py_ssize_t count)
{
    tn_dtype a = TN_DTYPE_NONE, b = TN_DTYPE_NONE;
    if (!expect_arguments("promote_types", count, 2) || !dtype_from(objects[0], &a) ||
        !dtype_from(objects[1], &b)) {
        return NULL;
    }
    tn_dtype common = promote_dtypes(a, b);
    return common ? dtype_wrap(common) : NULL;
}

static PyObject *astype(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    if (is_tracing()) {
        return trace_call("compute", "tenon._core", "astype", Py_NewRef(arguments));
    }
    array_object *x = NULL;
    PyObject *given = NULL;
    tn_dtype dtype = TN_DTYPE_NONE;
    int copy = 0;
    if (!PyArg_ParseTuple(arguments, "O!Op:astype", array_type, &x, &given, &copy) ||
        !dtype_from(given, &dtype)) {
        return NULL;
    }
    /* Nothing writes to a quantized array, so it is as good as its copy. */
    if (dtype == x->dtype && (!copy || dtype == TN_QFLOAT)) {
        return Py_NewRef((PyObject *)x);
    }
    PyThreadState *state = work_begin(x->traced, x->small);
    tn_tensor *result = tn_cast_with(x->tensor, dtype, dtype != x->dtype);
    work_end(state);
    return array_new_on(result, x->device);
}

static PyMethodDef functions[] = {
    {"promote", METHOD(promote), METH_FASTCALL,
     "promote(*operands)\n--\n\nArrays and Python numbers as arrays of their common dtype."},
    {"assignable", METHOD(assignable), METH_FASTCALL,
     "assignable(value, x, /)\n--\n\nThe array or the number as an assignment to x converts it."},
    {"promote_types", METHOD(promote_types), METH_FASTCALL,
     "promote_types(a, b, /)\n--\n\nThe dtype in which arrays of these two are combined."},
    {"astype", astype, METH_VARARGS,
     "astype(x, dtype, copy, /)\n--\n\nThe array in that dtype, and with `copy` in new memory."},
    {0},
};

bool add_promotion(PyObject *module)
{
    return PyModule_AddFunctions(module, functions) == 0;
}

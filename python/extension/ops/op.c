/* tenon.op, which runs any op by its name. */
#include "binding.h"

/* One call. Its strings are borrowed from `texts`, and its tensors from the caller's arrays. */
typedef struct call {
    tn_invocation invocation;
    const tn_tensor **inputs;
    const char *attributes[TN_MAX_ATTRIBUTES];
    PyObject *texts[TN_MAX_ATTRIBUTES];
    device_object *device;
    bool device_named, on_twin, traced;
} call;

static PyObject *ints_text(PyObject *sequence)
{
    tn_shape list;
    if (!shape_from(sequence, &list)) {
        return NULL;
    }
    char text[TN_MAX_RANK * 22] = "";
    for (int32_t i = 0, length = 0; i < list.rank; i++) {
        length += sprintf(text + length, "%s%lld", i ? "," : "", (long long)list.dims[i]);
    }
    return PyUnicode_FromString(text);
}

/* The text of a float gives that same float back. */
static PyObject *value_text(PyObject *value)
{
    tn_dtype dtype = TN_DTYPE_NONE;
    if (PyUnicode_Check(value)) {
        return Py_NewRef(value);
    }
    if (is_dtype(value) && dtype_from(value, &dtype)) {
        return PyUnicode_FromString(tn_dtype_name(dtype));
    }
    if (PySequence_Check(value)) {
        return ints_text(value);
    }
    if (is_array(value) && tn_is_require_grad(tensor_of(value))) {
        return PyErr_Format(PyExc_TypeError, "no gradient flows through an op's attribute; "
                                             "give a number, or use tenon.stop_gradient");
    }
    /* NumPy's numbers and arrays of rank 0 have item(). */
    bool has_item = number_kind(value) == TN_KIND_NONE && PyObject_HasAttrString(value, "item");
    PyObject *item = has_item ? PyObject_CallMethod(value, "item", NULL) : Py_NewRef(value);
    PyObject *number = NULL, *text = NULL;
    if (item && PyBool_Check(item)) {
        text = PyUnicode_FromString(item == Py_True ? "true" : "false");
    } else if (item && PyFloat_Check(item)) {
        number = PyFloat_FromDouble(PyFloat_AsDouble(item));
    } else if (item && PyIndex_Check(item)) {
        number = PyNumber_Index(item);
    } else if (item) {
        raise_expected("a number, a sequence of ints, a dtype or a str", value);
    }
    text = number ? PyObject_Repr(number) : text;
    Py_XDECREF(number);
    Py_XDECREF(item);
    return text;
}

static bool read_attribute(call *self, PyObject *name, PyObject *value)
{
    int32_t index = self->invocation.attribute_count;
    if (value == Py_None) {
        return true;
    }
    if (PyUnicode_CompareWithASCIIString(name, "device") == 0) {
        Py_XDECREF((PyObject *)self->device);
        self->device = device_from(value);
        self->device_named = true;
        return self->device;
    }
    if (index == TN_MAX_ATTRIBUTES) {
        PyErr_Format(PyExc_TypeError, "no op has more than %d attributes", TN_MAX_ATTRIBUTES);
        return false;
    }
    PyObject *text = value_text(value);
    self->texts[index] = text ? PyUnicode_FromFormat("%U=%U", name, text) : NULL;
    Py_XDECREF(text);
    self->invocation.attribute_count++;
    return self->texts[index] && PyArg_Parse(self->texts[index], "s", &self->attributes[index]);
}

static bool read_inputs(call *self, PyObject *const *objects, Py_ssize_t count)
{
    self->inputs = count <= INT32_MAX ? PyMem_Calloc((size_t)count + 1, sizeof(void *)) : NULL;
    if (!self->inputs) {
        PyErr_NoMemory();
        return false;
    }
    self->invocation.inputs = self->inputs;
    self->invocation.input_count = (int32_t)count;
    for (Py_ssize_t i = 0; i < count; i++) {
        self->inputs[i] = TN_NO_TENSOR;
        if (objects[i] == Py_None) {
            continue;
        }
        array_object *array = array_from(objects[i]);
        if (!array) {
            return false;
        }
        self->inputs[i] = array->tensor;
        self->on_twin |= array->on_twin;
        self->traced |= array->traced;
        if (!self->device) {
            self->device = (device_object *)Py_NewRef((PyObject *)array->device);
        }
    }
    return true;
}

/* If one input is on an autodiff twin, the others go to theirs, which copies nothing. */
static tn_status invoke(call *self, tn_tensor **outputs)
{
    if (!self->on_twin) {
        return tn_invoke(&self->invocation, outputs, TN_MAX_OUTPUTS);
    }
    tn_scope *scope = tn_scope_begin();
    if (!scope) {
        return tn_last_status();
    }
    for (int32_t i = 0; i < self->invocation.input_count; i++) {
        const tn_tensor *input = self->inputs[i];
        if (input != TN_NO_TENSOR) {
            self->inputs[i] = tn_to_device(input, tn_device_autodiff(tn_tensor_device(input)));
        }
    }
    tn_status status = tn_invoke(&self->invocation, outputs, TN_MAX_OUTPUTS);
    for (int32_t i = 0; i < TN_MAX_OUTPUTS && outputs[i]; i++) {
        tn_keep(outputs[i]);
    }
    tn_scope_end(scope);
    return status;
}

static PyObject *results_of(tn_tensor **outputs, device_object *device)
{
    Py_ssize_t count = 0;
    while (count < TN_MAX_OUTPUTS && outputs[count]) {
        count++;
    }
    if (count == 1) {
        return array_new_on(outputs[0], device);
    }
    PyObject *results = PyTuple_New(count);
    for (Py_ssize_t i = 0; i < count; i++) {
        if (!results) {
            tn_release(outputs[i]);
            continue;
        }
        PyObject *array = array_new_on(outputs[i], device);
        if (!array || PyTuple_SetItem(results, i, array) < 0) {
            Py_CLEAR(results);
        }
    }
    return results;
}

static PyObject *run(call *self)
{
    if (!self->device) {
        self->device = device_from(Py_None);
        self->device_named = true;
    }
    if (!self->device) {
        return NULL;
    }
    const tn_options *options = TN_OPTIONS(.device = self->device->handle);
    self->invocation.options = self->device_named ? options : NULL;
    tn_tensor *outputs[TN_MAX_OUTPUTS] = {0};
    PyThreadState *state = work_begin(self->traced, false);
    tn_status status = invoke(self, outputs);
    work_end(state);
    self->invocation.options = NULL;
    return status == TN_OK ? results_of(outputs, self->device) : raise_last_error();
}

static PyObject *op(PyObject *Py_UNUSED(module), PyObject *const *arguments, Py_ssize_t count,
                    PyObject *names)
{
    if (is_tracing()) {
        return trace_fast_call("op", "op", arguments, count, names);
    }
    if (count == 0 || !PyUnicode_Check(arguments[0])) {
        return raise_expected("an op's name first", count ? arguments[0] : Py_None);
    }
    call self = {.invocation = {.size = sizeof(tn_invocation), .attributes = self.attributes}};
    bool read = PyArg_Parse(arguments[0], "s", &self.invocation.name) &&
                read_inputs(&self, arguments + 1, count - 1);
    for (Py_ssize_t i = 0; read && names && i < PyTuple_Size(names); i++) {
        read = read_attribute(&self, PyTuple_GetItem(names, i), arguments[count + i]);
    }
    PyObject *result = read ? run(&self) : NULL;
    for (int32_t i = 0; i < self.invocation.attribute_count; i++) {
        Py_XDECREF(self.texts[i]);
    }
    Py_XDECREF((PyObject *)self.device);
    PyMem_Free(self.inputs);
    return result;
}

static PyMethodDef functions[] = {
    {"op", METHOD(op), METH_FASTCALL | METH_KEYWORDS,
     "op(name, /, *inputs, device=None, **attributes)\n--\n\n"
     "Runs any of Tenon's ops, or a custom one, with no promotion.\n\n"
     "None is an absent input, or an attribute at its default. `device` is for an op without\n"
     "inputs. An op with several results gives a tuple."},
    {0},
};

bool add_op(PyObject *module)
{
    return PyModule_AddFunctions(module, functions) == 0;
}
